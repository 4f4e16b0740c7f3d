"""To and from scikit-learn's GaussianMixture and hmmlearn's GMMHMM: one of those per class."""

from collections.abc import Mapping
from typing import Any

import numpy as np

from gmmrec.errors import GmmrecError, ModelError
from gmmrec.features.extractor import Extractor
from gmmrec.features.ready_made.loading import StoredFeatures
from gmmrec.gmm.model import Gmm
from gmmrec.interop.mixtures import Offsets, TaskName, assemble, class_mixtures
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
    """A one-state GMMHMM by label. hmmlearn has no exit state, so `class_offsets` gives the transitions and priors."""
    try:
        from hmmlearn.hmm import GMMHMM
    except ModuleNotFoundError:
        raise GmmrecError(
            "this needs hmmlearn: pip install hmmlearn, which from Python 3.14 on needs a compiler"
        ) from None

    hmms = {}
    for label, gmm in class_mixtures(model).items():
        hmm = GMMHMM(n_components=1, n_mix=gmm.size, covariance_type="diag", init_params="")
        hmm.n_features, hmm.startprob_, hmm.transmat_ = gmm.dimension, np.ones(1), np.ones((1, 1))
        hmm.weights_ = gmm.weights[None] / gmm.weights.sum()
        hmm.means_, hmm.covars_ = gmm.means[None], gmm.variances[None]
        hmms[label] = hmm
    return hmms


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
    """As `from_sklearn`, from a fitted one-state GMMHMM per label."""
    for label, hmm in hmms.items():
        if getattr(hmm, "n_components", 1) != 1:
            raise ModelError(f"model {label}: n_components={hmm.n_components} is not supported: a class has one state")
    gmms = {str(label): _gmm(label, hmm, "covars_", 0) for label, hmm in hmms.items()}
    return _model(gmms, front_end, task, offsets, "hmmlearn")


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
    gmms: dict[str, Gmm],
    front_end: Extractor | None,
    task: TaskName,
    offsets: Mapping[str, Offsets] | None,
    origin: str,
) -> Model:
    front_end = front_end or StoredFeatures(max((gmm.dimension for gmm in gmms.values()), default=1))
    return assemble(gmms, front_end, task, offsets, (origin,))
