import numpy as np
import pytest

import gmmrec
from gmmrec.corpus.targets import resolve_task
from gmmrec.features.store.extraction import Extraction
from gmmrec.features.voice.frontend import VoiceFrontEnd
from gmmrec.runtime.options import Runtime
from gmmrec.systems.examples import Examples, in_task
from gmmrec.systems.pooled import pools


@pytest.fixture(scope="module")
def examples(voices):
    data = gmmrec.read_data([voices / "test"])
    return Examples.extract(
        *in_task(resolve_task("gender", data), data), Extraction(VoiceFrontEnd(), Runtime(cache=False))
    )


def frame_counts(batch):
    return batch.lengths[:, None].astype(np.float32)


def totals(pooled):
    return sorted(float(sums[0]) for _, sums in pooled)


def test_pools_that_wait_in_a_file_add_up_as_the_others_do(examples, monkeypatch):
    monkeypatch.setattr(pools, "MOST_OPEN_POOLS", 1)
    rows, frames = np.arange(len(examples.used)), examples.store.inventory.frames
    mixed = pools.Pools(np.r_[rows, rows], np.r_[rows % 3, 3 + rows])
    assert totals(mixed.sums(examples, frame_counts)) == sorted([*np.bincount(rows % 3, frames), *frames])


def test_a_degraded_utterance_without_frames_holds_up_no_pool(examples):
    def effect(utterance):
        is_lost = utterance.id in {examples.utterances[row].id for row in (1, 2, 3)}
        return lambda samples, rate, random: samples * (not is_lost)

    plan, frames = pools.Pools(np.arange(6), np.arange(6) // 2), examples.store.inventory.frames
    assert totals(plan.degraded_sums(examples, frame_counts, effect)) == sorted([frames[0], frames[4] + frames[5]])
