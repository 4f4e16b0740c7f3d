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
# A comma before three digits, as in 1,234, may mark thousands.
_AGE = re.compile(
    r"([0-9]+(?:\.[0-9]+|,(?![0-9]{3}\b)[0-9]+)?(?:e\+0*[0-9])?)"
    r"(?:\s*(?:[-\u2013]|to)\s*([0-9]+))?\s*(?:y|yrs?|years?(?: old)?)?"
)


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
    plain = unicodedata.normalize("NFKC", text).lower()
    if not (match := _AGE.fullmatch(_DECADES.get(plain, plain))):
        raise ValueError(f"age {text!r} is not a number of years or a range such as 20-29")
    low = float(match[1].replace(",", "."))
    age = Age(low, float(match[2]) if match[2] else low)
    if not (age.low <= age.high and 0 < age.high <= OLDEST):
        raise ValueError(f"impossible age {text}: expected over 0 and at most {OLDEST}")
    return age


PARSERS: dict[str, Callable[[str], object]] = {"gender": parse_gender, "age": parse_age}


def label_kind(texts: Iterable[str]) -> str:
    """What labels with no telling name hold: `gender`, `age` or just a `class`. Bare numbers may be class numbers."""
    distinct = {text.lower() for text in texts if text}
    if distinct & {"boy", "boys", "girl", "girls", "child", "children"} and len(distinct) > 2:
        return "class"  # Men, women and children: more than gender tells them apart.
    if 2 * len(distinct & _GENDER_WORDS.keys()) >= len(distinct) > 0:
        return "gender"
    ranges = [(match := _AGE.fullmatch(_DECADES.get(text, text))) and match[2] for text in distinct]
    return "age" if ranges and all(ranges) else "class"
