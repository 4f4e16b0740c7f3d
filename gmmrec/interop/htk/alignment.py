"""State alignments, as `HVite -f` lists them or as Praat's TextGrids."""

import logging
from collections.abc import Iterable, Iterator, Sequence
from pathlib import Path

import numpy as np

from gmmrec.corpus.targets import read_targets
from gmmrec.corpus.utterance import Utterance
from gmmrec.errors import AudioError, DataError, UsageError
from gmmrec.features.store.streaming import stream_frames
from gmmrec.formats.annotations import Interval, textgrid_lines
from gmmrec.formats.htk.mlf import Mark, Transcription
from gmmrec.formats.htk.parameters import TICKS_PER_SECOND
from gmmrec.gmm.model import FIRST_STATE
from gmmrec.interop.htk.names import file_stems, legal_names, short_ids
from gmmrec.model.model import Model
from gmmrec.runtime.batch import Batch
from gmmrec.runtime.options import Runtime
from gmmrec.runtime.storage.files import write_text
from gmmrec.systems.gmm.recogniser import GmmRecogniser

logger = logging.getLogger(__name__)


def align_states(
    model: Model, utterances: Sequence[Utterance], runtime: Runtime, forced: bool = False
) -> Iterator[Transcription]:
    """Each utterance's best path through the HMM of its likeliest class, or if `forced` of its labelled one.

    One that cannot be aligned is named in a warning, and left out.
    """
    if not isinstance(recogniser := model.recogniser, GmmRecogniser):
        raise UsageError(f"a model of the system {model.recogniser.tag} has no states: train with --system gmm")
    classes = read_targets(model.task, utterances).classes if forced else None
    stems, names = _stems(utterances), legal_names(model.task.labels)

    def transcriptions() -> Iterator[Transcription]:
        for row, frames in stream_frames(utterances, recogniser.front_end, runtime):
            if isinstance(frames, AudioError):
                fault = str(frames)
            elif classes is not None and classes[row] < 0:
                fault = f"it belongs to no class of {model.task.name}"
            elif marks := _marks(recogniser, frames, None if classes is None else classes[row], names):
                yield Transcription(f"*/{stems[row]}.rec", [marks])
                continue
            else:
                fault = f"no path through the states takes its {len(frames)} frames"
            logger.warning("skipped %s: %s", utterances[row].id, fault)

    return transcriptions()


def _stems(utterances: Sequence[Utterance]) -> list[str]:
    return file_stems(short_ids(utterances))


def _marks(recogniser: GmmRecogniser, frames: np.ndarray, label: int | None, names: list[str]) -> list[Mark]:
    batch, ticks = Batch.of([frames]), recogniser.front_end.frame_seconds * TICKS_PER_SECOND
    if label is None:
        label = int(recogniser.decide(recogniser.evidence(batch)).classes.argmax())
    name = names[label]
    return [
        Mark(f"{name}[{state + FIRST_STATE}]", round(start * ticks), round(end * ticks), score, None if start else name)
        for state, start, end, score in next(recogniser.scorer.align(batch.labelled(np.array([label]))))
    ]


def require_no_textgrids(folder: Path, utterances: Sequence[Utterance]) -> None:
    """They may be someone's annotations."""
    if taken := next((stem for stem in _stems(utterances) if (folder / f"{stem}.TextGrid").exists()), None):
        raise DataError(f"{folder} already has {taken}.TextGrid; choose another folder, or replace it with --force")


def write_textgrids(alignments: Iterable[Transcription], folder: Path) -> None:
    """One file each, with a tier `state`."""
    for alignment in alignments:
        intervals = [
            Interval((mark.start or 0) / TICKS_PER_SECOND, (mark.end or 0) / TICKS_PER_SECOND, mark.label)
            for mark in alignment.alternatives[0]
        ]
        lines = textgrid_lines(intervals, intervals[-1].end, "state")
        write_text(folder / f"{alignment.name}.TextGrid", "\n".join([*lines, ""]))
