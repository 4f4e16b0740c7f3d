"""Features written out for HTK or Kaldi, in a folder that is also a data directory."""

import logging
import os
import tempfile
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from gmmrec.corpus.datadir.writing import check_vacant, lists_of, write_lists
from gmmrec.corpus.targets import read_targets, resolve_task
from gmmrec.corpus.utterance import Utterance
from gmmrec.errors import AudioError, DataError, UsageError
from gmmrec.features.cepstral.conversion import beyond_htk
from gmmrec.features.cepstral.frontend import FrontEnd
from gmmrec.features.extractor import Extractor
from gmmrec.features.kaldi_frontend import KaldiFrontEnd
from gmmrec.features.ready_made.loading import htk_kind
from gmmrec.features.ready_made.origin import SUFFIX, write_origin
from gmmrec.features.store.streaming import stream_frames
from gmmrec.formats.htk.kinds import USER, Kind
from gmmrec.formats.htk.mlf import Mark, Transcription, format_mlf
from gmmrec.formats.htk.parameters import Parameters, encode_parameters
from gmmrec.formats.kaldi.matrices import write_matrix
from gmmrec.interop.htk.config import FEATURES_CONFIG, HCOPY_CONFIG, as_stored, parameter_file_configs
from gmmrec.interop.htk.names import file_stems, legal_names, short_ids
from gmmrec.interop.kaldi.config import format_kaldi_config
from gmmrec.runtime.options import Runtime
from gmmrec.runtime.storage.files import write_text

ARCHIVE, FILES, SCRIPT, LABELS = "feats.ark", "features", "files.scp", "labels.mlf"
CONFIGS = FEATURES_CONFIG, HCOPY_CONFIG

Frames = Iterator[tuple[int, np.ndarray]]

logger = logging.getLogger(__name__)


@dataclass(frozen=True)
class Storage:
    toolkit: str = "htk"
    compress: bool = False
    checksum: bool = False
    text: bool = False
    task: str | None = None  # Whose classes go into a label file for HERest.

    def __post_init__(self) -> None:
        if self.toolkit == "htk" and self.text:
            raise UsageError("--text goes with --to kaldi: HTK's parameter files are binary")
        if self.toolkit != "htk" and (self.checksum or self.task):
            raise UsageError("--checksum and --task go with --to htk")
        if self.text and self.compress:
            raise UsageError("a text archive cannot be compressed")


def write_features(
    utterances: Sequence[Utterance], extractor: Extractor, folder: Path, storage: Storage, runtime: Runtime, force: bool
) -> int:
    """Returns how many utterances gave no features. Nothing in `folder` changes until all have been worked out.

    The utterances' own directory only gains feats.scp. Any other gets their labels too, but not their audio.
    """
    folder, ids = folder.absolute(), short_ids(utterances)
    in_place = _check_folder(folder, utterances, force)
    stems = file_stems(ids)
    classes = _class_names(utterances, storage.task) if storage.task else None
    configs = _configs(extractor)
    if storage.toolkit == "htk" and type(extractor) is FrontEnd and not beyond_htk(extractor):
        extractor = as_stored(extractor)
    folder.mkdir(parents=True, exist_ok=True)
    with tempfile.TemporaryDirectory(prefix=".features-", dir=folder) as name:
        drafts, frames = Path(name), _readable(utterances, extractor, runtime)
        if storage.toolkit == "htk":
            places = _write_htk(frames, stems, extractor, drafts, storage)
        else:
            places = _write_kaldi(frames, ids, drafts, storage)
        if not places:
            raise DataError(f"none of the {len(utterances)} inputs gave features")
        entries = {row: f"{folder}{os.sep}{places[row]}" for row in sorted(places)}
        if storage.toolkit == "htk":
            lines = (f'"{entry}"\n' if len(entry.split()) > 1 else f"{entry}\n" for entry in entries.values())
            write_text(drafts / SCRIPT, "".join(lines))
        if classes:
            labelled = (Transcription(f"*/{stems[r]}.lab", [[Mark(classes[r])]]) for r in entries if classes[r])
            write_text(drafts / LABELS, "\n".join([*format_mlf(labelled), ""]))
        if extractor.reads_audio:
            write_origin(drafts / (FILES if storage.toolkit == "htk" else ARCHIVE), extractor)
        for file, text in configs.items():
            write_text(drafts / file, text)
        lists = lists_of([_stored(utterances[row], ids[row], entry) for row, entry in entries.items()])
        _install(drafts, folder)
    if in_place:
        write_text(
            folder / "feats.scp", "".join(f"{key} {entry}\n" for key, entry in sorted(lists["feats.scp"].items()))
        )
    else:
        lists.pop("utt2num_frames", None)  # It counted another front end's.
        write_lists(folder, lists, force)
    return len(utterances) - len(entries)


