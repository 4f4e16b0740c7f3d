"""From utterances to frames, a shard at a time: the one path that training and scoring both take."""

import itertools
import os
from collections.abc import Generator, Iterator, Sequence
from dataclasses import dataclass, field, replace

import numpy as np

import gmmrec
from gmmrec.audio import cutting
from gmmrec.audio.commands import require_permission
from gmmrec.audio.cutting import MAX_OVERRUN_SECONDS, cut
from gmmrec.audio.decoders.bulk import decode_in_bulk
from gmmrec.audio.decoders.decoded import Decoded
from gmmrec.audio.fingerprint import short_hash
from gmmrec.audio.noise import seeded
from gmmrec.audio.reading import Reader
from gmmrec.audio.sources import Command, Recording, Source, digest
from gmmrec.corpus.utterance import Utterance
from gmmrec.errors import AudioError
from gmmrec.features.extractor import Extractor, Signal
from gmmrec.features.speakers.people import Check, Part, check_speakers, without_long_pauses
from gmmrec.features.speech_gate import Cue, cue_seconds
from gmmrec.features.store.cache import FeatureCache
from gmmrec.runtime.batch import Batch
from gmmrec.runtime.options import Runtime

SHARD_UTTERANCES = 64
SHARD_BYTES = 8 << 20  # Of audio files: keeps shards of long recordings small enough to share out.
CHUNK_BYTES = 16 << 20  # Of frames.
WAITING_SAMPLES = 1 << 23
_LAYOUT = 5  # Of a cached chunk. Raise it when one starts to hold more, or to end elsewhere.
_TRIM_EVERY = 32  # Shards between checks of the cache's size, counted back from the last.


@dataclass(frozen=True)
class Shard:
    """Utterances that one worker analyses together. Those of one recording are neighbours."""

    following: int  # How many come after it.
    rows: list[int]
    utterances: list[Utterance]
    sizes: list[int]  # The bytes of each one's audio file; 0 for any other source.


@dataclass(frozen=True)
class Notes:
    """What was learnt about the audio on the way to its frames. One entry per piece read."""

    rows: list[int] = field(default_factory=list)
    seconds: list[float] = field(default_factory=list)
    speech_seconds: list[float] = field(default_factory=list)  # NaN where no voice activity detection ran.
    failures: list[tuple[int, str]] = field(default_factory=list)
    warnings: list[str] = field(default_factory=list)
    fingerprints: list[tuple[int, int]] = field(default_factory=list)  # A row, and its recording's.
    # Only when speakers are checked, one for each span: its seconds of speech, and the sums of each person's cells.
    voices: list[tuple[float, list[list[float]]]] = field(default_factory=list)

    def __add__(self, other: Notes) -> Notes:
        return Notes(*(mine + theirs for mine, theirs in zip(vars(self).values(), vars(other).values(), strict=True)))


@dataclass(frozen=True)
class Chunk:
    """A shard's frames. Only a shard with a long recording has more than one chunk."""

    batch: Batch
    notes: Notes
    last: bool

    def renumbered(self, rows: list[int]) -> Chunk:
        notes = replace(
            self.notes,
            rows=[rows[place] for place in self.notes.rows],
            failures=[(rows[place], message) for place, message in self.notes.failures],
            fingerprints=[(rows[place], value) for place, value in self.notes.fingerprints],
        )
        return Chunk(replace(self.batch, rows=np.array(rows)[self.batch.rows]), notes, self.last)


def plan_shards(utterances: Sequence[Utterance], runtime: Runtime, wanted: np.ndarray | None = None) -> list[Shard]:
    """Shards depend on the data alone, never on the number of workers, so sums come out the same."""
    by_recording: dict[object, list[int]] = {}
    for row, utterance in enumerate(utterances):
        if wanted is None or wanted[row]:
            by_recording.setdefault((utterance.audio or row, utterance.effect), []).append(row)
    groups: list[list[int]] = []
    sizes: dict[int, int] = {}
    size, labels = 0, None
    for rows in by_recording.values():
        first = utterances[rows[0]]
        if isinstance(first.audio, Command) and not first.features:  # Refused before any work is done.
            require_permission(first.audio.text, runtime.allow_commands)
        # A new directory starts a new shard, so its cache entries serve in any combination of directories.
        if not groups or len(groups[-1]) >= SHARD_UTTERANCES or size >= SHARD_BYTES or first.labels is not labels:
            groups.append([])
            size, labels = 0, first.labels
        groups[-1] += rows
        sizes |= dict.fromkeys(rows, _file_size(first.audio))
        size += sizes[rows[0]]
    return [
        Shard(
            len(groups) - n, rows, [_portable(utterances[row], runtime) for row in rows], [sizes[row] for row in rows]
        )
        for n, rows in enumerate(groups, 1)
    ]


