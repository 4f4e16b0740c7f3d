"""A model answers on units like those that it was trained on, and still not on silence."""

import numpy as np
import pytest
import soundfile
from scipy.signal import lfilter

import gmmrec

RATE = 8000
RANDOM = np.random.default_rng(0)


def unit(resonance, seconds, voiced):
    count = int(seconds * RATE)
    source = np.arange(count) % RANDOM.integers(40, 70) == 0 if voiced else RANDOM.normal(size=count)
    samples = lfilter([1], [1, -1.8 * np.cos(2 * np.pi * resonance / RATE), 0.81], source)
    return 0.3 * samples / np.abs(samples).max() + RANDOM.normal(0, 1e-3, count)


def train_on_units(folder, seconds, voiced):
    for number in range(12):
        soundfile.write(folder / f"{number}.wav", unit((500, 1500)[number % 2], seconds, voiced), RATE)
    (folder / "wav.scp").write_text("".join(f"u{number} {number}.wav\n" for number in range(12)))
    (folder / "utt2unit").write_text("".join(f"u{number} {('low', 'high')[number % 2]}\n" for number in range(12)))
    gmmrec.train(folder, "unit", mixtures=1, mmi=0).save(folder / "model")
    return gmmrec.load(folder / "model")


@pytest.mark.parametrize(("seconds", "voiced"), [(0.2, True), (0.2, False), (2.0, False)])
def test_units_get_answers_and_silence_gets_none(tmp_path, seconds, voiced):
    model = train_on_units(tmp_path, seconds, voiced)
    units = [unit(resonance, 0.8 * seconds, voiced) for resonance in (500, 1500)]
    assert [answer.label for answer in gmmrec.predict(units, model, rate=RATE)] == ["low", "high"]
    silences = [np.zeros(RATE), np.full(RATE, 0.2), RANDOM.normal(0, 1e-3, RATE)]
    assert {answer.status for answer in gmmrec.predict(silences, model, rate=RATE)} == {"no_speech"}
    assert gmmrec.predict(units[0][:240], model, rate=RATE).status == "too_short"
    gmmrec.export_model(model, tmp_path / "htk", "htk")
    assert gmmrec.import_model(tmp_path / "htk").recogniser.speech_gate == model.recogniser.speech_gate


def test_a_model_of_voiced_units_still_refuses_loud_noise(tmp_path):
    model = train_on_units(tmp_path, 0.2, voiced=True)
    assert gmmrec.predict(RANDOM.normal(0, 0.1, RATE), model, rate=RATE).status == "no_speech"


def test_running_speech_keeps_the_usual_gate(gender_model):
    assert gmmrec.load(gender_model).recogniser.fitted_gate is None
    assert gmmrec.predict(unit(500, 0.2, voiced=True), gender_model, rate=RATE).status == "too_short"
