"""Choosing who does the work."""

from collections.abc import Sequence

from gmmrec.runtime.options import Runtime
from gmmrec.runtime.shards import Item, Shards


def share_out(items: Sequence[Item], runtime: Runtime) -> Shards[Item]:
    return Shards(items, runtime.jobs)
