"""One answer per utterance or speaker, or the reason why there is none."""

import logging
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import asdict, dataclass, replace
from typing import Any

import numpy as np

from gmmrec.corpus.identity.speakers import person_names
from gmmrec.corpus.labels import GENDERS
from gmmrec.corpus.utterance import Utterance, side_mark
from gmmrec.inference.scoring import ERROR, NO_SPEECH, OK, SEVERAL_SPEAKERS, EvidencePooler, Scored, score
from gmmrec.model.model import Estimates, Model
from gmmrec.runtime.options import Runtime

logger = logging.getLogger(__name__)


@dataclass(frozen=True)
class Prediction:
    """`status` is ok, no_speech, too_short, several_speakers or error.

    Only ok has estimates, and only those that the model knows. several_speakers has an answer for each in `speakers`.
    """

    id: str
    status: str
    message: str | None = None
    label: str | None = None
    probabilities: dict[str, float] | None = None
    gender: str | None = None
    gender_probability: float | None = None
    age: float | None = None
    age_low: float | None = None
    age_high: float | None = None
    speech_seconds: float | None = None
    channel: int | None = None  # From 1, where a recording has an answer for each.
    speakers: list[Prediction] | None = None
    at_least: dict[str, float] | None = None  # For each age that was asked about, the probability of it or more.
    seconds: float | None = None  # Of a stream so far, in each of its answers but the last.

    def as_json(self) -> dict[str, Any]:
        return asdict(self, dict_factory=lambda fields: {name: value for name, value in fields if value is not None})


def predict_utterances(
    model: Model,
    utterances: Sequence[Utterance],
    runtime: Runtime,
    per_speaker: bool = False,
    at_least: Sequence[float] = (),
    one_speaker: bool = False,
) -> Iterator[Prediction]:
    """Predictions in the order of the input, each as soon as it and those before it are ready."""
    names, pooler = [utterance.id for utterance in utterances], None
    owners = person_names(utterances, one_in_doubt=False) if per_speaker else names
    sides = {name: u.side for name, u in zip(owners, utterances, strict=True) if u.side}
    if per_speaker:
        numbers = {speaker: number for number, speaker in enumerate(dict.fromkeys(owners))}
        names = list(numbers)
        pools = np.array([numbers[name] for name in owners], int)
        pooler, is_alone = EvidencePooler(model.recogniser, pools, answered_only=True), np.bincount(pools)[pools] == 1
    ready: dict[int, Prediction] = {}
    delivered = 0
    for scored, evidence in score(model.recogniser, utterances, runtime, None if one_speaker else "split"):
        if pooler:
            scored.inventory.log_failures([utterances[row].id for row in scored.numbers])
            several = {scored.numbers[place]: people for place, people in scored.several.items()}
            # An utterance that is pooled with others is taken to be its listed speaker's.
            for row in (row for row in several if not is_alone[row]):
                logger.warning("%s seems to hold several people, and is pooled as one", utterances[row].id)
            scored = pooler.add(scored, evidence)
            places = {pool: place for place, pool in enumerate(scored.numbers)}
            scored.several.update((places[pools[row]], people) for row, people in several.items() if is_alone[row])
        ready.update(zip(scored.numbers.tolist(), answers_of(model, scored, names, at_least), strict=True))
        while delivered in ready:
            answer = ready.pop(delivered)
            yield replace(answer, channel=sides[answer.id]) if answer.id in sides else answer
            delivered += 1


def join_channels(predictions: Iterable[Prediction]) -> Iterator[Prediction]:
    """One Prediction for each recording: that of a call has the answers for its channels as `speakers`."""

    def whole(side: Prediction) -> str:
        return side.id.removesuffix(side_mark(side.channel))

    groups: list[list[Prediction]] = []
    for each in predictions:
        last = groups[-1][-1] if groups else each
        if last.channel and last.channel < (each.channel or 0) and whole(last) == whole(each):
            groups[-1].append(each)
        else:
            groups.append([each])
    for sides in groups:
        message = f"a different person on each of {len(sides)} channels"
        yield Prediction(whole(sides[0]), SEVERAL_SPEAKERS, message, speakers=sides) if len(sides) > 1 else sides[0]


def speaker_name(number: int) -> str:
    return f"speaker{number}"


def answers_of(model: Model, scored: Scored, names: list[str], at_least: Sequence[float]) -> Iterator[Prediction]:
    """`names` has an id for each of `scored.numbers`."""
    found = scored.inventory
    estimates = model.estimate(scored.scores) if scored.scores else None
    tails = {f"{years:g}": estimates.at_least(years).round(8).tolist() for years in at_least if estimates}
    score_rows = np.cumsum(found.frames > 0) - 1
    for place, status in enumerate(scored.statuses(model.recogniser)):
        name, speech = names[scored.numbers[place]], float(found.speech_seconds[place])
        if status == OK and estimates:
            fields = _answers(model, estimates, score_rows[place])
            fields["at_least"] = {years: values[score_rows[place]] for years, values in tails.items()} or None
            yield Prediction(name, OK, speech_seconds=None if np.isnan(speech) else round(speech, 2), **fields)
        elif status == SEVERAL_SPEAKERS and (people := scored.several[place]):
            ids = [speaker_name(number + 1) for number in people.numbers.tolist()]
            message = f"at least {len(ids)} people speak in it, and each one found has an answer"
            answers = list(answers_of(model, people, ids, at_least))
            yield Prediction(name, status, message, speech_seconds=round(speech, 2), speakers=answers)
        elif status == ERROR:
            yield Prediction(name, status, found.failures[place])
        elif status == NO_SPEECH:
            yield Prediction(name, status, f"no speech found in {found.seconds[place]:.1f} s of audio")
        elif (frames := found.frames[place]) and not model.recogniser.accepts(np.array([frames]))[0]:
            yield Prediction(name, status, f"no path through the model's states takes its {frames} frames")
        else:
            least = model.recogniser.speech_gate.least_seconds
            heard = f"{speech:.2f} s of speech in {found.seconds[place]:.2f} s of audio"
            yield Prediction(name, status, f"too little usable speech: {heard}; this model needs at least {least:g} s")


def _answers(model: Model, estimates: Estimates, row: int) -> dict[str, Any]:
    fields: dict[str, Any] = {}
    if estimates.probabilities is not None and not model.task.years:
        labels, probabilities = model.task.labels, estimates.probabilities[row]
        fields["label"] = labels[probabilities.argmax()]
        fields["probabilities"] = {
            label: round(value, 8) for label, value in zip(labels, probabilities.tolist(), strict=True)
        }
    if estimates.genders is not None:
        fields["gender"] = GENDERS[estimates.genders[row].argmax()]
        fields["gender_probability"] = round(float(estimates.genders[row].max()), 8)
    if estimates.ages is not None:
        fields["age_low"], fields["age"], fields["age_high"] = (
            round(years, 1) for years in estimates.ages[row].tolist()
        )
    return fields
