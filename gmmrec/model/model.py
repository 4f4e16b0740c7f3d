"""A model, and its file: a recogniser, what its classes mean, its calibration, and where it came from."""

import os
from collections.abc import Iterable
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any, Self

import numpy as np

from gmmrec.backend.age_scale import YEARS, age_histogram, quantiles
from gmmrec.backend.scores import Scores
from gmmrec.corpus.age_lists import AgePrior, read_ages
from gmmrec.corpus.labels import GENDERS, OLDEST
from gmmrec.corpus.task import Task
from gmmrec.errors import ModelError, UsageError
from gmmrec.model.age_intervals import AgeIntervals, distribution_through
from gmmrec.model.calibration import ClassCalibration
from gmmrec.model.group_ages import GroupAges
from gmmrec.model.population import agreeing_classes, baseline_for, with_other_prior
from gmmrec.model.provenance import Provenance
from gmmrec.runtime.storage.archive import DAMAGE, read_archive, write_archive
from gmmrec.runtime.storage.records import from_tree, to_tree
from gmmrec.systems.base import Recogniser
from gmmrec.systems.names import model_path

FORMAT, FORMAT_VERSION = "gmmrec model", 2


@dataclass(frozen=True)
class Estimates:
    """Calibrated answers for N utterances or speakers; None where the model does not know."""

    probabilities: np.ndarray | None  # (N, C)
    genders: np.ndarray | None  # (N, 2) the probabilities of f and m
    ages: np.ndarray | None  # (N, 3) the low end of the 90 % interval, the estimate, the high end
    age_distribution: np.ndarray | None = None  # (N, OLDEST + 1) the probability of each completed year

    def at_least(self, years: float) -> np.ndarray:
        """(N,) the probability of having completed so many years. Only for a model that knows age."""
        return np.minimum(np.asarray(self.age_distribution)[:, years <= YEARS].sum(axis=1), 1)


def checked_ages(task: Task, given: float | Iterable[float | str]) -> tuple[float, ...]:
    """The distinct ages to ask `Estimates.at_least` about. Raises UsageError."""
    several = isinstance(given, Iterable) and not isinstance(given, str)
    try:
        ages = tuple(dict.fromkeys(map(float, given if several else [given])))  # type: ignore[arg-type]
    except TypeError, ValueError:
        raise UsageError(f"at_least takes an age in years, or several, got {given!r:.40}") from None
    if ages and not task.knows_age:
        raise UsageError(f"this model is for {task.name}, so it cannot say whether someone has reached an age")
    if wrong := [years for years in ages if not 0 < years <= OLDEST]:
        raise UsageError(f"an age lies above 0 and at most at {OLDEST}, got {wrong[0]:g}")
    return ages


