from dataclasses import replace

import numpy as np
import pytest

from gmmrec.gmm.ml import MlSettings, train_ml
from gmmrec.gmm.mmi import Criterion, MmiSettings, MmiState, collect, measure, train_mmi
from gmmrec.gmm.subsampling import Subsample
from gmmrec.gmm.topology import Topology
from gmmrec.runtime.batch import Batch
from gmmrec.runtime.parallel.shards import Shards

SETTINGS = MlSettings(mixtures=2)
CRITERION = Criterion(3.0, np.log([0.25] * 4), np.ones(4))


def corpus(jobs=1):
    """Classes with plenty of frames, with some, with few, and with plenty in short spans."""
    random = np.random.default_rng(0)
    labels = random.permutation(np.repeat(np.arange(4), [30, 6, 2, 100]))
    matrices = [random.normal(0.3 * label, 1, (400 if label < 3 else 60, 3)) for label in labels]
    return Shards([Batch.of(matrices[part::3]).labelled(labels[part::3]) for part in range(3)], jobs)


def trained(sample):
    *_, state = train_ml(sample.shards, 4, SETTINGS)
    return sample.finish(state)


def test_a_class_loses_only_frames_that_it_can_spare():
    sample = Subsample.of(corpus(), 4, SETTINGS, Topology())
    assert sample.steps.tolist() == [4, 2, 1, 1]
    for whole, taken in zip(sample.whole.items, sample.shards.items, strict=True):
        assert np.array_equal(taken.labels, whole.labels)
        for label, span, kept in zip(whole.labels, whole, taken, strict=True):
            assert np.array_equal(kept, span[:: sample.steps[label]].astype(np.float32))


@pytest.mark.parametrize(("settings", "shape"), [(MlSettings(2, passes=4), Topology()), (SETTINGS, Topology(states=3))])
def test_htks_passes_and_several_states_keep_every_frame(settings, shape):
    whole = corpus()
    sample = Subsample.of(whole, 4, settings, shape)
    *_, state = train_ml(whole, 4, MlSettings(2, passes=1), None, shape)
    assert sample.shards is whole
    assert sample.finish(state) is state


def test_counts_transitions_and_means_are_those_of_all_frames_whatever_the_jobs():
    one, two = (trained(Subsample.of(corpus(jobs), 4, SETTINGS, Topology())) for jobs in (1, 2))
    assert one.frames.tolist() == [12000, 2400, 800, 6000]
    assert [hmm.exits[0] for hmm in one.hmms] == pytest.approx([1 / 400, 1 / 400, 1 / 400, 1 / 60])
    frames = np.concatenate([span for batch in corpus().items for span in batch.select(batch.labels == 0)])
    assert one.hmms[0].gmm.weights @ one.hmms[0].gmm.means == pytest.approx(frames.mean(axis=0), abs=1e-4)
    assert all(np.array_equal(a.gmm.means, b.gmm.means) for a, b in zip(one.hmms, two.hmms, strict=True))


def test_in_mmi_a_class_weighs_as_much_as_with_all_its_frames_and_dev_is_not_reweighted():
    sample = Subsample.of(corpus(), 4, SETTINGS, Topology())
    ml, criterion = trained(sample), replace(CRITERION, steps=sample.steps)
    statistics, (objective, *_) = collect(sample.shards, ml.hmms, criterion)
    whole = measure(sample.whole, ml.hmms, CRITERION)
    assert [own[0][0].counts.sum() for own in statistics] == pytest.approx(ml.frames, rel=1e-3)
    assert objective == pytest.approx(whole[0], rel=0.03)
    start = MmiState(ml.hmms, ml.hmms)
    *_, last = train_mmi(sample.shards, sample.whole, criterion, ml.floors, MmiSettings(mmi=1), start)
    assert last.iterations[0].dev_objective == whole[0]
