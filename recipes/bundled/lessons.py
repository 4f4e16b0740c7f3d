"""What the student learns from: windows of speech, some of them sped up or slowed down, with the teacher's states."""

from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace

import numpy as np
from distil import Lesson
from targets import directions

from gmmrec.audio.augmentation import RandomChannel
from gmmrec.audio.noise import seeded
from gmmrec.audio.resampling import resample
from gmmrec.corpus.targets import read_targets, resolve_task
from gmmrec.corpus.utterance import Utterance
from gmmrec.features.encoder.frontend import EncoderFrontEnd
from gmmrec.features.encoder.windows import Window, speech_windows
from gmmrec.features.extractor import Extractor, Signal
from gmmrec.features.store.streaming import stream_frames
from gmmrec.features.voice.frontend import VoiceFrontEnd
from gmmrec.features.voice.trajectories import Contours
from gmmrec.runtime.batch import Batch
from gmmrec.runtime.options import Runtime
from gmmrec.runtime.progress import progress
from gmmrec.systems.ubm.student import student_inputs

RATE = 8000
DEGRADED_COPIES = 4
# The teacher hears a changed speed too, so each makes a new voice: speakers are what the corpora have too few of.
SPEED_CHANGES, CHANGED_SECONDS = (0.05, 0.17), 6.5  # In the log of the speed, down and up.
SHORTEST_WINDOW = 16  # Of the teacher's frames.


@dataclass(frozen=True)
class Samples(Extractor):
    rate: int = RATE

    def extract(self, signal: Signal) -> np.ndarray:
        return signal.samples[:, None]


def make_lessons(utterances: Sequence[Utterance], runtime: Runtime) -> list[Lesson]:
    teacher, targets = EncoderFrontEnd().pinned(), read_targets(resolve_task("age", utterances), utterances)
    windows: dict[str, list[Window]] = defaultdict(list)
    for row, samples in stream_frames(utterances, Samples(), runtime):
        if isinstance(samples, np.ndarray):
            windows[utterances[row].speaker] += _windows(samples[:, 0])
    windows = {speaker: own for speaker, own in windows.items() if any(window.speech.any() for window in own)}
    rows = {utterance.speaker: row for row, utterance in enumerate(utterances)}
    labels = targets[np.array([rows[speaker] for speaker in windows])]
    sums = np.array([np.sum(teacher.pool(own, runtime), axis=0) for own in progress(windows.values(), "means")])
    means = (np.hsplit(sums[:, 1:], 2)[0] / sums[:, :1]).reshape(len(sums), len(teacher.layers), -1)
    projection, gains = directions(means, labels.ages, labels.genders == 1)

    voices = [(speaker, "as recorded", window) for speaker, own in windows.items() for window in own]
    voices += [(speaker, *changed) for speaker, own in windows.items() for changed in _at_other_speeds(speaker, own)]
    lengths, lessons = Counter(), []
    for speaker, speed, window in voices:
        lengths[speaker, speed] += len(window.speech)
    taught = zip(voices, teacher.states((window for _, _, window in voices), runtime), strict=True)
    for number, ((speaker, speed, window), states) in enumerate(progress(taught, "lessons", len(voices))):
        if inputs := list(_inputs(window, number)):
            steps = states.shape[1] // 2  # One of the student's spans two of the teacher's.
            wanted = (np.hstack(states)[: 2 * steps] @ projection.T).reshape(steps, 2, -1).mean(axis=1)
            speech = window.speech[: 2 * steps].reshape(steps, 2).any(axis=1)
            weight = steps / lengths[speaker, speed] ** 0.5  # Between counting seconds alike, and voices alike.
            lessons.append(Lesson(np.array(inputs, np.float16), wanted, speech, speaker, weight))
    spoken = np.concatenate([lesson.targets[lesson.speech] for lesson in lessons])
    centre, scale = spoken.mean(axis=0), (gains / spoken.std(axis=0)).astype(np.float32)
    return [replace(lesson, targets=(lesson.targets - centre) * scale) for lesson in lessons]


def _windows(samples: np.ndarray) -> list[Window]:
    found = speech_windows(Signal(np.ascontiguousarray(samples, np.float32), RATE))
    return [window for window in found if len(window.speech) >= SHORTEST_WINDOW]


def _at_other_speeds(speaker: str, windows: list[Window]) -> Iterator[tuple[str, Window]]:
    for name, sign in (("slower", -1), ("faster", 1)):
        random = seeded(name, speaker)
        samples = np.concatenate([windows[place].samples for place in random.permutation(len(windows))])
        rate = round(RATE * np.exp(sign * random.uniform(*SPEED_CHANGES)))
        yield from ((name, window) for window in _windows(resample(samples[: int(CHANGED_SECONDS * RATE)], rate, RATE)))


def _inputs(window: Window, number: int) -> Iterator[np.ndarray]:
    """The window as it is, and then its degraded copies; nothing if it has no pitch."""
    for copy in range(1 + DEGRADED_COPIES):
        channel = RandomChannel(f"student {copy} {number}")
        samples = channel(window.samples, RATE, seeded(copy, number)) if copy else window.samples
        if len(frames := VoiceFrontEnd().extract(Signal(samples.astype(np.float32), RATE))):
            yield from student_inputs(Contours.of(Batch.of([frames])))
        elif not copy:
            return
