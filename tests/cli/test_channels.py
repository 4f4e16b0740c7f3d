"""--channel in train, predict and evaluate, and what predict loads for plain audio."""

import json
import subprocess
import sys

import numpy as np
import pytest
import soundfile

import gmmrec


@pytest.fixture(scope="module")
def calls(voices, tmp_path_factory):
    """Four calls, each with a woman on the first channel and a man on the second."""
    folder, names = tmp_path_factory.mktemp("calls"), [f"call{number}" for number in range(4)]
    for number, name in enumerate(names):
        sides = [soundfile.read(voices / f"dev/audio/dev00{2 * number + side}-1.wav")[0] for side in (0, 1)]
        soundfile.write(folder / f"{name}.wav", np.column_stack(sides), 8000)
    (folder / "wav.scp").write_text("".join(f"{name} {name}.wav\n" for name in names))
    (folder / "spk2gender").write_text("".join(f"{name} f\n{name}-ch1 f\n{name}-ch2 m\n" for name in names))
    return folder


def test_predict(cli, calls, voices, gender_model):
    alone = [gmmrec.predict(voices / f"dev/audio/dev00{side}-1.wav", gender_model).probabilities for side in (0, 1)]
    assert gmmrec.predict(calls / "call0.wav", gender_model, channel=2).probabilities == alone[1]
    assert [p.probabilities for p in gmmrec.predict(calls / "call0.wav", gender_model, channel="each")] == alone
    lines = cli("predict", calls, "--model", gender_model, "--channel", "each", "--format", "jsonl").stdout.splitlines()
    assert [(answer["id"], answer["probabilities"]) for answer in map(json.loads, lines[:2])] == [
        ("call0-ch1", alone[0]),
        ("call0-ch2", alone[1]),
    ]
    labels = cli("predict", calls / "call0.wav", "--model", gender_model, "--channel", "each", "--format", "mlf").stdout
    assert '"*/call0-ch2.rec"' in labels
    assert "from 1, or each" in cli("predict", calls, "--model", gender_model, "--channel", 0, status=2).stderr


def test_train_and_evaluate(cli, calls, tmp_path):
    cli("train", calls, "--task", "gender", "--mixtures", 2, "--channel", "each", "-o", tmp_path / "model")

    def confusion(channel):
        result = cli("evaluate", tmp_path / "model", calls, "--json", "--allow-seen-speakers", "--channel", channel)
        return json.loads(result.stdout)["per_utterance"]["confusion"]

    assert [confusion(channel) for channel in ("each", 1, 2)] == [[[4, 0], [0, 4]], [[4, 0], [0, 0]], [[0, 4], [0, 0]]]


def test_features_are_written_for_each_side_of_a_call(cli, calls, tmp_path):
    cli("features", calls, "-o", tmp_path / "sides")
    sides = gmmrec.read_data(tmp_path / "sides")
    assert [(u.id, u.label("gender").text) for u in sides[:2]] == [("call0-ch1", "f"), ("call0-ch2", "m")]
    assert "--channel mix" in cli("features", calls, "-o", calls, status=2).stderr
    assert gmmrec.write_features(calls, tmp_path / "mixed", channel="mix").utterances == 4


def test_features_have_no_channels(synthetic, gender_model):
    with pytest.raises(gmmrec.UsageError, match="no channels"):
        gmmrec.predict(synthetic / "f1.htk", gender_model, channel=1)


def test_plain_audio_loads_no_reader_of_features(synthetic, gender_model):
    command = ["-X", "importtime", "-m", "gmmrec", "predict", synthetic / "f1.wav", "--model", gender_model]
    trace = subprocess.run([sys.executable, *command], capture_output=True, text=True, check=True).stderr
    assert "gmmrec.corpus.inputs.resolving" in trace
    assert not any(
        name in trace for name in ("gmmrec.interop", "formats.htk", "features.ready_made", "kaldi.matrices", "kaldiio")
    )
