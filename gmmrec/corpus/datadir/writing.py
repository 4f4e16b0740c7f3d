"""Writing data directories that Kaldi's validate_data_dir.sh accepts, and whose audio Kaldi can read."""

import logging
import os
import re
import tempfile
from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import replace
from functools import cache
from itertools import pairwise
from pathlib import Path

from gmmrec.audio.reading import TELEPHONE_RATE, Reader
from gmmrec.audio.sources import Command, Recording
from gmmrec.corpus.datadir.pipes import scp_entry
from gmmrec.corpus.datadir.reading import SPEAKER, UNLABELLED
from gmmrec.corpus.labels import GENDERS, parse_gender
from gmmrec.corpus.utterance import Utterance
from gmmrec.errors import AudioError, DataError
from gmmrec.runtime.storage.files import write_text

Lists = dict[str, dict[str, str]]  # A file's name, then each id's value.

_INDEXES = ("feats.scp", "wav.scp")
_LIST_NAME = re.compile(rf"(?:wav|feats|cmvn|vad)\.scp|segments|text|{UNLABELLED}|(?:spk|utt|reco)2[\w-]+")
_NOT_IN_ID = re.compile(r"[\s\x00-\x1f\x7f\ufeff\ud800-\udfff]+")
_NOT_IN_VALUE = re.compile(r"[\r\n\0\ufeff\ud800-\udfff]|^\s|\s$")
# Kaldi wants a line for every id in these. In the first it may be blank; the second hold what Kaldi can work out again.
_PADDED = ("text", "utt2lang", "utt2uniq")
_ALL_OR_NONE = {
    **dict.fromkeys(("utt2dur", "utt2num_frames", "utt2warp", "vad.scp"), "utt2spk"),
    **dict.fromkeys(("spk2warp", "cmvn.scp"), "spk2utt"),
    **dict.fromkeys(("reco2dur", "reco2file_and_channel"), "wav.scp"),
}
KALDI_LISTS = (*_PADDED, *_ALL_OR_NONE)

logger = logging.getLogger(__name__)


def as_id(text: str) -> str:
    """A name as it can stand in a list, where a space would end it."""
    return _NOT_IN_ID.sub("_", text.strip())


def check_vacant(folder: Path, force: bool = False) -> None:
    """Raise DataError if writing to `folder` would replace lists. Call it before any long work."""
    if folder.exists() and not folder.is_dir():
        raise DataError(f"{folder} is a file, not a folder")
    if not force and (found := _existing_lists(folder)):
        raise DataError(f"{folder} already has {found[0].name}; choose another folder, or replace it with --force")


def write_lists(folder: Path, lists: Mapping[str, Mapping[str, str]], force: bool = False) -> None:
    """Make these the folder's only lists, sorted as Kaldi wants them. Its other files stay.

    All are drafted before any is replaced, and wav.scp comes last, so a failure never leaves old and new lists mixed
    in what passes for a data directory.
    """
    check_vacant(folder, force)
    lists = _without_gaps(folder, lists)
    if not is_sorted_by_speaker(lists.get("utt2spk", {})):
        logger.warning(
            "%s keeps the ids that it was given, which do not sort as their speakers do; "
            "Kaldi's validate_data_dir.sh needs --no-spk-sort for them",
            folder,
        )
    folder.mkdir(parents=True, exist_ok=True)
    with tempfile.TemporaryDirectory(prefix=".lists-", dir=folder) as drafts:
        for name, entries in lists.items():
            write_text(Path(drafts, name), _as_text(name, entries))
        for path in sorted(_existing_lists(folder), key=lambda path: path.name not in _INDEXES):
            path.unlink()  # Not written through: it may be a link to another directory's list.
        for name in sorted(lists, key=lambda name: name in _INDEXES):
            Path(drafts, name).replace(folder / name)


def lists_of(utterances: Sequence[Utterance]) -> Lists:
    """The lists that `read_data` would read these utterances from, wherever they are put: paths are absolute."""
    if len(speakers := {utterance.id: utterance.speaker for utterance in utterances}) < len(utterances):
        raise DataError(f"duplicate id {Counter(utterance.id for utterance in utterances).most_common(1)[0][0]}")
    spoken: dict[str, list[str]] = {}
    for key in sorted(speakers):
        spoken.setdefault(speakers[key], []).append(key)
    lists = {
        "utt2spk": speakers,
        "spk2utt": {speaker: " ".join(keys) for speaker, keys in spoken.items()},
        "feats.scp": {u.id: _absolute_features(u.features) for u in utterances if u.features},
        **_audio_lists(utterances),
        **_label_lists(utterances),
    }
    return {name: entries for name, entries in lists.items() if entries or name.startswith(("spk2", "utt2"))}


def is_sorted_by_speaker(utt2spk: Mapping[str, str]) -> bool:
    """Whether sorting the utterances sorts their speakers too, as Kaldi needs to divide a job among speakers."""
    return all(utt2spk[first] <= utt2spk[second] for first, second in pairwise(sorted(utt2spk)))


