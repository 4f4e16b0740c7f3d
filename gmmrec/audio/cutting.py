"""Cutting a stream of samples into utterances, and long utterances into pieces."""

from collections.abc import Iterator, Sequence

import numpy as np

PIECE_SECONDS = 300  # A longer utterance is analysed in pieces, which bounds memory.
SHORTEST_LAST_PIECE_SECONDS = 30
MAX_OVERRUN_SECONDS = 0.5  # As in Kaldi, a segment may end this long after its recording.


class _Buffer:
    """The part of a stream that may still be wanted."""

    def __init__(self, blocks: Iterator[np.ndarray]) -> None:
        self._blocks = blocks
        self._held: list[np.ndarray] = []
        self._start = 0
        self.end = 0

    def fill(self, keep_from: int, until: int) -> None:
        while True:
            while self._held and self._start + len(self._held[0]) <= keep_from:
                self._start += len(self._held.pop(0))
            if self.end >= until or (block := next(self._blocks, None)) is None:
                return
            self._held.append(block)
            self.end += len(block)

    def take(self, start: int, end: int) -> np.ndarray:
        parts, at = [], self._start
        for block in self._held:
            if at < end and at + len(block) > start:
                parts.append(block[max(0, start - at) : end - at])
            at += len(block)
        return parts[0] if len(parts) == 1 else np.concatenate([np.empty(0, np.float32), *parts])


def cut(
    blocks: Iterator[np.ndarray], rate: int, spans: Sequence[tuple[float, float | None]], whole: bool = False
) -> Iterator[tuple[int, np.ndarray, float | None]]:
    """Yield (span's number, piece, missing) for spans in seconds, in order of their starts; None ends at the end.

    `missing` comes with a span's last piece: the seconds by which it overruns the stream. Before that it is None.
    """
    buffer, longest = _Buffer(blocks), 1 << 61 if whole else (PIECE_SECONDS + SHORTEST_LAST_PIECE_SECONDS) * rate
    order = sorted(range(len(spans)), key=lambda number: spans[number][0])
    starts = [round(spans[number][0] * rate) for number in order]
    for number, at, next_start in zip(order, starts, [*starts[1:], 1 << 62], strict=False):
        end_time = spans[number][1]
        end = 1 << 62 if end_time is None else round(end_time * rate)
        while True:
            buffer.fill(min(at, next_start), min(end, at + longest + 1))
            stop = min(end, buffer.end)
            if stop - at <= longest:
                yield number, buffer.take(at, stop), 0.0 if end_time is None else (end - stop) / rate
                break
            yield number, buffer.take(at, at + PIECE_SECONDS * rate), None
            at += PIECE_SECONDS * rate
