import io
import os
import shutil
import struct
import subprocess
import sys

import numpy as np
import pytest
import soundfile
from hypothesis import given
from hypothesis import strategies as st

from gmmrec import AudioError, DataError
from gmmrec.audio.cutting import cut
from gmmrec.audio.reading import Reader
from gmmrec.audio.sources import Command, Encoded, Recording, Waveform
from gmmrec.corpus.inputs.channels import select_channels
from gmmrec.corpus.utterance import Utterance

TIME = np.arange(16000) / 8000
WHOLE = np.round(8000 * np.sin(2 * np.pi * 200 * TIME) + 4000 * np.sin(2 * np.pi * 530 * TIME)).astype(np.int16)
TONE = WHOLE / np.float32(32768)


def read(source, rate=8000, warnings=None, **options):
    """Any warning fails the test, unless there is a list for it."""
    source = Encoded(source) if isinstance(source, bytes) else source
    source = Recording.parse(str(source)) if isinstance(source, os.PathLike) else source
    return Reader(rate, pytest.fail if warnings is None else warnings.append, **options).samples(source)


def encode(samples=TONE, kind="WAV", subtype=None, rate=8000):
    soundfile.write(file := io.BytesIO(), samples, rate, subtype, format=kind)
    return file.getvalue()


def patched(data, at, layout, value):
    return data[:at] + struct.pack(layout, value) + data[at + struct.calcsize(layout) :]


def snr(found, wanted):
    assert len(wanted) - 8 <= len(found) < len(wanted) + 1500  # Codecs pad their last frame.
    size = min(len(found), len(wanted))
    return 10 * np.log10(np.sum(wanted**2) / (np.sum((found[:size] - wanted[:size]) ** 2) + 1e-20))


@pytest.fixture
def ffmpeg():
    if not shutil.which("ffmpeg"):
        (pytest.fail if os.environ.get("GMMREC_TEST_EVERYTHING") else pytest.skip)("ffmpeg is not installed")


@pytest.mark.parametrize(
    ("names", "truth"),
    [
        ("pcm_le.sph pcm_be.sph pcm24.wav float32.wav lossless.flac waveform.htk", "audio/f01.wav"),
        ("alaw.wav headerless.al alaw.decoded.wav", "formats/alaw.decoded.wav"),
        ("ulaw.wav ulaw.sph ulaw.decoded.wav", "formats/ulaw.decoded.wav"),
    ],
)
def test_reference_formats_give_exactly_their_samples(shared, names, truth):
    wanted = np.frombuffer((shared / "reference" / truth).read_bytes()[44:], "<i2") / 32768
    for name in names.split():
        np.testing.assert_array_equal(read(shared / "reference/formats" / name), wanted, name)


@pytest.mark.parametrize(("name", "decibels"), [("stereo_44k.wav", 30), ("lossy.mp3", 15), ("lossy.ogg", 15)])
def test_lossy_reference_formats_are_close(shared, name, decibels):
    assert snr(read(shared / "reference/formats" / name), read(shared / "reference/audio/f01.wav")) > decibels


@pytest.mark.parametrize(
    ("kind", "subtype", "decibels"),
    [
        *[("WAV", subtype, 70) for subtype in ("PCM_16", "PCM_24", "PCM_32", "FLOAT", "DOUBLE")],
        *[(kind, "PCM_24", 70) for kind in ("WAVEX", "RF64", "AIFF", "FLAC")],
        ("WAV", "PCM_U8", 28), ("WAV", "GSM610", 10), ("WAV", "IMA_ADPCM", 20), ("OGG", "OPUS", 15),
    ],
)  # fmt: skip
def test_codings(kind, subtype, decibels):
    assert snr(read(encode(TONE, kind, subtype)), TONE) > decibels


def test_headerless_files(tmp_path):
    (tmp_path / "a.gsm").write_bytes(encode(TONE, "RAW", "GSM610"))
    (tmp_path / "a.raw").write_bytes(WHOLE.astype(">i2").tobytes())
    assert snr(read(tmp_path / "a.gsm"), TONE) > 10
    np.testing.assert_array_equal(read(tmp_path / "a.raw#s16be@8000"), TONE)
    with pytest.raises(AudioError, match=r"a\.raw: not readable as audio"):
        read(tmp_path / "a.raw")


