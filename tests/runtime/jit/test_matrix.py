import os
import subprocess
import sys

KERNELS = """
import sys
import numpy as np
from gmmrec.runtime.jit import matrix
from gmmrec.runtime.jit.compiling import kernel
from gmmrec.runtime.jit.simd import LANES

@kernel
def wide(left, right, out):
    matrix._wide_panel(left, right, out, np.int64(len(right)), np.int64(0), np.bool_(False))

@kernel
def narrow(left, right, out):
    matrix._narrow_panel(left, right, out, np.int64(len(right)), np.int64(0), np.bool_(False))

for name in sys.argv[1:]:
    out = np.zeros((4, 8 * LANES), np.float32)
    globals()[name](np.ones((4, 3), np.float32), np.ones((3, 8 * LANES), np.float32), out)
    assert np.count_nonzero(out[0]) == {"wide": matrix.WIDE, "narrow": LANES}[name], name
"""


def test_kernels_cached_by_different_processes_keep_their_own_panels(tmp_path):
    (tmp_path / "kernels.py").write_text(KERNELS)
    environment = os.environ | {"NUMBA_CACHE_DIR": str(tmp_path)}
    for names in (["wide"], ["narrow"], ["wide", "narrow"]):
        subprocess.run([sys.executable, tmp_path / "kernels.py", *names], env=environment, check=True)
