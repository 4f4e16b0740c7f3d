"""What the text of a gender or an age label means. Anything else raises ValueError: nothing is guessed."""

import re
from typing import NamedTuple

GENDERS = ("f", "m")
OLDEST = 120

_GENDER_WORDS = dict.fromkeys(("f", "female", "woman"), "f") | dict.fromkeys(("m", "male", "man"), "m")
_AGE = re.compile(r"(\d+(?:[.,]\d{1,2})?|\d+\.\d+)(?:\s*-\s*(\d+))?")


class Age(NamedTuple):
    """An exact age has low == high. A range counts completed years, so 20-29 ends on the 30th birthday."""

    low: float
    high: float

    @property
    def exact(self) -> bool:
        return self.low == self.high

    @property
    def middle(self) -> float:
        return (self.low + self.high) / 2

    def __str__(self) -> str:
        return f"{self.low:g}" if self.exact else f"{self.low:g}-{self.high:g}"


def parse_gender(text: str) -> str:
    if text.lower() not in _GENDER_WORDS:
        raise ValueError(f"gender {text!r} is not f or m")
    return _GENDER_WORDS[text.lower()]


def parse_age(text: str) -> Age:
    if not (match := _AGE.fullmatch(text)):
        raise ValueError(f"age {text!r} is not a number of years or a range such as 20-29")
    low = float(match[1].replace(",", "."))
    age = Age(low, float(match[2]) if match[2] else low)
    if not (age.low <= age.high and 0 < age.high <= OLDEST):
        raise ValueError(f"impossible age {text}: expected over 0 and at most {OLDEST}")
    return age
