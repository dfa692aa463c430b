"""Long work: it goes in batches, reports its progress, and pauses so that other processes can write."""

import gc
import time
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import contextmanager
from itertools import islice
from typing import TypeVar

# Called with the stage's name, the units done and the units in all.
Progress = Callable[[str, int, int], None]
T = TypeVar("T")
_ITEMS_A_COMMIT = 50
# SQLite has no queue: a waiting writer tries again every 0.1 s, and gets in only if it then finds the store free.
_PAUSE_SECONDS = 0.11
_SECONDS_BETWEEN_PAUSES = 0.75
_OBJECTS_A_COLLECTION = 50_000


class Pace:
    """A `Progress` that now and then pauses. Progress is reported between transactions, so the store is free then."""

    def __init__(self, progress: Progress) -> None:
        self._progress = progress
        self._last_pause = time.monotonic()

    def __call__(self, stage: str, done: int, total: int) -> None:
        self._progress(stage, done, total)
        if time.monotonic() - self._last_pause > _SECONDS_BETWEEN_PAUSES:
            time.sleep(_PAUSE_SECONDS)
            self._last_pause = time.monotonic()

    def batches(self, stage: str, items: Sequence[T]) -> Iterator[Sequence[T]]:
        """The items, in batches small enough for a short transaction."""
        return with_progress(self, stage, items, _ITEMS_A_COMMIT)


@contextmanager
def rare_collections() -> Iterator[None]:
    """A batch holds many objects and few cycles, so to search them for garbage as often as usual is a waste."""
    usual, *older = gc.get_threshold()
    if not 0 < usual < _OBJECTS_A_COLLECTION:  # The program has chosen otherwise, or another thread has been here.
        yield
        return
    gc.set_threshold(_OBJECTS_A_COLLECTION, *older)
    try:
        yield
    finally:
        gc.set_threshold(usual, *older)


def silent(stage: str, done: int, total: int) -> None:
    """Report to nobody."""


def batched(items: Iterable[T], size: int) -> Iterator[tuple[T, ...]]:
    """`itertools.batched`, which Python 3.11 lacks."""
    rest = iter(items)
    while batch := tuple(islice(rest, size)):
        yield batch


def with_progress(progress: Progress, stage: str, items: Sequence[T], size: int) -> Iterator[Sequence[T]]:
    """Each batch is reported once it has been dealt with."""
    for start in range(0, len(items), size):
        yield items[start : start + size]
        progress(stage, min(start + size, len(items)), len(items))
