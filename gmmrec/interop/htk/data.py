"""HTK's script and label files as a data directory."""

import logging
from collections.abc import Sequence
from pathlib import Path

from gmmrec.corpus.datadir.writing import as_id, check_vacant, lists_of, sortable_ids, write_lists
from gmmrec.corpus.inputs.htk_scripts import read_script
from gmmrec.corpus.labels import Age
from gmmrec.corpus.task import Group
from gmmrec.corpus.utterance import Utterance
from gmmrec.errors import UsageError, raise_problems
from gmmrec.formats.htk.mlf import LabelIndex, compile_pattern, without_extension
from gmmrec.interop.classes import CLASS_LIST, task_for
from gmmrec.interop.htk.names import short_ids

logger = logging.getLogger(__name__)


def import_data(
    scripts: Sequence[Path],
    mlfs: Sequence[Path],
    folder: Path,
    speaker_mask: str | None = None,
    task: str | None = None,
    force: bool = False,
) -> int:
    """Write the data directory, and return the number of its utterances. Raises DataError or UsageError.

    Each label goes into utt2class as it is, and what it means (by `task`, or by itself) into utt2gender or utt2age.
    """
    check_vacant(folder, force)
    if speaker_mask is not None and "%" not in speaker_mask:
        raise UsageError(f"a speaker mask has a % for each of the speaker's letters, as in %%%_*; got {speaker_mask}")
    index, listed = LabelIndex(mlfs), [entry for script in scripts for entry in read_script(script)]
    ids = short_ids([utterance for utterance, _ in listed])
    utterances: list[Utterance] = []
    labels, problems, first_given = {}, [], dict[tuple[object, ...], str]()
    for name, (utterance, where) in zip(ids, listed, strict=True):
        try:
            if (source := (utterance.id, utterance.audio, utterance.features)) in first_given:
                raise ValueError(f"{utterance.id} is also listed at {first_given[source]}")
            first_given[source] = where
            labels[name] = index.only_label(utterance.id)
            speaker = _speaker(speaker_mask, utterance.id) if speaker_mask else name
            utterances.append(utterance._replace(id=name, speaker=speaker, speaker_named=bool(speaker_mask)))
        except ValueError as error:
            problems.append(f"{where}: {error}")
    raise_problems(problems)
    if not speaker_mask:
        logger.warning("without --speaker-mask each file counts as a speaker, and `gmmrec split` refuses the data")
    meant, names = task_for(sorted(set(labels.values())), task, partial=True)
    meanings = {name: _labels_of(group) for name, group in zip(names, meant.groups, strict=True)}
    ids = sortable_ids(utterances)
    lists = lists_of([utterance._replace(id=name) for utterance, name in zip(utterances, ids, strict=True)])
    for name, label in zip(ids, (labels[utterance.id] for utterance in utterances), strict=True):
        for key, value in ({CLASS_LIST: label} | meanings[label]).items():
            lists.setdefault(f"utt2{key}", {})[name] = value
    write_lists(folder, lists, force)
    return len(utterances)


def _labels_of(group: Group) -> dict[str, str]:
    labels = {key: values[0] for key, values in group.values.items() if len(values) == 1}
    if group.gender:
        labels["gender"] = group.gender
    if group.ages:
        labels["age"] = str(Age(*group.ages))
    return labels


def _speaker(mask: str, path: str) -> str:
    """A mask without a folder in it is for the file's name, with or without its extension."""
    for text in (path, f"./{path}") if "/" in mask else (path.rpartition("/")[2],):
        if match := compile_pattern(mask).fullmatch(text) or compile_pattern(mask).fullmatch(without_extension(text)):
            return as_id("".join(match.groups()))
    raise ValueError(f"the speaker mask {mask} does not fit {path}")
