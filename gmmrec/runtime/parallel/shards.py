"""Work as a map over shards, and a sum in shard order, so that results do not depend on who did what."""

import collections
import functools
import operator
from collections.abc import Callable, Iterable, Iterator, Sequence
from concurrent.futures import Future, ThreadPoolExecutor
from typing import Any

from gmmrec.runtime.progress import progress


def ordered_map[Item, Result](function: Callable[[Item], Result], items: Iterable[Item], jobs: int) -> Iterator[Result]:
    """`map` on threads. It runs only a little ahead of its consumer, which bounds memory."""
    if jobs == 1:
        yield from map(function, items)
        return
    pool = ThreadPoolExecutor(jobs)
    pending: collections.deque[Future[Result]] = collections.deque()
    try:
        for item in items:
            pending.append(pool.submit(function, item))
            if len(pending) > 3 * jobs:
                yield pending.popleft().result()
        while pending:
            yield pending.popleft().result()
    finally:
        pool.shutdown(cancel_futures=True)


class Shards[Item]:
    """Items that stay where they are while functions travel to them. Here they are in this process.

    For a cluster a function must pickle: a module-level one, or a `functools.partial` of one.
    """

    def __init__(self, items: Sequence[Any], jobs: int = 1) -> None:
        self.items = items
        self.jobs = jobs

    def __len__(self) -> int:
        return len(self.items)

    def map[Result](self, function: Callable[[Item], Result]) -> Iterator[Result]:
        return ordered_map(function, self.items, min(self.jobs, max(1, len(self))))

    def sum[Result](self, function: Callable[[Item], Result]) -> Result:
        return functools.reduce(operator.add, self.map(function))

    def compute[Result](self, function: Callable[[Item], Result], title: str) -> Shards[Result]:
        """New shards from a costly function. Each is kept where it was made."""
        return Shards(list(progress(self.map(function), title, len(self))), self.jobs)

    def derive[Result](self, function: Callable[..., Result], *arguments: Sequence[Any]) -> Shards[Result]:
        """New shards from a cheap `function(item, *its own arguments)`, such as a view. It may run on each use."""
        return Shards([function(*call) for call in zip(self.items, *arguments, strict=True)], self.jobs)
