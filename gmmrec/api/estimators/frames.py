"""The GMM classifier and the front end as scikit-learn estimators. A sample is one utterance."""

import collections
from collections.abc import Sequence
from typing import Any, Self

import numpy as np
from joblib import effective_n_jobs
from sklearn.base import BaseEstimator, ClassifierMixin, TransformerMixin
from sklearn.utils.multiclass import check_classification_targets
from sklearn.utils.validation import check_consistent_length, check_is_fitted, column_or_1d

from gmmrec.api.model import Model, with_methods
from gmmrec.corpus.inputs.resolving import read_inputs
from gmmrec.errors import AudioError, DataError, UsageError
from gmmrec.features.cepstral.frontend import FrontEnd
from gmmrec.features.extractor import Extractor
from gmmrec.features.ready_made.loading import MAX_MAGNITUDE, StoredFeatures
from gmmrec.features.store.extraction import SHARD_UTTERANCES
from gmmrec.features.store.streaming import stream_frames
from gmmrec.gmm.ml import MlSettings, train_ml
from gmmrec.gmm.mmi import MmiSettings, MmiState, train_mmi
from gmmrec.gmm.subsampling import Subsample
from gmmrec.gmm.topology import Topology, accepts
from gmmrec.interop.mixtures import TaskName, assemble, class_model, offsets_of
from gmmrec.runtime.batch import Batch
from gmmrec.runtime.options import Runtime
from gmmrec.runtime.parallel.shards import Shards
from gmmrec.runtime.probability import log_softmax
from gmmrec.runtime.settings import override
from gmmrec.systems.gmm.recogniser import GmmRecogniser, choose_criterion


class GmmClassifier(ClassifierMixin, BaseEstimator):
    """An HMM per class, trained by maximum likelihood and then MMI. X is a list of (T, D) frame matrices.

    The parameters are the gmm system's settings. Probabilities are the posteriors that MMI trains; they are not
    calibrated on other speakers, as those of `gmmrec.train` are.
    """

    def __init__(
        self,
        mixtures: int = MlSettings.mixtures,
        *,
        states: int = Topology.states,
        topology: str = Topology.topology,
        passes: int | None = MlSettings.passes,
        variance_floor: float = MlSettings.variance_floor,
        mmi: int = MmiSettings.mmi,
        mmi_scale: float | None = MmiSettings.mmi_scale,
        mmi_caution: float = MmiSettings.mmi_caution,
        mmi_smoothing: float = MmiSettings.mmi_smoothing,
        priors: str | None = None,
        n_jobs: int | None = None,
    ) -> None:
        self.mixtures = mixtures
        self.states = states
        self.topology = topology
        self.passes = passes
        self.variance_floor = variance_floor
        self.mmi = mmi
        self.mmi_scale = mmi_scale
        self.mmi_caution = mmi_caution
        self.mmi_smoothing = mmi_smoothing
        self.priors = priors
        self.n_jobs = n_jobs

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.input_tags.two_d_array, tags.input_tags.three_d_array = False, True
        return tags

    def fit(self, X: Sequence[Any], y: Any) -> Self:
        ml_settings, mmi_settings = self._applied(MlSettings()), self._applied(MmiSettings())
        if self.priors not in (None, "natural", "equal"):
            raise UsageError(f"priors must be natural or equal, got {self.priors!r}")
        y = column_or_1d(y, warn=True)
        matrices = _checked(X)
        check_consistent_length(matrices, y)
        check_classification_targets(y)
        classes, labels = np.unique(y, return_inverse=True)
        if len(classes) < 2:
            raise DataError("a classifier needs utterances of at least two classes, got one class")
        shape = self._applied(Topology())
        _require_paths(matrices, shape.matrix())
        sample = Subsample.of(self._shards(matrices, labels), len(classes), ml_settings, shape)
        ml = sample.finish(collections.deque(train_ml(sample.shards, len(classes), ml_settings, None, shape), 1).pop())
        equal = self.priors == "equal" if self.priors else None
        criterion, hmms = choose_criterion(ml, mmi_settings, equal, sample.steps), ml.hmms
        if mmi_settings.mmi:
            states = train_mmi(sample.shards, None, criterion, ml.floors, mmi_settings, MmiState(hmms, hmms))
            hmms = collections.deque(states, 1).pop().best
        self.classes_, self.n_features_in_ = classes, matrices[0].shape[1]
        self.recogniser_ = GmmRecogniser(
            StoredFeatures(self.n_features_in_), hmms, criterion.log_priors, criterion.scale, ml.floors.variance
        )
        return self

    def predict_log_proba(self, X: Sequence[Any]) -> np.ndarray:
        check_is_fitted(self)
        matrices = _checked(X, self.n_features_in_)
        _require_paths(matrices, self.recogniser_.hmms[0].transitions)
        shards = self._shards(matrices, np.zeros(len(matrices), int))
        return log_softmax(self.recogniser_.decide(np.concatenate(list(shards.map(self.recogniser_.evidence)))).classes)

    def predict_proba(self, X: Sequence[Any]) -> np.ndarray:
        return np.exp(self.predict_log_proba(X))

    def decision_function(self, X: Sequence[Any]) -> np.ndarray:
        """(N, C) log posteriors; for two classes, (N,) log odds of the second."""
        scores = self.predict_log_proba(X)
        return scores[:, 1] - scores[:, 0] if scores.shape[1] == 2 else scores

    def predict(self, X: Sequence[Any]) -> np.ndarray:
        best = self.predict_log_proba(X).argmax(axis=1)
        return self.classes_[best]

    def to_model(self, front_end: Extractor | None = None, task: TaskName = None) -> Model:
        """A gmmrec model, to save or export. It scores audio if given the `front_end` that made the frames."""
        check_is_fitted(self)
        recogniser, names = self.recogniser_, [str(label) for label in self.classes_]
        model = assemble(
            {name: class_model(hmm) for name, hmm in zip(names, recogniser.hmms, strict=True)},
            front_end or recogniser.front_end,
            task,
            dict(zip(names, offsets_of(recogniser), strict=True)),
            ("GmmClassifier",),
            recogniser.variance_floor,
            recogniser.scale,
        )
        return with_methods(model)

    def _applied[Record](self, settings: Record) -> Record:
        return override(settings, {name: value for name, value in self.get_params().items() if name in vars(settings)})

    def _shards(self, matrices: list[np.ndarray], labels: np.ndarray) -> Shards[Batch]:
        parts = [slice(first, first + SHARD_UTTERANCES) for first in range(0, len(matrices), SHARD_UTTERANCES)]
        return Shards(
            [Batch.of(matrices[part]).labelled(labels[part]) for part in parts], effective_n_jobs(self.n_jobs)
        )


