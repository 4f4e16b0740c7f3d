"""A recogniser whose evidence becomes vectors for the back end."""

from typing import ClassVar

import numpy as np

from gmmrec.backend.backend import Backend
from gmmrec.backend.scores import Scores
from gmmrec.backend.vectors import Vectors
from gmmrec.runtime.storage.shelf import MODEST_BYTES
from gmmrec.systems.base import Recogniser

_DECIDED_AT_ONCE = 16  # Their vectors stay in the cache.


class PooledRecogniser(Recogniser):
    regresses: ClassVar[bool] = True
    has_vectors: ClassVar[bool] = True
    frames_in_memory: ClassVar[int] = MODEST_BYTES  # They are read only a few times, and solving needs the room.

    backend: Backend

    def vectors(self, evidence: np.ndarray) -> Vectors:
        """The back end's input, from (N, K) sums."""
        raise NotImplementedError

    def speaker_vectors(self, evidence: np.ndarray) -> np.ndarray:
        """The back end's input, unless a system has a more compact form."""
        return self.vectors(evidence).joined()

    @property
    def class_count(self) -> int:
        return self.backend.class_count

    @property
    def age_prior(self) -> np.ndarray | None:
        return self.backend.ages.prior if self.backend.ages else None

    def decide(self, evidence: np.ndarray) -> Scores:
        parts = (evidence[start : start + _DECIDED_AT_ONCE] for start in range(0, len(evidence), _DECIDED_AT_ONCE))
        return Scores.join([self.backend.scores(self.vectors(part)) for part in parts])
