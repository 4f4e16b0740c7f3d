"""HMMs of several states, from training to answers."""

from dataclasses import replace

import numpy as np
import pytest

import gmmrec
from gmmrec.features.store.extraction import Extraction
from gmmrec.formats.htk.kinds import USER
from gmmrec.formats.htk.parameters import Parameters, encode_parameters
from gmmrec.model.provenance import Baseline
from gmmrec.runtime.batch import Batch
from gmmrec.runtime.options import Runtime
from gmmrec.systems.examples import Examples, in_task


def write_glides(folder, lengths, shift=0.0):
    """Two classes of one feature, which rises or falls. They differ only in the order of their frames."""
    folder.mkdir()
    random, lists = np.random.default_rng(len(lengths)), {"feats.scp": "", "utt2spk": "", "utt2way": ""}
    for number, length in enumerate(lengths):
        name, way = f"{folder.name}{number}", ("down", "up")[number % 2]
        frames = np.linspace(-3, 3, length) * (1 if way == "up" else -1) + random.normal(shift, 0.5, length)
        (folder / f"{name}.htk").write_bytes(encode_parameters(Parameters(frames[:, None], USER, 0.01)))
        for file, value in zip(lists, (folder / f"{name}.htk", name, way), strict=True):
            lists[file] += f"{name} {value}\n"
    for file, text in lists.items():
        (folder / file).write_text(text)
    return folder


@pytest.fixture(scope="module")
def glides(tmp_path_factory):
    return write_glides(tmp_path_factory.mktemp("glides") / "train", [*range(30, 50), 2])


@pytest.mark.parametrize("topology", ["chain", "ergodic"])
def test_states_hear_the_order_of_frames(cli, glides, tmp_path, topology):
    options = ["--states", 3, "--topology", topology, "--mixtures", 2, "--mmi", 2]
    said = cli("train", glides, "--task", "way", *options, "-o", tmp_path / "model").stderr
    assert "3 states of 2 Gaussians" in said
    assert ("skipped train20: no path through the 3 states takes its 2 frames" in said) == (topology == "chain")
    assert ("skipped 1 of 21" in said) == (topology == "chain")
    answers = gmmrec.predict(write_glides(tmp_path / "test", range(20, 40)), tmp_path / "model")
    assert [answer.label for answer in answers] == ["down", "up"] * 10


def test_an_utterance_too_short_for_the_chain_gets_no_answer(glides, tmp_path):
    model, test = gmmrec.train(glides, "way", states=3, mixtures=1, mmi=0), write_glides(tmp_path / "test", [2, 3])
    short, enough = gmmrec.predict(test, model)
    assert (short.status, enough.label) == ("too_short", "up")
    assert "no path through the model's states takes its 2 frames" in short.message
    assert not model.recogniser.evidence(Batch.of([np.zeros((2, 1))])).any()
    with pytest.raises(gmmrec.DataError, match="no utterance of class down fits the 60 states"):
        gmmrec.train(glides, "way", states=60)


def test_evaluate_gives_the_baselines_answer_where_no_path_fits(glides, tmp_path):
    model = gmmrec.train(glides, "way", states=3, mixtures=1, mmi=0)
    model = replace(model, provenance=replace(model.provenance, baseline=Baseline(label=1)))
    found = gmmrec.evaluate(model, write_glides(tmp_path / "test", [2, 2, 30, 30]))
    assert [row["label"] for row in found.predictions()] == ["up", "up", "down", "up"]
    assert found.counts["given_baseline_answer"] == 2
    assert found.per_utterance.decisions["up"].targets == 1


def test_states_that_are_short_of_frames_share_one_warning_for_their_class(cli, glides, tmp_path):
    options = ["--states", 12, "--mixtures", 8, "--passes", 1, "--mmi", 0]
    said = cli("train", glides, "--task", "way", *options, "-o", tmp_path / "model").stderr
    assert said.count("in 12 of its states, enough for only 1") == said.count("enough for only") == 2


def test_a_prototype_keeps_its_zeros_and_a_state_without_frames_is_named(cli, glides, tmp_path):
    rows = "0 1 0 0 0  0 .5 0 .5 0  0 0 .5 .5 0  0 0 0 .66 .33  0 0 0 0 0"  # Nothing leads to state 3.
    states = "".join(f"<State> {number} <Mean> 1 0 <Variance> 1 1 " for number in (2, 3, 4))
    (tmp_path / "proto").write_text(
        f"~o <VecSize> 1 <USER> <BeginHMM> <NumStates> 5 {states}<TransP> 5 {rows} <EndHMM>"
    )
    training = ["train", glides, "--task", "way", "--prototype", tmp_path / "proto", "-o", tmp_path / "model"]
    said = cli(*training, "--mixtures", 2, "--mmi", 2).stderr
    assert "state 3 of class up gets no frames" in said
    assert "2 of the states get no frames" in said
    for hmm in gmmrec.load(tmp_path / "model").recogniser.hmms:  # Loading refuses NaN.
        assert ((hmm.transitions > 0).ravel() == (np.array(rows.split(), float) > 0)).all()
        assert [gmm.size for gmm in hmm.states] == [2, 1, 2]
    assert "a prototype gives the states" in cli(*training, "--states", 2, status=2).stderr


@pytest.mark.parametrize("states", [1, 2])
def test_adaptation_moves_the_means_of_the_classes_that_have_examples(glides, tmp_path, states):
    model = gmmrec.train(glides, "way", states=states, mixtures=1, mmi=0)
    old, data = model.recogniser, gmmrec.read_data(write_glides(tmp_path / "new", [100] * 8, shift=1.0))
    examples = Examples.extract(*in_task(model.task, data), Extraction(old.front_end, Runtime(1)))
    rising, moves = examples.subset(examples.targets.classes == 1), []
    for relevance in (0, 400 / states, np.inf):  # The second is as many frames as a state gets.
        new = old.adapted(rising, relevance)
        assert new.hmms[0] is old.hmms[0]
        moves.append(
            [a.means.item() - b.means.item() for a, b in zip(new.hmms[1].states, old.hmms[1].states, strict=True)]
        )
    assert min(moves[0]) > (0.9 if states == 1 else 0.2)  # With two, the boundary between them moves too.
    assert moves[1] == pytest.approx(np.array(moves[0]) / 2, rel=0.3)
    assert not any(moves[2])


def test_the_scikit_learn_classifier_has_states_too():
    rising = [np.linspace(-1, 1, length)[:, None] for length in range(10, 16)]
    X, y = rising + [-frames for frames in rising], ["up"] * 6 + ["down"] * 6
    classifier = gmmrec.GmmClassifier(1, states=3, mmi=1).fit(X[::2], y[::2])
    assert classifier.predict(X[1::2]).tolist() == y[1::2]
    assert "3 states" in classifier.to_model().recogniser.describe()
    with pytest.raises(gmmrec.DataError, match=r"X\[1\] has 2 frames"):
        classifier.predict([X[0], X[0][:2]])
