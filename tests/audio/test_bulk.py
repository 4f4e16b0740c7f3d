import numpy as np
import pytest
import soundfile

from gmmrec.audio.decoders.bulk import LEAST_FILES, decode_in_bulk
from gmmrec.audio.sources import Recording


@pytest.fixture
def files(tmp_path):
    """More than two runs, of odd and even sizes, with names beyond ASCII."""
    random, paths = np.random.default_rng(0), [tmp_path / f"é{number}.wav" for number in range(2 * LEAST_FILES + 3)]
    for number, path in enumerate(paths):
        soundfile.write(path, random.uniform(-1, 1, 900 + number), 8000 + number, "PCM_16")
        path.write_bytes(path.read_bytes() + b"x" * (number % 2))
    return paths


def sizes_of(files):
    return [path.stat().st_size for path in files]


def test_the_samples_are_those_of_libsndfile(files):
    found = list(decode_in_bulk([Recording(str(path)) for path in files], sizes_of(files)))
    for path, decoded in zip(files, found, strict=True):
        samples, rate = soundfile.read(path, dtype="float32", always_2d=True)
        assert decoded.rate == rate
        assert np.array_equal(*decoded.blocks, samples)


def test_of_two_format_chunks_the_first_counts_as_for_other_decoders(files):
    first, other = files[0].read_bytes(), files[1].read_bytes()
    files[0].write_bytes(first[:36] + other[12:36] + first[36:])
    assert next(decode_in_bulk([Recording(str(path)) for path in files], sizes_of(files))).rate == 8000


def test_other_audio_and_files_that_have_changed_are_left_to_the_usual_decoder(files):
    soundfile.write(files[0], np.zeros((900, 2)), 8000, "PCM_16")
    files[1].write_bytes(files[1].read_bytes()[:-100])
    files[2].write_bytes(files[2].read_bytes() * 2)
    sources, sizes = [Recording(str(path)) for path in files], sizes_of(files)
    sources[3], sources[4], sizes[5] = None, Recording(str(files[4]), headerless="s16le@8000"), 0
    files[6].unlink()
    for path in files[7:9]:
        path.write_bytes(path.read_bytes() + b"x")
    found = list(decode_in_bulk(sources, sizes))
    assert [decoded and decoded.rate for decoded in found] == [None] * 9 + list(range(8009, 8000 + len(files)))