def shorten(samples):
    """A minimal shorten stream: version 2, one channel, no prediction."""

    def rice(value, bits):
        return "0" * (value >> bits) + "1" + (f"{value & ((1 << bits) - 1):0{bits}b}" if bits else "")

    def number(value):
        return rice(value.bit_length(), 2) + rice(value, value.bit_length())

    header = encode(samples)[:44]
    bits = "".join(map(number, (5, 1, 250, 0, 0, 0)))  # Signed 16 bits, channels, block, LPC order, means, skip.
    bits += rice(9, 2) + rice(len(header), 5) + "".join(rice(byte, 8) for byte in header)
    for block in samples.reshape(-1, 250).tolist():
        bits += rice(0, 2) + rice(12, 3) + "".join(rice(2 * v if v >= 0 else -2 * v - 1, 13) for v in block)
    bits += rice(4, 2)
    bits += "0" * (-len(bits) % 32)
    return b"ajkg\x02" + int(bits, 2).to_bytes(len(bits) // 8, "big")


def test_shorten_alone_and_in_sphere(ffmpeg):
    fields = "sample_count -i 16000\nsample_rate -i 8000\nchannel_count -i 1\nsample_n_bytes -i 2\n"
    coding = "sample_byte_format -s2 01\nsample_coding -s26 pcm,embedded-shorten-v2.00\n"
    sphere = f"NIST_1A\n   1024\n{fields}{coding}end_head\n".ljust(1024).encode()
    for head in (b"", sphere):
        np.testing.assert_array_equal(read(head + shorten(WHOLE)), TONE)


@pytest.mark.parametrize("name", ["a.m4a", "a.webm"])
def test_formats_that_need_ffmpeg(ffmpeg, tmp_path, monkeypatch, name):
    subprocess.run(["ffmpeg", "-v", "error", "-i", "-", tmp_path / name], input=encode(), check=True)
    assert snr(read(tmp_path / name), TONE) > 10
    np.testing.assert_array_equal(read((tmp_path / name).read_bytes()), read(tmp_path / name))
    monkeypatch.setenv("PATH", str(tmp_path))
    with pytest.raises(AudioError, match="needs the ffmpeg program"):
        read(tmp_path / name)


@pytest.mark.parametrize("size", [0, 0xFFFFFFFF, 0x7FFFF000])
def test_a_streamed_wav_is_read_to_its_end(size):
    np.testing.assert_array_equal(read(patched(patched(encode(WHOLE), 4, "<I", size), 40, "<I", size)), TONE)


@pytest.mark.parametrize("kind", ["WAV", "NIST", "AIFF", "FLAC", "MP3"])
def test_a_truncated_file_is_read_with_a_warning(kind):
    data, warnings = encode(WHOLE, kind), []
    found = read(data[: len(data) * 3 // 4], warnings=warnings)
    assert 4000 < len(found) < 13000
    np.testing.assert_allclose(found, read(data)[: len(found)], atol=1e-6)
    assert len(warnings) == 1
    assert "truncated" in warnings[0]


@pytest.mark.parametrize("other", [TONE, -TONE, 0 * TONE])
def test_stereo_is_mixed_without_cancelling(other):
    np.testing.assert_allclose(read(encode(np.column_stack([TONE, other]), subtype="FLOAT")), TONE, atol=1e-6)


def test_choosing_channels():
    call = [Utterance("call", "s", Encoded(encode(np.column_stack([WHOLE, WHOLE[::-1]]))))]
    sides = select_channels(call, "each")
    assert [(side.id, side.speaker) for side in sides] == [("call-ch1", "s-ch1"), ("call-ch2", "s-ch2")]
    np.testing.assert_array_equal([read(side.audio) for side in sides], [TONE, TONE[::-1]])
    np.testing.assert_array_equal(read(select_channels(call, 2)[0].audio), TONE[::-1])
    with pytest.raises(AudioError, match="no channel 3: it has 2"):
        read(select_channels(call, 3)[0].audio)


@pytest.mark.parametrize(
    "samples",
    [WHOLE, WHOLE.astype(np.int32) << 16, WHOLE.astype(np.int64), WHOLE.astype(float), TONE[None], np.c_[TONE, TONE]],
)
def test_integer_and_float_arrays_agree(samples):
    np.testing.assert_array_equal(read(Waveform(samples, 8000)), TONE)


def test_samples_that_are_no_numbers_are_refused():
    for source in (Waveform(np.r_[TONE, np.nan], 8000), encode(np.r_[TONE, np.inf], subtype="FLOAT")):
        with pytest.raises(AudioError, match="NaN, infinite"):
            read(source)


def test_narrow_band_audio_under_a_wide_band_model():
    noise, warnings = np.random.default_rng(0).normal(0, 0.1, 16000), []
    upsampled = read(Waveform(noise, 8000), 16000, warnings)
    read(encode(upsampled, rate=16000), 16000, warnings)
    read(Waveform(noise, 16000), 16000, warnings)
    assert ["narrow-band" in warning for warning in warnings] == [True, True]


def test_commands_run_only_when_allowed(tmp_path):
    (tmp_path / "a.wav").write_bytes(encode(WHOLE))
    with pytest.raises(DataError, match="--allow-commands"):
        read(Command(f"touch {tmp_path}/ran"))
    assert not (tmp_path / "ran").exists()
    np.testing.assert_array_equal(read(Command(f"cat {tmp_path}/a.wav"), allow_commands=True), TONE)
    with pytest.raises(AudioError, match="status 3: no luck"):
        read(Command("(echo no luck >&2; exit 3) | cat"), allow_commands=True)


@given(st.lists(st.integers(1, 50), min_size=1), st.lists(st.tuples(st.integers(0, 99), st.integers(1, 99))))
def test_segments_are_cut_alike_from_any_blocks(sizes, spans):
    samples = np.arange(sum(sizes), dtype=np.float32)
    blocks = iter(np.split(samples, np.cumsum(sizes)[:-1]))
    pieces = list(cut(blocks, 10, [(start / 10, (start + length) / 10) for start, length in spans]))
    assert sorted(number for number, *_ in pieces) == list(range(len(spans)))
    for number, piece, missing in pieces:
        start, length = spans[number]
        np.testing.assert_array_equal(piece, samples[start : start + length])
        assert missing == pytest.approx(max(0, start + length - len(samples)) / 10)


@given(
    st.sampled_from(["WAV", "NIST", "FLAC", "AU"]),
    st.dictionaries(st.integers(4, 90), st.integers(0, 255), min_size=1, max_size=3),
)
def test_a_damaged_header_gives_samples_or_a_clear_error(kind, changes):
    data = bytearray(encode(WHOLE[:800], kind))
    for at, byte in changes.items():
        data[at] = byte
    try:
        assert np.isfinite(read(bytes(data), warnings=[])).all()
    except AudioError as error:
        assert str(error).startswith("audio: ")


UNDER_A_CAP = """
import resource, sys
from gmmrec import AudioError
from gmmrec.audio.reading import Reader
from gmmrec.audio.sources import Recording
resource.setrlimit(resource.RLIMIT_DATA, (400 << 20, 400 << 20))
resource.setrlimit(resource.RLIMIT_CPU, (20, 20))
for path in sys.argv[1:]:
    try:
        print(len(Reader(8000, lambda text: print("warned", end=" ")).samples(Recording(path))))
    except AudioError as error:
        print(error)
"""


@pytest.mark.skipif(sys.platform != "linux", reason="the cap on memory needs Linux")
def test_lying_headers_under_a_cap_on_memory(tmp_path):
    wav, flac, sphere = (encode(WHOLE, kind) for kind in ("WAV", "FLAC", "NIST"))
    cases = {
        "size.wav": (patched(wav, 40, "<I", 0xF0000000), "warned 16000"),
        "count.sph": (sphere[:1024].replace(b"-i 16000", b"-i 9" + b"0" * 14)[:1024] + sphere[1024:], "warned 16000"),
        "hours.flac": (patched(flac, 22, ">I", 600_000_000), "warned "),
        "days.flac": (patched(flac, 22, ">I", 0xFFFFFFFF), "longer than the limit of 24 h"),
        "slow.wav": (patched(wav, 24, "<I", 1), "a rate of 1 Hz is outside"),
        "fast.wav": (patched(wav, 24, "<I", 2_000_000_000), "Hz is outside"),
        "wide.wav": (patched(patched(wav, 22, "<H", 1000), 32, "<H", 2000), "more than the limit of 64"),
        "count.htk": (struct.pack(">iihh", 2**31 - 1, 1250, 2, 0) + bytes(100), "not readable as audio"),
        "long.wav": (patched(wav, 40, "<I", 25 * 3600 * 16000), "longer than the limit of 24 h"),
    }
    for name, (data, _) in cases.items():
        (tmp_path / name).write_bytes(data)
    os.truncate(tmp_path / "long.wav", 44 + 25 * 3600 * 16000)  # A hole, which takes no room.
    command = [sys.executable, "-c", UNDER_A_CAP, *(tmp_path / name for name in cases)]
    done = subprocess.run(command, capture_output=True, text=True, env=os.environ | {"OPENBLAS_NUM_THREADS": "1"})
    assert done.returncode == 0, done.stderr
    for line, (name, (_, wanted)) in zip(done.stdout.splitlines(), cases.items(), strict=True):
        assert wanted in line, name


@pytest.mark.parametrize("level", [0.02, 0.002])
def test_narrow_band_audio_is_noticed_however_quiet(level):
    noise, warnings = np.random.default_rng(0).normal(0, level, 16000), []
    read(encode(noise, rate=16000), 16000)
    read(encode(read(Waveform(noise, 8000), 16000, []), rate=16000), 16000, warnings)
    assert "narrow-band" in warnings[0]
