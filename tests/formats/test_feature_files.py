"""HTK parameter files and Kaldi matrices, as bytes."""

import contextlib
import io

import kaldiio
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from hypothesis.extra.numpy import array_shapes, arrays

from gmmrec import AudioError, DataError
from gmmrec.corpus.inputs.resolving import read_inputs
from gmmrec.corpus.utterance import Utterance
from gmmrec.features.cepstral.conversion import convert
from gmmrec.features.ready_made.loading import StoredFeatures, load_features
from gmmrec.formats.htk.kinds import BASES, FLAGS, USER, Kind
from gmmrec.formats.htk.parameters import Parameters, decode_parameters, encode_parameters, read_parameters
from gmmrec.formats.htk.strings import quote, unquote
from gmmrec.formats.kaldi.matrices import index_archive, read_array, write_matrix
from gmmrec.runtime.options import Runtime

MATRICES = arrays(np.float32, array_shapes(min_dims=2, max_dims=2, max_side=12), elements=st.floats(-99, 99, width=32))
RAMP = np.arange(30, dtype=np.float32).reshape(10, 3)


def loaded(entry, dimension, allow_commands=False, **settings):
    utterance = Utterance("u", "s", None, features=str(entry))
    return load_features(utterance, StoredFeatures(dimension, **settings), Runtime(allow_commands=allow_commands))


def matrices_in(path, dimension):
    return {u.id: loaded(u.features, dimension) for u in read_inputs([path])}


def test_every_reference_parameter_file_is_written_back_byte_for_byte(shared):
    paths = [path for path in (shared / "reference").rglob("*.htk") if path.parent.name != "formats"]
    assert len(paths) > 50
    for path in paths:
        found, folder = read_parameters(path), path.parent.name
        written = encode_parameters(found, folder == "compressed_crc", "crc" in folder)
        if folder == "compressed_crc":
            assert written[:12] == path.read_bytes()[:12]
            plain = read_parameters(path.parent.with_name("mfcc_0_d_a") / path.name)
            np.testing.assert_allclose(found.frames, plain.frames, atol=2e-3)
            np.testing.assert_allclose(decode_parameters(io.BytesIO(written)).frames, found.frames, atol=1e-4)
        else:
            assert written == path.read_bytes(), path


@pytest.mark.parametrize(
    ("source", "kind", "expected"),
    [("mfcc_0_d_a", "MFCC_0_D_A_Z", "mfcc_0_d_a_z/f01.htk"), ("mfcc_e_d_a", "MFCC_E_D_A_Z", "mfcc_e_d_a_z/f01.htk"),
     ("mfcc_e_d_a", "MFCC_E_D_A_N", "mfcc_e_d_a_n/f01.txt")],
)  # fmt: skip
def test_qualifiers_are_derived_on_loading_as_htk_does(shared, source, kind, expected):
    folder = shared / "reference/htk/features"
    wanted = np.loadtxt(folder / expected) if expected.endswith("txt") else read_parameters(folder / expected).frames
    np.testing.assert_allclose(loaded(folder / source / "f01.htk", wanted.shape[1], kind=kind), wanted, atol=1e-3)


def test_deltas_are_derived_from_statics(synthetic):
    frames, kind, _ = read_parameters(synthetic / "f1.htk")
    statics = convert(frames, kind, Kind.parse("MFCC_0"))
    assert np.array_equal(statics, frames[:, :13])
    np.testing.assert_allclose(convert(statics, Kind.parse("MFCC_0"), kind), frames, atol=1e-4)
    with pytest.raises(AudioError, match="MFCC_D_A_0 cannot give the model's MFCC_E_D_A"):
        loaded(synthetic / "f1.htk", 39, kind="MFCC_E_D_A")


