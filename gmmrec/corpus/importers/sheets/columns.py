"""Telling what the columns of a label sheet hold, from their names."""

import re
import unicodedata
from collections.abc import Mapping, Sequence

_NUMBERED = "(id|no|nr|num|number|code)"
_SPEAKER = "(speaker|spk|spkr|talker|client|subject|participant|actor|person|user|caller|patient|sprecher|locuteur)"
_RECORDING = "(audio|wav|wave|sound|recording|clip)"
_GENDER = "(gender|sex|geschlecht|geslacht|sexe|sexo|sesso|genero|pohlavi|p\u0142ec|пол)"
_AGE = "(ages?|alter|edad|idade|leeftijd|vek|wiek|возраст)"
_GROUP = "(groups?|grp|ranges?|bands?|brackets?|bins?|class|category|cat|cohort|code|gruppe|decade)"
_ABOUT = f"{_SPEAKER}s?|of|the|in|at|self|reported|true|actual|real"
# Words that leave a title the speaker's own gender, or age when recorded. "Age at onset" is another thing.
_GENDER_WORDS = f"({_ABOUT}|birth|assigned|biological|identity|label|code|binary|female|male|[fmw0-9]){{0,9}}"
_AGE_WORDS = (
    f"({_ABOUT}|when|on|time|day|date|recording|recorded|rec|test|testing|session|visit|interview|assessment|exam|"
    "examination|call|chronological|current|completed|child|label|y|yrs?|years?|jahren?){0,7}"
)
_SPAN = "(segment|seg|utterance|utt|turn|speech|clip|time|t){0,2}"
_UNIT = (
    "(time|timestamp|pos|position)?(in)?"
    "(s|secs?|seconds?|ms|msecs?|millis|(milli|micro)sec(ond)?s?|us|mins?|minutes?|samples?|frames?|(h{0,2}mm)?ss(ms|msec)?)?"
)

# For each role, patterns for a whole simplified name. An earlier pattern wins.
_USUAL_NAMES = {
    "file": (
        f"{_RECORDING}?(file|relative|full)?path",
        f"{_RECORDING}?file(name)?|fname|datei(name)?|fichier|archivo|soubor|plik|фаил",
        f"{_RECORDING}(name)?",
        f"(file|{_RECORDING})id",
    ),
    "speaker": (
        f"{_SPEAKER}{_NUMBERED}|voxceleb[12]?id",
        f"{_SPEAKER}|hablante|mluvci|mowca|диктор",
        f"{_SPEAKER}name",
    ),
    "id": (f"(utt|utterance|segment){_NUMBERED}|utt", "id"),
    "gender": (f"{_SPEAKER}?{_GENDER}(mf|fm|label)?", f"{_GENDER_WORDS}{_GENDER}{_GENDER_WORDS}|mf|fm"),
    "age": (
        f"{_SPEAKER}?{_AGE}(in)?(y|yrs?|years?)?",
        f"{_AGE_WORDS}{_AGE}{_AGE_WORDS}",
        f"{_AGE_WORDS}{_AGE}{_AGE_WORDS}(months?|mos?|weeks?|days)",
        f"{_AGE_WORDS}{_AGE}{_GROUP}{{1,2}}{_AGE_WORDS}",
    ),
    "start": (f"{_SPAN}(start|begin|beginning|beg|onset|anfang|beginn|debut|inicio|zacatek){_UNIT}|[tx]min",),
    "end": (f"{_SPAN}(end|ending|stop|finish|ende|fin|konec){_UNIT}|[tx]max",),
    "channel": (f"(call|audio)?(channel|chan|ch|kanal|canal)({_NUMBERED}|index)?", "(call|conversation)?side"),
    "class": ("label|class|category",),
}
# These mark segments only together.
_PAIRS = (
    (f"{_SPAN}(from|von){_UNIT}", f"{_SPAN}(to|until|till|bis){_UNIT}"),
    ("t0", "t1"),
    (f"(st|stime|tbeg){_UNIT}", f"(et|etime|tend){_UNIT}"),
)
_OFFSET = f"{_SPAN}offset{_UNIT}"  # The end beside an onset, and the start beside a duration.
_DURATION = f"{_SPAN}(duration|dur|length|len|dauer){_UNIT}"
# What makes an unknown title look like a role's: one word of it, or all of it.
_HINTS = {
    "age": (_AGE, f"{_AGE}(at|of|in|when).+"),
    "gender": (_GENDER, f".+{_GENDER}"),
    "start": (
        "start(s|ed|ing)?|begins?|beginning|began|onset|offset|timestamp",
        f"{_SPAN}(in|from|time|t)[01]?{_UNIT}",
    ),
    "end": ("end(s|ed|ing)?|stop(s|ped)?|finish(es|ed)?", f"{_SPAN}(out|to|until|time2|t2){_UNIT}"),
}