class FrameExtractor(TransformerMixin, BaseEstimator):
    """From recordings to a list of (T, D) frame matrices. It learns nothing.

    X holds paths, utterances, tuples (samples, rate), or arrays of samples at `rate`. `kind` is an HTK parameter kind
    for the front end, which by default is the Brno paper's.
    """

    def __init__(
        self,
        front_end: Extractor | None = None,
        *,
        kind: str | None = None,
        rate: int | None = None,
        n_jobs: int | None = None,
    ) -> None:
        self.front_end = front_end
        self.kind = kind
        self.rate = rate
        self.n_jobs = n_jobs

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.requires_fit, tags.input_tags.string = False, True
        return tags

    @property
    def extractor(self) -> Extractor:
        """The front end in use, as `GmmClassifier.to_model` takes it."""
        return override(self.front_end or FrontEnd(), {"kind": self.kind} if self.kind else {})

    def fit(self, X: Sequence[Any], y: Any = None) -> Self:
        return self

    def transform(self, X: Sequence[Any]) -> list[np.ndarray]:
        """Raises AudioError for a recording without frames: every sample must keep its place."""
        if isinstance(X, str) or len(utterances := read_inputs(X, self.rate)) != len(X):
            raise UsageError("X is a list with one recording per sample; for a data directory use gmmrec.read_data")
        matrices = [np.empty(0)] * len(utterances)
        for row, frames in stream_frames(utterances, self.extractor, Runtime(effective_n_jobs(self.n_jobs))):
            if isinstance(frames, AudioError):
                raise AudioError(f"sample {row}: {frames}")
            matrices[row] = frames
        return matrices


def _checked(X: Sequence[Any], dimension: int | None = None) -> list[np.ndarray]:
    matrices = [np.asarray(matrix) for matrix in X]
    if not matrices:
        raise DataError("X has no utterances")
    for row, matrix in enumerate(matrices):
        if matrix.ndim != 2 or not matrix.size or matrix.dtype.kind not in "iuf":
            raise DataError(
                f"X[{row}] must be an utterance's numbers, frames by features, got {matrix.dtype} of shape "
                f"{matrix.shape}; FrameExtractor makes those from audio"
            )
        if matrix.shape[1] != (dimension := dimension or matrix.shape[1]):
            raise DataError(f"X[{row}] has {matrix.shape[1]} features per frame, expected {dimension}")
        if not -MAX_MAGNITUDE <= float(matrix.min()) <= float(matrix.max()) <= MAX_MAGNITUDE:
            raise DataError(f"X[{row}] has a value that is NaN, infinite or beyond {MAX_MAGNITUDE:g}")
    return matrices


def _require_paths(matrices: list[np.ndarray], transitions: np.ndarray) -> None:
    if not (fits := accepts(transitions, np.array([len(matrix) for matrix in matrices]))).all():
        row = int(fits.argmin())
        raise DataError(
            f"X[{row}] has {len(matrices[row])} frames, too few to pass through {len(transitions) - 2} states"
        )
