"""Shards on a Dask cluster. Workers keep what they compute; functions travel to it, and results come back."""

import atexit
import collections
import contextlib
import functools
import logging
import math
import operator
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import CancelledError
from dataclasses import dataclass
from typing import Any

from dask.sizeof import sizeof
from distributed import Client, Future, KilledWorker

import gmmrec
from gmmrec.errors import GmmrecError
from gmmrec.runtime.batch import Batch
from gmmrec.runtime.parallel.shards import Shards
from gmmrec.runtime.progress import progress

CONNECT_SECONDS = 15
# Dask spends about as long on a task as the kernel does on a shard, so a task takes a bundle of them.
_BUNDLES_WANTED, _LARGEST_BUNDLE = 16, 64
_FAN_IN = 32

logger = logging.getLogger(__name__)
_clients: dict[str, Client] = {}


@dataclass
class _Bundle:
    items: list[Any]


@sizeof.register(_Bundle)
def _bundle_bytes(bundle: _Bundle) -> int:
    """Tells Dask that frames are too heavy to move, and when to spill them to disk."""
    parts = [part for item in bundle.items for part in (item if isinstance(item, tuple) else (item,))]
    return sum(part.frames.nbytes if isinstance(part, Batch) else 1000 for part in parts)


@dataclass(frozen=True)
class _Work:
    """What to do with each item of one bundle. As an opaque object, Dask does not search it for tasks."""

    steps: tuple[tuple[Callable[..., Any], tuple[Sequence[Any], ...]], ...]
    items: Sequence[Any] | None  # Until they are on the workers. Dask can then redo whatever a lost worker held.

    def results(self, bundle: _Bundle | None) -> Iterator[Any]:
        items = iter(bundle.items if bundle else self.items or ())
        for function, arguments in self.steps:
            items = map(function, items, *arguments, strict=False)
        return items


def _keep(work: _Work, bundle: _Bundle | None) -> _Bundle:
    return _Bundle(list(work.results(bundle)))


def _add(work: _Work, bundle: _Bundle | None) -> Any:
    return functools.reduce(operator.add, work.results(bundle))


def _add_all(*parts: Any) -> Any:
    return functools.reduce(operator.add, parts)


@dataclass(frozen=True)
class _Share:
    """Some neighbouring shards."""

    places: slice
    held: Future | None
    work: _Work

    def then(self, function: Callable[..., Any], *arguments: Sequence[Any]) -> _Share:
        step = function, tuple(values[self.places] for values in arguments)
        return _Share(self.places, self.held, _Work((*self.work.steps, step), self.work.items))


class ClusterShards[Item](Shards[Item]):
    """Bundles depend on the number of shards alone, so sums are the same whichever workers come and go."""

    def __init__(self, client: Client, shares: list[_Share]) -> None:
        self._client, self._shares = client, shares

    @classmethod
    def of(cls, items: Sequence[Item], scheduler: Client | str) -> ClusterShards[Item]:
        size = min(max(1, math.ceil(len(items) / _BUNDLES_WANTED)), _LARGEST_BUNDLE)
        places = [slice(first, min(first + size, len(items))) for first in range(0, len(items), size)]
        client = _connect(scheduler) if isinstance(scheduler, str) else scheduler
        _check_workers(client)
        return cls(client, [_Share(place, None, _Work((), items[place])) for place in places])

    def __len__(self) -> int:
        return self._shares[-1].places.stop if self._shares else 0

    def map[Result](self, function: Callable[[Item], Result]) -> Iterator[Result]:
        ahead = 4 * max(1, sum(self._client.nthreads().values()))
        pending: collections.deque[Future] = collections.deque()
        with _clear_failures():
            for share in self._shares:
                pending += self._submit(_keep, function, [share])
                if len(pending) > ahead:
                    yield from pending.popleft().result().items
            while pending:
                yield from pending.popleft().result().items

    def sum[Result](self, function: Callable[[Item], Result]) -> Result:
        with _clear_failures():
            parts = self._submit(_add, function, self._shares)
            while len(parts) > _FAN_IN:
                parts = [
                    self._client.submit(_add_all, *parts[at : at + _FAN_IN]) for at in range(0, len(parts), _FAN_IN)
                ]
            return _add_all(*self._client.gather(parts))

    def compute[Result](self, function: Callable[[Item], Result], title: str) -> ClusterShards[Result]:
        with _clear_failures():
            futures = self._submit(_keep, function, self._shares)
            for future in progress(futures, title):
                if error := future.exception():
                    raise error
        pairs = zip(self._shares, futures, strict=True)
        return ClusterShards(self._client, [_Share(share.places, future, _Work((), None)) for share, future in pairs])

    def derive[Result](self, function: Callable[..., Result], *arguments: Sequence[Any]) -> ClusterShards[Result]:
        return ClusterShards(self._client, [share.then(function, *arguments) for share in self._shares])

    def _submit(self, task: Callable[..., Any], function: Callable[..., Any], shares: list[_Share]) -> list[Future]:
        works = [share.then(function).work for share in shares]
        return self._client.map(task, works, [share.held for share in shares], pure=False)


def _connect(address: str) -> Client:
    """One connection serves all the steps of a run, unless the scheduler has gone away meanwhile."""
    if address in _clients and _clients[address].status == "running":
        return _clients[address]
    try:
        client = _clients[address] = Client(address, timeout=CONNECT_SECONDS, set_as_default=False)
    except (OSError, ValueError) as error:
        raise GmmrecError(f"cannot reach a Dask scheduler at {address}: {error}") from None
    atexit.register(client.close)
    return client


def _check_workers(client: Client) -> None:
    if not client.nthreads():
        logger.warning("the scheduler has no workers yet: waiting for one")
        client.wait_for_workers(1)
    # Written with builtins alone, so that it also runs on a worker without gmmrec.
    for worker, version in client.run(lambda: __import__("gmmrec").__version__, on_error="return").items():
        if isinstance(version, str | ImportError) and version != gmmrec.__version__:
            raise GmmrecError(f"worker {worker} needs gmmrec {gmmrec.__version__}, but has: {version}")


@contextlib.contextmanager
def _clear_failures() -> Iterator[None]:
    try:
        yield
    except KilledWorker as error:
        raise GmmrecError(f"workers keep dying on one task, perhaps for lack of memory: {error}") from None
    except CancelledError:
        raise GmmrecError("the connection to the Dask scheduler was lost; run the command again to resume") from None
