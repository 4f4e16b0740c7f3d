"""What the text of a gender or an age label means. Anything else raises ValueError: nothing is guessed."""

import re
import unicodedata
from collections.abc import Callable, Iterable
from typing import NamedTuple

GENDERS = ("f", "m")
OLDEST = 120

_GENDER_WORDS = {
    **dict.fromkeys(("f", "female", "females", "female_feminine", "woman", "women", "girl", "girls"), "f"),
    **dict.fromkeys(("m", "male", "males", "male_masculine", "man", "men", "boy", "boys"), "m"),
}
_DECADE_WORDS = ("twenties", "thirties", "forties", "fifties", "sixties", "seventies", "eighties", "nineties")
_DECADES = {
    "teens": "13-19",
    "fourties": "40-49",  # As Common Voice spells it.
    **{name: f"{n}0-{n}9" for n, word in enumerate(_DECADE_WORDS, 2) for name in (word, f"{n}0s", f"{n}0's")},
}
_YEARS = r"\s*(?:y|yrs?|years?(?: old)?)?"
# A comma before three digits, as in 1,234, may mark thousands.
_AGE = re.compile(
    r"([0-9]+(?:\.[0-9]+|,(?![0-9]{3}\b)[0-9]+)?(?:e\+0*[0-9])?)"
    rf"(?:\s*(?:[-\u2013]|to)\s*([0-9]+))?{_YEARS}"
)
_BOUND = rf"\s*([0-9]{{1,3}}){_YEARS}\s*"
# Each way to write an open-ended range, and its ends in completed years.
_OPEN_ENDED: dict[str, Callable[[int], tuple[int, int]]] = {
    rf"{_BOUND}(?:\+|plus|(?:and|or|&) (?:over|older|above|up|more)){_YEARS}": lambda years: (years, OLDEST),
    rf"(?:>=|\u2265|at least){_BOUND}": lambda years: (years, OLDEST),
    rf"(?:>|over|above|older than|more than){_BOUND}": lambda years: (years + 1, OLDEST),
    rf"{_BOUND}(?:and|or|&) (?:under|younger|below|less)": lambda years: (0, years),
    rf"(?:<=|\u2264|up to|at most){_BOUND}": lambda years: (0, years),
    rf"(?:<|under|below|younger than|less than){_BOUND}": lambda years: (0, years - 1),
}
_USUAL_LIFESPAN = 80


class Age(NamedTuple):
    """An exact age has low == high. A range counts completed years, so 20-29 ends on the 30th birthday.

    An open-ended range, such as 50+, has high == OLDEST; one such as "under 18" has low == 0.
    """

    low: float
    high: float

    @property
    def exact(self) -> bool:
        return self.low == self.high

    @property
    def open_ended(self) -> bool:
        return self.low < self.high == OLDEST

    @property
    def usual_high(self) -> float:
        """An open-ended range counts as ending at 80, or ten years on."""
        return min(max(_USUAL_LIFESPAN, self.low + 10), OLDEST) if self.open_ended else self.high

    @property
    def middle(self) -> float:
        """One age to stand for the range: 50+ gives 65."""
        return (self.low + self.usual_high) / 2

    def __str__(self) -> str:
        if self.open_ended and self.low % 1 == 0:
            return f"{self.low:g}+"
        return f"{self.low:g}" if self.exact else f"{self.low:g}-{self.high:g}"


def parse_gender(text: str) -> str:
    if text.lower() not in _GENDER_WORDS:
        raise ValueError(f"gender {text!r} is not f or m")
    return _GENDER_WORDS[text.lower()]


def parse_age(text: str) -> Age:
    if not (match := _match_age(text)):
        raise ValueError(f"age {text!r} is not a number of years or a range such as 20-29 or 60+")
    low = float(match[1].replace(",", "."))
    age = Age(low, float(match[2]) if match[2] else low)
    if not (age.low <= age.high and 0 < age.high <= OLDEST):
        raise ValueError(f"impossible age {text}: expected over 0 and at most {OLDEST}")
    return age


def is_age_range(text: str) -> bool:
    return bool((match := _match_age(text)) and match[2])


def _match_age(text: str) -> re.Match[str] | None:
    """The low end, and the high end of a range."""
    plain = " ".join(unicodedata.normalize("NFKC", text).lower().replace("_", " ").split())
    if match := _AGE.fullmatch(_DECADES.get(plain, plain)):
        return match
    for pattern, ends in _OPEN_ENDED.items():
        if match := re.fullmatch(pattern, plain):
            return _AGE.fullmatch("{}-{}".format(*ends(int(match[1]))))
    return None


PARSERS: dict[str, Callable[[str], object]] = {"gender": parse_gender, "age": parse_age}


def label_kind(texts: Iterable[str]) -> str:
    """What labels with no telling name hold: `gender`, `age` or just a `class`. Bare numbers may be class numbers."""
    distinct = {text.lower() for text in texts if text}
    if distinct & {"boy", "boys", "girl", "girls", "child", "children"} and len(distinct) > 2:
        return "class"  # Men, women and children: more than gender tells them apart.
    if 2 * len(distinct & _GENDER_WORDS.keys()) >= len(distinct) > 0:
        return "gender"
    return "age" if distinct and all(map(is_age_range, distinct)) else "class"
