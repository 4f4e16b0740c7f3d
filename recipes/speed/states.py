"""One Baum-Welch pass with three states of 8 Gaussians, against one state of 24 and against hmmlearn."""

import argparse
import collections
import logging
from pathlib import Path

import numpy as np
from hmmlearn.hmm import GMMHMM
from threadpoolctl import threadpool_limits
from timing import OUTPUT_OPTIONS, fastest, publish

from gmmrec import FrontEnd, read_data
from gmmrec.features.store.extraction import Extraction
from gmmrec.features.store.frames import FeatureStore
from gmmrec.gmm.ml import MlSettings, MlState, reestimate, train_ml
from gmmrec.gmm.topology import Topology
from gmmrec.runtime.batch import Batch
from gmmrec.runtime.options import Runtime
from gmmrec.runtime.parallel.shards import Shards

MODELS = {
    "1 state of 24": (Topology(1), 24),
    "3 states of 8, chain": (Topology(3), 8),
    "3 states of 8, ergodic": (Topology(3, "ergodic"), 8),
}


def hmmlearn_seconds_per_frame(state: MlState, batch: Batch) -> float:
    """From the same mixtures. A fit also initialises, so a pass is the difference between a longer and a shorter."""
    hmm, frames = state.hmms[0], np.concatenate(list(batch), dtype=np.float64)
    inner = hmm.transitions[1:-1, 1:-1]

    def fit(passes: int) -> None:
        peer = GMMHMM(len(inner), hmm.size, covariance_type="diag", n_iter=passes, tol=-np.inf, init_params="")
        peer.startprob_, peer.transmat_ = hmm.transitions[0, 1:-1], inner / inner.sum(axis=1, keepdims=True)
        peer.weights_, peer.means_, peer.covars_ = (
            np.array([getattr(gmm, name) for gmm in hmm.states]) for name in ("weights", "means", "variances")
        )
        peer.fit(frames, batch.lengths)

    short, long = (fastest(lambda passes=passes: fit(passes), 2) for passes in (1, 4))
    return (long - short) / 3 / len(frames)


parser = argparse.ArgumentParser(description=__doc__, parents=[OUTPUT_OPTIONS])
parser.add_argument("corpus", type=Path, help="a folder with the data directory train")
given = parser.parse_args()
logging.getLogger("hmmlearn").setLevel(logging.ERROR)
store = FeatureStore.build(read_data([given.corpus / "train"]), Extraction(FrontEnd(), Runtime()))
shards, frame_count = Shards(list(store.shards.items)), store.inventory.frames.sum()
rows, times = [], []
with threadpool_limits(1):
    for name, (topology, mixtures) in MODELS.items():
        trained = collections.deque(train_ml(shards, 1, MlSettings(mixtures, passes=2), None, topology), 1).pop()
        times.append(fastest(lambda trained=trained: reestimate(shards, trained), 9))
        theirs = frame_count * hmmlearn_seconds_per_frame(trained, shards.items[0].select(slice(32)))
        ratios = f"{times[-1] / times[0]:.2f}x", f"{theirs:.2g}", f"{theirs / times[-1]:.0f}x"
        rows.append([name, f"{times[-1]:.3f}", *ratios])
publish(
    "A pass with several states",
    f"Seconds for one Baum-Welch pass on one core, over {frame_count:,} frames of 39 values. hmmlearn's `GMMHMM` is "
    "timed on the first 32 utterances, and scaled up by frames.",
    ["model", "gmmrec", "against one state", "hmmlearn", "faster by"],
    rows,
)
