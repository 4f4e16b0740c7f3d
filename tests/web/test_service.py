import io

import numpy as np
import soundfile

import gmmrec
from gmmrec.audio.noise import seeded
from gmmrec.audio.sources import Encoded
from gmmrec.audio.synthesis import SyntheticSpeaker
from gmmrec.web.service import Limits, Service


def test_a_call_is_answered_for_each_channel(gender_model):
    sides = [SyntheticSpeaker(gender, 30, seeded("call", gender)).speak(4) for gender in "fm"]
    soundfile.write(stream := io.BytesIO(), np.column_stack(sides), 8000, format="WAV")
    service, call = Service(gmmrec.load(gender_model), "gender", Limits(10**6, 60)), Encoded(stream.getvalue(), "call")
    answer, analysis = service.predict(call), service.analyse(call, timeline_from=0)
    assert (answer["id"], answer["status"], answer["speakers"]) == ("call", "several_speakers", analysis["answers"])
    assert [(side["id"], side["gender"]) for side in analysis["answers"]] == [("call-ch1", "f"), ("call-ch2", "m")]
    assert [(lane["name"], lane["gender"]) for lane in analysis["timeline"]] == [("Channel 1", "f"), ("Channel 2", "m")]
    assert analysis["warnings"] == []
    assert {each["channel"] for each in service.segment(call)} == {1, 2}
