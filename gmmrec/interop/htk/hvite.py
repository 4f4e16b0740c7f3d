"""Results as HTK's tools give them: HVite's label file and HResults' summary."""

import time
from collections.abc import Iterator, Sequence

import numpy as np

from gmmrec.corpus.utterance import Utterance
from gmmrec.errors import AudioError, UsageError
from gmmrec.formats.htk.mlf import Mark, Transcription, format_mlf
from gmmrec.formats.htk.parameters import TICKS_PER_SECOND
from gmmrec.formats.tables import printable
from gmmrec.gmm.topology import accepts
from gmmrec.inference.scoring import ERROR, OK, Scored, score
from gmmrec.interop.htk.names import file_stems, legal_names, short_ids
from gmmrec.model.model import Model
from gmmrec.runtime.options import Runtime
from gmmrec.systems.gmm.recogniser import GmmRecogniser

_RULE_WIDTH = 67


def decision_mlf(model: Model, utterances: Sequence[Utterance], runtime: Runtime, best: int = 1) -> Iterator[str]:
    """The lines of an MLF with the `best` classes of each utterance, and for a GMM the scores that HVite would give.

    An utterance without an answer has no label. If some cannot be read, AudioError follows the last line.
    """
    if model.task.years:
        raise UsageError("a label file holds classes, but this model gives an age in years")
    ids, failures = file_stems(short_ids(utterances)), list[str]()

    def transcriptions() -> Iterator[Transcription]:
        as_hvite = isinstance(model.recogniser, GmmRecogniser)
        for scored, _ in score(model.recogniser, utterances, runtime, as_hvite=as_hvite):
            scored.inventory.log_failures([utterances[row].id for row in scored.numbers])
            failures.extend(scored.inventory.failures.values())
            for row, marks in _marks(model, scored, best):
                yield Transcription(f"*/{ids[row]}.rec", [[mark] for mark in marks] or [[]])

    yield from format_mlf(transcriptions())
    if failures:
        raise AudioError(f"{len(failures)} of the inputs could not be read, the first being {failures[0]}")


def _marks(model: Model, scored: Scored, best: int) -> Iterator[tuple[int, list[Mark]]]:
    recogniser, names, frames = model.recogniser, legal_names(model.task.labels), scored.inventory.frames
    score_rows = np.cumsum(frames > 0) - 1
    for place, status in enumerate(scored.statuses(recogniser)):
        marks = []
        if status == OK and scored.scores:
            scores, seconds = scored.scores.classes[score_rows[place]], scored.inventory.seconds[place]
            totals, ranked = [None] * len(names), np.argsort(-scores, kind="stable").tolist()
            if isinstance(recogniser, GmmRecogniser):
                totals = ((scores - recogniser.log_priors.max()) * frames[place] / recogniser.scale).tolist()
                seconds = frames[place] * recogniser.front_end.frame_seconds
                ranked = [number for number in ranked if accepts(recogniser.hmms[number].transitions, frames[place])]
            marks = [
                Mark(names[number], 0, round(seconds * TICKS_PER_SECOND), totals[number]) for number in ranked[:best]
            ]
        if status != ERROR:
            yield int(scored.numbers[place]), marks


def format_hresults(labels: Sequence[str], confusion: list[list[int]], reference: str, result: str) -> str:
    """The summary of `HResults -p`. Rows are the true classes; the last two arguments say what was compared."""
    total, hits = int(np.sum(confusion)), int(np.trace(confusion))
    correct, names = f"{100 * hits / total:.2f}", [printable(label) for label in labels]
    height = min(5, max(map(len, names)))
    heads = [" " * 5 + "".join(f"  {name[line : line + 1]:1} " for name in names) for line in range(height)]
    heads[-1] += " Del [ %c / %e]"
    rows = []
    for number, (name, counts) in enumerate(zip(names, confusion, strict=True)):
        right, wrong = counts[number], sum(counts) - counts[number]
        shares = f" [{100 * right / (right + wrong):4.1f}/{100 * wrong / total:3.1f}]" if wrong else ""
        rows.append(f"{name:>4.4}" + "".join(f" {count:3d}" for count in counts) + f"    0{shares}")
    return "\n".join(
        [
            _rule(" HTK Results Analysis ", "="),
            f"  Date: {time.ctime()}",
            f"  Ref : {printable(reference)}",
            f"  Rec : {printable(result)}",
            _rule(" Overall Results ", "-"),
            f"SENT: %Correct={correct} [H={hits}, S={total - hits}, N={total}]",
            f"WORD: %Corr={correct}, Acc={correct} [H={hits}, D=0, S={total - hits}, I=0, N={total}]",
            _rule(" Confusion Matrix ", "-"),
            *heads,
            *rows,
            "Ins " + "   0" * len(names),
            "=" * _RULE_WIDTH,
        ]
    )


def _rule(title: str, filler: str) -> str:
    return (filler * ((_RULE_WIDTH - 1 - len(title)) // 2) + title).ljust(_RULE_WIDTH, filler)
