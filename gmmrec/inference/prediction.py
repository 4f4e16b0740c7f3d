"""One answer per utterance or speaker, or the reason why there is none."""

from collections.abc import Iterator, Sequence
from dataclasses import asdict, dataclass
from typing import Any

import numpy as np

from gmmrec.corpus.labels import GENDERS
from gmmrec.corpus.utterance import Utterance
from gmmrec.inference.scoring import ERROR, NO_SPEECH, OK, EvidencePooler, Scored, score
from gmmrec.model.model import Estimates, Model
from gmmrec.runtime.options import Runtime


@dataclass(frozen=True)
class Prediction:
    """`status` is ok, no_speech, too_short or error. Only ok has estimates, and only those that the model knows."""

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

    def as_json(self) -> dict[str, Any]:
        return {name: value for name, value in asdict(self).items() if value is not None}


def predict_utterances(
    model: Model, utterances: Sequence[Utterance], runtime: Runtime, per_speaker: bool = False
) -> Iterator[Prediction]:
    """Predictions in the order of the input, each as soon as it and those before it are ready."""
    names, pooler = [utterance.id for utterance in utterances], None
    if per_speaker:
        numbers = {speaker: number for number, speaker in enumerate(dict.fromkeys(u.speaker for u in utterances))}
        names = list(numbers)
        pooler = EvidencePooler(
            model.recogniser, np.array([numbers[u.speaker] for u in utterances], int), answered_only=True
        )
    ready: dict[int, Prediction] = {}
    delivered = 0
    for scored, evidence in score(model.recogniser, utterances, runtime):
        if pooler:
            scored.inventory.log_failures([utterances[row].id for row in scored.numbers])
            scored = pooler.add(scored, evidence)
        ready.update(zip(scored.numbers.tolist(), _predictions(model, scored, names), strict=True))
        while delivered in ready:
            yield ready.pop(delivered)
            delivered += 1


def _predictions(model: Model, scored: Scored, names: list[str]) -> Iterator[Prediction]:
    found = scored.inventory
    estimates = model.estimate(scored.scores) if scored.scores else None
    score_rows = np.cumsum(found.frames > 0) - 1
    for place, status in enumerate(scored.statuses(model.recogniser)):
        name, speech = names[scored.numbers[place]], float(found.speech_seconds[place])
        if status == OK and estimates:
            fields = _answers(model, estimates, score_rows[place])
            yield Prediction(name, OK, speech_seconds=None if np.isnan(speech) else round(speech, 2), **fields)
        elif status == ERROR:
            yield Prediction(name, status, found.failures[place])
        elif status == NO_SPEECH:
            yield Prediction(name, status, f"no speech found in {found.seconds[place]:.1f} s of audio")
        else:
            least = model.recogniser.least_speech_seconds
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