@pytest.mark.parametrize(
    ("name", "oracle", "dimension"),
    [(name, name, 13) for name in ("mfcc.ark", "mfcc_cm.decoded.ark", "mfcc_cm2.decoded.ark", "mfcc_cm3.decoded.ark")]
    + [(f"mfcc_{kind}.ark", f"mfcc_{kind}.decoded.ark", 13) for kind in ("cm", "cm2", "cm3")]
    + [("mfcc.txt.ark", "mfcc.ark", 13), ("mfcc.scp", "mfcc.ark", 13), ("mfcc_cm.scp", "mfcc_cm.decoded.ark", 13)]
    + [("htklike39.ark", "htklike39.ark", 39), ("htklike39.scp", "htklike39.ark", 39)],
)
def test_every_reference_archive(shared, name, oracle, dimension):
    folder = shared / "reference/kaldi"
    found, expected = matrices_in(folder / name, dimension), dict(kaldiio.load_ark(str(folder / oracle)))
    assert list(found) == list(expected)
    for key, matrix in expected.items():
        np.testing.assert_allclose(found[key], matrix, atol=1e-4)


def test_deltas_are_added_as_kaldi_does(shared):
    entry = f"{shared}/reference/kaldi/htklike39.ark:4"
    np.testing.assert_allclose(loaded(f"{entry}[:,0:12]", 39, delta_order=2), loaded(entry, 39), atol=1e-4)


@given(MATRICES, st.booleans(), st.booleans())
def test_htk_round_trip(frames, compress, checksum):
    back = decode_parameters(io.BytesIO(encode_parameters(Parameters(frames, USER, 0.0125), compress, checksum)))
    assert (back.kind, back.frame_seconds) == (USER, 0.0125)
    np.testing.assert_allclose(back.frames, frames, atol=2e-3 * compress, rtol=0)


@given(st.lists(MATRICES, min_size=1, max_size=3), st.sampled_from([(False, False), (True, False), (False, True)]))
def test_kaldi_round_trip(matrices, storage):
    stream = io.BytesIO()
    for number, matrix in enumerate(matrices):
        stream.write(b"key%d " % number)
        write_matrix(stream, matrix, *storage)
    stream.seek(0)
    for number, (key, offset) in enumerate(list(index_archive(stream))):
        stream.seek(offset)
        assert key == f"key{number}"
        back = read_array(stream).astype(np.float32)
        np.testing.assert_allclose(back, matrices[number], atol=2 * storage[1], rtol=0)
    assert number == len(matrices) - 1


@given(st.sampled_from(BASES), st.frozensets(st.sampled_from(list(FLAGS))))
def test_kinds_round_trip(base, qualifiers):
    kind = Kind(base, qualifiers)
    assert Kind.decode(kind.code) == Kind.parse(str(kind)) == kind


@given(st.text(st.characters(codec="utf-8")))
def test_strings_round_trip(text):
    assert unquote(quote(text)) == text


def kaldi_bytes(**storage):
    stream = io.BytesIO()
    write_matrix(stream, RAMP, **storage)
    return stream.getvalue()


@pytest.mark.parametrize(
    "whole",
    [kaldi_bytes(), kaldi_bytes(text=True), kaldi_bytes(compress=True)]
    + [encode_parameters(Parameters(RAMP, USER, 0.01), compress) for compress in (False, True)],
    ids=["binary", "text", "CM", "htk", "htk_c"],
)
@given(place=st.integers(0, 40), dropped=st.integers(0, 200), junk=st.binary(max_size=4))
def test_damaged_files_give_finite_frames_or_an_audio_error(tmp_path_factory, whole, place, dropped, junk):
    path = tmp_path_factory.getbasetemp() / "damaged"
    path.write_bytes(whole[:place] + junk + whole[place + (dropped if dropped > 150 else len(junk)) :])
    with contextlib.suppress(AudioError):
        frames = loaded(path, 3)
        assert frames.shape[1] == 3
        assert np.isfinite(frames).all()


def test_a_flipped_bit_fails_the_checksum(tmp_path):
    data = bytearray(encode_parameters(Parameters(RAMP, USER, 0.01), checksum=True))
    data[50] ^= 1
    (tmp_path / "a.mfc").write_bytes(data)
    with pytest.raises(AudioError, match=r"a\.mfc: the checksum is wrong"):
        read_parameters(tmp_path / "a.mfc")


