"""The settings of the SVM system."""

from dataclasses import dataclass, field, replace

import numpy as np

from gmmrec.errors import UsageError
from gmmrec.runtime.storage.records import require_range
from gmmrec.systems.svm.features import SvmFrontEnd

WEIGHTS = {"pitch": 0.6, "mfcc": 0.4, "sdc": 0.4}
THESIS_SDC = "7-1-3-7"


@dataclass(frozen=True)
class SvmSettings:
    models: tuple[str, ...] = ("pitch", "mfcc")
    weights: tuple[float, ...] | None = None  # One for each model; by default those of WEIGHTS.
    C: float | None = None  # These two are searched unless given.
    gamma: float | None = None
    subset: int = 8000  # Points in the balanced subset.
    subset_only: bool = False  # Train on that subset, and leave the other points out.
    exact_limit: int = 5000  # More points than this go through the kernel approximation.
    landmarks: int = 512
    front_end: SvmFrontEnd = field(default_factory=SvmFrontEnd)

    def __post_init__(self) -> None:
        object.__setattr__(self, "models", tuple(name.lower() for name in self.models))
        if not self.models or len(set(self.models) & WEIGHTS.keys()) < len(self.models):
            raise UsageError(f"models must be some of {', '.join(WEIGHTS)}, each once, got {','.join(self.models)}")
        if self.weights is not None and (
            len(self.weights) != len(self.models) or not all(0 < weight < np.inf for weight in self.weights)
        ):
            raise UsageError(f"weights must be one positive number for each of {', '.join(self.models)}")
        require_range(self, C=(1e-3, 1e4), gamma=(1e-5, 100), subset=(100, 50_000))
        require_range(self, exact_limit=(0, 100_000), landmarks=(8, 4096))
        if "sdc" in self.models and not self.front_end.spectral.sdc:
            spectral = replace(self.front_end.spectral, sdc=THESIS_SDC)
            object.__setattr__(self, "front_end", replace(self.front_end, spectral=spectral))

    def columns(self, model: str) -> tuple[int, int] | None:
        """The values of a frame that a model sees. Without an sdc model, any SDC go to the mfcc model."""
        spectral = self.front_end.spectral
        shifted = spectral.shifted_deltas.dimension if spectral.shifted_deltas and "sdc" in self.models else 0
        border = spectral.dimension - shifted
        return {"pitch": None, "mfcc": (0, border), "sdc": (border, spectral.dimension)}[model]
