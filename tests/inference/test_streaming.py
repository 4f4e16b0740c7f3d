import io
import json
import subprocess
import sys

import numpy as np
import pytest
import soundfile
import soxr

import gmmrec
from gmmrec.audio import cutting
from gmmrec.audio.decoders.live import decode_live
from gmmrec.audio.synthesis import SyntheticSpeaker
from gmmrec.inference import streaming


def speech(gender, seconds):
    return SyntheticSpeaker(gender, 30, np.random.default_rng(3)).speak(seconds)


def encoded(samples, rate=8000, **layout):
    soundfile.write(file := io.BytesIO(), samples, rate, **{"format": "WAV"} | layout)
    return file.getvalue()


def fed(stream, samples, size):
    answers = [stream.feed(samples[at : at + size]) for at in range(0, len(samples), size)]
    return [answer for answer in answers if answer]


def assert_same(answer, expected):
    assert (answer.status, answer.gender, answer.seconds) == (expected.status, expected.gender, None)
    assert (answer.speech_seconds, answer.gender_probability) == pytest.approx(
        (expected.speech_seconds, expected.gender_probability), abs=1e-4
    )
    for person, other in zip(answer.speakers or (), expected.speakers or (), strict=True):
        assert_same(person, other)


@pytest.mark.parametrize(("rate", "size"), [(8000, 160), (44100, 3001)])
def test_it_answers_every_second_and_ends_as_predict_does(gender_model, rate, size):
    samples = (soxr.resample(speech("f", 4.5), 8000, rate) * 32767).astype(np.int16)
    stream = gmmrec.Stream(gender_model, rate=rate)
    answers = fed(stream, samples, size)
    assert [answer.seconds for answer in answers] == [round(-(-n * rate // size) * size / rate, 2) for n in range(1, 5)]
    assert answers[-1].gender == "f"
    assert_same(stream.finish(), gmmrec.predict(samples, gender_model, rate=rate))
    with pytest.raises(gmmrec.UsageError, match="finished"):
        stream.feed(samples)


def test_a_long_stream_holds_no_more_than_a_piece_and_notices_a_second_person(gender_model, monkeypatch):
    monkeypatch.setattr(cutting, "PIECE_SECONDS", 10)
    monkeypatch.setattr(cutting, "SHORTEST_LAST_PIECE_SECONDS", 1)
    monkeypatch.setattr(streaming, "BLOCK_SECONDS", 8)
    samples, stream = np.r_[speech("f", 16), speech("m", 17.5)], gmmrec.Stream(gender_model, rate=8000)
    answers = fed(stream, samples, 4000)
    assert (answers[15].status, answers[-1].status) == ("ok", "several_speakers")
    assert sum(map(len, stream._listener._piece + stream._listener._block)) < 6 * 8000
    assert_same(stream.finish(), gmmrec.predict(samples, gender_model, rate=8000))


def test_a_call_has_an_answer_for_each_channel(gender_model):
    quiet = 1e-4 * np.random.default_rng(0).standard_normal(32000)
    call = np.column_stack([np.r_[speech("f", 4), quiet], np.r_[quiet, speech("m", 4)]])
    stream = gmmrec.Stream(gender_model, rate=8000, channels=2)
    assert [each.channel for each in fed(stream, call, 8000)[-1].speakers] == [1, 2]
    assert_same(stream.finish(), gmmrec.predict(call, gender_model, rate=8000))
    assert gmmrec.Stream(gender_model, rate=8000, channels=2, channel=2).feed(call).gender == "m"


def test_a_quiet_block_of_32_bit_samples_keeps_its_scale(gender_model):
    samples = (np.r_[speech("f", 2), 1e-4 * speech("m", 2)] * 2**30).astype(np.int32)
    fed(stream := gmmrec.Stream(gender_model, rate=8000), samples, 800)
    assert_same(stream.finish(), gmmrec.predict(samples, gender_model, rate=8000))


def test_odd_input_is_named_and_an_empty_stream_is_too_short(gender_model):
    stream = gmmrec.Stream(gender_model, rate=8000)
    for wrong, cause in (np.zeros((9, 2)), "shape"), (np.full(9, np.nan), "NaN"), (np.zeros(9, np.int64), "int16"):
        with pytest.raises(gmmrec.AudioError, match=cause):
            stream.feed(wrong)
    assert stream.feed(np.empty(0)) is None
    assert stream.finish().status == "too_short"
    with pytest.raises(gmmrec.UsageError, match="no channel 2"):
        gmmrec.Stream(gender_model, rate=8000, channel=2)


class Trickle(io.BytesIO):
    def read1(self, size):
        return super().read1(7)


@pytest.mark.parametrize(
    "layout", [{"subtype": "PCM_24", "format": "WAVEX"}, {"subtype": "ALAW"}, {"subtype": "FLOAT"}]
)
def test_a_wav_stream_may_arrive_in_any_pieces_and_end_with_other_chunks(layout):
    data = encoded(np.random.default_rng(0).uniform(-1, 1, (50, 2)), **layout)
    audio = decode_live(Trickle(data + b"LIST\4\0\0\0INFO"), None)
    assert np.array_equal(np.concatenate(list(audio.blocks)), soundfile.read(io.BytesIO(data), dtype="float32")[0])


@pytest.mark.parametrize("channels", [1, 2])
def test_the_command_reads_headerless_audio_with_and_without_stream(gender_model, cli, channels):
    data = encoded(np.tile(speech("m", 3.5)[:, None], channels), format="RAW", subtype="ULAW")
    arguments = "predict", "-#ulaw@8000" + "x2" * (channels - 1), "--model", gender_model, "--format", "jsonl"
    *live, last = map(json.loads, cli(*arguments, "--stream", stdin=data).stdout.splitlines())
    assert [line["seconds"] for line in live] == [1, 2, 3]
    assert last == json.loads(cli(*arguments, stdin=data).stdout)
    assert last["gender"] == "m"


def test_what_cannot_be_streamed_is_named(gender_model, cli):
    arguments = "predict", "-", "--stream", "--model", gender_model
    assert "must be WAV" in cli(*arguments, stdin=encoded(np.zeros(99), format="FLAC"), status=1).stderr
    assert "empty" in cli(*arguments, stdin=b"", status=1).stderr
    assert "--stream" in cli("predict", "-", "--until", "0.9", status=2).stderr


def test_it_stops_at_the_confidence_while_the_pipe_is_still_open(gender_model):
    data = encoded(speech("f", 3))
    arguments = "predict", "-", "--stream", "--until", "0.6", "--model", gender_model
    with subprocess.Popen([sys.executable, "-m", "gmmrec", *arguments], stdin=-1, stdout=-1) as process:
        process.stdin.write(data[:40] + b"\xff" * 4 + data[44:])
        process.stdin.flush()
        assert process.wait(300) == 0
        assert process.stdout.read().splitlines()[-1].split()[:4] == [b"whole", b"-", b"gender:", b"f"]