def sortable_ids(utterances: Sequence[Utterance]) -> list[str]:
    """Their ids if these sort as the speakers do; otherwise all start with the speaker and a mark that sorts first.

    spk1_a comes after spk10_a, but spk1-a before spk10-a. Only beside a speaker such as spk1-2 does that fail too.
    """
    speakers, given = [u.speaker for u in utterances], [u.id for u in utterances]
    if is_sorted_by_speaker(dict(zip(given, speakers, strict=True))):
        return given
    rests = [re.sub("^[-_]", "", u.id.removeprefix(u.speaker)) for u in utterances]
    for mark in ("-", "--", "!"):
        ids = [speaker + mark + rest if rest else speaker for speaker, rest in zip(speakers, rests, strict=True)]
        if len(utt2spk := dict(zip(ids, speakers, strict=True))) == len(ids) and is_sorted_by_speaker(utt2spk):
            return ids
    return given


def _without_gaps(folder: Path, lists: Mapping[str, Mapping[str, str]]) -> dict[str, Mapping[str, str]]:
    """Gaps come of joining directories of which only some have a list."""
    whole = dict(lists)
    for name, entries in lists.items():
        if name in _PADDED:
            whole[name] = {**dict.fromkeys(lists.get("utt2spk", ()), ""), **entries}
        elif name in _ALL_OR_NONE and len(entries) < len(lists.get(_ALL_OR_NONE[name], ())):
            logger.warning("%s gets no %s, since only some of its data has one", folder, name)
            del whole[name]
    return whole


def _existing_lists(folder: Path) -> list[Path]:
    paths = folder.iterdir() if folder.is_dir() else ()
    return sorted((path for path in paths if _LIST_NAME.fullmatch(path.name) and not path.is_dir()), reverse=True)


def _as_text(name: str, entries: Mapping[str, str]) -> str:
    for key, value in entries.items():
        if not key or _NOT_IN_ID.search(key) or _NOT_IN_VALUE.search(value):
            raise DataError(
                f"{name} cannot hold {key!r} with {value!r}: a stray space, line break or invalid character"
            )
    return "".join(f"{key} {entries[key]}\n" for key in sorted(entries))


def _audio_lists(utterances: Sequence[Utterance]) -> Lists:
    heard = [(u, u.audio) for u in utterances if isinstance(u.audio, Recording | Command)]
    if not any(u.recording or u.start or u.end is not None for u, _ in heard):
        return {"wav.scp": {utterance.id: _audio_entry(audio) for utterance, audio in heard}}
    entry_of, seconds_of = cache(_audio_entry), cache(_seconds)
    recordings: dict[str, str] = {}
    segments = {}
    for utterance, audio in heard:
        name, entry = utterance.recording or utterance.id, entry_of(audio)
        while recordings.setdefault(name, entry) != entry:  # Two directories may each have their own `rec1`.
            name += "_"
        end = seconds_of(audio) if utterance.end is None else utterance.end
        segments[utterance.id] = f"{name} {utterance.start} {end if end > utterance.start else -1}"
    return {"wav.scp": recordings, "segments": segments}


def _audio_entry(audio: Recording | Command) -> str:
    if isinstance(audio, Recording) and not os.path.isabs(audio.path):  # noqa: PTH117
        audio = replace(audio, path=str(Path.cwd() / audio.path))
    return scp_entry(audio)


def _seconds(audio: Recording | Command) -> float:
    """Kaldi's scripts refuse an end of -1, so it stays only for a command, which is not run, and for a broken file."""
    try:
        return round(Reader(TELEPHONE_RATE, logger.warning).measure(audio).seconds, 7)
    except AudioError, DataError:
        return -1


def _absolute_features(entry: str) -> str:
    return entry if entry.endswith("|") else os.path.join(os.getcwd(), entry)  # noqa: PTH109, PTH118


def _label_lists(utterances: Sequence[Utterance]) -> Lists:
    keys: dict[str, bool] = {}
    for labels in {id(utterance.labels): utterance.labels for utterance in utterances}.values():
        for key, by_speaker in getattr(labels, "label_keys", {}).items():  # Not every kind can name its labels.
            keys[key] = by_speaker or keys.get(key, False)
    lists: Lists = {UNLABELLED: {u.speaker: SPEAKER for u in utterances if not u.speaker_named}}
    for key, by_speaker in keys.items():
        # None where the label is known to be lacking. One that is missing by mistake stays so, and is "".
        texts = [label.text if (label := u.label(key)) and not label.unknown else None for u in utterances]
        texts = [text and _as_gender(text) for text in texts] if key == "gender" else texts
        pairs = {(utterance.speaker, text) for utterance, text in zip(utterances, texts, strict=True)}
        variety = Counter(speaker for speaker, _ in pairs)
        if key == "gender":  # Kaldi's spk2gender has f or m for every speaker.
            by_speaker = len(pairs) == len(variety) and all(text in GENDERS for _, text in pairs)
        else:  # Speakers have an age; any other label that varies within one belongs to the utterances.
            by_speaker = by_speaker and (key == "age" or len(pairs) == len(variety))
        common = {speaker: text for speaker, text in pairs if by_speaker and variety[speaker] == 1}
        single = {u.id: text for u, text in zip(utterances, texts, strict=True) if u.speaker not in common}
        for name, owned in ((f"spk2{key}", common), (f"utt2{key}", single)):
            if owned:
                lists[name] = {owner: text for owner, text in owned.items() if text}
            for owner in (owner for owner, text in owned.items() if text is None):
                lists[UNLABELLED][owner] = f"{lists[UNLABELLED].get(owner, '')} {key}".lstrip()
    return lists


def _as_gender(text: str) -> str:
    """f or m. What is neither stays as it is, to be reported where it is needed."""
    try:
        return parse_gender(text)
    except ValueError:
        return text
