import json
import logging
import shutil
from dataclasses import replace

import numpy as np
import pytest

pytest.importorskip("torch", reason="needs the torch extra")

import huggingface_hub
import torch
import transformers
from safetensors.torch import load_file, save_file

from gmmrec import ModelError, UsageError
from gmmrec.audio.noise import seeded
from gmmrec.audio.resampling import resample
from gmmrec.audio.synthesis import SyntheticSpeaker
from gmmrec.features.encoder import pooling as encoder_pooling
from gmmrec.features.encoder.files import EncoderFiles
from gmmrec.features.encoder.frontend import EncoderFrontEnd
from gmmrec.features.encoder.linear import IntegerLinear, Linear, RoundedLinear, has_integer_products
from gmmrec.features.encoder.wav2vec2 import Wav2Vec2
from gmmrec.features.encoder.whisper import Whisper
from gmmrec.features.extractor import Signal
from gmmrec.runtime.options import Runtime

TINY = "openai/whisper-tiny"
CPU = torch.device("cpu")
integers = pytest.mark.skipif(not has_integer_products(CPU), reason="needs an x86 CPU with AVX2")


def speech(seconds, gender="f"):
    return SyntheticSpeaker(gender, 30, seeded("encoder")).speak(seconds).astype(np.float32)


def rows(front_end, *samples, jobs=1):
    return front_end.frames([Signal(one, front_end.rate) for one in samples], Runtime(jobs, device="cpu"))


def small_model(folder, kind="wav2vec2", **changes):
    """A random wav2vec2-style model with a CTC head, saved as `transformers` saves one."""
    sizes = {"hidden_size": 32, "intermediate_size": 64, "num_attention_heads": 2, "conv_dim": [16] * 7}
    config = transformers.AutoConfig.for_model(kind, num_hidden_layers=3, vocab_size=32, **sizes, **changes)
    torch.manual_seed(0)
    model = transformers.AutoModelForCTC.from_config(config).eval()
    model.save_pretrained(folder)
    return model.base_model


@pytest.fixture(scope="module")
def tiny():
    return EncoderFrontEnd(TINY).pinned()


@torch.inference_mode()
def test_whisper_layers_equal_those_of_transformers_whatever_shares_the_pass():
    files = EncoderFiles.find(TINY, None, None)
    waveform = resample(speech(31), 8000, 16000)[: 30 * 16000]
    features = transformers.WhisperFeatureExtractor()(waveform, sampling_rate=16000, return_tensors="pt")
    encoder = transformers.WhisperModel.from_pretrained(files.folder).encoder
    expected = encoder(features.input_features, output_hidden_states=True).hidden_states[:4]
    waveforms = [torch.from_numpy(waveform[:9000]), torch.from_numpy(waveform)]
    found = Whisper(files.weights, files.config, 3, CPU, Linear).layers(waveforms)
    for (short, states), wanted in zip(found, expected, strict=True):
        assert len(short) == 28
        torch.testing.assert_close(states, wanted[0], atol=5e-3, rtol=1e-3)


@pytest.mark.parametrize(
    ("kind", "changes"),
    [
        ("wav2vec2", {}),
        ("wav2vec2", {"do_stable_layer_norm": True, "feat_extract_norm": "layer", "conv_bias": True}),
        ("hubert", {}),
        ("wavlm", {}),
        ("data2vec-audio", {}),
        ("unispeech", {}),
        ("unispeech-sat", {}),
    ],
)
@torch.inference_mode()
def test_wav2vec2_layers_equal_those_of_the_whole_model(tmp_path, kind, changes):
    whole, files = small_model(tmp_path, kind, **changes), EncoderFiles(tmp_path)
    waveform = resample(speech(1), 8000, 16000)
    values = transformers.Wav2Vec2FeatureExtractor()(waveform, sampling_rate=16000, return_tensors="pt").input_values
    expected = whole(values, output_hidden_states=True).hidden_states[:3]
    found = Wav2Vec2(files.weights, files.config, 2, CPU).layers([torch.from_numpy(waveform)])
    for (states,), wanted in zip(found, expected, strict=True):
        torch.testing.assert_close(states, wanted[0], atol=1e-4, rtol=1e-3)
    assert rows(EncoderFrontEnd(str(tmp_path)), speech(1))[0].shape == (1, 1 + 2 * 2 * 32)


def test_pinning_records_the_commit_the_weights_and_the_layers(tiny):
    assert (len(tiny.encoder_revision), len(tiny.checksum), tiny.layers) == (40, 64, (1, 2, 3))
    with pytest.raises(UsageError, match="has layers 0 to 4, got layer 5"):
        EncoderFrontEnd(TINY, layers=(5,)).pinned()


def test_rows_do_not_depend_on_jobs_and_keep_their_order(tiny):
    samples = [speech(20), np.zeros(8000, np.float32), speech(1, "m"), speech(3)]
    together = rows(tiny, *samples, jobs=2)
    assert [len(row) for row in together] == [1, 0, 1, 1]
    for row, serial, one in zip(together, rows(tiny, *samples), samples, strict=True):
        np.testing.assert_array_equal(row, serial)
        assert np.linalg.norm(row - rows(tiny, one)[0]) <= 1e-3 * np.linalg.norm(row)


def test_the_callers_threads_are_left_alone(tiny):
    before = torch.get_num_threads()
    rows(tiny, speech(1))
    assert torch.get_num_threads() == before


