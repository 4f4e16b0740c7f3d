"""What becomes of each column of a user's sheet: it is used, refused, or named as left out."""

import logging
import re
from collections.abc import Mapping

from gmmrec.corpus.datadir.writing import KALDI_LISTS
from gmmrec.corpus.importers.sheets import units
from gmmrec.corpus.importers.sheets.columns import (
    ROLES,
    TIMES,
    find_columns,
    names_age_groups,
    resembled_role,
    words_of,
)
from gmmrec.corpus.importers.sheets.reading import Table
from gmmrec.corpus.labels import is_age_range, label_kind
from gmmrec.errors import DataError, raise_problems

CHANNEL = "#channel"  # The key of a row's channel number. No label can have it.

_FREE_TEXT = re.compile("(comment|note|remark|description|text|sentence|transcript|transcription)s?")
_SPAN_TITLE = re.compile("(segment|interval|span|time|timestamp|timecode|excerpt|turn)s?")
_LONGEST_LABEL = 100  # Characters.
_RESERVED = {*ROLES, "utt", "spk", *(name.partition("2")[2] for name in KALDI_LISTS)}
_USES = {"file": "the recordings", "speaker": "the speakers", "id": "the ids"}

logger = logging.getLogger(__name__)


class Sheet:
    """A table's rows by role or label, with times in seconds, ages in years and channels counted from 1."""

    def __init__(self, table: Table, named: Mapping[str, str]) -> None:
        self._table, self._named = table, named
        self._fates: dict[int, str] = {}
        columns = dict(table.columns)
        # A row for a speaker marks no part of a recording, so its lone `onset` is a label.
        self._may_segment = bool(columns.keys() & {"file", "id"}) or columns.keys() >= set(TIMES)
        for key in () if self._may_segment else {*TIMES, "duration"} - named.keys():
            columns.pop(key, None)
        self.further = self._add_further(columns)  # The labels that nobody asked for.
        self._places = {key: places[0] for key, places in columns.items()}
        self.rows = table.rows(columns)
        for key, (_, *twins) in columns.items():
            self._fates |= dict.fromkeys(twins, f"the same as {self.title(key)}")
        self._read_class()
        self._read_ages()
        self._refuse_lookalikes()
        self._read_times()
        self._read_channels()
        self._drop_free_text()

    def __contains__(self, key: str) -> bool:
        return key in self.rows[0].cells

    def title(self, key: str) -> str:
        return self._table.titles[self._places[key]]

    def texts(self, key: str) -> set[str]:
        return {row.cells[key] for row in self.rows} - {""}

    def note(self, key: str, fate: str) -> None:
        self._fates[self._places[key]] = fate

    def rename(self, key: str, new: str) -> None:
        self._places[new] = self._places.pop(key)
        for row in self.rows:
            row.cells[new] = row.cells.pop(key)

    def drop(self, key: str, fate: str) -> None:
        self.note(key, fate)
        self.further.discard(key)
        del self._places[key]
        for row in self.rows:
            del row.cells[key]

    def log(self) -> None:
        fates = {place: _USES.get(key, f"the label {key}") for key, place in self._places.items()} | self._fates
        titles = [self._table.titles[place] or f"column {place + 1}" for place in sorted(fates)]
        lines = [
            f"  {title[:40]:<{min(40, max(map(len, titles)))}}  {fates[place]}"
            for title, place in zip(titles, sorted(fates), strict=True)
        ]
        logger.info("the columns of %s:\n%s", self._table.path, "\n".join(lines))

    def _add_further(self, columns: dict[str, list[int]]) -> set[str]:
        titles, further = self._table.titles, set()
        unwanted = {key for key, name in self._named.items() if not name}
        usual = find_columns(titles, {key: name for key, name in self._named.items() if name})
        ignored = {place for key in unwanted for place in usual.get(key, ())}
        taken = {place for places in columns.values() for place in places}
        for place, title in enumerate(titles):
            key = "_".join(re.findall(r"[^\W_]+", title[:60].lower()))
            if place in taken:
                continue
            if place in ignored or key in unwanted:
                self._fates[place] = "left out, as asked"
            else:
                key = _unused(key, columns) if key else f"#{place}"
                columns[key] = [place]
                further.add(key)
        return further

    def _read_class(self) -> None:
        if "class" in self and "class" not in self._named and (kind := label_kind(self.texts("class"))) not in self:
            self.rename("class", kind)

    def _read_ages(self) -> None:
        if "age" not in self:
            return
        title, texts = self.title("age"), self.texts("age")
        if (unit := units.age_unit(title)) in units.YEARS_IN:
            self.note("age", f"the label age, from {unit}")
            for row in self.rows:
                row.cells["age"] = units.to_years(row.cells["age"], unit)
        elif "age" in self._named or not texts:
            return
        elif _are_classes(title, texts):
            self.rename("age", key := _unused("age_group", self._places))
            self.note(key, f"the label {key}: classes, not ages")
        elif not unit and _are_codes(texts):
            raise DataError(
                f"{self._table.where}: the column {title} holds only {', '.join(sorted(texts))}. If these are codes "
                f"for age groups, give --column age_group={title!r}; if they are years, --column age={title!r}"
            )

    def _refuse_lookalikes(self) -> None:
        """Kept as a plain label, a time would give whole files the labels of their parts, and an age go unused."""
        problems = []
        for key in sorted(self.further, key=self._places.__getitem__):
            role = resembled_role(title := self.title(key))
            if (
                self._may_segment
                and not ("start" in self or "start" in self._named)
                and _are_spans(title, self.texts(key))
            ):
                problems.append(
                    f"{self._table.where}: the column {title} may hold segments. If so, divide it into the columns "
                    f"start and end; to keep it as a label, give --column {key}={title!r}"
                )
                continue
            if role is None or role in self or role in self._named or not (texts := self.texts(key)):
                continue
            could_be_times = self._may_segment and "start" not in self and any(map(units.is_time, texts))
            if role not in TIMES or could_be_times:
                problems.append(
                    f"{self._table.where}: the column {title} may hold the {role}. If so, give --column "
                    f"{role}={title!r}; to keep it as another label, --column {key}={title!r}"
                )
        raise_problems(problems)

    def _read_times(self) -> None:
        last = "duration" if "start" in self and "end" not in self and "duration" in self else "end"
        if ("start" in self) != (last in self):
            raise DataError(
                f"{self._table.where}: segments need a start and an end column. Name the other with --column, or "
                f"ignore this one with --column {'start' if 'start' in self else 'end'}="
            )
        if "start" not in self:
            return
        stated = {key: units.time_unit(self.title(key)) for key in ("start", last)}
        unit_of = {key: unit or stated["start"] or stated[last] or "seconds" for key, unit in stated.items()}
        for key, unit in unit_of.items():
            if unit not in units.SECONDS_IN:
                raise DataError(
                    f"{self._table.where}: the column {self.title(key)} counts {unit}, whose rate the sheet does not "
                    "give; divide by that rate, and call the columns start and end"
                )
            self.note(key, f"each segment's {key}, in {unit}")
        problems = []
        for where, cells in self.rows:
            first, second = cells["start"] or "0", cells.pop(last)
            second = "" if second in ("-1", "-1.0") else second  # As in Kaldi: to the recording's end.
            try:
                start = units.to_seconds(first, unit_of["start"])
                end = units.to_seconds(second, unit_of[last]) + start * (last == "duration") if second else None
                if end is not None and end <= start:
                    raise ValueError(f"the end, {second}, is not after the start, {first}")
                cells["start"], cells["end"] = str(start), "" if end is None else str(round(end, 6))
            except ValueError as error:
                problems.append(f"{where}: {error}")
        raise_problems(problems)

    def _read_channels(self) -> None:
        """A column of other words, such as landline and mobile, is a label like any other."""
        if "channel" not in self or not self._may_segment:
            return
        numbers = units.channel_numbers(texts := self.texts("channel"))
        # Left and right may be sides of the larynx.
        is_side = "side" in words_of(self.title("channel")) and "channel" not in self._named
        if is_side and {text.lower() for text in texts} - {"a", "b"}:
            self.rename("channel", key := _unused("side", self._places))
            self.further.add(key)
            return
        self.further.add("channel")
        if 2 * len(numbers) <= len(texts):
            return
        raise_problems(
            [
                f"{where}: {cells['channel']!r} is not a channel: expected A, B, left, right or a number"
                for where, cells in self.rows
                if cells["channel"] and cells["channel"] not in numbers
            ]
        )
        meanings = ", ".join(f"{text} is {number}" for text, number in sorted(numbers.items()))
        self.note("channel", f"the label channel, and which channel to read, counted from 1: {meanings}")
        for row in self.rows:
            row.cells[CHANNEL] = str(numbers.get(row.cells["channel"], ""))

    def _drop_free_text(self) -> None:
        for key in list(self.further):
            texts, words, place = self.texts(key), words_of(self.title(key)), self._places[key]
            if not texts:
                self.drop(key, "left out: it is empty")
                if not words:
                    del self._fates[place]
            elif not words:
                self.drop(key, "left out: it has no title")
            elif _FREE_TEXT.fullmatch(words[-1]) or any(len(text) > _LONGEST_LABEL for text in texts):
                self.drop(key, f"left out as free text (--column {key}=NAME keeps it)")


