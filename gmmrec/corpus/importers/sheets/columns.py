"""Telling what the columns of a label sheet hold, from their names."""

import re
import unicodedata
from collections.abc import Mapping, Sequence

_NUMBERED = "(id|no|nr|num|number|code)"
_SPEAKER = "(speaker|spk|spkr|talker|client|subject|participant|actor|person|user|caller|patient|sprecher|locuteur)"
_RECORDING = "(audio|wav|wave|sound|recording|clip)"
_SECONDS = "(time)?(in)?(s|secs?|seconds)?"

# For each role, patterns for a whole simplified name. An earlier pattern wins.
_USUAL_NAMES = {
    "file": (
        f"{_RECORDING}?(file|relative|full)?path",
        f"{_RECORDING}?file(name)?|fname|datei(name)?|fichier|archivo|soubor",
        f"{_RECORDING}(name)?",
        f"(file|{_RECORDING})id",
    ),
    "speaker": (f"{_SPEAKER}{_NUMBERED}", f"{_SPEAKER}|hablante|mluvci", f"{_SPEAKER}name"),
    "id": (f"(utt|utterance|segment){_NUMBERED}|utt", "id"),
    "gender": (f"{_SPEAKER}?(gender|sex)(mf|fm|label)?|geschlecht|sexe|sexo|genero|pohlavi",),
    "age": (f"{_SPEAKER}?age(in)?(y|yrs?|years?)?|alter|edad|vek", "age(group|range|band|bracket)"),
    "start": (f"(start|begin){_SECONDS}",),
    "end": (f"(end|stop){_SECONDS}",),
    "class": ("label|class|category",),
}
STRUCTURE = ("file", "speaker", "id", "start", "end")  # Every other role is a label.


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
    return {role: places for role, places in found.items() if places}


def _places(names: Sequence[str], pattern: str) -> list[int]:
    return [place for place, name in enumerate(names) if name and re.fullmatch(pattern, name)]


def _simplified(name: str) -> str:
    """Letters and digits alone, without case or accents."""
    return "".join(filter(str.isalnum, unicodedata.normalize("NFKD", name[:200].casefold())))
