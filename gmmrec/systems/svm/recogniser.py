"""Erokyar's recogniser: RBF SVMs on the mean pitch, on MFCC frames and on SDC frames, with their scores fused."""

from dataclasses import dataclass
from typing import ClassVar

from gmmrec.systems.base import Trained
from gmmrec.systems.examples import TrainingJob
from gmmrec.systems.svm.ensemble import SvmEnsemble
from gmmrec.systems.svm.settings import SvmSettings


@dataclass(frozen=True)
class SvmRecogniser(SvmEnsemble):
    tag: ClassVar[str] = "svm"
    Settings: ClassVar[type] = SvmSettings

    @classmethod
    def train(cls, job: TrainingJob) -> Trained:
        from gmmrec.systems.svm.training import train_svm

        ensemble, held_out, log = train_svm(job)
        return Trained(cls(ensemble.front_end, ensemble.experts, ensemble.log_priors), held_out, log)
