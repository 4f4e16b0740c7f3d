"""A system's answers on one test set: joining those of folds, and lining up or fusing those of several systems."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any, Self

import numpy as np

from gmmrec.backend.fusion import AgeFusion, ClassFusion
from gmmrec.corpus.targets import Targets
from gmmrec.evaluation.outcomes import Outcomes, Trial
from gmmrec.model.provenance import Baseline

_TABLES = ("probabilities", "genders", "ages")


@dataclass(frozen=True)
class Answers:
    """What is kept of a trial."""

    utterances: Outcomes
    speakers: Outcomes
    baseline: Baseline
    failures: dict[str, str]

    @classmethod
    def of(cls, trial: Trial, years: bool) -> Self:
        def comparable(outcomes: Outcomes) -> Outcomes:
            """On the way to an age in years, each system has classes of its own."""
            targets = replace(outcomes.targets, classes=np.full(len(outcomes.ids), -1))
            return replace(outcomes, targets=targets, probabilities=None) if years else outcomes

        return cls(comparable(trial.utterances), comparable(trial.speakers), trial.baseline, trial.failures)

    @classmethod
    def join(cls, folds: Sequence[Answers]) -> Answers:
        """The folds' training sets make up the test set, so the baseline is that of the whole."""
        if len(folds) == 1:
            return folds[0]
        utterances = _stacked([fold.utterances for fold in folds])
        failures = {name: message for fold in folds for name, message in fold.failures.items()}
        return cls(utterances, _stacked([fold.speakers for fold in folds]), Baseline.of(utterances.targets), failures)

    @property
    def trial(self) -> Trial:
        return Trial(self.utterances, self.speakers, self.baseline, self.failures, [])


def _stacked(parts: Sequence[Outcomes]) -> Outcomes:
    """Each part has speakers of its own."""
    targets = [
        replace(part.targets, speakers=part.targets.speakers * len(parts) + number) for number, part in enumerate(parts)
    ]
    arrays: dict[str, Any] = {
        name: None if any(value is None for value in values) else np.concatenate(values)
        for name in ("has_frames", "seconds", *_TABLES)
        for values in [[getattr(part, name) for part in parts]]
    }
    ids, statuses = [key for part in parts for key in part.ids], [state for part in parts for state in part.statuses]
    return replace(parts[0], ids=ids, targets=Targets.join(targets), statuses=statuses, **arrays)


def aligned(systems: Sequence[Outcomes]) -> list[Outcomes]:
    """The rows that all of them have, in one order. One system may have read a file that another could not."""
    places = []
    for outcomes in systems:
        labels = outcomes.targets.classes.tolist(), np.nan_to_num(outcomes.targets.ages).tolist()
        places.append({key: row for row, key in enumerate(zip(outcomes.ids, *labels, strict=True))})
    shared = [key for key in places[0] if all(key in others for others in places[1:])]
    return [_rows(outcomes, [place[key] for key in shared]) for outcomes, place in zip(systems, places, strict=True)]


def _rows(outcomes: Outcomes, rows: list[int]) -> Outcomes:
    def pick(column: Any) -> Any:
        return [column[row] for row in rows] if isinstance(column, list) else column[np.array(rows, int)]

    return replace(outcomes, **{name: pick(column) for name, column in vars(outcomes).items() if column is not None})


@dataclass(frozen=True)
class Fusion:
    """One set of weights for each table of answers that all the members give."""

    parts: dict[str, ClassFusion | AgeFusion]

    @classmethod
    def fit(cls, held_out: Sequence[Answers]) -> Self:
        """From each member's answers for speakers that it never saw, singly and pooled."""
        levels = aligned([member.utterances for member in held_out]), aligned([member.speakers for member in held_out])
        targets = Targets.join([level[0].targets for level in levels])
        parts: dict[str, ClassFusion | AgeFusion] = {}
        for name, truth in zip(_TABLES, (targets.classes, targets.genders, targets.ages), strict=True):
            if all(getattr(member, name) is not None for member in levels[0]):
                known, tables = truth >= 0, np.concatenate([_table(level, name) for level in levels])
                kind = AgeFusion if name == "ages" else ClassFusion
                if known.any():
                    parts[name] = kind.fit(tables[known], truth[known], targets.speakers[known])
        return cls(parts)

    def __call__(self, members: Sequence[Answers]) -> Answers:
        utterances = self._fuse(aligned([member.utterances for member in members]))
        speakers = self._fuse(aligned([member.speakers for member in members]))
        failures = {name: message for member in members for name, message in member.failures.items()}
        return Answers(utterances, speakers, members[0].baseline, failures)

    def _fuse(self, members: list[Outcomes]) -> Outcomes:
        heard = np.any([member.has_frames for member in members], axis=0)
        tables: dict[str, Any] = dict.fromkeys(_TABLES)
        for name, part in self.parts.items():
            tables[name] = np.where(heard[:, None], part(_table(members, name)), getattr(members[0], name))
        return replace(members[0], has_frames=heard, **tables)


def _table(members: Sequence[Outcomes], name: str) -> np.ndarray:
    """(N, columns, members). A member without frames holds the baseline's class as a certainty; here it abstains."""
    tables = np.stack([getattr(member, name) for member in members], axis=2)
    heard = np.column_stack([member.has_frames for member in members])[:, None]
    return tables if name == "ages" else np.where(heard, tables, 1 / tables.shape[1])
