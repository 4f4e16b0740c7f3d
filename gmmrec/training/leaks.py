"""Keeping what a model learns from apart from what it is calibrated and tested on."""

import logging
from collections.abc import Mapping, Sequence
from dataclasses import replace

import numpy as np

from gmmrec.corpus.identity.copies import copies_of, find_copies, stretches
from gmmrec.corpus.identity.speakers import HOW_TO_SETTLE, person_names, shared_speakers
from gmmrec.corpus.utterance import Utterance
from gmmrec.errors import DataError
from gmmrec.systems.examples import Examples
from gmmrec.training.voices import with_like_voices_as_one_speaker

logger = logging.getLogger(__name__)


def require_new_speakers(dev: Sequence[Utterance], train: Sequence[Utterance]) -> None:
    if dev and (shared := shared_speakers(train, dev)):
        raise DataError(
            f"{len(shared.ids)} dev speakers, such as {shared.ids[0]}, are also in the training data: "
            f"keep them apart{shared.advice}"
        )


def require_new_audio(
    held: Sequence[Utterance], held_fingerprints: Mapping[int, int],
    train: Sequence[Utterance], train_fingerprints: Mapping[int, int], name: str = "the dev data",
) -> None:  # fmt: skip
    known, new = (
        stretches(utterances, fingerprints, [u.speaker for u in utterances])
        for utterances, fingerprints in ((train, train_fingerprints), (held, held_fingerprints))
    )
    if pairs := copies_of(known, new):
        copy, first = held[pairs[0][0]], train[pairs[0][1]]
        raise DataError(
            f"{len(dict(pairs))} utterances of {name} are also in the training data: {copy.id} is the same audio as "
            f"{first.id}. Remove the copies; `gmmrec validate` on both lists them"
        )


def with_copies_as_one_speaker(train: Examples) -> Examples:
    """Training holds some of its speakers out to calibrate on. None may be another's double, under any id."""
    utterances, speakers = train.utterances, train.targets.speakers
    apart = person_names(utterances, one_in_doubt=False)
    if len(set(apart)) > len(np.unique(speakers)):
        doubtful = len(set(apart)) - len(np.unique(speakers))
        logger.warning(
            "%d speaker ids are in several directories, and count as one person each. %s", doubtful, HOW_TO_SETTLE
        )
    train = with_like_voices_as_one_speaker(train)
    speakers = train.targets.speakers
    if not (pairs := find_copies(stretches(utterances, train.store.inventory.fingerprints, speakers.tolist()))):
        return train
    from scipy.sparse import coo_array
    from scipy.sparse.csgraph import connected_components

    copy, first = (utterances[row] for row in pairs[0])
    logger.warning(
        "%d utterances repeat another speaker's audio, as %s does that of %s: such speakers count as one",
        len(dict(pairs)), copy.id, first.id,
    )  # fmt: skip
    links = coo_array((np.ones(len(pairs)), tuple(speakers[np.array(pairs)].T)), shape=(speakers.max() + 1,) * 2)
    merged = connected_components(links, directed=False)[1].astype(np.int64)[speakers]
    return replace(train, targets=replace(train.targets, speakers=merged))
