"""Estimate a speaker's gender and age from speech."""

import importlib
from typing import TYPE_CHECKING, Any

from gmmrec.errors import AudioError, DataError, GmmrecError, ModelError, UsageError

if TYPE_CHECKING:
    from gmmrec.api import evaluate, predict, train
    from gmmrec.corpus.datadir import read_data
    from gmmrec.corpus.preparation import prepare
    from gmmrec.corpus.splitting import split
    from gmmrec.corpus.validation import validate
    from gmmrec.evaluation.benchmark import benchmark
    from gmmrec.evaluation.report import write_report
    from gmmrec.evaluation.summary import Evaluation
    from gmmrec.features.frontend import FrontEnd
    from gmmrec.interop.estimators import FrameExtractor, GmmClassifier
    from gmmrec.interop.exporting import export_model
    from gmmrec.interop.importing import import_model
    from gmmrec.interop.mixtures import class_offsets
    from gmmrec.interop.python_models import from_hmmlearn, from_sklearn, to_hmmlearn, to_sklearn
    from gmmrec.interop.torchaudio import read_dataset
    from gmmrec.systems.model import Model, load
    from gmmrec.systems.prediction import Prediction
    from gmmrec.systems.segmentation import segment

__version__ = "0.1.0"
__all__ = [
    "AudioError", "DataError", "Evaluation", "FrameExtractor", "FrontEnd", "GmmClassifier", "GmmrecError", "Model",
    "ModelError", "Prediction", "UsageError", "benchmark", "class_offsets", "evaluate", "export_model", "from_hmmlearn",
    "from_sklearn", "import_model", "load", "predict", "prepare", "read_data", "read_dataset", "segment", "split",
    "to_hmmlearn", "to_sklearn", "train", "validate", "write_report",
]  # fmt: skip

# Imported on first use, so that `gmmrec --help` does not wait for NumPy.
_HOMES = {
    "api": "evaluate predict train",
    "corpus.datadir": "read_data",
    "corpus.preparation": "prepare",
    "corpus.splitting": "split",
    "corpus.validation": "validate",
    "evaluation.benchmark": "benchmark",
    "evaluation.report": "write_report",
    "evaluation.summary": "Evaluation",
    "features.frontend": "FrontEnd",
    "interop.estimators": "FrameExtractor GmmClassifier",
    "interop.exporting": "export_model",
    "interop.importing": "import_model",
    "interop.mixtures": "class_offsets",
    "interop.python_models": "from_hmmlearn from_sklearn to_hmmlearn to_sklearn",
    "interop.torchaudio": "read_dataset",
    "systems.model": "Model load",
    "systems.prediction": "Prediction",
    "systems.segmentation": "segment",
}


def __getattr__(name: str) -> Any:
    for module, names in _HOMES.items():
        if name in names.split():
            return getattr(importlib.import_module(f"gmmrec.{module}"), name)
    raise AttributeError(f"module 'gmmrec' has no attribute {name!r}")


def __dir__() -> list[str]:
    return __all__
