import csv
import json
import shutil
from dataclasses import replace

import numpy as np
import pytest
import soundfile

import gmmrec
from gmmrec.audio.noise import seeded
from gmmrec.corpus.targets import Targets, resolve_task
from gmmrec.evaluation import stages
from gmmrec.evaluation.benchmark import benchmark
from gmmrec.evaluation.benchmark.plan import Corpora
from gmmrec.evaluation.benchmark.ranking import paired_difference
from gmmrec.evaluation.outcomes import Outcomes

GMM, SVM = "gmm: gmm mixtures=2 mmi=0", "pitch: svm models=pitch C=2 gamma=0.5"


@pytest.fixture
def trained(monkeypatch):
    """The speakers of each model that gets trained. The report, which is slow to draw, is left out."""
    calls, train = [], stages.train_model

    def watch(data, *rest):
        calls.append({utterance.speaker for utterance in data})
        return train(data, *rest)

    monkeypatch.setattr(stages, "train_model", watch)
    monkeypatch.setattr("gmmrec.evaluation.report.comparison.write_comparison", lambda *given, **named: None)
    return calls


@pytest.fixture
def copied(voices, tmp_path):
    return {part: shutil.copytree(voices / part, tmp_path / part) for part in ("train", "test")}


def test_one_command_writes_every_cell_in_every_format(cli, voices, tmp_path):
    plan = ["--task", "gender", "--system", GMM, "--system", "xa|<b>: gmm mixtures=1 mmi=0"]
    done = cli(
        "benchmark",
        voices / "train",
        "--test",
        voices / "test",
        *plan,
        "--json",
        "--plot-format",
        "svg",
        "-o",
        tmp_path,
    )
    result = json.loads((tmp_path / "benchmark.json").read_text())
    assert result == json.loads(done.stdout)
    assert [(cell["system"], cell["snr_db"]) for cell in result["cells"]] == [
        (system, snr) for snr in (None, 5, 0) for system in ("gmm", "xa|<b>")
    ]
    for cell in result["cells"]:
        model = tmp_path / cell["models"][0]
        alone = gmmrec.evaluate(model, voices / "test", snr=cell["snr_db"]).as_json()
        assert cell["per_utterance"]["mean_recall"] == alone["per_utterance"]["mean_recall"]
        assert cell["model_bytes"] == model.stat().st_size and cell["train_seconds"] > 0 < cell["times_real_time"]
    with (tmp_path / "benchmark.csv").open() as file:
        rows = [row for row in csv.DictReader(file) if row["level"] == "per_utterance"]
    for row, cell in zip(rows, result["cells"], strict=True):
        figure = cell["per_utterance"]["mean_recall"]
        assert [float(row[key]) for key in ("value", "low", "high", "no_audio")] == list(figure.values())
        rival = next(other for other in rows if (other["system"], other["snr_db"]) == (row["best"], row["snr_db"]))
        assert float(row["difference"]) == pytest.approx(float(row["value"]) - float(rival["value"]))
        assert float(row["difference"]) <= 0 and rival["rank"] == "1"
    assert r"| xa\|\<b> |" in (tmp_path / "benchmark.md").read_text()
    assert "xa|&lt;b&gt;" in (tmp_path / "benchmark.html").read_text()
    assert any(tmp_path.glob("plots/*-ranking.svg")) and any(tmp_path.glob("plots/*-noise.svg"))


def test_it_resumes_and_redoes_only_what_changed(copied, tmp_path, trained, monkeypatch):
    def run(*systems):
        return benchmark(copied["train"], "gender", systems, test=copied["test"], snrs=None, output=tmp_path / "out")

    with monkeypatch.context() as patch, pytest.raises(KeyboardInterrupt):
        patch.setattr("gmmrec.systems.svm.training.train_svm", lambda job: (_ for _ in ()).throw(KeyboardInterrupt))
        run(GMM, SVM)
    first = run(GMM, SVM)
    assert len(trained) == 3
    with monkeypatch.context() as patch:
        patch.delattr("gmmrec.evaluation.benchmark.runs.run_trial")
        assert run(GMM, SVM).result == first.result
    assert len(trained) == 3

    labels = copied["test"] / "spk2gender"
    labels.write_text(labels.read_text().translate(str.maketrans("fm", "mf")))
    before, after = (done.cell("gmm", "gender")["per_utterance"]["accuracy"]["value"] for done in (first, run(GMM)))
    assert after == pytest.approx(1 - before) and len(trained) == 3
    run(GMM.replace("mixtures=2", "mixtures=3"))
    assert len(trained) == 4


def test_damaged_answers_are_made_again(voices, tmp_path, trained):
    def run():
        done = benchmark(voices / "train", "gender", GMM, test=voices / "test", snrs=None, output=tmp_path)
        return done.cell("gmm", "gender")["per_utterance"]

    first = run()
    next(tmp_path.glob("work/*.answers")).write_bytes(b"")
    assert run() == first


