"""hmmlearn and scikit-learn."""

import pickle

import numpy as np
import pytest
from sklearn.base import clone
from sklearn.exceptions import NotFittedError
from sklearn.mixture import GaussianMixture
from sklearn.model_selection import GridSearchCV, StratifiedGroupKFold, cross_val_score
from sklearn.pipeline import make_pipeline

import gmmrec
from gmmrec.api.estimators.frames import FrameExtractor, GmmClassifier
from gmmrec.formats.htk.mlf import read_mlf
from gmmrec.formats.htk.parameters import read_parameters
from gmmrec.interop.importing import import_model
from gmmrec.interop.mixtures import class_offsets
from gmmrec.interop.python.models import from_hmmlearn, from_sklearn, to_hmmlearn, to_sklearn
from gmmrec.runtime.batch import Batch


@pytest.fixture(scope="module")
def frames(synthetic):
    return {path.stem: read_parameters(path).frames.astype(float) for path in sorted(synthetic.glob("[fm]?.htk"))}


@pytest.fixture(scope="module")
def corpus(voices):
    utterances = gmmrec.read_data(voices / "dev")
    return utterances, [u.label("gender").text for u in utterances], [u.speaker for u in utterances]


def test_both_libraries_give_hvites_scores(synthetic, frames, needs):
    needs("hmmlearn")
    model = import_model(synthetic / "5_em5.mmf")
    hmms, mixtures, offsets = to_hmmlearn(model), to_sklearn(model), class_offsets(model)
    for entry in read_mlf(synthetic / "nbest.mlf"):
        matrix = frames[entry.name]
        for ((label, _, _, score, _),) in entry.alternatives:
            bare = score - len(matrix) * offsets[label].per_frame - offsets[label].per_utterance
            assert hmms[label].score(matrix) == pytest.approx(bare, abs=2e-2)
            assert mixtures[label].score_samples(matrix).sum() == pytest.approx(bare, abs=2e-2)


@pytest.mark.parametrize(("there", "back"), [(to_hmmlearn, from_hmmlearn), (to_sklearn, from_sklearn)])
def test_round_trip(age_model, frames, there, back, needs):
    needs(there.__name__.removeprefix("to_"))
    model, batch = gmmrec.load(age_model), Batch.of(list(frames.values()))
    again = back(there(model), model.recogniser.front_end, "age25", class_offsets(model))
    assert again.task == model.task
    before, after = (m.recogniser.decide(m.recogniser.evidence(batch)).classes for m in (model, again))
    np.testing.assert_allclose(after, before, atol=1e-4)


@pytest.mark.parametrize("covariance", ["diag", "spherical"])
@pytest.mark.parametrize("library", ["sklearn", "hmmlearn"])
def test_their_fitted_models_decide_the_same_here(synthetic, frames, library, covariance, needs):
    def fit(name):
        if library == "sklearn":
            return GaussianMixture(2, covariance_type=covariance, random_state=0).fit(frames[name])
        hmm = needs("hmmlearn.hmm").GMMHMM(n_mix=2, covariance_type=covariance, n_iter=2, random_state=0)
        return hmm.fit(frames[name])

    fitted, matrix = {"f": fit("f1"), "m": fit("m1")}, frames["f2"]
    model = (from_sklearn if library == "sklearn" else from_hmmlearn)(fitted, gmmrec.FrontEnd())
    margin = (fitted["f"].score(matrix) - fitted["m"].score(matrix)) / (1 if library == "sklearn" else len(matrix))
    scores = model.recogniser.viterbi(Batch.of([matrix]))[0] / len(matrix)
    assert scores[0] - scores[1] == pytest.approx(margin, abs=1e-3)
    assert gmmrec.predict(synthetic / "m1.wav", model).gender == "m"


def test_what_has_no_place_here_is_refused_by_name(frames, needs):
    with pytest.raises(gmmrec.ModelError, match="covariance_type='full'"):
        from_sklearn({"f": GaussianMixture().fit(frames["f1"])})
    with pytest.raises(gmmrec.ModelError, match="fit it"):
        from_sklearn({"f": GaussianMixture()})
    with pytest.raises(gmmrec.ModelError, match="has no weights_"):
        from_hmmlearn({"f": needs("hmmlearn.hmm").GMMHMM(3)})


def test_a_grid_search_over_a_pipeline_with_grouped_folds(corpus):
    utterances, genders, speakers = corpus
    grid = {"gmmclassifier__mixtures": [1, 2], "frameextractor__kind": ["MFCC_0", "MFCC_0_D"]}
    pipeline = make_pipeline(FrameExtractor(), GmmClassifier(mmi=1, passes=1))
    search = GridSearchCV(pipeline, grid, cv=StratifiedGroupKFold(2), scoring="neg_log_loss", error_score="raise")
    search.fit([str(utterance.audio) for utterance in utterances], genders, groups=speakers)
    assert len(set(search.cv_results_["mean_test_score"])) == 4  # Each parameter reached its step.
    best = pickle.loads(pickle.dumps(search.best_estimator_))
    assert best.score(utterances, genders) > 0.75
    model = best[-1].to_model(best[0].extractor)
    assert [p.label for p in gmmrec.predict(utterances, model)] == best.predict(utterances).tolist()


def test_the_classifier_trains_as_the_command_does(voices, corpus):
    utterances, genders, _ = corpus
    classifier = GmmClassifier(2, mmi=2).fit(FrameExtractor().transform(utterances), genders)
    model = gmmrec.train(voices / "dev", "gender", mixtures=2, mmi=2)
    for ours, theirs in zip(classifier.recogniser_.hmms, model.recogniser.hmms, strict=True):
        np.testing.assert_allclose(ours.gmm.means, theirs.gmm.means, atol=1e-5)


def test_the_estimator_protocol():
    random, labels = np.random.default_rng(0), np.arange(12) % 3 * 10
    matrices = [random.normal(label, 1, (40 + n, 2)) for n, label in enumerate(labels)]
    classifier = GmmClassifier(np.int64(2), mmi=1).fit(matrices, labels)
    assert classifier.predict(matrices).tolist() == labels.tolist()
    np.testing.assert_allclose(classifier.predict_proba(matrices).sum(axis=1), 1)
    assert cross_val_score(classifier, np.stack([matrix[:40] for matrix in matrices]), labels, cv=2).min() == 1
    copy = clone(classifier)
    assert copy.get_params() == classifier.get_params()
    with pytest.raises(NotFittedError):
        copy.predict(matrices)
    for wrong, message in (
        (np.ones((5, 2)), "FrameExtractor"),
        ([np.ones((5, 3))], "expected 2"),
        ([[[0, np.nan]]], "NaN"),
    ):
        with pytest.raises(ValueError, match=message):
            classifier.predict(wrong)
