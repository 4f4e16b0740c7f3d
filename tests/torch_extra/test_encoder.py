"""The networks against those of `transformers`, and the encoders that run on PyTorch."""

import json

import numpy as np
import pytest

pytest.importorskip("torch", reason="needs the torch extra")

import torch
import torchaudio
import transformers
from safetensors.torch import load_file, save_file

from gmmrec import ModelError, UsageError
from gmmrec.audio.resampling import resample
from gmmrec.features.encoder.engine import Engine
from gmmrec.features.encoder.frontend import EncoderFrontEnd
from gmmrec.features.encoder.networks import w2v_bert
from gmmrec.features.encoder.networks.base import sinc_upsample
from gmmrec.features.encoder.sources import Source
from gmmrec.features.encoder.windows import Window
from gmmrec.runtime.options import Runtime
from tests.features.encoder.material import WHISPER, rows, speech, write_checkpoint


@pytest.fixture(autouse=True)
def no_gradients():
    with torch.no_grad():
        yield


def small_model(folder, kind="wav2vec2", **changes):
    """A random wav2vec2-style model with a CTC head, saved as `transformers` saves one."""
    sizes = {"hidden_size": 32, "intermediate_size": 64, "num_attention_heads": 2, "conv_dim": [16] * 7}
    config = transformers.AutoConfig.for_model(kind, num_hidden_layers=3, vocab_size=32, **sizes, **changes)
    torch.manual_seed(0)
    model = transformers.AutoModelForCTC.from_config(config).eval()
    model.save_pretrained(folder)
    return model.base_model


def assert_same_states(found, hidden_states, atol):
    for states, wanted in zip(found, hidden_states, strict=True):
        np.testing.assert_allclose(states, torch.nn.functional.layer_norm(wanted[0], wanted.shape[2:]), atol=atol)


def unrounded_states(checkpoint, waveform, depth):
    return Engine(checkpoint, checkpoint.network, depth, "cpu", "float").states(waveform, 16000, range(depth + 1))


@pytest.mark.parametrize("samples", [960, 32000])
def test_w2v_bert_layers_equal_those_of_transformers(tmp_path, monkeypatch, samples):
    monkeypatch.setattr("huggingface_hub.constants.HF_ASSETS_CACHE", str(tmp_path))
    checkpoint = Source(str(write_checkpoint(tmp_path)), None, None, None).find()
    waveform = resample(speech(3), 8000, 16000)[8000 : 8000 + samples]
    features = torch.from_numpy(checkpoint.network.features(waveform, 16000))
    model = transformers.Wav2Vec2BertModel.from_pretrained(tmp_path).eval()
    expected = model(features[None], output_hidden_states=True).hidden_states[:6]
    assert_same_states(unrounded_states(checkpoint, waveform, 5), expected, 1e-4)


def test_w2v_bert_features_equal_those_of_transformers_but_for_the_floor_and_the_centring(monkeypatch):
    monkeypatch.setattr(w2v_bert, "_FLOOR", 0)
    waveform = resample(speech(2), 8000, 16000) + np.random.default_rng(0).normal(0, 0.002, 32000).astype(np.float32)
    extractor = transformers.SeamlessM4TFeatureExtractor()
    expected = extractor(np.pad(waveform, 120, "reflect"), sampling_rate=16000, return_tensors="np").input_features
    network = w2v_bert.W2vBert(transformers.Wav2Vec2BertConfig().to_dict())
    np.testing.assert_allclose(network.features(waveform, 16000), expected[0], atol=2e-3)


def test_whisper_layers_equal_those_of_transformers(tmp_path, monkeypatch):
    checkpoint = Source(WHISPER, None, None, None).find()
    monkeypatch.setattr("huggingface_hub.constants.HF_ASSETS_CACHE", str(tmp_path))
    waveform = resample(speech(31), 8000, 16000)[: 30 * 16000]
    features = transformers.WhisperFeatureExtractor()(waveform, sampling_rate=16000, return_tensors="pt")
    encoder = transformers.WhisperModel.from_pretrained(checkpoint.weights.parent).encoder
    expected = encoder(features.input_features, output_hidden_states=True).hidden_states[:4]
    assert_same_states(unrounded_states(checkpoint, waveform, 3), expected, 5e-3)


def test_upsampling_is_the_one_that_stored_heads_were_trained_with():
    filtered = torchaudio.transforms.Resample(8000, 16000, "sinc_interp_kaiser", lowpass_filter_width=32, rolloff=0.95)
    np.testing.assert_allclose(sinc_upsample(speech(1), 8000), filtered(torch.from_numpy(speech(1))), atol=1e-6)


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
def test_wav2vec2_layers_equal_those_of_the_whole_model(tmp_path, kind, changes):
    whole, waveform = small_model(tmp_path, kind, **changes), resample(speech(1), 8000, 16000)
    values = transformers.Wav2Vec2FeatureExtractor()(waveform, sampling_rate=16000, return_tensors="pt").input_values
    front_end = EncoderFrontEnd(str(tmp_path), layers=(0, 1, 2), rate=16000)
    (found,) = front_end.states([Window(waveform, np.ones(50, bool))], Runtime(device="cpu"))
    assert_same_states(found, whole(values, output_hidden_states=True).hidden_states[:3], 1e-3)
    assert rows(EncoderFrontEnd(str(tmp_path)), speech(1))[0].shape == (1, 1 + 2 * 2 * 32)


def test_the_callers_threads_are_left_alone(tmp_path):
    small_model(tmp_path)
    before = torch.get_num_threads()
    rows(EncoderFrontEnd(str(tmp_path)), speech(1))
    assert torch.get_num_threads() == before


def test_a_device_that_pytorch_lacks_is_refused(tmp_path):
    small_model(tmp_path)
    with pytest.raises(UsageError, match="there is no device"):
        EncoderFrontEnd(str(tmp_path)).prepare(Runtime(device="cuda:99"))


def test_damaged_wav2vec2_weights_are_refused(tmp_path):
    small_model(tmp_path)
    weights, front_end = tmp_path / "model.safetensors", EncoderFrontEnd(str(tmp_path))
    tensors = {name: tensor.clone() for name, tensor in load_file(weights).items() if ".layers.0." not in name}
    save_file(tensors, weights)
    with pytest.raises(ModelError, match=r"damaged.*layers\.0"):
        rows(front_end, speech(1))
    weights.write_bytes(weights.read_bytes()[:5000])
    with pytest.raises(ModelError, match="damaged"):
        rows(front_end, speech(1))


def test_code_that_a_configuration_names_is_not_run(tmp_path):
    small_model(tmp_path)
    (tmp_path / "custom.py").write_text("raise SystemExit('the code was run')")
    config = json.loads((tmp_path / "config.json").read_text())
    config["auto_map"] = {"AutoModel": "custom.Model", "AutoConfig": "custom.Config"}
    (tmp_path / "config.json").write_text(json.dumps(config))
    assert len(rows(EncoderFrontEnd(str(tmp_path)), speech(1))[0]) == 1