def test_folds_test_every_speaker_once_and_never_their_own(voices, trained):
    data = [voices / "train", voices / "dev"]
    corpora = Corpora.read(data, (), (), 3, False)
    splits = corpora.splits(resolve_task("gender", []))
    tested = [[u for part in split.tests.values() for u in part] for split in splits]
    assert sorted(u.id for part in tested for u in part) == sorted(u.id for u in gmmrec.read_data(data))
    done = benchmark(data, "gender", GMM, folds=3, snrs=None)
    for learnt, part in zip(trained, tested, strict=True):
        held = {u.speaker for u in part}
        assert not learnt & held and len(learnt | held) == 34
    assert [cell["counts"]["speakers"] for cell in done.result["cells"]] == [26, 8]


def test_each_corpus_is_left_out_in_turn(voices, trained):
    done = benchmark([voices / "dev", voices / "test"], "gender", GMM, leave_one_out=True, snrs=None)
    assert [{speaker[:3] for speaker in learnt} for learnt in trained] == [{"tes"}, {"dev"}]
    assert [cell["counts"]["speakers"] for cell in done.result["cells"]] == [8, 13]


@pytest.mark.parametrize(("task", "with_dev"), [("gender", False), ("age", True)])
def test_fusion_learns_on_other_speakers_than_its_members(voices, trained, task, with_dev):
    dev = [voices / "dev"] * with_dev
    done = benchmark(voices / "train", task, [GMM, SVM], test=voices / "test", dev=dev, snrs=None, fuse="all")
    assert sorted(map(len, trained)) == ([26, 26] if with_dev else [20, 20, 26, 26])
    *members, fused = done.result["cells"]
    assert list(fused["weights"]) == ["gmm", "pitch"]
    assert fused["model_bytes"] == sum(member["model_bytes"] for member in members)
    values = [cell["per_utterance"][cell["metric"]]["value"] for cell in done.result["cells"]]
    if task == "age":
        assert sum(fused["weights"].values()) == pytest.approx(1) and values[2] <= max(values[:2]) + 1e-9
        assert done.result["cells"][np.argmin(values)]["per_utterance"]["rank"] == 1
    else:
        assert values[2] >= min(values[:2])


def test_the_users_noise_replaces_white_noise(voices, tmp_path):
    def recall(**noise):
        done = benchmark(voices / "train", "gender", GMM, test=voices / "test", snrs=-30, **noise)
        return done.cell("gmm", "gender", snr=-30)["per_utterance"]["recall"]

    for gender, name in (("f", "dev000-1.wav"), ("m", "dev001-1.wav")):  # A far louder voice takes over.
        assert recall(noise=voices / "dev/audio" / name)[gender]["value"] == 1


def test_a_failing_system_costs_only_its_own_cells(cli, voices, tmp_path, trained):
    plan = ["--task", "gender", "--system", f"{SVM} pitch_hz=900,1000", "--system", GMM]
    done = cli("benchmark", voices / "train", "--test", voices / "test", *plan, "-o", tmp_path, status=1)
    assert "3 of 6 cells failed" in done.stderr and "too little voiced speech" in done.stdout
    assert len(trained) == 2
    ranking = json.loads((tmp_path / "benchmark.json").read_text())["ranking"]
    assert [(row["system"], row["mean_rank"]) for row in ranking] == [("gmm", 1), ("pitch", None)]


def test_an_unreadable_file_is_counted_and_tried_again(cli, copied, tmp_path, trained):
    lost = copied["test"] / "audio/test000-1.wav"
    command = ["benchmark", copied["train"], "--test", copied["test"], "--task", "gender", "--system", GMM]
    command += ["--snr", "clean", "-o", tmp_path / "out"]
    lost.rename(tmp_path / "away")
    assert "1 unreadable test utterances, such as test000-1" in cli(*command, status=1).stdout
    (tmp_path / "away").rename(lost)
    assert "39 utterances" in cli(*command).stdout


def test_a_channel_is_chosen_in_every_set(copied):
    for path in (path for folder in copied.values() for path in folder.glob("audio/*.wav")):
        samples, rate = soundfile.read(path)
        soundfile.write(path, np.column_stack([-samples, samples]), rate)  # Mixed down, this is silence.
    done = benchmark(copied["train"], "gender", GMM, test=copied["test"], snrs=None, channel=2)
    assert done.cell("gmm", "gender")["per_utterance"]["accuracy"]["value"] > 0.75


def test_ready_made_features_give_the_figures_of_their_audio(cli, voices, tmp_path):
    for part in ("train", "test"):
        cli("features", voices / part, "--to", "kaldi", "-o", tmp_path / part)
    heard = benchmark(voices / "train", "gender", GMM, test=voices / "test", snrs=None)
    read = benchmark(tmp_path / "train", "gender", GMM, test=tmp_path / "test", snrs=[None, 5], use_feats=True)
    assert read.cell("gmm", "gender")["per_utterance"] == heard.cell("gmm", "gender")["per_utterance"]
    assert [cell["snr_db"] for cell in read.failed] == [5]


