"""Growing mixtures by the rule of HHEd's MU command."""

from collections.abc import Sequence

import numpy as np

from gmmrec.gmm.model import Gmm

_PERTURBATION = 0.2  # Standard deviations.


def split(gmms: Sequence[Gmm], sizes: Sequence[int]) -> list[Gmm]:
    """Bring each mixture up to its size in live components. They are split together, as they share one threshold."""
    gconsts = np.concatenate([gmm.gconsts[gmm.weights > 0] for gmm in gmms])
    narrowest = gconsts.mean() - 4 * gconsts.std()
    return [_split(gmm, size, narrowest) for gmm, size in zip(gmms, sizes, strict=True)]


def _split(gmm: Gmm, size: int, narrowest: float) -> Gmm:
    added = max(0, size - gmm.size)
    weights = np.pad(gmm.weights, (0, added))
    means, variances = (np.pad(array, ((0, added), (0, 0)), "edge") for array in (gmm.means, gmm.variances))
    # Weight minus this picks the component split least often and, among those, the heaviest. One that has
    # collapsed to a spike, as on digital silence, goes to the back of the queue.
    splits = np.pad(np.where(gmm.gconsts < narrowest, 1e6, 0), (0, added))
    for child in np.flatnonzero(weights == 0)[: max(0, size - np.count_nonzero(weights))]:
        parent = np.argmax(np.where(weights > 0, weights - splits, -np.inf))
        step = _PERTURBATION * np.sqrt(variances[parent])
        weights[[parent, child]] = weights[parent] / 2
        splits[[parent, child]] = splits[parent] + 1
        variances[child] = variances[parent]
        means[child] = means[parent] - step
        means[parent] += step
    return Gmm(weights, means, variances)
