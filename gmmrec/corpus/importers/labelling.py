"""Turning entries' labels into those of a data directory. What is unusable is counted, never mended."""

from collections.abc import Collection, Mapping, Sequence

from gmmrec.corpus.datadir.writing import as_id
from gmmrec.corpus.importers.base import Entry, Findings
from gmmrec.corpus.labels import PARSERS, parse_gender
from gmmrec.errors import UsageError, raise_problems


def canonical(key: str, text: str, gender_codes: Mapping[str, str]) -> str | None:
    """A label as lists hold it; None if it is no gender or no possible age."""
    if key == "gender" and text.lower() in gender_codes:
        return gender_codes[text.lower()]
    try:
        return str(PARSERS.get(key, as_id)(text))
    except ValueError:
        return None


def read_gender_codes(codes: Mapping[str, str]) -> dict[str, str]:
    try:
        return {code.lower(): parse_gender(gender) for code, gender in codes.items()}
    except ValueError as error:
        raise UsageError(f"--gender-code: {error}") from None


def usable_labels(
    entries: Sequence[Entry], gender_codes: Mapping[str, str], findings: Findings, optional: Collection[str]
) -> dict[str, list[str]]:
    """For each label, every entry's text; "" where it has none that can be used. `optional` ones may well be blank."""
    keys = dict.fromkeys(key for entry in entries for key in entry.labels)
    texts = {}
    for key in keys:
        given = [entry.labels.get(key, "") for entry in entries]
        meanings = {text: canonical(key, text, gender_codes) for text in set(given)}
        known = _speakers_labels(entries, key, [meanings[text] for text in given], findings)
        texts[key] = [meanings[text] or "" for text in given]
        if key in optional:
            continue
        for number, (entry, text) in enumerate(zip(entries, given, strict=True)):
            if not text and not (key == "age" and entry.age_is_own) and (own := known.get(entry.speaker)):
                texts[key][number] = own
                findings.add(f"utterances with a blank {key}, given that of the speaker's other rows", entry.where)
            elif not text:
                findings.add(f"utterances with a blank {key}, left without", entry.where)
            elif not meanings[text]:
                fault = "a gender that is not f or m (see --gender-code)" if key == "gender" else "an unusable age"
                findings.add(f"utterances with {fault}, left without", entry.where, text, shown=10)
    return texts


def _speakers_labels(
    entries: Sequence[Entry], key: str, values: Sequence[str | None], findings: Findings
) -> dict[str | None, str]:
    """The gender or age of the speakers who have just one. Recordings may be years apart, so ages may differ."""
    seen: dict[str | None, dict[str, str]] = {}
    for entry, value in zip(entries, values, strict=True) if key in PARSERS else ():
        if value:
            seen.setdefault(entry.speaker, {}).setdefault(value, entry.where)
    problems = []
    for speaker, places in seen.items():
        if len(places) > 1:
            (first, there), (second, here), *_ = places.items()
            if key == "gender":
                problems.append(f"{here}: {speaker} has gender {second}, but {first} at {there}")
            else:
                findings.add(
                    "speakers with several ages, kept for each utterance", f"{there} and {here}", speaker or ""
                )
    raise_problems(problems)
    return {speaker: next(iter(places)) for speaker, places in seen.items() if len(places) == 1}
