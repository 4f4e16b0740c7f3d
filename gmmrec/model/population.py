"""Answers for a population whose ages are known, by Bayes' rule."""

from dataclasses import replace

import numpy as np

from gmmrec.backend.age_scale import YEARS, normalised, possible_years, quantiles
from gmmrec.corpus.task import Task
from gmmrec.model.provenance import Baseline

_LEAST_PROBABILITY = 1e-30  # A voice that rules a whole population out leaves its prior.


def with_other_prior(distribution: np.ndarray, prior: np.ndarray, population: np.ndarray) -> np.ndarray:
    """(N, years) the posteriors that assumed `prior`, as they would be under `population`."""
    ratio = np.divide(population, prior, out=np.zeros_like(prior), where=prior > 0)
    return normalised((distribution + _LEAST_PROBABILITY * prior) * ratio)


def agreeing_classes(task: Task, probabilities: np.ndarray, distribution: np.ndarray) -> np.ndarray:
    """(N, C) probabilities of age groups that agree with the distributions over age (N, years).

    Groups that share a year, such as one for each gender, share it as their `probabilities` say.
    """
    members, weights = _members(task), probabilities + _LEAST_PROBABILITY
    totals = weights @ members
    shares = np.divide(distribution, totals, out=np.zeros_like(totals), where=totals > 0)
    return normalised(weights * (shares @ members.T + _LEAST_PROBABILITY))


def baseline_for(task: Task, trained: Baseline, population: np.ndarray) -> Baseline:
    """What to answer without the audio. It knows the population too, or the prior's gain would pass for the model's."""
    label = trained.label
    if task.groups_have_ages and label is not None:
        shares = _members(task) @ population
        label = label if np.isclose(shares[label], shares.max()) else int(shares.argmax())
    return replace(trained, label=label, age=min(float(quantiles(population[None])[0, 1]), YEARS[-1].item()))


def _members(task: Task) -> np.ndarray:
    """(C, years) whether each year lies in each group. As with labels, one beyond either end joins the nearest."""
    ranges = np.array([group.ages for group in task.groups], float)
    return possible_years(ranges)[:, np.clip(YEARS, ranges.min(), ranges.max()).astype(int)].astype(float)