def needs_interpreting(role: str, title: str, texts: set[str]) -> bool:
    """Whether a column would be misread if its cells were taken as they stand."""
    if role == "age":
        unit = units.age_unit(title)
        return unit in units.YEARS_IN or _are_classes(title, texts) or (not unit and _are_codes(texts))
    return role == "channel" and len(set(units.channel_numbers(texts).values())) > 1


def may_hold_times(title: str, texts: set[str]) -> bool:
    """Whether a column with no known title could mark segments."""
    return _are_spans(title, texts) or (resembled_role(title) in TIMES and any(map(units.is_time, texts)))


def _are_spans(title: str, texts: set[str]) -> bool:
    """Such as 0:02-0:09, or 2-9 under a title such as interval. Elsewhere 20-29 may be any range."""
    ends = [re.split(r"\s*(?:--?>|[-\u2013]|\bto\b)\s*", text) for text in texts]
    is_telling = any(_SPAN_TITLE.fullmatch(word) for word in words_of(title)) or any(":" in text for text in texts)
    return bool(ends) and is_telling and all(len(pair) == 2 and all(map(units.is_time, pair)) for pair in ends)


def _unused(key: str, keys: Mapping[str, object]) -> str:
    while key in keys or key in _RESERVED:
        key += "_label"
    return key


def _are_classes(title: str, texts: set[str]) -> bool:
    """Whether an age column holds the names or the numbers of groups, such as young and old, and not their ages."""
    if any(map(is_age_range, texts)):
        return names_age_groups(title) and any(len(text) == 1 and text.isdecimal() for text in texts)
    return names_age_groups(title) or (len(texts) > 1 and not re.search(r"\d", "".join(texts)))


def _are_codes(texts: set[str]) -> bool:
    """Single digits from 0 or 1 on, or up to 4. Such infants are rarer in a corpus of speech than codes are."""
    digits = {text.removesuffix(".0") for text in texts}
    return len(digits) > 1 and digits <= set("0123456789") and (min(digits) <= "1" or max(digits) <= "4")
