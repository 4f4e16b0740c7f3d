"""What needs no running server."""

import asyncio
import base64
import importlib.util
import tempfile

import numpy as np
import pytest

import gmmrec
from gmmrec.audio.noise import seeded
from gmmrec.audio.sources import Encoded, Waveform
from gmmrec.audio.synthesis import SyntheticSpeaker
from gmmrec.web import picture
from gmmrec.web.service import Limits, Service


def unpack(text):
    return np.frombuffer(base64.b64decode(text), np.uint8)


def test_the_picture_shows_speech_and_pitch_where_they_are():
    speaker = SyntheticSpeaker("m", 30, seeded("picture"))
    drawn = picture.draw_picture(Waveform(np.r_[np.zeros(8000, np.float32), speaker.speak(2)], 8000), 3)
    speech, pitch, peaks = unpack(drawn["speech"]), np.array(drawn["pitch"]), unpack(drawn["peaks"])
    assert (len(speech), len(pitch), len(peaks), drawn["column_seconds"]) == (300, 300, 1200, 0.01)
    assert not speech[:80].any() and speech[100:].mean() > 0.6
    assert not peaks[:400].any() and peaks.max() >= 254
    assert np.median(pitch[pitch > 0]) == pytest.approx(speaker.pitch, rel=0.15)


def test_a_long_recording_gets_wider_columns_that_keep_time(monkeypatch):
    monkeypatch.setattr(picture, "MOST_COLUMNS", 5000)
    samples = np.zeros(340 * 8000, np.float32)
    samples[320 * 8000 : 321 * 8000] = 0.5 * np.sin(2 * np.pi * np.arange(8000) / 8)
    drawn = picture.draw_picture(Waveform(samples, 8000), 340)
    spectrogram = unpack(drawn["spectrogram"]).reshape(-1, drawn["bins"])
    assert len(spectrogram) <= 5000
    lit = np.flatnonzero(spectrogram.max(axis=1) > 200)
    assert lit[[0, -1]] * drawn["column_seconds"] == pytest.approx([320, 321], abs=0.1)
    assert spectrogram[lit[3]].argmax() * 4000 / drawn["bins"] == pytest.approx(1000, abs=70)


@pytest.mark.parametrize(
    ("options", "host", "status"),
    [
        ({"names": ["Lab.example:8000"]}, "lab.example:443", 200),
        ({"names": ["lab.example"]}, "other.example", 403),
        ({"any_address": True}, "192.0.2.1:8000", 200),
        ({"any_address": True}, "[2001:db8::1]", 200),
        ({"any_address": True}, "192.0.2.1.other.example", 403),
        ({"any_address": True}, "", 403),
    ],
)
def test_the_guard_admits_further_names_only_when_told(web_extra, options, host, status):
    from starlette.responses import Response

    from gmmrec.web.guard import Guard

    sent = []

    async def send(message):
        sent.append(message)

    scope = {"type": "http", "method": "GET", "path": "/", "headers": [(b"host", host.encode())]}
    asyncio.run(Guard(Response(), **options)(scope, None, send))
    assert sent[0]["status"] == status


def receive(chunks, content_type):
    """The upload that arrives in these chunks. Unless the last is empty, the client then stalls."""
    from starlette.requests import Request

    from gmmrec.web.uploads import receive_upload

    async def next_message():
        if not chunks:
            await asyncio.Event().wait()
        return {"type": "http.request", "body": (body := chunks.pop(0)), "more_body": bool(body)}

    request = Request({"type": "http", "headers": [(b"content-type", content_type)]}, next_message)
    return asyncio.run(receive_upload(request, None, 10**7))


def test_a_large_form_is_not_spooled_to_the_disk(web_extra, monkeypatch):
    monkeypatch.setattr(tempfile.SpooledTemporaryFile, "rollover", lambda self: pytest.fail("spooled"))
    head = b'--x\r\nContent-Disposition: form-data; name="audio"; filename="a.wav"\r\n\r\n'
    upload = receive([head, bytes(3 << 20), b"\r\n--x--\r\n", b""], b"multipart/form-data; boundary=x")
    assert (upload.name, upload.data) == ("a.wav", bytes(3 << 20))


def test_a_stalled_upload_gives_up_its_place(web_extra, monkeypatch):
    from starlette.exceptions import HTTPException

    monkeypatch.setattr("gmmrec.web.uploads.STALL_SECONDS", 0.01)
    with pytest.raises(HTTPException, match="408"):
        receive([b"RIFF"], b"audio/wav")


def test_the_bundled_model_gives_the_page_gender_age_and_a_timeline(clips):
    service = Service(gmmrec.load(), "default", Limits(10**7, 60))
    analysis = service.analyse(Encoded((clips / "talk.ogg").read_bytes(), str(clips / "talk.ogg")))
    assert service.describe()["gives"] == ["gender", "age"]
    assert analysis["answers"] == [gmmrec.predict(clips / "talk.ogg").as_json()]
    turns = sorted(
        (turn["start"], turn["end"], lane["name"]) for lane in analysis["timeline"] for turn in lane["turns"]
    )
    spans = [(each.start, each.end) for each in gmmrec.segment(clips / "talk.ogg", speakers=2) if each.speaker]
    assert turns == [(*spans[0], "Speaker 1"), (*spans[1], "Speaker 2")]


def test_without_the_extra_serve_says_how_to_get_it(cli, monkeypatch):
    find = importlib.util.find_spec
    monkeypatch.setattr(importlib.util, "find_spec", lambda name: None if name == "uvicorn" else find(name))
    assert "gmmrec[web]" in cli("serve", status=1).stderr
