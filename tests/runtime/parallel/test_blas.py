import numpy  # noqa: F401 - loads the library whose threads are counted
from threadpoolctl import threadpool_info, threadpool_limits

from gmmrec.runtime.parallel import blas


def counts():
    return {pool["num_threads"] for pool in threadpool_info() if pool["user_api"] == "blas"}


def test_the_limit_lasts_until_the_last_user_leaves_in_whatever_order():
    blas._controller.cache_clear()  # Other tests may have loaded more libraries since.
    with threadpool_limits(2):
        before, first, second = counts(), blas.one_blas_thread(), blas.one_blas_thread()
        first.__enter__()
        second.__enter__()
        first.__exit__(None, None, None)
        assert counts() <= {1}
        second.__exit__(None, None, None)
        assert counts() == before