def _portable(utterance: Utterance, runtime: Runtime) -> Utterance:
    """Without its directory's lists; for a cluster, also without a path from this working directory."""
    audio = utterance.audio
    if runtime.scheduler is not None and isinstance(audio, Recording):
        audio = replace(audio, path=os.path.abspath(audio.path))  # noqa: PTH100
    return utterance._replace(audio=audio, labels=None)


def _file_size(source: Source | None) -> int:
    try:
        return os.path.getsize(source.path) if isinstance(source, Recording) else 0  # noqa: PTH202 - three times faster
    except OSError, ValueError:
        return 0


@dataclass(frozen=True)
class Extraction:
    extractor: Extractor
    runtime: Runtime
    detect_speech: bool = False  # Whether to measure the seconds of speech.
    trim_pauses: bool = False  # Whether long pauses are cut out.
    whole: bool = False  # Whether a long utterance stays in one piece, whatever memory that takes.
    cue: Cue = "speech"  # What counts towards the seconds of speech.
    speakers: Check | None = None  # With "split", a piece with several people in it gives a span for each.
    fingerprints: bool = True  # Only work that bypasses the cache may go without.

    @property
    def _detects_speech(self) -> bool:
        return self.detect_speech or self.extractor.uses_voice

    def for_corpus(self) -> Extraction:
        """As a worker runs it on a corpus, which is likely to be read again."""
        return replace(self, runtime=self.runtime.local().caching())

    def joined(self, shard: Shard) -> tuple[Batch, Notes]:
        """All the shard's chunks as one."""
        chunks = list(self.chunks(shard))
        if len(chunks) == 1:
            return chunks[0].batch, chunks[0].notes
        spans, rows = [span for chunk in chunks for span in chunk.batch], [chunk.batch.rows for chunk in chunks]
        return Batch.of(spans, np.concatenate(rows)), sum((chunk.notes for chunk in chunks), Notes())

    def chunks(self, shard: Shard) -> Iterator[Chunk]:
        """The shard's frames, from the cache as far as it has them."""
        was_computed = yield from self._chunks(shard)
        if self.runtime.cache and (not shard.following or (was_computed and shard.following % _TRIM_EVERY == 0)):
            FeatureCache.from_environment().trim()

    def _chunks(self, shard: Shard) -> Generator[Chunk, None, bool]:
        key = self._key(shard) if self.runtime.cache else None
        cache, done = FeatureCache.from_environment() if key else None, 0
        while cache and (chunk := cache.get(f"{key}-{done}", Chunk)):
            yield chunk.renumbered(shard.rows)
            if chunk.last:
                return False
            done += 1
        for number, chunk in itertools.islice(enumerate(self._compute(shard)), done, None):
            if chunk.notes.failures:  # The fault may pass, as when a disk was not mounted.
                cache = None
            if cache:
                cache.put(f"{key}-{number}", chunk)
            yield chunk.renumbered(shard.rows)
        return True

    def _key(self, shard: Shard) -> str | None:
        parts: list[object] = []
        for utterance in shard.utterances:
            if not (identity := utterance.audio and self.extractor.reads_audio and utterance.audio.identity()):
                return None
            parts.append(
                (identity, utterance.start, utterance.end, utterance.effect and (utterance.effect, utterance.id))
            )
        return digest(
            _LAYOUT,
            gmmrec.__version__,
            self.extractor.revision,
            self.extractor,
            self._detects_speech,
            self.whole,
            parts,
            self.cue,
            self.speakers,
            self.trim_pauses,
        )

    def _compute(self, shard: Shard) -> Iterator[Chunk]:
        notes = Notes()
        matrices: list[np.ndarray] = []
        waiting: list[Part] = []
        warnings: list[str] = []

        def finish(last: bool) -> Chunk:
            notes.warnings.extend(warnings)
            warnings.clear()
            return Chunk(Batch.of(matrices, notes.rows), notes, last)

        def drain() -> None:
            signals = [part.signal for part in waiting]
            speech = [cue_seconds(each, self.cue) if self._detects_speech else np.nan for each in signals]
            notes.speech_seconds.extend(speech)
            matrices.extend(made := self.extractor.frames(signals, self.runtime) if signals else [])
            if self.speakers:
                found = zip(speech, waiting, made, strict=True)
                notes.voices.extend((seconds, part.sums.tolist()) for seconds, part, frames in found if len(frames))
            waiting.clear()

        size, begun = 0, set[int]()
        reader = Reader(self.extractor.rate, warnings.append, self.runtime.allow_commands)
        for place, piece in self._pieces(shard, replace(reader, needs_wide_band=self.extractor.needs_wide_band)):
            if isinstance(piece, AudioError):
                notes.failures.append((place, str(piece)))
                continue
            if isinstance(piece, int):
                notes.fingerprints.append((place, piece))
                continue
            ready = len(matrices)
            if isinstance(piece, Signal):
                parts = check_speakers(piece, self.speakers)
                if self.trim_pauses:
                    is_piece = place in begun or len(piece.samples) >= cutting.PIECE_SECONDS * piece.rate
                    parts = without_long_pauses(parts, is_piece)
                    begun.add(place)
                notes.rows.extend([place] * len(parts))
                notes.seconds.extend([len(piece.samples) / piece.rate] + [0.0] * (len(parts) - 1))
                waiting += parts
                held = sum(len(part.signal.samples) for part in waiting)
                if len(waiting) >= self.extractor.batch or held > WAITING_SAMPLES:
                    drain()
            else:
                drain()
                notes.rows.append(place)
                notes.voices.extend([(np.nan, [])] if self.speakers and len(piece) else [])
                notes.seconds.append(len(piece) * self.extractor.frame_seconds)
                notes.speech_seconds.append(np.nan)
                matrices.append(piece)
            size += sum(matrix.nbytes for matrix in matrices[ready:])
            if size > CHUNK_BYTES and not waiting:
                yield finish(last=False)
                notes, matrices, size = Notes(), [], 0
        drain()
        yield finish(last=True)

    def _pieces(self, shard: Shard, reader: Reader) -> Iterator[tuple[int, Signal | np.ndarray | int | AudioError]]:
        """Each utterance's place with its audio or ready-made features and their fingerprint, or with its fault."""
        runs = itertools.groupby(enumerate(shard.utterances), key=lambda item: item[1].audio)
        groups = [(audio if self.extractor.reads_audio else None, dict(run)) for audio, run in runs]
        ready = decode_in_bulk([audio for audio, _ in groups], [shard.sizes[min(group)] for _, group in groups])
        for (audio, group), decoded in zip(groups, ready, strict=True):
            if audio:
                yield from _signals(audio, decoded, group, reader, self.whole, self.fingerprints)
                continue
            from gmmrec.features.ready_made.loading import load_features

            for place, utterance in group.items():
                try:
                    yield place, (frames := load_features(utterance, self.extractor, self.runtime))
                    if len(frames) and (frames[0] != frames[len(frames) // 2]).any():
                        yield place, short_hash(frames[:: len(frames) // 16 + 1].tobytes())
                except AudioError as error:
                    yield place, error


def _signals(
    audio: Source,
    decoded: Decoded | None,
    utterances: dict[int, Utterance],
    reader: Reader,
    whole: bool,
    fingerprinted: bool,
) -> Iterator[tuple[int, Signal | int | AudioError]]:
    """Decode the recording once, however many utterances are cut from it."""
    places, unfinished = list(utterances), dict.fromkeys(utterances)
    spans = [(utterance.start, utterance.end) for utterance in utterances.values()]
    fingerprints: list[int] = []
    blocks = (replace(reader, note_fingerprint=fingerprints.append) if fingerprinted else reader).blocks(audio, decoded)
    try:
        for number, samples, missing in cut(blocks, reader.rate, spans, whole):
            place = places[number]
            utterance = utterances[place]
            if missing is not None:
                del unfinished[place]
                if missing > MAX_OVERRUN_SECONDS:
                    yield place, AudioError(f"{audio}: the segment ends {missing:.2f} s after the recording does")
                    continue
            if utterance.effect:
                samples = utterance.effect(samples, reader.rate, seeded(utterance.id, len(samples)))
            yield place, Signal(np.require(samples, np.float32, ["C", "W"]), reader.rate)
    except AudioError as error:
        yield from ((place, error) for place in unfinished)
    yield from itertools.product(places, fingerprints)
