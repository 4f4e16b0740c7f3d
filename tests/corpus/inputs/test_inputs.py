import io
from pathlib import Path

import numpy as np
import pytest
import soundfile

import gmmrec


def test_every_form_of_one_recording_gives_one_answer(synthetic, gender_model):
    path, model = synthetic / "f1.wav", gmmrec.load(gender_model)
    (samples, rate), expected = soundfile.read(path), gmmrec.predict(path, model).probabilities
    with path.open("rb") as file:
        for form in (file, io.BytesIO(path.read_bytes()), bytearray(path.read_bytes()), samples.tolist()):
            assert gmmrec.predict(form, model, rate=rate).probabilities == expected
    for several in (np.array([str(path)] * 2), (samples, samples)):
        assert [answer.probabilities for answer in gmmrec.predict(several, model, rate=rate)] == [expected] * 2
    with pytest.raises(gmmrec.UsageError, match="rate=HZ"):
        gmmrec.predict(samples, rate)


def test_a_folder_loses_no_recording_unmentioned(cli, put, gender_model):
    put({"in/a.wav": 1, "in/b.WAVE": 1, "in/c.raw": b"12", "in/d": b"12", "in/notes.txt": "x"})
    result = cli("predict", "in", "--model", gender_model, "--format", "csv")
    assert [Path(line.split(",")[0]).name for line in result.stdout.splitlines()[1:]] == ["a.wav", "b.WAVE"]
    assert "passed over no suffix (1), .raw (1);" in result.stderr
