"""Refusing to score a model on what it learnt from."""

import logging
from collections.abc import Mapping, Sequence

from gmmrec.corpus.utterance import Utterance
from gmmrec.errors import DataError
from gmmrec.model.provenance import Provenance

logger = logging.getLogger(__name__)


def check_speakers(origin: Provenance, utterances: Sequence[Utterance], allow_seen: bool) -> None:
    if not allow_seen and (seen := [name for data in origin.learnt_from for name in data.speakers.among(utterances)]):
        raise DataError(
            f"{len(seen)} of these speakers, such as {seen[0]}, were in the model's training data. If that is "
            "intended, pass --allow-seen-speakers. If the ids only coincide, pass it too, or give this corpus ids of "
            "its own (prepare --prefix)"
        )
    if tuned := origin.dev_speakers.among(utterances):
        logger.warning(
            "%d of these speakers were the model's dev data, so the figures are somewhat optimistic", len(tuned)
        )


def check_audio(
    origin: Provenance, utterances: Sequence[Utterance], fingerprints: Mapping[int, int], allow_seen: bool
) -> None:
    copies = (name for data in origin.learnt_from for name in data.audio.among(utterances, fingerprints))
    if not allow_seen and (seen := sorted(set(copies))):
        raise DataError(
            f"{len(seen)} of these utterances, such as {seen[0]}, are audio that was in the model's training data "
            "under other ids. Remove them, or if that is intended, pass --allow-seen-speakers"
        )
    if (tuned := origin.dev_audio.among(utterances, fingerprints)) and not origin.dev_speakers.among(utterances):
        logger.warning(
            "%d of these utterances were the model's dev data, so the figures are somewhat optimistic", len(tuned)
        )
