"""Dividing data directories into parts that share no speaker."""

import logging
import math
import re
from collections.abc import Mapping, Sequence
from pathlib import Path

from gmmrec.corpus.datadir.carrying import CarriedLists
from gmmrec.corpus.datadir.reading import read_data
from gmmrec.corpus.datadir.writing import check_vacant, lists_of, write_lists
from gmmrec.corpus.folds import require_named_speakers, speaker_folds, speaker_parts
from gmmrec.corpus.identity.copies import find_copies, stretches
from gmmrec.corpus.identity.fingerprints import find_fingerprints
from gmmrec.corpus.identity.speakers import CORPUS, person_names
from gmmrec.corpus.utterance import Utterance
from gmmrec.errors import DataError, UsageError, raise_problems
from gmmrec.formats.text import numbered_lines
from gmmrec.runtime.keywords import public
from gmmrec.runtime.options import available_cores
from gmmrec.runtime.storage.files import PathLike, Paths, as_paths, write_text

DEFAULT_PARTS = {"train": 70.0, "dev": 10.0, "test": 20.0}

Parts = dict[str, list[Utterance]]

logger = logging.getLogger(__name__)


@public
def split(
    data: Paths,
    output: PathLike,
    *,
    parts: Mapping[str, float] | None = None,
    folds: int | None = None,
    ids: PathLike | None = None,
    by: str | Sequence[str] = (),
    seed: int = 0,
    allow_unnamed_speakers: bool = False,
    force: bool = False,
) -> Parts:
    """Write a data directory under `output` for each part, and return their utterances.

    Give one of `parts` (each name's share of the speakers), `folds` (fold1/train, fold1/test...) and `ids` (a folder
    with a list NAME.txt of speakers or utterances for each part). `by` names labels to balance beside gender and age.
    Raises DataError if the data does not say who speaks, unless you pass `allow_unnamed_speakers`.
    """
    if sum(choice is not None for choice in (parts, folds, ids)) > 1:
        raise UsageError("give only one of parts, folds and ids")
    sources, by = as_paths(data), [by] if isinstance(by, str) else by
    utterances = read_data(sources)
    _require_distinct_ids(utterances)
    if unknown := [key for key in by if not any(utterance.label(key) for utterance in utterances)]:
        raise UsageError(f"cannot balance {unknown[0]}: the data has no spk2{unknown[0]} or utt2{unknown[0]}")
    _check_files(utterances)
    if ids is None and not allow_unnamed_speakers:
        require_named_speakers(utterances, "--allow-unnamed-speakers")
    if ids is not None:
        made = _listed_parts(utterances, Path(ids))
    elif folds is not None:
        made = _folds(utterances, folds, seed, by)
    else:
        made = _shares(utterances, parts or DEFAULT_PARTS, seed, by)
    _write(made, Path(output), sources, force)
    return made


def _require_distinct_ids(utterances: Sequence[Utterance]) -> None:
    """Within a part an id is one person."""
    names = person_names(utterances, one_in_doubt=True)
    if namesakes := {name: u.speaker for name, u in zip(names, utterances, strict=True) if name != u.speaker}:
        first = min(namesakes.values())
        raise DataError(
            f"{len(set(namesakes.values()))} speaker ids stand for several people, such as "
            f"{' and '.join(name for name, key in namesakes.items() if key == first)}, whose labels or corpora differ. "
            "Split the directories one by one, or give each ids of its own (prepare --prefix)"
        )


def _check_files(utterances: Sequence[Utterance]) -> None:
    found = stretches(utterances, find_fingerprints(utterances, available_cores()), [u.speaker for u in utterances])
    pairs = ((utterances[row], utterances[other]) for row, other in find_copies(found))
    raise_problems(
        [
            f"{copy.id} and {first.id} are the same audio, {first.audio or first.features}, under two speakers: "
            "remove one, or give both to one speaker"
            for copy, first in pairs
        ]
    )


def _shares(utterances: Sequence[Utterance], shares: Mapping[str, float], seed: int, by: Sequence[str]) -> Parts:
    if len(shares) < 2 or not all(0 < share < math.inf for share in shares.values()):
        raise UsageError("expected two parts or more, each with a share above 0, such as train=80,test=20")
    if wrong := [name for name in shares if not re.fullmatch(r"\w[\w.-]*", name)]:
        raise UsageError(f"a part's name is that of its folder, and cannot be {wrong[0]!r}")
    dealt = speaker_parts(utterances, list(shares.values()), seed, by).tolist()
    return {
        name: [u for u, at in zip(utterances, dealt, strict=True) if at == part] for part, name in enumerate(shares)
    }


def _folds(utterances: Sequence[Utterance], folds: int, seed: int, by: Sequence[str]) -> Parts:
    pairs = list(zip(utterances, speaker_folds(utterances, folds, seed, by).tolist(), strict=True))
    return {
        f"fold{fold + 1}/{name}": [utterance for utterance, at in pairs if (at == fold) == (name == "test")]
        for fold in range(folds)
        for name in ("train", "test")
    }


def _listed_parts(utterances: Sequence[Utterance], folder: Path) -> Parts:
    if not (paths := sorted(folder.glob("*.txt"))):
        raise DataError(f"{folder}: expected a list of ids for each part, such as train.txt")
    made: Parts = {}
    homes: dict[str, Path] = {}
    problems: list[str] = []
    for path in paths:
        wanted = {line for _, line in numbered_lines(path) if not line.startswith("#")}
        made[path.stem] = members = [u for u in utterances if u.id in wanted or u.speaker in wanted]
        speakers = {utterance.speaker for utterance in members}
        if not members:
            problems.append(f"{path}: none of its ids is a speaker or an utterance of the data")
        elif absent := wanted - speakers - {utterance.id for utterance in members}:
            logger.warning(
                "%s: %d of %d ids are not in the data, such as %s", path, len(absent), len(wanted), min(absent)
            )
        for speaker in sorted(speakers):
            if (home := homes.setdefault(speaker, path)) != path:
                problems.append(f"{path}: the speaker {speaker} is also in {home}")
    raise_problems(problems)
    if rest := len(utterances) - sum(map(len, made.values())):
        logger.info("%d utterances are in no list, and are left out", rest)
    return made


def _write(made: Parts, output: Path, sources: Sequence[Path], force: bool) -> None:
    for name in made:
        if (output / name).resolve() in [source.resolve() for source in sources]:
            raise DataError(f"{output / name} is being split, and cannot also be a part; choose another folder")
        check_vacant(output / name, force)
    carried = CarriedLists(sources)
    for name, members in made.items():
        lists = lists_of(members)
        write_lists(output / name, carried.lines_for(members, lists) | lists, force)
        _name_corpus(output / name, {getattr(utterance.labels, "corpus", "") for utterance in members})


def _name_corpus(folder: Path, names: set[str]) -> None:
    if (folder / CORPUS).is_file():  # Left by the part that was replaced.
        (folder / CORPUS).unlink()
    if len(names) == 1 and (name := min(names)):
        write_text(folder / CORPUS, f"{name}\n")