TIMES = ("start", "end")
STRUCTURE = ("file", "speaker", "id", *TIMES)  # Every other role is a label, or may be one.
ROLES = tuple(_USUAL_NAMES)


def find_columns(header: Sequence[str], named: Mapping[str, str]) -> dict[str, list[int]]:
    """Each role's best columns. `named` gives a role its column's name instead, or with "" no column."""
    names = [_simplified(cell) for cell in header]
    found = {
        role: _places(header, re.escape(name)) or _places(names, re.escape(_simplified(name)))
        for role, name in named.items()
    }
    taken = {place for places in found.values() for place in places}
    free = ["" if place in taken else name for place, name in enumerate(names)]
    for role, patterns in _USUAL_NAMES.items():
        if role not in named:
            found[role] = next(filter(None, (_places(free, pattern) for pattern in patterns)), [])
    if "id" not in named and not found["id"] and not (found["file"] and found["speaker"]):
        found["id"] = _places(free, "name")  # Of the file or of the speaker; the values will tell.
    if "file" not in named and not (found["file"] or found["speaker"] or found["id"]):
        found["file"] = _places(free, "(folder|directory|dir)(name|path)?")
    if "" not in (named.get("start"), named.get("end")):
        _complete_times(found, free)
    return {role: places for role, places in found.items() if places}


def _complete_times(found: dict[str, list[int]], free: Sequence[str]) -> None:
    """Adds the columns whose names mark a segment only beside another's."""
    offset, duration = _places(free, _OFFSET), found.get("duration") or _places(free, _DURATION)
    if not found["start"] and not found["end"]:
        pairs = [(_places(free, first), _places(free, second)) for first, second in _PAIRS]
        found["start"], found["end"] = next(filter(all, pairs), ([], []))
    if not found["start"] and (duration or found["end"]):
        found["start"] = offset
    elif found["start"] and not found["end"]:
        found["end"] = offset
    if found["start"] and not found["end"]:
        found["duration"] = duration


def resembled_role(title: str) -> str | None:
    """The role that a word of the title hints at, where the whole title is not a known one."""
    words, whole = words_of(title), [_simplified(title)]
    return next((role for role, (word, name) in _HINTS.items() if _places(words, word) or _places(whole, name)), None)


def names_age_groups(title: str) -> bool:
    return bool(re.search(f"{_AGE}{_GROUP}", _simplified(title)))


def words_of(title: str) -> list[str]:
    """Also where only a capital divides them, as in startMs."""
    spaced = re.sub(r"(?<=[a-z])(?=[A-Z])|(?<=\D)(?=\d)", " ", title[:200])
    return list(filter(None, map(_simplified, re.split(r"[\W_]+", spaced))))


def _places(names: Sequence[str], pattern: str) -> list[int]:
    return [place for place, name in enumerate(names) if name and re.fullmatch(pattern, name)]


def _simplified(name: str) -> str:
    """Letters and digits alone, without case or accents."""
    return "".join(filter(str.isalnum, unicodedata.normalize("NFKD", name[:200].casefold())))
