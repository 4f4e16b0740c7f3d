"""`gmmrec.evaluate`."""

from collections.abc import Iterable
from typing import TYPE_CHECKING, Unpack

from gmmrec.api.data import Data, as_utterances, sources_for
from gmmrec.corpus.inputs.resolving import Channel
from gmmrec.errors import UsageError
from gmmrec.model.model import Model, as_model
from gmmrec.runtime.keywords import public
from gmmrec.runtime.options import Runtime, RuntimeOptions
from gmmrec.runtime.storage.files import PathLike

if TYPE_CHECKING:
    from gmmrec.evaluation.summary import Evaluation


@public
def evaluate(
    model: Model | PathLike,
    data: Data,
    *,
    by: str | Iterable[str] = (),
    at_least: float | Iterable[float] = (),
    false_alarm_rates: float | Iterable[float] = 0.05,
    snr: float | None = None,
    allow_seen_speakers: bool = False,
    channel: Channel = None,
    use_feats: bool = False,
    **options: Unpack[RuntimeOptions],
) -> "Evaluation":
    """Score labelled data directories, with white noise added at `snr` dB if that is given.

    `by` gives every figure by group too: gender, decade, duration, directory, speaker, or X for spk2X or utt2X.
    `at_least` adds decisions on ages, and each decision gets a threshold for each of `false_alarm_rates`.
    Raises DataError for wrong labels, and for speakers that the model was trained on.
    """
    from gmmrec.audio.noise import AddedNoise
    from gmmrec.evaluation.decisions import checked_ages, checked_rates
    from gmmrec.evaluation.groups import resolve_labels
    from gmmrec.evaluation.outcomes import run_trial
    from gmmrec.evaluation.summary import Evaluation

    model, runtime = as_model(model), Runtime.of(options)
    ages, rates = checked_ages(model.task, at_least), checked_rates(false_alarm_rates)
    utterances = sources_for(model, as_utterances(data), channel, use_feats, runtime)
    labels = resolve_labels(by, utterances)
    if snr is not None:
        if not (model.recogniser.front_end.reads_audio and all(utterance.audio for utterance in utterances)):
            raise UsageError("noise cannot be added to ready-made features")
        noise = AddedNoise(snr)
        utterances = [utterance._replace(effect=noise) for utterance in utterances]
    return Evaluation(model, run_trial(model, utterances, runtime, allow_seen_speakers, ages), snr, labels, rates)
