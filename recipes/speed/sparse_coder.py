"""The sparse coder of the snmf system against scikit-learn's, at the same error."""

import argparse
import warnings
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
from sklearn.decomposition import sparse_encode
from threadpoolctl import threadpool_limits
from timing import OUTPUT_OPTIONS, fastest, publish

from gmmrec import read_data
from gmmrec.audio.noise import seeded
from gmmrec.features.store.extraction import Extraction
from gmmrec.features.store.frames import FeatureStore
from gmmrec.runtime.options import Runtime
from gmmrec.systems.snmf.coder import SparseCoder
from gmmrec.systems.snmf.dictionary import learn_dictionary
from gmmrec.systems.snmf.preparation import SignSplit
from gmmrec.systems.snmf.recogniser import SnmfSettings

SETTINGS = SnmfSettings()
# Each peer's settings, from the cheapest to the most exact.
PENALTIES = [{"alpha": round(0.3 * 0.8**step, 4), "positive": True} for step in range(20)]
PEERS = {"omp": [{"n_nonzero_coefs": count} for count in range(1, 17)], "lasso_lars": PENALTIES, "lasso_cd": PENALTIES}
PROBED = 100  # Frames on which those settings are tried.

parser = argparse.ArgumentParser(description=__doc__, parents=[OUTPUT_OPTIONS])
parser.add_argument("data", type=Path, help="a data directory, such as CORPORA/saa/dev")
parser.add_argument("--frames", type=int, default=1000, help="default: %(default)s")
arguments = parser.parse_args()

store = FeatureStore.build(read_data([arguments.data]), Extraction(SETTINGS.front_end, Runtime()))
cepstra = np.concatenate(list(store.shards.map(lambda batch: batch.frames)))
prepared = seeded("order").permutation(SignSplit.fit(cepstra)(cepstra))
frames, learnt = prepared[: arguments.frames], prepared[arguments.frames :][: SETTINGS.frames_per_class]


def peer_error(atoms: np.ndarray, rows: np.ndarray, **options: Any) -> float:
    return float(np.square(rows - sparse_encode(rows, atoms, **options) @ atoms).sum(axis=1).mean())


table = []
with threadpool_limits(1), warnings.catch_warnings(action="ignore"):  # Of scikit-learn's convergence.
    for size in (SETTINGS.atoms, 7 * SETTINGS.atoms):
        atoms = learn_dictionary(learnt, size, SETTINGS.cardinality, SETTINGS.iterations, seeded("atoms"))
        coder = SparseCoder(atoms, SETTINGS.cardinality)
        errors, ours = coder(frames).errors, fastest(partial(coder, frames), repeats=10)
        results = [(f"gmmrec, {SETTINGS.cardinality} atoms", errors.mean(), ours)]
        for algorithm, ladder in PEERS.items():
            # The last setting that is no more exact than ours, so that the peer never does more work than it must.
            options = ladder[0]
            for candidate in ladder[1:]:
                if peer_error(atoms, frames[:PROBED], algorithm=algorithm, **candidate) < errors[:PROBED].mean():
                    break
                options = candidate
            name = f"scikit-learn {algorithm}, " + ", ".join(f"{key}={value}" for key, value in options.items())
            seconds = fastest(partial(sparse_encode, frames, atoms, algorithm=algorithm, **options), repeats=2)
            results.append((name, peer_error(atoms, frames, algorithm=algorithm, **options), seconds))
        table += [
            [name, size, f"{100 * error:.1f} %", f"{len(frames) / seconds:.0f}", f"{seconds / ours:.0f}"]
            for name, error, seconds in results
        ]
publish(
    "Sparse coding",
    f"{len(frames)} frames of speech, as the `snmf` system prepares them, over as many atoms as one class has and as"
    " seven have; one thread, the best of several runs. Each algorithm of `sparse_encode` gets the setting whose error"
    " is next above ours. Its `omp` cannot keep weights positive, so it solves an easier problem.",
    ["coder", "atoms", "energy unexplained", "frames per second", "x gmmrec's time"],
    table,
)
