"""Who speaks in a corpus, in figures."""

import statistics
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass

from gmmrec.corpus.identity.speakers import person_names
from gmmrec.corpus.labels import parse_age, parse_gender
from gmmrec.corpus.targets import read_labels
from gmmrec.corpus.utterance import Utterance

HEADER = ("utterances", "speakers", "f", "m", "no gender", "ages", "median", "age ranges", "no age")


@dataclass(frozen=True)
class Census:
    """All but `utterances` count speakers, each by the labels of the first utterance."""

    utterances: int
    speakers: int
    female: int
    male: int
    without_gender: int
    youngest: float | None  # Of the exact ages.
    median_age: float | None
    oldest: float | None
    age_ranges: dict[str, int]
    without_age: int

    def cells(self) -> list[object]:
        """A row under HEADER."""
        ages = ["-", "-"] if self.youngest is None else [f"{self.youngest:g}-{self.oldest:g}", f"{self.median_age:g}"]
        people = [self.utterances, self.speakers, self.female, self.male, self.without_gender]
        return [*people, *ages, sum(self.age_ranges.values()), self.without_age]


def take_census(utterances: Sequence[Utterance]) -> Census:
    first = list(dict(zip(person_names(utterances, one_in_doubt=True)[::-1], utterances[::-1], strict=True)).values())
    genders = Counter(read_labels(first, "gender", parse_gender, None))
    ages = read_labels(first, "age", parse_age, None)
    exact = sorted(age.low for age in ages if age and age.exact)
    return Census(
        utterances=len(utterances),
        speakers=len(first),
        female=genders["f"],
        male=genders["m"],
        without_gender=genders[None],
        youngest=min(exact, default=None),
        median_age=statistics.median(exact) if exact else None,
        oldest=max(exact, default=None),
        age_ranges=dict(Counter(map(str, sorted(age for age in ages if age and not age.exact)))),
        without_age=ages.count(None),
    )