def test_rounding_moves_no_weight_by_more_than_half_a_step():
    weight = torch.randn(48, 256, generator=torch.Generator().manual_seed(0)) * torch.logspace(-3, 3, 48)[:, None]
    errors = RoundedLinear(weight, torch.zeros(48))(torch.eye(256)).T - weight
    assert 0 < (errors.abs().amax(dim=1) / weight.abs().amax(dim=1)).max() < 0.51 / 63


@integers
def test_integer_products_do_not_overflow_and_take_each_frame_alone():
    torch.manual_seed(0)
    weight, bias = torch.randn(48, 256), torch.randn(48)
    weight[0], weight[1], weight[2] = 1, -1, 0
    frames = torch.randn(6, 256)
    frames[0], frames[0, 0], frames[1], frames[2] = 1, 0, 3, 1000 * frames[2]
    found, expected = (kind(weight, bias)(frames) for kind in (IntegerLinear, RoundedLinear))
    torch.testing.assert_close(found[:2], expected[:2], atol=1e-3, rtol=1e-4)  # These two frames round exactly.
    assert ((found - expected).norm(dim=1) < 0.02 * expected.norm(dim=1)).all()
    torch.testing.assert_close(IntegerLinear(weight, bias)(frames[3:4]), found[3:4])


@integers
def test_another_device_moves_a_row_far_less_than_another_voice_does(tiny, monkeypatch):
    quick = rows(tiny, speech(3))[0]
    monkeypatch.setattr(encoder_pooling, "has_integer_products", lambda device: False)
    exact, other = (row / row[0, 0] for row in rows(tiny, speech(3), speech(3, "m")))
    assert 0 < np.abs(quick / quick[0, 0] - exact).mean() < 0.15 * np.abs(other - exact).mean()


@pytest.mark.parametrize(("device", "message"), [("gpu", "unknown device"), ("cuda:99", "there is no device")])
def test_a_wrong_device_is_refused(tiny, device, message):
    with pytest.raises(UsageError, match=message):
        tiny.frames([Signal(speech(1), 8000)], Runtime(device=device))


def test_a_folder_may_move_but_not_change(tmp_path, monkeypatch):
    small_model(tmp_path / "here")
    monkeypatch.chdir(tmp_path)
    pinned = EncoderFrontEnd("here").pinned()
    assert pinned.encoder == str(tmp_path.resolve() / "here")
    shutil.move(tmp_path / "here", tmp_path / "there")
    with pytest.raises(ModelError, match="set GMMREC_ENCODER"):
        rows(pinned, speech(1))
    small_model(tmp_path / "here", "hubert")
    with pytest.raises(ModelError, match="not the encoder that this model was trained on"):
        rows(pinned, speech(1))
    monkeypatch.setenv("GMMREC_ENCODER", str(tmp_path / "there"))
    assert len(rows(pinned, speech(1))[0]) == 1


def test_only_whole_safetensors_of_a_speech_encoder_are_read(tmp_path):
    small_model(tmp_path)
    weights, front_end = tmp_path / "model.safetensors", EncoderFrontEnd(str(tmp_path))
    tensors = {name: tensor.clone() for name, tensor in load_file(weights).items() if ".layers.0." not in name}
    save_file(tensors, weights)
    with pytest.raises(ModelError, match=r"damaged.*layers\.0"):
        rows(front_end, speech(1))
    weights.write_bytes(weights.read_bytes()[:5000])
    with pytest.raises(ModelError, match="damaged"):
        rows(front_end, speech(1))
    (tmp_path / "config.json").write_text('{"model_type": "bert", "num_hidden_layers": 2}')
    with pytest.raises(ModelError, match=r"expected a speech encoder.*bert"):
        front_end.pinned()
    weights.rename(tmp_path / "pytorch_model.bin")
    with pytest.raises(ModelError, match=r"no model\.safetensors"):
        front_end.pinned()


def test_code_that_a_configuration_names_is_not_run(tmp_path):
    small_model(tmp_path)
    (tmp_path / "custom.py").write_text("raise SystemExit('the code was run')")
    config = json.loads((tmp_path / "config.json").read_text())
    config["auto_map"] = {"AutoModel": "custom.Model", "AutoConfig": "custom.Config"}
    (tmp_path / "config.json").write_text(json.dumps(config))
    assert len(rows(EncoderFrontEnd(str(tmp_path)), speech(1))[0]) == 1


def test_only_the_first_use_announces_a_download(tiny, tmp_path, monkeypatch, caplog):
    monkeypatch.setattr(huggingface_hub.constants, "HF_HUB_CACHE", str(tmp_path))
    with caplog.at_level(logging.WARNING, "gmmrec"):
        assert EncoderFrontEnd(TINY).pinned() == tiny
        monkeypatch.setattr(huggingface_hub.constants, "HF_HUB_OFFLINE", True)
        assert EncoderFrontEnd(TINY).pinned() == tiny
    assert caplog.text.count("downloading the encoder openai/whisper-tiny (151 MB)") == 1


def test_offline_the_message_says_what_to_fetch(tiny, tmp_path, monkeypatch):
    monkeypatch.setattr(huggingface_hub.constants, "HF_HUB_CACHE", str(tmp_path))
    monkeypatch.setattr(huggingface_hub.constants, "HF_HUB_OFFLINE", True)
    with pytest.raises(ModelError, match=f"hf download {TINY} .* --revision {tiny.encoder_revision}"):
        rows(replace(tiny, layers=(0,)), speech(1))
