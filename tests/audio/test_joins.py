"""Files that are several files end to end are read whole."""

import io
import shutil
import subprocess

import numpy as np
import pytest
import soundfile

from gmmrec.audio.reading import Reader
from gmmrec.audio.sources import Encoded, Recording

BY_FFMPEG = {
    "mp3 with tags": "-metadata title=News -write_id3v1 1 -f mp3",
    "mp3 without a length": "-write_xing 0 -id3v2_version 0 -f mp3",
    "webm": "-f webm",
    "m4a": "-f ipod",
}
BY_LIBSNDFILE = {"ogg": ("OGG", "VORBIS"), "opus": ("OGG", "OPUS"), "mp3": ("MP3", None), "flac": ("FLAC", None)}


@pytest.fixture
def tone(tmp_path):
    def encode(kind, hertz, rate=16000, channels=1):
        samples = np.tile(0.3 * np.sin(2 * np.pi * hertz * np.arange(rate) / rate), (channels, 1)).T
        container, subtype = BY_LIBSNDFILE.get(kind, ("WAV", None))
        soundfile.write(stream := io.BytesIO(), samples, rate, subtype, format=container)
        if kind not in BY_FFMPEG:
            return stream.getvalue()
        if not shutil.which("ffmpeg"):
            pytest.skip("ffmpeg is not installed")
        command = ["ffmpeg", "-v", "error", "-y", "-i", "-", *BY_FFMPEG[kind].split(), tmp_path / "part"]
        subprocess.run(command, input=stream.getvalue(), check=True)
        return (tmp_path / "part").read_bytes()

    return encode


def pitches(source, warn=pytest.fail):
    """The frequency in the middle of each second."""
    samples = Reader(8000, warn).samples(source)
    parts = np.array_split(samples, round(len(samples) / 8000 - 0.2))
    return [10 * np.abs(np.fft.rfft(part[len(part) // 2 :][:800])).argmax() for part in parts]


@pytest.mark.parametrize("kind", ["wav", *BY_LIBSNDFILE, *BY_FFMPEG])
def test_every_part_is_read_whatever_its_rate_and_channels(tone, tmp_path, capfd, kind):
    first = tone(kind, 200)
    (tmp_path / "joined").write_bytes(data := first + first + tone(kind, 500, 24000, 2))
    assert pitches(Recording(str(tmp_path / "joined"))) == pitches(Encoded(data)) == [200, 200, 500]
    assert capfd.readouterr().err == ""


def test_bare_mp3_frames_after_a_stated_length(tone):
    assert pitches(Encoded(tone("mp3", 200) + tone("mp3 without a length", 500))) == [200, 500]


def test_a_broken_part_costs_only_itself(tone):
    warnings = []
    data = tone("ogg", 200) + tone("ogg", 300)[:80] + tone("ogg", 500)
    assert pitches(Encoded(data, "news.ogg"), warnings.append) == [200, 500]
    assert [warning.split(" is left out")[0] for warning in warnings] == ["news.ogg: part 2 of 3"]


def test_the_mp3_decoder_does_not_complain_without_a_name(tone, capfd):
    data, warnings = tone("mp3", 200), []
    Reader(8000, warnings.append).samples(Encoded(data[: len(data) // 2], "cut.mp3"))
    assert capfd.readouterr().err == ""
    assert warnings[0].startswith("cut.mp3: truncated")


@pytest.mark.parametrize("kind", ["ogg", "mp3", "flac", "wav"])
def test_a_file_too_large_to_hold_is_searched_on_disk(tone, tmp_path, monkeypatch, kind):
    monkeypatch.setattr("gmmrec.audio.decoders.opening._HEAD_BYTES", 1000)
    (tmp_path / "joined").write_bytes(tone(kind, 200) + tone(kind, 500))
    assert pitches(Recording(str(tmp_path / "joined"))) == [200, 500]
