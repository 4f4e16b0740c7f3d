"""By default a call gets an answer for each channel, and stereo of one voice gets one."""

import io
import json
import shutil
import subprocess

import numpy as np
import pytest
import soundfile
from scipy.signal import fftconvolve, lfilter

import gmmrec
from gmmrec.audio.decoders.mono import states_mono
from gmmrec.audio.noise import seeded
from gmmrec.audio.reading import Reader
from gmmrec.audio.sources import Command, Encoded, Recording
from gmmrec.audio.synthesis import SyntheticSpeaker

RATE = 8000


def speech(gender, seconds=6, name=""):
    return SyntheticSpeaker(gender, 30, seeded(gender, name)).speak(seconds)


def late(samples, seconds):
    return np.pad(samples, (round(seconds * RATE), 0))[: len(samples)]


def in_room(samples, name):
    response = seeded(name).normal(size=RATE // 2) * np.logspace(0, -3, RATE // 2) * 0.1
    return fftconvolve(samples, np.r_[1, response])[: len(samples)] / 2


def stereo(*channels):
    samples = np.column_stack(channels)
    return (samples + seeded("line").normal(0, 2e-4, samples.shape)).astype(np.float32)


def call(leak=0.0, delay=0.0, gain=1.0):
    """She speaks for the first 4 s on channel 1, and he for the last 2 s on channel 2."""
    hers = np.arange(6 * RATE) < 4 * RATE
    woman, man = speech("f") * hers, speech("m") * ~hers
    return stereo(woman + leak * late(man, delay), gain * (man + leak * late(woman, delay)))


@pytest.mark.parametrize("name", "abcd")
def test_two_who_briefly_talk_at_once_are_two(gender_model, name):
    answer = gmmrec.predict(stereo(speech("f", 2, name), speech("m", 2, name)), gender_model, rate=RATE)
    alone = [gmmrec.predict(speech(gender, 2, name), gender_model, rate=RATE).speech_seconds for gender in "fm"]
    assert [side.speech_seconds for side in answer.speakers] == pytest.approx(alone, abs=0.2)


def as_wav(samples):
    soundfile.write(stream := io.BytesIO(), samples, RATE, format="WAV")
    return stream.getvalue()


@pytest.mark.parametrize(
    ("leak", "delay", "gain"), [(0, 0, 1), (0.1, 0, 1), (0.3, 0, 1), (0.25, 0.2, 1), (0.1, 0.05, -0.2)]
)
def test_each_side_of_a_call_is_heard_without_the_other(gender_model, leak, delay, gain):
    answer = gmmrec.predict(call(leak, delay, gain), gender_model, rate=RATE)
    assert (answer.status, answer.gender) == ("several_speakers", None)
    assert [(side.id, side.channel, side.gender) for side in answer.speakers] == [("0-ch1", 1, "f"), ("0-ch2", 2, "m")]
    assert answer.speakers[1].speech_seconds < 2.5
    assert answer.speakers == gmmrec.predict(call(leak, delay, gain), gender_model, rate=RATE, channel="each")
    her, his = gmmrec.segment(call(leak, delay, gain), gender_model, rate=RATE).channels.values()
    assert [her.totals["f"], her.totals["m"], his.totals["f"], his.totals["m"]] == pytest.approx([4, 0, 0, 2], abs=0.5)


def test_two_women_who_talk_at_once_are_read_unchanged(gender_model):
    sides = stereo(speech("f", name="one"), speech("f", name="other"))
    answers = gmmrec.predict(sides, gender_model, rate=RATE).speakers
    assert [side.probabilities for side in answers] == [
        gmmrec.predict(side, gender_model, rate=RATE).probabilities for side in sides.T
    ]


OTHER_CHANNELS = {
    "the same": lambda voice: voice,
    "quiet and inverted": lambda voice: -0.1 * voice,
    "delayed": lambda voice: late(voice, 0.004),
    "an echo": lambda voice: 0.2 * late(voice, 0.3),
    "reverberant": lambda voice: in_room(voice, "far"),
    "muffled": lambda voice: lfilter([0.2], [1, -0.9], voice),
    "silent": lambda voice: 0 * voice,
    "loud noise": lambda voice: seeded("noise").normal(0, 0.2, len(voice)),
    "hum": lambda voice: 0.3 * np.sin(2 * np.pi * 50 * np.arange(len(voice)) / RATE),
}


@pytest.mark.parametrize("other", OTHER_CHANNELS)
def test_one_voice_gets_one_answer(gender_model, other):
    voice = speech("f")
    alone = gmmrec.predict(stereo(voice), gender_model, rate=RATE)
    answer = gmmrec.predict(stereo(OTHER_CHANNELS[other](voice), voice), gender_model, rate=RATE)
    assert (answer.id, answer.gender, answer.channel) == ("0", "f", None)
    assert answer.speech_seconds == pytest.approx(alone.speech_seconds, abs=0.5)


def test_channels_that_repeat_a_voice_get_no_answer(gender_model):
    woman, man = call().T
    answer = gmmrec.predict(stereo(woman, 0 * man, man, 0.1 * woman), gender_model, rate=RATE)
    assert [(side.channel, side.gender) for side in answer.speakers] == [(1, "f"), (3, "m")]


def test_a_list_keeps_one_prediction_for_each_recording(gender_model):
    answers = gmmrec.predict([call(), speech("m"), call()], gender_model, rate=RATE)
    assert [answer.status for answer in answers] == ["several_speakers", "ok", "several_speakers"]
    assert gmmrec.predict(call(), gender_model, rate=RATE, channel="mix").status == "ok"


def test_the_commands_on_standard_input(cli, gender_model):
    def run(command, *options):
        return cli(command, "-", "--model", gender_model, *options, stdin=as_wav(call())).stdout.splitlines()

    lines = map(json.loads, run("predict", "--format", "jsonl"))
    assert [(line["id"], line["gender"]) for line in lines] == [("--ch1", "f"), ("--ch2", "m")]
    assert [line.split()[2:8:5] for line in run("segment", "--format", "rttm")] == [["1", "f"], ["2", "m"]]
    assert run("segment", "--format", "csv")[0] == "start,end,label,channel"
    assert run("segment", "--format", "csv", "--channel", 2)[0] == "start,end,label"
    assert [line.strip() for line in run("segment", "--format", "textgrid") if "name" in line] == [
        'name = "channel 1"',
        'name = "channel 2"',
    ]
    totals = list(map(json.loads, run("segment", "--totals", "--format", "jsonl")))
    assert [(total["channel"], total["label"]) for total in totals if total["share"]] == [(1, "f"), (2, "m")]


def write_call(folder, **lists):
    (folder / "call.wav").write_bytes(as_wav(call(0.1)))
    for name, text in {"wav.scp": "call call.wav\n", **lists}.items():
        (folder / name).write_text(text)
    return folder


def confusion(model, folder):
    return gmmrec.evaluate(model, folder).per_utterance.confusion


def test_evaluate_scores_each_side(tmp_path, gender_model):
    assert confusion(gender_model, write_call(tmp_path, spk2gender="call-ch1 f\ncall-ch2 m\n")) == [[1, 0], [0, 1]]


def test_turns_without_a_channel_are_read_from_their_speakers_side(tmp_path, gender_model):
    write_call(tmp_path, segments="a call 0 4.3\nb call 3.5 6\n", utt2spk="a her\nb him\n", spk2gender="her f\nhim m\n")
    assert [(p.id, p.gender) for p in gmmrec.predict(tmp_path, gender_model)] == [("a", "f"), ("b", "m")]


def test_one_label_for_two_people_is_refused(tmp_path, gender_model):
    with pytest.raises(gmmrec.DataError, match=r"only one gender\. Label the speakers call-ch1 and call-ch2"):
        confusion(gender_model, write_call(tmp_path, spk2gender="call f\n"))


def test_a_missing_label_of_a_side_names_the_list_of_recordings(tmp_path, gender_model):
    with pytest.raises(gmmrec.DataError, match=r"wanted by \S*wav.scp:1\): no gender for call-ch2"):
        gmmrec.evaluate(gender_model, write_call(tmp_path, spk2gender="call-ch1 f\n"), channel="each")


def test_a_command_runs_once(tmp_path, gender_model):
    write_call(tmp_path, **{"wav.scp": f"call echo >> {tmp_path}/runs; cat {tmp_path}/call.wav |\n"})
    (answer,) = gmmrec.predict(tmp_path, gender_model, allow_commands=True)
    assert ([side.gender for side in answer.speakers], (tmp_path / "runs").read_text()) == (["f", "m"], "\n")


@pytest.mark.parametrize("suffix", ["wav", "flac", "ogg", "opus", "mp3", "m4a", "webm", "nist"])
def test_a_mono_file_is_known_by_its_header(tmp_path, suffix):
    for channels in (1, 2):
        path, samples = tmp_path / f"{channels}.{suffix}", call()[: RATE // 2, :channels]
        if suffix in ("opus", "mp3", "m4a", "webm"):
            if not shutil.which("ffmpeg"):
                pytest.skip("ffmpeg is not installed")
            subprocess.run(["ffmpeg", "-v", "error", "-i", "-", path], input=as_wav(samples), check=True)
        else:
            soundfile.write(path, samples, RATE)
        assert states_mono(Recording(str(path))) == states_mono(Encoded(path.read_bytes())) == (channels == 1)


def test_a_command_that_picks_one_channel_need_not_be_run_to_know_it():
    commands = ["sph2pipe -f wav -p -c 2 a.sph", "sox a.wav -t wav - remix 1", "sph2pipe -f wav a.sph", "flac -dc a"]
    assert [states_mono(Command(text)) for text in commands] == [True, True, False, False]


def test_mono_files_are_opened_by_a_decoder_only_once(voices, gender_model, monkeypatch):
    monkeypatch.delattr(Reader, "count_channels")
    assert {answer.status for answer in gmmrec.predict(voices / "dev", gender_model)} == {"ok"}