def test_speakers_without_an_age_count_for_gender_only(copied):
    for part, folder in copied.items():
        (folder / "spk2age").write_text((folder / "spk2age").read_text().partition("\n")[2])
        (folder / "unlabelled").write_text(f"{part}000 age\n")
    done = benchmark(copied["train"], ["gender", "age"], GMM, test=copied["test"], snrs=None)
    assert [cell["counts"]["speakers"] for cell in done.result["cells"]] == [13, 12]


@pytest.mark.parametrize(
    ("words", "status", "message"),
    [
        ([], 2, "exactly one of --test, --folds and --leave-one-out"),
        (["--folds", "1"], 2, "2 to 1000 folds"),
        (["--leave-one-out"], 2, "at least two directories"),
        (["--folds", "2", "--system", "hmm"], 2, "choose from gmm"),
        (["--folds", "2", "--system", "svm mixtures=2"], 2, "unknown setting mixtures"),
        (["--folds", "2", "--system", GMM], 2, "the system gmm is given twice"),
        (["--folds", "2", "--fuse", "gmm+svm"], 2, "cannot fuse"),
        (["--folds", "2", "--snr", "loud"], 2, "number of dB, got 'loud'"),
        (["--folds", "2", "--snr", "5,5.0"], 2, "given twice"),
        (["--folds", "2", "--task", "height"], 2, "unknown task height"),
        (["--folds", "2", "--noise", "SILENCE"], 1, "is silent"),
        (["--test", "TRAIN"], 1, "26 speakers of"),
        (["--folds", "2", "--dev", "TRAIN"], 1, "26 dev speakers"),
    ],
)
def test_a_plan_that_cannot_work_is_refused_before_training(cli, voices, tmp_path, trained, words, status, message):
    soundfile.write(tmp_path / "silence.wav", np.zeros(800), 8000)
    words = [{"TRAIN": voices / "train", "SILENCE": tmp_path / "silence.wav"}.get(word, word) for word in words]
    plan = ["--task", "gender", "--system", GMM, *words, "-o", tmp_path / "out"]
    assert message in cli("benchmark", voices / "train", *plan, status=status).stderr
    assert not trained and not (tmp_path / "out").exists()


def outcomes(right):
    count = len(right)
    zeros = np.zeros(count, int)
    targets = Targets(zeros, np.full(count, np.nan), np.full((count, 2), np.nan), zeros, np.arange(count))
    probabilities = np.column_stack([right, ~right]).astype(float)
    return Outcomes(
        [str(n) for n in range(count)], targets, ["ok"] * count, zeros == 0, zeros, probabilities, None, None
    )


def test_the_paired_interval_is_that_of_the_differences():
    first = seeded("right").random(1000) < 0.6
    second = first | (seeded("more").random(1000) < 0.05)
    gap, differences = paired_difference("accuracy", outcomes(first), outcomes(second)), first - second.astype(float)
    assert gap["value"] == pytest.approx(differences.mean()) and gap["clear"]
    assert gap["high"] - gap["low"] == pytest.approx(2 * 1.96 * differences.std() / 1000**0.5, rel=0.15)


def test_rows_are_paired_by_id_not_by_place():
    right = seeded("right").random(50) < 0.5
    backwards = replace(outcomes(right[:0:-1]), ids=[str(n) for n in range(49, 0, -1)])
    gap = paired_difference("accuracy", outcomes(right), backwards)
    assert gap == pytest.approx({"value": 0, "low": -0.0725, "high": 0.0725, "clear": False}, abs=1e-4)  # 0 of 49.


def test_ready_made_features_take_their_own_settings_and_resume_until_they_change(cli, voices, tmp_path, trained):
    for part in ("dev", "test"):
        cli("features", voices / part, "--to", "kaldi", "-o", tmp_path / part)

    def run():
        options = {"test": tmp_path / "test", "snrs": None, "use_feats": True, "output": tmp_path / "out"}
        assert not benchmark(tmp_path / "dev", "gender", f"{GMM} subtract_mean=true", **options).failed
        return len(trained)

    assert (run(), run()) == (1, 1)
    next((tmp_path / "dev").rglob("*.ark")).touch()
    assert run() == 2


def test_a_few_exact_ages_among_ranges_do_not_decide_the_ranking(voices, tmp_path):
    test = shutil.copytree(voices / "dev", tmp_path / "dev")
    first, *others = (test / "spk2age").read_text().splitlines()
    (test / "spk2age").write_text("\n".join([first, *(f"{line.split()[0]} 20-29" for line in others)]))
    done = benchmark(voices / "test", "age", GMM, test=test, snrs=None)
    assert done.cell("gmm", "age")["metric"] == "range_middle_mae"
    assert "the exact ages do not count" in str(done)
