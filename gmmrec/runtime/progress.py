"""Progress bars, shown on a terminal or in a notebook once a job has taken over a second."""

import sys
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from contextvars import ContextVar

_SHOWN = ContextVar("progress", default=True)


def bars_are_shown() -> bool:
    return _SHOWN.get() and (_in_notebook() or (sys.stderr is not None and sys.stderr.isatty()))


def progress[Item](items: Iterable[Item], title: str, total: int | None = None) -> Iterable[Item]:
    if not bars_are_shown():
        return items
    from tqdm import tqdm  # Not tqdm.auto, which warns in a notebook that lacks ipywidgets.

    return tqdm(items, title, total, leave=False, delay=1)


@contextmanager
def showing_progress(shown: bool) -> Iterator[None]:
    """Once bars are off, nothing inside the block turns them on."""
    token = _SHOWN.set(shown and _SHOWN.get())
    try:
        yield
    finally:
        _SHOWN.reset(token)


def without_progress[Item](items: Iterator[Item]) -> Iterator[Item]:
    """Bars are off while an item is made, and as they were while the caller uses it."""
    while True:
        with showing_progress(False):
            try:
                item = next(items)
            except StopIteration:
                return
        yield item


def _in_notebook() -> bool:
    """Jupyter, Colab and VS Code run a kernel, whose standard error is no terminal but redraws a line as one does."""
    shell = sys.modules["IPython"].get_ipython() if "IPython" in sys.modules else None
    return hasattr(shell, "kernel")
