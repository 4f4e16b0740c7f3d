"""To and from scikit-learn's GaussianMixture and hmmlearn's GMMHMM: one of those per class."""

from collections.abc import Mapping
from typing import Any

import numpy as np

from gmmrec.errors import GmmrecError, ModelError
from gmmrec.features.extractor import Extractor
from gmmrec.features.ready_made.loading import StoredFeatures
from gmmrec.gmm.model import Gmm, Hmm
from gmmrec.interop.mixtures import (
    NEUTRAL_EXIT,
    ClassModel,
    Offsets,
    TaskName,
    assemble,
    class_mixtures,
    gmm_recogniser,
    live_components,
)
from gmmrec.model.model import Model


def to_sklearn(model: Model) -> dict[str, Any]:
    """A fitted GaussianMixture by label. `class_offsets` gives the transitions and priors, which they cannot hold."""
    from sklearn.mixture import GaussianMixture

    mixtures = {}
    for label, gmm in class_mixtures(model).items():
        mixture = GaussianMixture(gmm.size, covariance_type="diag", warm_start=True)  # So that `fit` goes on from here.
        mixture.weights_, mixture.means_, mixture.covariances_ = gmm.weights, gmm.means, gmm.variances
        mixture.precisions_, mixture.precisions_cholesky_ = 1 / gmm.variances, gmm.variances**-0.5
        mixture.n_features_in_, mixture.converged_, mixture.n_iter_ = gmm.dimension, True, 0
        mixture.lower_bound_ = -np.inf
        mixtures[label] = mixture
    return mixtures


def to_hmmlearn(model: Model) -> dict[str, Any]:
    """A GMMHMM by label. hmmlearn has no exit state, so `class_offsets` gives the exits and the priors."""
    try:
        from hmmlearn.hmm import GMMHMM
    except ModuleNotFoundError:
        raise GmmrecError("this needs hmmlearn: pip install hmmlearn, which needs a C++ compiler") from None

    hmms = {}
    for label, ours in zip(model.task.labels, gmm_recogniser(model).hmms, strict=True):
        size = max(int(np.count_nonzero(gmm.weights)) for gmm in ours.states)
        gmms = [_padded(live_components(gmm), size) for gmm in ours.states]
        hmm = GMMHMM(n_components=len(gmms), n_mix=size, covariance_type="diag", init_params="")
        inner = ours.transitions[1:-1, 1:-1]
        inner = inner + np.diag(~inner.any(axis=1))  # A state that only leaves needs somewhere to go.
        hmm.n_features, hmm.startprob_ = ours.dimension, _normalised(ours.transitions[0, 1:-1])
        hmm.transmat_, hmm.weights_ = _normalised(inner), _normalised(np.array([gmm.weights for gmm in gmms]))
        hmm.means_, hmm.covars_ = np.array([gmm.means for gmm in gmms]), np.array([gmm.variances for gmm in gmms])
        hmms[label] = hmm
    return hmms


def _normalised(rows: np.ndarray) -> np.ndarray:
    return rows / rows.sum(axis=-1, keepdims=True)


def _padded(gmm: Gmm, size: int) -> Gmm:
    """The same density from `size` components, by sharing out the last: hmmlearn's states are all of one size."""
    chosen = np.minimum(np.arange(size), gmm.size - 1)
    return Gmm((gmm.weights / np.bincount(chosen))[chosen], gmm.means[chosen], gmm.variances[chosen])


def from_sklearn(
    mixtures: Mapping[str, Any],
    front_end: Extractor | None = None,
    task: TaskName = None,
    offsets: Mapping[str, Offsets] | None = None,
) -> Model:
    """A model from a fitted GaussianMixture per label. It scores audio given the `front_end` that made the frames."""
    gmms = {str(label): _gmm(label, mixture, "covariances_") for label, mixture in mixtures.items()}
    return _model(gmms, front_end, task, offsets, "scikit-learn")


def from_hmmlearn(
    hmms: Mapping[str, Any],
    front_end: Extractor | None = None,
    task: TaskName = None,
    offsets: Mapping[str, Offsets] | None = None,
) -> Model:
    """As `from_sklearn`, from a fitted GMMHMM per label. Without `offsets`, a path may end in any state."""
    models = {str(label): _hmm(label, hmm, (offsets or {}).get(str(label))) for label, hmm in hmms.items()}
    return _model(models, front_end, task, offsets, "hmmlearn")


def _hmm(label: str, fitted: Any, offsets: Offsets | None) -> ClassModel:
    count = getattr(fitted, "n_components", 1)
    states = tuple(_gmm(label, fitted, "covars_", state) for state in range(count))
    if count == 1:
        return states[0]
    exits = np.array(offsets.exits if offsets and offsets.exits else [NEUTRAL_EXIT] * count)
    transitions = np.zeros((count + 2, count + 2))
    try:
        if len(exits) != count:
            raise ValueError(f"it has {count} states, but the offsets have exits for {len(exits)}")
        transitions[0, 1:-1], transitions[1:-1, -1] = fitted.startprob_, exits
        transitions[1:-1, 1:-1] = fitted.transmat_ * (1 - exits[:, None])
        return Hmm(states, transitions)
    except (AttributeError, ValueError) as error:
        raise ModelError(f"model {label}: {error}") from None


def _gmm(label: str, fitted: Any, spread: str, *state: int) -> Gmm:
    if not all(hasattr(fitted, name) for name in ("weights_", "means_", spread)):
        raise ModelError(f"model {label}: this {type(fitted).__name__} has no weights_, means_ and {spread}; fit it")
    if fitted.covariance_type not in ("diag", "spherical"):
        raise ModelError(f"model {label}: covariance_type={fitted.covariance_type!r} is not supported: use 'diag'")
    if type(fitted).__name__ == "BayesianGaussianMixture":
        raise ModelError(
            f"model {label}: a BayesianGaussianMixture does not score as a plain mixture of its parameters"
        )
    weights, means, variances = (
        np.array(getattr(fitted, name), float)[state] for name in ("weights_", "means_", spread)
    )
    try:
        return Gmm(weights, means, variances.reshape(len(means), -1) * np.ones_like(means))
    except ValueError as error:
        raise ModelError(f"model {label}: {error}") from None


def _model(
    gmms: Mapping[str, ClassModel],
    front_end: Extractor | None,
    task: TaskName,
    offsets: Mapping[str, Offsets] | None,
    origin: str,
) -> Model:
    front_end = front_end or StoredFeatures(max((gmm.dimension for gmm in gmms.values()), default=1))
    return assemble(gmms, front_end, task, offsets, (origin,))
