"""Estimate a speaker's gender and age from speech."""

import importlib
from typing import TYPE_CHECKING, Any

from gmmrec.errors import AudioError, DataError, GmmrecError, ModelError, UsageError

if TYPE_CHECKING:
    from gmmrec.api import evaluate, predict, train
    from gmmrec.corpus.datadir import read_data
    from gmmrec.evaluation.summary import Evaluation
    from gmmrec.features.frontend import FrontEnd
    from gmmrec.systems.model import Model, load
    from gmmrec.systems.prediction import Prediction

__version__ = "0.1.0"
__all__ = [
    "AudioError", "DataError", "Evaluation", "FrontEnd", "GmmrecError", "Model", "ModelError", "Prediction",
    "UsageError", "evaluate", "load", "predict", "read_data", "train",
]  # fmt: skip

# Imported on first use, so that `gmmrec --help` does not wait for NumPy.
_HOMES = {
    "Evaluation": "evaluation.summary",
    "FrontEnd": "features.frontend",
    "Model": "systems.model",
    "Prediction": "systems.prediction",
    "evaluate": "api",
    "load": "systems.model",
    "predict": "api",
    "read_data": "corpus.datadir",
    "train": "api",
}


def __getattr__(name: str) -> Any:
    if name not in _HOMES:
        raise AttributeError(f"module 'gmmrec' has no attribute {name!r}")
    return getattr(importlib.import_module(f"gmmrec.{_HOMES[name]}"), name)


def __dir__() -> list[str]:
    return __all__