def _check_folder(folder: Path, utterances: Sequence[Utterance], force: bool) -> bool:
    """Whether the folder is the utterances' own data directory."""
    homes = {id(utterance.labels): utterance.labels for utterance in utterances}.values()
    is_input = folder.is_dir() and any(home and folder.samefile(str(home)) for home in homes)
    in_place = is_input and len(homes) == 1
    if not in_place and (is_input or (folder / "wav.scp").exists()):
        raise DataError(f"{folder} is a data directory, whose lists would be lost: choose another folder")
    if not in_place:
        check_vacant(folder, force)
    taken = [name for name in ("feats.scp", ARCHIVE, FILES, SCRIPT, LABELS, *CONFIGS) if (folder / name).exists()]
    if taken and not force:
        raise DataError(f"{folder} already has {taken[0]}; choose another folder, or replace it with --force")
    return in_place


def _class_names(utterances: Sequence[Utterance], name: str) -> list[str]:
    """Each utterance's class as an exported model spells it, or "" for none."""
    if (task := resolve_task(name, utterances)).years:
        raise UsageError("a label file holds classes, not years: name a grouping, such as age25")
    names = [*legal_names(task.labels), ""]
    return [names[number] for number in read_targets(task, utterances).classes]


def _readable(utterances: Sequence[Utterance], extractor: Extractor, runtime: Runtime) -> Frames:
    for row, frames in stream_frames(utterances, extractor, runtime):
        if isinstance(frames, AudioError):
            logger.warning("skipped %s: %s", utterances[row].id, frames)
        else:
            yield row, frames


def _write_htk(
    frames: Frames, stems: list[str], extractor: Extractor, drafts: Path, storage: Storage
) -> dict[int, str]:
    kind: Kind = htk_kind(extractor) or USER
    # HCopy writes the shift that was asked for, not the whole number of samples that it came to.
    seconds = extractor.shift_ms / 1000 if isinstance(extractor, FrontEnd) else extractor.frame_seconds
    (drafts / FILES).mkdir()
    places = {}
    for row, matrix in frames:
        places[row] = f"{FILES}{os.sep}{stems[row]}.htk"
        with open(f"{drafts}{os.sep}{places[row]}", "xb") as stream:  # noqa: PTH123
            stream.write(encode_parameters(Parameters(matrix, kind, seconds), storage.compress, storage.checksum))
    return places


def _write_kaldi(frames: Frames, ids: list[str], drafts: Path, storage: Storage) -> dict[int, str]:
    places, offset = {}, 0
    # Few system calls: at each, this thread would have to win the GIL back from those that extract.
    with (drafts / ARCHIVE).open("wb", buffering=1 << 21) as stream:
        for row, matrix in frames:
            offset += stream.write(f"{ids[row]} ".encode())
            places[row] = f"{ARCHIVE}:{offset}"
            offset += write_matrix(stream, matrix, storage.text, storage.compress)
    return places


def _configs(extractor: Extractor) -> dict[str, str]:
    if isinstance(extractor, KaldiFrontEnd):
        return {FEATURES_CONFIG: format_kaldi_config(extractor)}
    return parameter_file_configs(extractor) if type(extractor) is FrontEnd and not beyond_htk(extractor) else {}


def _stored(utterance: Utterance, name: str, entry: str) -> Utterance:
    speaker = name if utterance.speaker == utterance.id else utterance.speaker
    return Utterance(
        name, speaker, None, labels=utterance.labels, features=entry, speaker_named=utterance.speaker_named
    )


def _install(drafts: Path, folder: Path) -> None:
    origins = [name + SUFFIX for name in (FILES, ARCHIVE) if (drafts / name).exists()]
    for name in (SCRIPT, LABELS, *CONFIGS, *origins):  # Those of an earlier run would describe other features.
        (folder / name).unlink(missing_ok=True)
    for draft in list(drafts.iterdir()):
        if draft.is_dir() and (folder / draft.name).is_dir():
            for file in list(draft.iterdir()):
                _move(file, folder / draft.name / file.name)
        else:
            _move(draft, folder / draft.name)


def _move(draft: Path, target: Path) -> None:
    target.unlink(missing_ok=True)  # Renaming onto a file would make ext4 write all the features to disk at once.
    draft.rename(target)
