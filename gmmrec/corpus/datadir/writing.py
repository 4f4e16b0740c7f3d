"""Writing Kaldi data directories."""

import os
import re
import tempfile
from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import replace
from pathlib import Path

from gmmrec.audio.sources import Command, Recording
from gmmrec.corpus.datadir.reading import SPEAKER, UNLABELLED
from gmmrec.corpus.utterance import Utterance
from gmmrec.errors import DataError
from gmmrec.runtime.storage.files import write_text

Lists = dict[str, dict[str, str]]  # A file's name, then each id's value.

_INDEXES = ("feats.scp", "wav.scp")
_LIST_NAME = re.compile(rf"(?:wav|feats|cmvn|vad)\.scp|segments|text|{UNLABELLED}|(?:spk|utt|reco)2[\w-]+")
_NOT_IN_ID = re.compile(r"[\s\x00-\x1f\x7f\ufeff\ud800-\udfff]+")
_NOT_IN_VALUE = re.compile(r"[\r\n\0\ufeff\ud800-\udfff]|^\s|\s$")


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
        **_audio_lists([utterance for utterance in utterances if isinstance(utterance.audio, Recording | Command)]),
        **_label_lists(utterances),
    }
    return {name: entries for name, entries in lists.items() if entries or name.startswith(("spk2", "utt2"))}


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
    if not any(u.recording or u.start or u.end is not None or (u.audio and u.audio.channel) for u in utterances):
        return {"wav.scp": {utterance.id: _audio_entry(utterance) for utterance in utterances}}
    recordings: dict[str, str] = {}
    segments = {}
    for utterance in utterances:
        name, entry = utterance.recording or utterance.id, _audio_entry(utterance)
        while recordings.setdefault(name, entry) != entry:  # Two directories may each have their own `rec1`.
            name += "_"
        channel = f" {utterance.audio.channel - 1}" if utterance.audio and utterance.audio.channel else ""
        segments[utterance.id] = f"{name} {utterance.start} {-1 if utterance.end is None else utterance.end}{channel}"
    return {"wav.scp": recordings, "segments": segments}


def _audio_entry(utterance: Utterance) -> str:
    if not isinstance(audio := utterance.audio, Recording):
        return str(audio)
    entry = str(audio if os.path.isabs(audio.path) else replace(audio, path=str(Path.cwd() / audio.path)))  # noqa: PTH117
    if entry.endswith("|") or Recording.parse(entry).headerless != audio.headerless:
        raise DataError(f"{audio.path}: wav.scp would take this name for a command or a coding; rename the file")
    return entry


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
        pairs = {(utterance.speaker, text) for utterance, text in zip(utterances, texts, strict=True)}
        variety = Counter(speaker for speaker, _ in pairs)
        # Speakers have a gender and an age; any other label that varies within one belongs to the utterances.
        by_speaker = by_speaker and (key in ("age", "gender") or len(pairs) == len(variety))
        common = {speaker: text for speaker, text in pairs if by_speaker and variety[speaker] == 1}
        single = {u.id: text for u, text in zip(utterances, texts, strict=True) if u.speaker not in common}
        for name, owned in ((f"spk2{key}", common), (f"utt2{key}", single)):
            if owned:
                lists[name] = {owner: text for owner, text in owned.items() if text}
            for owner in (owner for owner, text in owned.items() if text is None):
                lists[UNLABELLED][owner] = f"{lists[UNLABELLED].get(owner, '')} {key}".lstrip()
    return lists
