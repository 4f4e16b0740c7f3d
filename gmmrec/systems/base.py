"""The protocol that every system follows."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Any, ClassVar

import numpy as np

from gmmrec.backend.scores import HeldOut, Scores
from gmmrec.corpus.utterance import Utterance
from gmmrec.features.extractor import Extractor
from gmmrec.features.speech_gate import SpeechGate
from gmmrec.runtime.batch import Batch
from gmmrec.runtime.storage.records import Family
from gmmrec.systems.names import SYSTEMS

if TYPE_CHECKING:
    from gmmrec.systems.examples import TrainingJob


@dataclass(frozen=True)
class Trained:
    recogniser: Recogniser
    # If None, dev is scored; without dev, a second recogniser is trained on some speakers to score the others.
    held_out: HeldOut | None = None
    log: dict[str, Any] = field(default_factory=dict)  # JSON values, kept in the model file.
    calibrated_on: str | None = None  # From a recogniser that has calibrated its own scores: on whom.


@dataclass(frozen=True)
class _Gated(Family):
    """The one field that every recogniser inherits. Training sets it where the usual gate would refuse the data."""

    fitted_gate: SpeechGate | None = field(default=None, kw_only=True)


class Recogniser(_Gated):
    """A trained system: a frozen dataclass of arrays, numbers and other dataclasses, which is all a model file holds.

    Scoring has two steps. `evidence` turns frames into a vector that adds up over the pieces of a recording and the
    utterances of a speaker; `decide` turns such sums into scores.
    """

    members: ClassVar[dict[str, str]] = SYSTEMS
    Settings: ClassVar[Any]  # A frozen dataclass with defaults for all its fields, one of them `front_end`.
    regresses: ClassVar[bool] = False  # Whether it gives years itself. If not, `--task age` gets age groups.
    has_vectors: ClassVar[bool] = False  # Whether it has `speaker_vectors`, for `measure --vectors`.
    frames_in_memory: ClassVar[int | None] = None  # Bytes of the training frames, if not a shelf's usual room.
    least_speech_seconds: ClassVar[float] = 0.3
    hint_lists: ClassVar[tuple[str, ...]] = ()  # Labels that it reads beside the task's, where the data has them.

    front_end: Extractor

    @classmethod
    def train(cls, job: TrainingJob) -> Trained:
        raise NotImplementedError

    @property
    def class_count(self) -> int | None:
        """For checking a model file; None if the parameters do not tell."""
        return None

    @property
    def age_prior(self) -> np.ndarray | None:
        """(years,) the ages that its distributions over age assume, if it gives any."""
        return None

    @property
    def speech_gate(self) -> SpeechGate:
        return self.fitted_gate or SpeechGate("speech", self.least_speech_seconds)

    @property
    def skips_pauses(self) -> bool:
        """Whether long pauses are cut out before it scores, as seconds of silence would outweigh the voice."""
        return self.front_end.keeps_pauses and self.speech_gate.cue == "speech"

    def hints(self, utterances: Sequence[Utterance]) -> np.ndarray:
        """(N,) a number from each utterance's lists, such as its vowel; 0 for none. `evidence` gets it as the label."""
        return np.zeros(len(utterances), np.int64)

    def accepts(self, frames: np.ndarray) -> np.ndarray:
        """Whether it can score an utterance of so many frames, for each count."""
        return frames > 0

    def evidence(self, batch: Batch) -> np.ndarray:
        """(R, K), one row per span. It is called from several threads at once."""
        raise NotImplementedError

    def decide(self, evidence: np.ndarray) -> Scores:
        """From (N, K) sums, each of at least one span."""
        raise NotImplementedError

    def speaker_vectors(self, evidence: np.ndarray) -> np.ndarray:
        """(N, D) a description of each voice, from sums as `decide` takes. Only where `has_vectors`."""
        raise NotImplementedError

    def describe(self) -> str:
        """Its size, in a few words."""
        raise NotImplementedError