def test_ranges_include_their_last_index(tmp_path):
    (tmp_path / "a.htk").write_bytes(encode_parameters(Parameters(RAMP, USER, 0.01), checksum=True))
    (tmp_path / "a.ark").write_bytes(b"a " + kaldi_bytes())
    assert np.array_equal(loaded(f"{tmp_path}/a.htk[2,4]", 3), RAMP[2:5])
    assert np.array_equal(loaded(f"{tmp_path}/a.ark:2[2:4,1:2]", 2), RAMP[2:5, 1:])
    for entry in ("a.htk[2,10]", "a.ark:2[2:40]", "a.ark:2[4:2]"):
        with pytest.raises(AudioError, match=r"range|not among"):
            loaded(tmp_path / entry, 3)


def test_commands_run_only_when_allowed(tmp_path):
    (tmp_path / "a.mat").write_bytes(kaldi_bytes())
    command = f"touch {tmp_path}/ran; cat {tmp_path}/a.mat |"
    with pytest.raises(DataError, match="--allow-commands"):
        loaded(command, 3)
    assert not (tmp_path / "ran").exists()
    assert np.array_equal(loaded(command, 3, allow_commands=True), RAMP)
    with pytest.raises(AudioError, match="status 3: no disk"):
        loaded("echo no disk >&2; exit 3 |", 3, allow_commands=True)


def test_a_pickle_in_an_archive_is_refused(tmp_path):
    kaldiio.save_ark(str(tmp_path / "a.ark"), {"a": RAMP}, write_function="pickle")
    with pytest.raises(AudioError, match="no Kaldi matrix"):
        loaded(f"{tmp_path}/a.ark:2", 3)


def test_a_value_that_is_not_finite_is_named(tmp_path):
    (tmp_path / "a.mat").write_text(" [\n 1 2\n 3 nan ]\n")
    with pytest.raises(AudioError, match="frame 1 has a value that is NaN"):
        loaded(tmp_path / "a.mat", 2)


@pytest.mark.parametrize(
    ("line", "name", "audio", "features"),
    [
        ("a b/f1.htk", "a b/f1.htk", None, "a b/f1.htk"),
        ('"a b/f1.htk"', "a b/f1.htk", None, "a b/f1.htk"),
        ("\ufeffa b\\F1.HTK\r", "a b/F1.HTK", None, "a b/f1.htk"),
        ("part.htk=f1.htk[3,9]", "part.htk", None, "f1.htk[3,9]"),
        ("f1.htk[3,9]", "f1.htk", None, "f1.htk[3,9]"),
        ("f1.wav\tout/f1.mfc", "out/f1.mfc", "f1.wav", None),
        ("f1.wav f1.htk", "f1.htk", "f1.wav", "f1.htk"),
        ("f1 f1.htk", "f1", None, "f1.htk"),
    ],
)
def test_script_lines(synthetic, tmp_path, line, name, audio, features):
    (tmp_path / "a b").mkdir()
    for file in ("a b/f1.htk", "f1.htk", "f1.wav"):
        (tmp_path / file).symlink_to(synthetic / file.removeprefix("a b/"))
    (tmp_path / "list.scp").write_text(f"{line}\n\n")
    (found,) = read_inputs([tmp_path / "list.scp"])
    assert found.id == name
    assert (found.audio and found.audio.path) == (audio and f"{tmp_path}/{audio}")
    assert found.features == (features and f"{tmp_path}/{features}")


def test_an_empty_archive_is_refused(tmp_path):
    (tmp_path / "a.ark").touch()
    with pytest.raises(DataError, match="the archive is empty"):
        read_inputs([tmp_path / "a.ark"])


def test_every_missing_file_of_a_script_is_listed(tmp_path):
    (tmp_path / "list.scp").write_text("one.mfc\n\ntwo.mfc\n")
    with pytest.raises(DataError, match=r"(?s)list.scp:1: no such file: one.mfc.*list.scp:3: no such file: two.mfc"):
        read_inputs([tmp_path / "list.scp"])
