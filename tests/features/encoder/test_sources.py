"""Encoders in folders."""

import shutil
import sys

import numpy as np
import pytest

from gmmrec import GmmrecError, ModelError, UsageError
from gmmrec.features.encoder.frontend import EncoderFrontEnd
from tests.features.encoder.material import random_tensors, rows, speech, write_checkpoint


def test_pinning_records_the_folder_the_weights_and_the_layers(folder, monkeypatch):
    monkeypatch.chdir(folder.parent)
    pinned = EncoderFrontEnd(folder.name).pinned()
    assert (pinned.encoder, pinned.layers, pinned.checksum[:2]) == (str(folder.resolve()), (2, 3, 4, 5), "5:")
    with pytest.raises(UsageError, match="has layers 0 to 8, got layer 9"):
        EncoderFrontEnd(folder.name, layers=(9,)).pinned()
    with pytest.raises(UsageError, match="covers layers 0 to 5, got layer 6"):
        EncoderFrontEnd(folder.name, layers=(6,), checksum=pinned.checksum)


def test_a_folder_may_move_but_not_change(folder, tmp_path, new_run, monkeypatch):
    pinned = EncoderFrontEnd(str(folder)).pinned()
    expected = rows(pinned, speech(1))[0]
    new_run()
    shutil.move(folder, tmp_path / "moved")
    with pytest.raises(ModelError, match="set GMMREC_ENCODER"):
        rows(pinned, speech(1))
    for tensors, changes in ((random_tensors(1), {}), (None, {"num_attention_heads": 2})):
        write_checkpoint(folder, tensors, **changes)
        with pytest.raises(ModelError, match="not the encoder that this model needs"):
            rows(pinned, speech(1))
    monkeypatch.setenv("GMMREC_ENCODER", str(tmp_path / "moved"))
    np.testing.assert_array_equal(rows(pinned, speech(1))[0], expected)


def test_the_checksum_ignores_order_prefixes_and_the_layers_not_used(folder, tmp_path):
    tensors = {f"wav2vec2_bert.{name}": one for name, one in reversed(random_tensors().items()) if ".7." not in name}
    other = write_checkpoint(tmp_path / "other", tensors)
    assert EncoderFrontEnd(str(other)).pinned().checksum == EncoderFrontEnd(str(folder)).pinned().checksum


@pytest.mark.parametrize("halve", [np.float16, lambda array: (array.view(np.uint32) >> 16).astype(np.uint16)])
def test_weights_of_16_bits_are_read(folder, tmp_path, halve):
    half = write_checkpoint(tmp_path / "half", {name: halve(one) for name, one in random_tensors().items()})
    found, expected = (rows(EncoderFrontEnd(str(one)), speech(1))[0] for one in (half, folder))
    assert np.linalg.norm(found - expected) < 0.03 * np.linalg.norm(expected)


@pytest.mark.parametrize(
    ("change", "message"),
    [
        (lambda array: None, r"no tensor.*layers\.1\.ffn1\.output_dense"),
        (lambda array: array[:, :-1].copy(), "not what its config.json describes"),
        (lambda array: array * np.nan, "not finite"),
        (lambda array: array.astype(np.int8), "expected floating-point"),
    ],
)
def test_a_wrong_tensor_is_refused(folder, change, message):
    tensors, name = random_tensors(), "encoder.layers.1.ffn1.output_dense.weight"
    tensors[name] = change(tensors[name])
    write_checkpoint(folder, {name: one for name, one in tensors.items() if one is not None})
    with pytest.raises(ModelError, match=message):
        rows(EncoderFrontEnd(str(folder)), speech(1))


@pytest.mark.parametrize(
    ("change", "message"),
    [
        (lambda whole: whole[:-1], "cut short"),
        (lambda whole: b"", "does not begin as"),
        (lambda whole: b"version https://git-lfs.github.com/spec/v1\n", "does not begin as"),
        (lambda whole: whole[:8] + b"[" + whole[9:], "table of contents"),
    ],
)
def test_a_damaged_file_is_refused(folder, change, message):
    weights = folder / "model.safetensors"
    weights.write_bytes(change(weights.read_bytes()))
    with pytest.raises(ModelError, match=f"model.safetensors: damaged.*{message}"):
        EncoderFrontEnd(str(folder)).pinned()


@pytest.mark.parametrize(
    ("changes", "message"),
    [
        ({"model_type": "bert"}, "expected a speech encoder.*bert"),
        ({"position_embeddings_type": "rotary"}, "expected position_embeddings_type relative_key, got rotary"),
        ({"num_attention_heads": None}, "num_attention_heads"),
    ],
)
def test_another_architecture_is_refused(folder, changes, message):
    with pytest.raises(ModelError, match=message):
        EncoderFrontEnd(str(write_checkpoint(folder, **changes))).pinned()


def test_pickled_weights_are_not_read(folder):
    (folder / "model.safetensors").rename(folder / "pytorch_model.bin")
    with pytest.raises(ModelError, match=r"no model\.safetensors"):
        EncoderFrontEnd(str(folder)).pinned()


def test_wav2vec2_asks_for_the_torch_extra(folder, monkeypatch):
    monkeypatch.setitem(sys.modules, "torch", None)
    with pytest.raises(GmmrecError, match=r"hubert needs the torch extra"):
        EncoderFrontEnd(str(write_checkpoint(folder, model_type="hubert"))).pinned()