@dataclass(frozen=True, repr=False)
class Model:
    task: Task
    recogniser: Recogniser
    calibration: ClassCalibration = field(default_factory=ClassCalibration)
    group_ages: GroupAges | None = None
    age_intervals: AgeIntervals | None = None
    provenance: Provenance = field(default_factory=Provenance)
    population: np.ndarray | None = None  # (years,) a user's prior over age, in place of the training data's
    age_fraction: float = 0.0  # How far the training labels lay past a birthday, on average. Answers do likewise.

    def __repr__(self) -> str:
        return f"<gmmrec.Model: {self.recogniser.tag} for {self.task.name}>"

    def estimate(self, scores: Scores) -> Estimates:
        probabilities = self.calibration.probabilities(scores.classes, scores.seconds) if self.task.groups else None
        distribution = self.group_ages.distribution(scores) if self.group_ages else scores.age_distribution
        if distribution is not None and self.population is not None:
            distribution = with_other_prior(distribution, np.asarray(self.age_prior), self.population)
            if probabilities is not None and self.task.groups_have_ages:
                probabilities = agreeing_classes(self.task, probabilities, distribution)
        genders = None
        if self.task.knows_gender:
            genders = probabilities @ np.array(
                [[group.gender == gender for gender in GENDERS] for group in self.task.groups]
            )
        if self.age_intervals:
            ages = self.age_intervals.quantiles(scores)
            return Estimates(probabilities, genders, ages, distribution_through(ages))
        if distribution is None:
            return Estimates(probabilities, genders, None)
        return Estimates(probabilities, genders, quantiles(distribution, self.age_fraction), distribution)

    @property
    def age_prior(self) -> np.ndarray | None:
        """(years,) the ages that the model was trained to expect; None if it gives no distribution of its own."""
        return self.group_ages.prior if self.group_ages else self.recogniser.age_prior

    def with_age_prior(self, ages: AgePrior) -> Self:
        """The model for a known population: its ages or ranges, such as "18-65" or a list, or a file that lists them.

        Within a range, ages are as common as in the training data. Raises UsageError, or DataError for a file.
        """
        if (trained := self.age_prior) is None:
            remedy = ": train it again with this gmmrec" if self.task.knows_age else ""
            raise UsageError(f"this model gives no distribution over age, so it takes no prior{remedy}")
        ranges = read_ages(ages)
        population = age_histogram(ranges, np.ones(len(ranges)), trained)
        if population @ (trained > 0) < 0.5:
            raise UsageError("most of the prior's ages lie outside this model's age groups")
        baseline = baseline_for(self.task, self.provenance.baseline, population)
        return replace(self, population=population, provenance=replace(self.provenance, baseline=baseline))

    def save(self, path: str | os.PathLike[str]) -> None:
        """Write the model file. An earlier one stays whole until the new one is."""
        write_archive(Path(path), {"format": FORMAT, "version": FORMAT_VERSION, "model": to_tree(self)})

    def info(self) -> dict[str, Any]:
        """What `gmmrec info` shows, as JSON values."""
        origin = self.provenance
        return {
            "system": self.recogniser.tag,
            "size": self.recogniser.describe(),
            "task": self.task.name,
            "labels": [] if self.task.years else self.task.labels,
            "gives": ["label"] * (not self.task.years)
            + ["gender"] * self.task.knows_gender
            + ["age"] * self.task.knows_age,
            "front_end": to_tree(self.recogniser.front_end),
            "data": list(origin.data),
            "speakers": len(origin.speakers.hashes),
            "utterances": origin.utterances,
            "hours": round(origin.hours, 2),
            "calibrated_on": origin.calibrated_on,
            "adaptations": [adaptation.as_json() for adaptation in origin.adaptations],
            "settings": origin.settings,
            "made_by": f"gmmrec {origin.version}",
            "log": origin.log,
        }


def model_file(path: str | os.PathLike[str]) -> Path:
    return model_path(path)


def load(path: str | os.PathLike[str] = "default") -> Model:
    """Read a model file, or the bundled model `default` or `accurate`. Raises ModelError."""
    file = model_file(path)
    try:
        tree = read_archive(file)
        if tree["format"] != FORMAT:
            raise ValueError("it holds something else")
        if tree["version"] > FORMAT_VERSION:
            raise ModelError(
                f"{file}: a newer gmmrec wrote this model (format {tree['version']}; this one reads up to "
                f"{FORMAT_VERSION}). Upgrade gmmrec to use it"
            )
        _require_finite([tree["model"][part] for part in tree["model"] if part != "provenance"])
        model = from_tree(Model, tree["model"])
        _require_consistent(model)
        return model
    except (FileNotFoundError, PermissionError, IsADirectoryError) as error:
        raise ModelError(f"{file}: cannot open the model: {error.strerror}") from None
    except (OSError, *DAMAGE) as error:
        raise ModelError(f"{file}: not a gmmrec model, or a damaged one: {error}") from None


def _require_consistent(model: Model) -> None:
    """Each part checks itself; this checks them against one another."""
    task, ages, baseline = model.task, model.group_ages, model.provenance.baseline
    classes = len(task.groups)
    offsets = [part.offsets for part in (model.calibration, ages and ages.calibration) if part]
    fits = [
        model.recogniser.class_count in (None, classes),
        len(set(task.labels)) == classes,
        all(values is None or values.shape == (classes,) for values in offsets),
        ages is None or len(ages.histograms) == classes,
        task.knows_age == (model.age_prior is not None or bool(model.age_intervals)),
        model.population is None or (model.population.shape == YEARS.shape and model.population.min() >= 0),
        0 <= model.age_fraction <= 1,
        model.recogniser.regresses or not model.age_intervals,
        baseline.label in (None, *range(classes)) and baseline.gender in (None, *range(len(GENDERS))),
        baseline.age is None or 0 <= baseline.age <= OLDEST,
    ]
    if not all(fits):
        raise ValueError("its task, parameters and calibration do not fit together")


def _require_finite(tree: Any) -> None:
    if isinstance(tree, dict | list):
        for item in tree.values() if isinstance(tree, dict) else tree:
            _require_finite(item)
    elif isinstance(tree, float | np.ndarray) and not (np.isrealobj(tree) and np.isfinite(tree).all()):
        raise ValueError("a parameter is NaN, infinite or complex")


def as_model(model: Model | str | os.PathLike[str]) -> Model:
    return model if isinstance(model, Model) else load(model)
