"""Choosing who does the work."""

from collections.abc import Sequence

from gmmrec.errors import GmmrecError
from gmmrec.runtime.options import Runtime
from gmmrec.runtime.parallel.shards import Shards


def share_out[Item](items: Sequence[Item], runtime: Runtime) -> Shards[Item]:
    if runtime.scheduler is None:
        return Shards(items, runtime.jobs)
    try:
        from gmmrec.runtime.parallel.cluster import ClusterShards
    except ModuleNotFoundError as error:
        raise GmmrecError(
            f"a cluster needs {error.name}: install gmmrec with its extra, as in pip install '.[cluster]'"
        ) from None
    return ClusterShards.of(items, runtime.scheduler)
