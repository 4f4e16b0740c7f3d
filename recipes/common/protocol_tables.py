"""The protocol's tables. A range counts as its middle."""

from collections.abc import Iterator, Mapping
from typing import Any

import numpy as np

from gmmrec.evaluation.metrics import Bootstrap
from gmmrec.evaluation.outcomes import Outcomes, Trial
from gmmrec.evaluation.text import amount
from gmmrec.formats.tables import markdown_table

CHILD_UNDER, ADULT_FROM, OLD_FROM, LAST_DECADE = 16, 20, 60, 7
_HEADER = [
    *("", "Speakers", "Age error", "Baseline", "From one utterance", "Decades alike", "Correlation", "Bias"),
    *("In interval", "Width", "Gender", "Baseline"),
]
_LEGEND = (
    "Figures are per speaker, but for one column, and a range counts as its middle. Age error: the mean absolute error "
    "in years, with its 95 % interval from resampling speakers. Baseline: always answering the training data's median "
    "age, or its commoner gender. Decades alike: the mean of each decade's error. Bias: the mean of estimate minus "
    "age. In interval, width: of the 90 % interval. Gender is that of adults, except in a row of children."
)


def describe(trials: Mapping[str, Trial]) -> str:
    rows = [_row(name, trial, *masks) for corpus, trial in trials.items() for name, masks in _groups(corpus, trial)]
    by_decade = [
        [f"{10 * decade}-{10 * decade + 9}" if decade < LAST_DECADE else f"{10 * decade}+"]
        + [_cell(trial.speakers, _decades(trial.speakers) == decade) for trial in trials.values()]
        for decade in range(LAST_DECADE + 1)
    ]
    return "\n\n".join(
        [
            markdown_table(_HEADER, rows),
            _LEGEND,
            "By true age: the bias, the share inside the interval, and in brackets the speakers.",
            markdown_table(["Age", *trials], by_decade),
            _overall([trial.speakers for trial in trials.values()]),
        ]
    )


def _groups(corpus: str, trial: Trial) -> Iterator[tuple[str, list[np.ndarray]]]:
    """Each row's name, with its masks over the speakers and over the utterances."""
    levels = trial.speakers, trial.utterances
    children = [level.targets.ages < CHILD_UNDER for level in levels]
    if children[0].mean() > 0.25:
        yield f"{corpus}, children", children
        yield f"{corpus}, adults", [~mask for mask in children]
        return
    yield corpus, [np.ones_like(mask) for mask in children]
    voices = [(label := utterance.label("voice")) and label.text for utterance in trial.listed]
    for voice in sorted({"healthy", "disordered"} & set(voices)):
        speakers = trial.utterances.targets.speakers[np.array(voices) == voice]
        yield f"{corpus}, {voice}", [np.isin(level.targets.speakers, speakers) for level in levels]


def _row(name: str, trial: Trial, among: np.ndarray, utterances: np.ndarray) -> list[Any]:
    speakers, baseline = trial.speakers, trial.baseline
    errors, ages, decades = _errors(speakers)[among], speakers.targets.ages[among], _decades(speakers)[among]
    low, high = np.quantile(Bootstrap(speakers.targets.speakers[among]).means(abs(errors)), (0.025, 0.975))
    adults = speakers.targets.ages >= CHILD_UNDER
    judged = among & (adults if adults[among].any() else True) & (speakers.targets.genders >= 0)
    return [
        *(
            name,
            len(ages),
            f"{abs(errors).mean():.2f} ({low:.1f}-{high:.1f})",
            f"{abs(ages - baseline.age).mean():.2f}",
        ),
        f"{abs(_errors(trial.utterances)[utterances]).mean():.2f}",
        f"{np.mean([abs(errors[decades == decade]).mean() for decade in np.unique(decades)]):.1f}",
        *(f"{np.corrcoef(ages + errors, ages)[0, 1]:.2f}", f"{errors.mean():+.1f}"),
        *(_share(_inside(speakers)[among]), f"{np.ptp(speakers.ages[among], axis=1).mean():.1f}"),
        *(_share(_right_gender(speakers)[judged]), _share(speakers.targets.genders[judged] == baseline.gender)),
    ]


def _cell(speakers: Outcomes, among: np.ndarray) -> str:
    if not among.any():
        return ""
    return f"{_errors(speakers)[among].mean():+.1f}, {100 * _inside(speakers)[among].mean():.0f} % ({among.sum()})"


def _overall(corpora: list[Outcomes]) -> str:
    ages, errors, inside = (
        np.concatenate([measure(speakers) for speakers in corpora])
        for measure in (lambda speakers: speakers.targets.ages, _errors, _inside)
    )
    old, adults = ages >= OLD_FROM, ages >= ADULT_FROM
    return (
        f"Over all these corpora, the {old.sum()} people of {OLD_FROM} or more have a bias of "
        f"{errors[old].mean():+.1f} years, and {_share(inside[old])} lie inside their interval. Of the {adults.sum()} "
        f"people of {ADULT_FROM} or more, {((ages + errors)[adults] < CHILD_UNDER).sum()} are put under {CHILD_UNDER}."
    )


def _errors(outcomes: Outcomes) -> np.ndarray:
    return outcomes.ages[:, 1] - outcomes.targets.ages


def _inside(outcomes: Outcomes) -> np.ndarray:
    return (outcomes.ages[:, 0] <= outcomes.targets.ages) & (outcomes.targets.ages <= outcomes.ages[:, 2])


def _right_gender(outcomes: Outcomes) -> np.ndarray:
    return outcomes.genders.argmax(axis=1) == outcomes.targets.genders


def _decades(outcomes: Outcomes) -> np.ndarray:
    return np.minimum(outcomes.targets.ages // 10, LAST_DECADE)


def _share(hits: np.ndarray) -> str:
    return amount(hits.mean(), True)
