"""`predict --stream`: from a pipe's bytes to a line for each second."""

import contextlib
import io
import sys
from collections.abc import Iterator
from pathlib import Path
from typing import Any, cast

from gmmrec.api.streaming import Stream
from gmmrec.audio.decoders.live import decode_live
from gmmrec.audio.sources import split_coding
from gmmrec.errors import AudioError
from gmmrec.inference.prediction import Prediction
from gmmrec.inference.streaming import confidence
from gmmrec.model.model import Model


def stream_answers(source: str, model: Model, until: float | None, **options: Any) -> Iterator[Prediction]:
    """It ends with the answer for the whole: at the stream's end, at the confidence `until`, or on Ctrl-C."""
    path, headerless = split_coding(source)
    with contextlib.nullcontext(sys.stdin.buffer) if path == "-" else Path(path).open("rb") as file:
        try:
            audio = decode_live(cast(io.BufferedIOBase, file), headerless)
            stream = Stream(model, rate=audio.rate, channels=audio.channels, name=source, **options)
            with contextlib.suppress(KeyboardInterrupt):
                for answers in (each for block in audio.blocks for each in stream.lines(block)):
                    yield from answers
                    if until and min(map(confidence, answers)) >= until:
                        break
        except AudioError as error:
            name = "standard input" if path == "-" else path
            raise AudioError(f"{name}: {str(error).removeprefix('waveform: ')}") from None
    yield from stream.last_lines()
