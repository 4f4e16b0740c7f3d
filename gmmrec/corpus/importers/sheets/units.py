"""Times, ages and channels, in the units that a column's title or its values give."""

import re
from collections.abc import Collection

from gmmrec.corpus.importers.sheets.columns import words_of

SECONDS_IN = {"seconds": 1.0, "milliseconds": 1e-3, "microseconds": 1e-6, "minutes": 60.0}
YEARS_IN = {"months": 1 / 12, "weeks": 7 / 365.25, "days": 1 / 365.25}

_TIME_UNITS = {  # An earlier one wins: ELAN's "ss.msec" is in seconds.
    "seconds": "s|ss|secs?|seconds?",
    "milliseconds": "ms|msecs?|millis|millisec(ond)?s?",
    "microseconds": "us|\u03bcs|microsec(ond)?s?",
    "minutes": "mins?|minutes?",
    "samples": "samples?",
    "frames": "frames?",
}
_AGE_UNITS = {"years": "y|yrs?|years?", "months": "months?|mos?", "weeks": "weeks?", "days": "days"}
_NUMBER = r"(?:[0-9]{1,12}(?:[.,][0-9]*)?|[.,][0-9]+)(?:[eE][+-]?0?[0-9])?"
_TIME = re.compile(rf"(?:(?:([0-9]{{1,4}}):)?([0-9]{{1,4}}):)?({_NUMBER}) ?([a-z]*)")
_SIDES = {"a": 1, "b": 2, "l": 1, "r": 2, "left": 1, "right": 2}


def time_unit(title: str) -> str | None:
    return None if "".join(words_of(title)) in ("tmin", "xmin") else _unit(title, _TIME_UNITS, "time|start|begin|end")


def age_unit(title: str) -> str | None:
    return _unit(title, _AGE_UNITS, "age|agein")


def _unit(title: str, units: dict[str, str], stems: str) -> str | None:
    """It is a word of the title, or run together with one of `stems`."""
    words = words_of(title)
    fits = (unit for unit, names in units.items() if any(re.fullmatch(f"({stems})*({names})", word) for word in words))
    return next(fits, None)


def is_time(text: str) -> bool:
    return bool((match := _TIME.fullmatch(text)) and (not match[4] or time_unit(match[4])))


def to_seconds(text: str, unit: str) -> float:
    """A clock time, or a cell with a unit of its own, does not depend on the column's `unit`."""
    if not (match := _TIME.fullmatch(text)) or (match[4] and time_unit(match[4]) not in SECONDS_IN):
        raise ValueError(
            f"{text!r} is not a time in {unit} or h:mm:ss. If these columns do not mark segments, give "
            "--column start= --column end="
        )
    scale = 1.0 if match[2] else SECONDS_IN[time_unit(match[4]) or unit]
    if scale < 1 and re.fullmatch(r"[1-9][0-9]{0,2}[.,][0-9]{3}", match[3]):
        raise ValueError(f"{text} could have a decimal mark or one for thousands; write whole {unit} without marks")
    return round(3600 * int(match[1] or 0) + 60 * int(match[2] or 0) + scale * float(match[3].replace(",", ".")), 6)


def to_years(text: str, unit: str) -> str:
    """Anything but a plain number gets the unit after it, and so is reported as unusable."""
    if not re.fullmatch(r"[0-9]{1,6}([.,][0-9]{1,2}|\.[0-9]{4,})?", text):
        return text and f"{text} {unit}"
    return f"{float(text.replace(',', '.')) * YEARS_IN[unit]:.2f}"


def channel_numbers(texts: Collection[str]) -> dict[str, int]:
    """The channel, from 1, of each text that names one. Numbers count from 1, unless one of them is 0."""
    matches = {text: re.fullmatch(r"(?:ch|channel)? ?([0-9]{1,2})(?:\.0)?", text.lower()) for text in texts}
    numbers = {text: int(match[1]) for text, match in matches.items() if match}
    shift = int(0 in numbers.values())
    sides = {text: _SIDES[text.lower()] for text in texts if text.lower() in _SIDES}
    return sides | {text: number + shift for text, number in numbers.items()}
