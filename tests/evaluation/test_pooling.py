import soundfile

import gmmrec
from gmmrec.audio.noise import seeded
from gmmrec.audio.sources import Recording


def test_a_speakers_answer_is_that_of_predict_whatever_else_their_files_hold(voices, gender_model, tmp_path):
    soundfile.write(tmp_path / "noise.wav", seeded("hiss").normal(0, 0.1, 80000), 8000)
    spoken = gmmrec.read_data(voices / "test")[:1]
    data = [*spoken, spoken[0]._replace(id="noise", audio=Recording(str(tmp_path / "noise.wav")))]
    pooled = gmmrec.evaluate(gender_model, data).trial.speakers.probabilities[0]
    assert pooled.round(8).tolist() == list(gmmrec.predict(spoken, gender_model)[0].probabilities.values())
