"""Every system as a scikit-learn estimator. A sample is one recording."""

import logging
from collections.abc import Iterable
from typing import Any, Self

import numpy as np
from joblib import effective_n_jobs
from sklearn.base import BaseEstimator, ClassifierMixin, RegressorMixin
from sklearn.utils.multiclass import check_classification_targets
from sklearn.utils.validation import check_is_fitted, column_or_1d

from gmmrec.api.data import are_genders
from gmmrec.api.training import train
from gmmrec.corpus.inputs.recordings import read_recordings
from gmmrec.corpus.labels import parse_gender
from gmmrec.errors import AudioError, UsageError
from gmmrec.inference.prediction import Prediction
from gmmrec.inference.scoring import ERROR, OK
from gmmrec.runtime.options import RuntimeOptions

logger = logging.getLogger(__name__)


class _SystemEstimator(BaseEstimator):
    # With metadata routing, the `groups` that split the folds also name the speakers.
    __metadata_request__fit = {"speakers": "groups"}  # noqa: RUF012 - scikit-learn's convention

    def __init__(self, system: str = "gmm", *, rate: int | None = None, n_jobs: int | None = None, **settings: Any):
        self.system = system
        self.rate = rate
        self.n_jobs = n_jobs
        self._settings = settings

    def get_params(self, deep: bool = True) -> dict[str, Any]:
        return super().get_params(deep) | self._settings

    def set_params(self, **params: Any) -> Self:
        """Which settings exist depends on the system, so `fit` checks their names."""
        own = {name: params.pop(name) for name in self._get_param_names() if name in params}
        self._settings = self._settings | params
        return super().set_params(**own)

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.input_tags.string = True
        return tags

    def _fit(self, X: Any, labels: dict[str, Any], speakers: Iterable[Any] | None) -> Self:
        settings = {"jobs": effective_n_jobs(self.n_jobs)} | self._settings
        self.model_ = train(X, labels, system=self.system, speakers=speakers, rate=self.rate, **settings)
        return self

    def _answers(self, X: Any) -> list[Prediction | None]:
        """None for a sample without an answer: every sample must keep its place."""
        check_is_fitted(self)
        shared = {"channel", "use_feats", *RuntimeOptions.__optional_keys__}
        options = {"jobs": effective_n_jobs(self.n_jobs)} | {k: v for k, v in self._settings.items() if k in shared}
        utterances = read_recordings(X, rate=self.rate)
        predictions = self.model_.predict(utterances, one_speaker=True, **options)
        if not isinstance(predictions, list) or len(predictions) != len(utterances):
            raise UsageError('a sample has one answer, so channel="each" cannot be used')
        unanswered = {row: prediction for row, prediction in enumerate(predictions) if prediction.status != OK}
        for row, prediction in unanswered.items():
            if prediction.status == ERROR:
                raise AudioError(f"sample {row}: {prediction.message}")
        if unanswered:
            row = min(unanswered)
            logger.warning(
                "%d samples have no answer and get the baseline's, such as sample %d: %s",
                len(unanswered), row, unanswered[row].message,
            )  # fmt: skip
        return [None if row in unanswered else prediction for row, prediction in enumerate(predictions)]


class SpeechClassifier(ClassifierMixin, _SystemEstimator):
    """Any system, as a classifier of recordings. `settings` are the keywords of `gmmrec.train`, such as mixtures=8.

    X holds paths, utterances, tuples (samples, rate) or samples at `rate`, or is a DataFrame with a column of those.
    A sample with too little speech, or several speakers, gets `class_prior_` and a warning. `model_` is the Model.
    """

    def fit(self, X: Any, y: Any, speakers: Iterable[Any] | None = None) -> Self:
        """With `speakers`, probabilities are calibrated on unseen speakers."""
        y = column_or_1d(y, warn=True)
        check_classification_targets(y)
        classes, numbers, counts = np.unique(y, return_inverse=True, return_counts=True)
        names = [str(label).strip() for label in classes]
        key = "gender" if are_genders(names) else "class"
        self._names = list(map(parse_gender, names)) if key == "gender" else names
        self._fit(X, {key: [self._names[number] for number in numbers]}, speakers)
        self.classes_, self.class_prior_ = classes, counts / len(y)
        return self

    def predict_proba(self, X: Any) -> np.ndarray:
        rows = [
            [answer.probabilities[name] for name in self._names]
            if answer and answer.probabilities
            else self.class_prior_
            for answer in self._answers(X)
        ]
        probabilities = np.array(rows).reshape(-1, len(self.classes_))
        return probabilities / probabilities.sum(axis=1, keepdims=True)  # A Prediction's are rounded.

    def predict(self, X: Any) -> np.ndarray:
        best = self.predict_proba(X).argmax(axis=1)
        return self.classes_[best]


class AgeRegressor(RegressorMixin, _SystemEstimator):
    """Any system, as an estimator of age in years. X, `settings` and `model_` are as for `SpeechClassifier`.

    A sample without an answer gets the training speakers' median age, and a warning.
    """

    def __init__(self, system: str = "ubm", *, rate: int | None = None, n_jobs: int | None = None, **settings: Any):
        super().__init__(system, rate=rate, n_jobs=n_jobs, **settings)

    def fit(self, X: Any, y: Any, speakers: Iterable[Any] | None = None) -> Self:
        """With `speakers`, intervals are calibrated on unseen speakers."""
        return self._fit(X, {"age": column_or_1d(y, warn=True)}, speakers)

    def predict(self, X: Any) -> np.ndarray:
        return np.array([answer.age if answer else self.model_.provenance.baseline.age for answer in self._answers(X)])

    def predict_interval(self, X: Any) -> np.ndarray:
        """(N, 2) the ends of each 90 % interval; NaN for a sample without an answer."""
        ends = [(answer.age_low, answer.age_high) if answer else (np.nan, np.nan) for answer in self._answers(X)]
        return np.array(ends).reshape(-1, 2)
