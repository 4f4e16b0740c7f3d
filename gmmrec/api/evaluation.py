"""The arguments of `gmmrec.evaluate`, in the clear and in noise."""

import logging
from collections.abc import Iterable
from typing import TYPE_CHECKING, Any, Unpack

from gmmrec.api.data import Data, Labels, as_utterances, named_labels, sources_for
from gmmrec.corpus.inputs.resolving import Channel
from gmmrec.corpus.utterance import Utterance
from gmmrec.errors import UsageError
from gmmrec.model.model import Model, as_model, checked_ages
from gmmrec.runtime.keywords import public
from gmmrec.runtime.options import Runtime, RuntimeOptions
from gmmrec.runtime.storage.files import PathLike

if TYPE_CHECKING:
    from gmmrec.evaluation.summary import Evaluation

logger = logging.getLogger(__name__)


@public
def evaluate(
    model: Model | PathLike,
    data: Data,
    labels: Labels | None = None,
    *,
    speakers: Iterable[Any] | None = None,
    rate: int | None = None,
    by: str | Iterable[str] = (),
    at_least: float | Iterable[float] = (),
    false_alarm_rates: float | Iterable[float] = 0.05,
    snr: float | None = None,
    allow_seen_speakers: bool = False,
    channel: Channel = None,
    use_feats: bool = False,
    **options: Unpack[RuntimeOptions],
) -> Evaluation:
    from gmmrec.audio.noise import AddedNoise
    from gmmrec.evaluation.decisions import checked_rates
    from gmmrec.evaluation.groups import resolve_labels
    from gmmrec.evaluation.outcomes import run_trial
    from gmmrec.evaluation.summary import Evaluation

    model, runtime = as_model(model), Runtime.of(options)
    ages, rates = checked_ages(model.task, at_least), checked_rates(false_alarm_rates)
    named = {} if labels is None else named_labels(labels, model.task.keys)
    utterances = sources_for(model, as_utterances(data, named, speakers, rate), channel, use_feats, runtime)
    groups = resolve_labels(by, utterances)
    if snr is not None:
        if not _takes_noise(model, utterances):
            raise UsageError("noise cannot be added to ready-made features")
        noise = AddedNoise(snr)
        utterances = [utterance._replace(effect=noise) for utterance in utterances]
    return Evaluation(model, run_trial(model, utterances, runtime, allow_seen_speakers, ages), snr, groups, rates)


@public
def noise_sweep(
    first: Evaluation, levels: Iterable[float] = (20, 10, 5, 0), **options: Unpack[RuntimeOptions]
) -> list[Evaluation]:
    """`first`, then its readable utterances again: clean, and in white noise at each of the `levels`, in dB.

    `write_report` draws the list as a curve. Ready-made features take no noise, so they give `first` alone.
    """
    utterances, levels = [utterance._replace(effect=None) for utterance in first.trial.listed], list(levels)
    if not (levels and _takes_noise(first.model, utterances)):
        return [first]
    others = [level for level in dict.fromkeys([None, *levels]) if level != first.snr_db]
    logger.info("scoring at %d more noise levels", len(others))
    package = logging.getLogger("gmmrec")
    loudness = package.level
    package.setLevel(logging.ERROR)  # The first run gave every warning.
    try:
        return [
            first,
            *(evaluate(first.model, utterances, snr=snr, allow_seen_speakers=True, **options) for snr in others),
        ]
    finally:
        package.setLevel(loudness)


def _takes_noise(model: Model, utterances: list[Utterance]) -> bool:
    return model.recogniser.front_end.reads_audio and all(utterance.audio for utterance in utterances)
