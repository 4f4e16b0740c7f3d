"""The directions of the teacher's states that the student learns: age, gender, and those in which voices vary."""

import numpy as np
from scipy.linalg import solve
from sklearn.utils.extmath import randomized_svd

COMPONENTS = 112
RIDGE = 1.0  # Strong, so that the directions hold what new corpora share, and not these speakers' own labels.
AGE_GAIN, LAYER_GAIN, OTHER_GAIN = 3.0, 1.5, 1.5  # Beside 1 for each principal component.
CHILD_UNDER = 16


def directions(means: np.ndarray, ages: np.ndarray, male: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """From each speaker's mean states (N, layers, width): directions (K, layers x width), and the gain of each.

    They are the ages of women and of men, each layer's share in those, a child's age, childhood, gender, and the
    principal components.
    """
    count, layers, width = means.shape
    scales = 1 / (means.std(axis=0).ravel() * np.sqrt(layers * width))
    points = (means - means.mean(axis=0)).reshape(count, -1) * scales
    kernel, adult = points @ points.T, ages >= CHILD_UNDER

    def regress(rows: np.ndarray, wanted: np.ndarray) -> np.ndarray:
        system = kernel[np.ix_(rows, rows)] + 4 + RIDGE * np.eye(rows.sum())
        return solve(system, wanted[rows] - wanted[rows].mean(), assume_a="pos") @ points[rows]

    shared = regress(adult, ages)
    adults = [regress(adult & (male == gender), ages - points @ shared) + shared for gender in (False, True)]
    by_layer = [each * (np.arange(layers * width) // width == layer) for each in adults for layer in range(layers)]
    others = [regress(~adult, ages), regress(ages > 0, 1.0 * adult), regress(adult, 1.0 * male)]
    components = randomized_svd(points, COMPONENTS, random_state=0)[2]
    groups = (adults, AGE_GAIN), (by_layer, LAYER_GAIN), (others, OTHER_GAIN), (components, 1.0)
    gains = np.concatenate([np.full(len(group), gain) for group, gain in groups])
    return (np.vstack([group for group, _ in groups]) * scales).astype(np.float32), gains / np.sqrt(np.mean(gains**2))
