"""What the server does with an upload, apart from HTTP. It takes the command line's own path, so the answers agree."""

import io
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any

import soundfile

from gmmrec.audio.noise import seeded
from gmmrec.audio.reading import Reader
from gmmrec.audio.sources import Encoded
from gmmrec.audio.synthesis import SyntheticSpeaker
from gmmrec.corpus.utterance import Utterance
from gmmrec.errors import AudioError, UsageError
from gmmrec.evaluation.meanings import meaning
from gmmrec.features.channels.selection import select_voices
from gmmrec.inference.prediction import Prediction, join_channels, predict_utterances
from gmmrec.inference.scoring import ERROR
from gmmrec.inference.segmentation import Segmentation, segment
from gmmrec.model.assumed_rate import REMEDY, has_assumed_rate
from gmmrec.model.model import Model, checked_ages
from gmmrec.runtime.options import Runtime
from gmmrec.web.picture import draw_picture
from gmmrec.web.timeline import lanes

TIMELINE_FROM_SECONDS = 15
_PLAYBACK_RATE = 16000


@dataclass(frozen=True)
class Limits:
    bytes: int
    seconds: float


@dataclass(frozen=True)
class Service:
    """Each job raises AudioError for an upload that cannot be read, and RecordingTooLong for one past the limit."""

    model: Model
    name: str  # The model's, without its folder.
    limits: Limits
    device: str = "auto"

    def __post_init__(self) -> None:
        if not self.model.recogniser.front_end.reads_audio:
            raise UsageError(f"{self.name} was trained on ready-made features, so it cannot score a recording")
        if has_assumed_rate(self.model):
            raise UsageError(
                f"the rate of {self.name} was only assumed, so uploads cannot be resampled to it: {REMEDY}"
            )

    def describe(self) -> dict[str, Any]:
        """Nothing of where the model or its data lie."""
        info = self.model.info()
        facts = {key: info[key] for key in ("system", "task", "labels", "gives")}
        meanings = [meaning(group) for group in self.model.task.groups if group.name in facts["labels"]]
        return {"name": self.name, **facts, "meanings": meanings, "limits": self.limits}

    def predict(self, upload: Encoded, at_least: Sequence[str] = ()) -> dict[str, Any]:
        ages = checked_ages(self.model.task, at_least)
        self._measure(upload)
        return next(join_channels(self._predictions(upload, ages))).as_json()

    def segment(self, upload: Encoded, speakers: str | None = None) -> list[dict[str, Any]]:
        self._measure(upload)
        return [each.as_json() for each in self._segmentation(upload, speakers)]

    def analyse(self, upload: Encoded, timeline_from: float = TIMELINE_FROM_SECONDS) -> dict[str, Any]:
        """All that the page shows. `answers` has a line of `predict` for the recording, or for each of its channels."""
        warnings: list[str] = []
        seconds = self._measure(upload, warnings.append)
        answers = [answer.as_json() for answer in self._predictions(upload)]
        analysis = {"answers": answers, "seconds": seconds, "warnings": warnings}
        if seconds:
            analysis["picture"] = draw_picture(upload, seconds)
        if (count := sum(len(answer.get("speakers", ())) for answer in answers)) and self.model.task.groups:
            # As many lanes as there are cards. In a call, the number would not say on which channel they are.
            analysis["timeline"] = lanes(self._segmentation(upload, count if len(answers) == 1 else "auto"), False)
        elif seconds > timeline_from and self.model.task.groups:
            analysis["timeline"] = lanes(self._segmentation(upload), self.model.task.knows_gender)
        return analysis

    def as_wav(self, upload: Encoded) -> bytes:
        """For playing back the formats that browsers lack, such as SPHERE or GSM."""
        stream = io.BytesIO()
        with soundfile.SoundFile(stream, "w", _PLAYBACK_RATE, 1, "PCM_16", format="WAV") as wav:
            for block in Reader(_PLAYBACK_RATE, _ignore, max_seconds=self.limits.seconds).blocks(upload):
                wav.write(block.clip(-1, 1))
        return stream.getvalue()

    def warm_up(self) -> None:
        """Load every kernel, library and encoder now, so that the first request is as quick as the rest."""
        stream, rate = io.BytesIO(), 44100
        soundfile.write(stream, SyntheticSpeaker("f", 30, seeded("warm-up")).speak(2, rate), rate, format="FLAC")
        self.analyse(Encoded(stream.getvalue(), "warm-up"), timeline_from=0)

    def _measure(self, upload: Encoded, warn: Callable[[str], None] | None = None) -> float:
        """Seconds. A header past the limit is refused at once, and one that understates as soon as that shows."""
        reader = Reader(self.model.recogniser.front_end.rate, warn or _ignore, max_seconds=self.limits.seconds)
        return sum(map(len, reader.blocks(upload))) / reader.rate

    def _predictions(self, upload: Encoded, at_least: Sequence[float] = ()) -> list[Prediction]:
        runtime = Runtime(jobs=1, cache=False, device=self.device)
        voices = select_voices([Utterance(upload.name, upload.name, upload)], None, False, runtime)
        predictions = list(predict_utterances(self.model, voices, runtime, at_least=at_least))
        if predictions[0].status == ERROR:
            raise AudioError(predictions[0].message)
        return predictions

    def _segmentation(self, upload: Encoded, speakers: int | str | None = None) -> Segmentation:
        return segment(upload, self.model, speakers=speakers, jobs=1, device=self.device)


def _ignore(warning: str) -> None:
    """Scoring reads the audio again, and logs the warnings itself."""
