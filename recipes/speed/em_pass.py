"""One EM pass against scikit-learn's, and against the same arithmetic as plain matrix products."""

import json
import os
import sys
import warnings

import numpy as np
from material import read_arguments
from sklearn.mixture import GaussianMixture
from threadpoolctl import threadpool_limits
from timing import fastest, publish, run

from gmmrec import FrontEnd, read_data
from gmmrec.features.store.extraction import Extraction
from gmmrec.features.store.frames import FeatureStore
from gmmrec.gmm.ml import Floors, MlState, reestimate
from gmmrec.gmm.model import Gmm, Hmm
from gmmrec.runtime.batch import Batch
from gmmrec.runtime.jit.simd import LANES
from gmmrec.runtime.options import Runtime
from gmmrec.runtime.parallel.shards import Shards

AVX2 = {"NUMBA_CPU_NAME": "haswell", "NUMBA_CPU_FEATURES": "+avx,+avx2,+fma", "OPENBLAS_CORETYPE": "Haswell"}
WORK = 1 << 29  # Frames times Gaussians in one timed pass, as far as the corpus has the frames.


def measure(gaussians: int, batches: list[Batch], flops: float) -> list[str]:
    sizes = np.cumsum([len(batch.frames) for batch in batches])
    batches = batches[: np.searchsorted(sizes, WORK // gaussians) + 1]
    frames = np.concatenate([batch.frames for batch in batches])
    means = np.random.default_rng(0).choice(frames, gaussians, replace=False)
    gmm = Gmm(np.full(gaussians, 1 / gaussians), means, np.tile(frames.var(axis=0), (gaussians, 1)))
    state = MlState((Hmm.one_state(gmm, 0.01),), Floors(0.01 * frames.var(axis=0)), np.empty(0), np.empty(0), ())
    one, two = (len(frames) / fastest(lambda jobs=jobs: reestimate(Shards(batches, jobs), state), 5) for jobs in (1, 2))

    some = frames[: WORK // 32 // gaussians]  # scikit-learn holds every posterior at once.
    start = {"weights_init": gmm.weights, "means_init": means, "precisions_init": 1 / gmm.variances}
    peer = GaussianMixture(gaussians, covariance_type="diag", tol=0, reg_covar=0.01, init_params="random", **start)
    # A fit also initialises and labels, so a pass is the difference between a longer and a shorter one.
    short, long = (fastest(lambda n=n: peer.set_params(max_iter=n).fit(some), 2) for n in (1, 5))
    theirs = len(some) * 4 / (long - short)
    limit = flops / (4 * gaussians * (2 * frames.shape[1] + 1))
    speeds = [f"{one / 1e6:.3g}", f"{theirs / 1e6:.3g}", f"{one / theirs:.1f}x", f"{100 * one / limit:.0f} %"]
    return ["AVX-512" if LANES == 16 else "AVX2", str(gaussians), *speeds, f"{two / one:.2f}x"]


given = read_arguments(__doc__)
warnings.simplefilter("ignore")  # scikit-learn reports that one pass has not converged.
store = FeatureStore.build(read_data([given.train]), Extraction(FrontEnd(), Runtime()))
with threadpool_limits(1):
    square = np.ones((2048, 2048), np.float32)
    sgemm = 2 * 2048**3 / fastest(lambda: square @ square, 5)
    rows = [measure(gaussians, list(store.shards.items), sgemm) for gaussians in (32, 256, 2048)]
if "NUMBA_CPU_NAME" in os.environ:
    print(json.dumps(rows))
else:
    publish(
        "One EM pass",
        "Millions of frames per second on one core, in 39 dimensions and float32, on real features. The limit is the "
        f"pass's two matrix products at the core's SGEMM rate, {sgemm / 1e9:.0f} GFLOP/s. In the AVX2 rows, numba and "
        "OpenBLAS are both held to those instructions, and the limit is measured again.",
        ["instructions", "Gaussians", "gmmrec", "scikit-learn", "faster by", "of the limit", "two threads against one"],
        rows + (json.loads(run([sys.executable, *sys.argv], **AVX2).output) if LANES == 16 else []),
    )
