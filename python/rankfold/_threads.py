"""Batches of work that release the GIL, on several threads."""

import itertools
import threading
from collections.abc import Callable, Iterable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor

from rankfold import _core, _options


def thread_count(threads: int | None) -> int:
    return _options.threads(threads) or _core.default_threads()


def in_runs[T](batches: list[T], threads: int) -> list[Sequence[T]]:
    """A run of consecutive batches for each thread."""
    return list(itertools.batched(batches, max(-(-len(batches) // threads), 1), strict=False))


def side_by_side[A, B](call: Callable[[A], B], batches: Iterable[A], threads: int) -> Iterator[B]:
    """As `map`, with a few batches under way at a time."""
    if not _can_share(threads):
        yield from map(call, batches)
        return
    with ThreadPoolExecutor(threads) as pool:
        yield from pool.map(call, batches, buffersize=2 * threads)


def run_all(tasks: Sequence[Iterable[None]], threads: int) -> None:
    """Each task yields after every batch. That is where an error or Ctrl-C stops the others."""
    stop = threading.Event()

    def run(task: Iterable[None]) -> None:
        for _ in itertools.takewhile(lambda _: not stop.is_set(), task):
            pass

    if not _can_share(min(threads, len(tasks))):
        return run(itertools.chain(*tasks))
    with ThreadPoolExecutor(threads) as pool:
        try:
            list(pool.map(run, tasks))
        finally:
            stop.set()


def _can_share(threads: int) -> bool:
    """Pools take no work once the main thread has ended, as in ``atexit``."""
    return threads > 1 and threading.main_thread().is_alive()
