"""What an operation is compared with: a peer, and the least time that this machine allows."""

import statistics
import subprocess
import threading
import time
from collections.abc import Callable, Collection
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass

import numpy as np

from operations.shapes import SHAPES, Workload

LEAST_SECONDS = 0.1
ONCE_SECONDS = 1


@dataclass
class Trial:
    ours: Callable
    peer: Callable | None
    bytes: float = 0  # The least that must be read and written.
    flops: float = 0
    cpp: Callable | None = None  # Gives the model that driver.cpp is to load.


@dataclass
class Operation:
    name: str
    peer: str
    prepare: Callable[[Workload], Trial | None]
    cpp: str = ""  # Its name in driver.cpp.
    shapes: Collection[str] = tuple(SHAPES)


def timed(job):
    """LIBMF now and then deadlocks at the end of a very short fit. That run is made again."""
    start = time.perf_counter()
    try:
        job()
    except TimeoutError, subprocess.TimeoutExpired:
        return timed(job)
    return time.perf_counter() - start


def patience(w):
    return 3 + w.size / 50_000


def giving_up(seconds, job):
    (thread := threading.Thread(target=job, daemon=True)).start()
    thread.join(seconds)
    if thread.is_alive():
        raise TimeoutError


def typical(job):
    """The median of at least three runs after a first; but a long job runs only once."""
    if (first := timed(job)) > ONCE_SECONDS:
        return first
    seconds = []
    while len(seconds) < 3 or sum(seconds) < LEAST_SECONDS:
        seconds.append(timed(job))
    return statistics.median(seconds)


class Machine:
    """Its best rates: bytes that NumPy copies, read plus written, and OpenBLAS's operations."""

    def __init__(self, threads):
        sources, targets = np.ones((2, threads, 1 << 25))
        with ThreadPoolExecutor(threads) as pool:
            copies = [timed(lambda: list(pool.map(np.copyto, targets, sources))) for _ in range(5)]
        self.bandwidth = 2 * sources.nbytes / min(copies)
        square = np.ones((2048, 2048), np.float32)
        self.flops = 2 * 2048**3 / min(timed(lambda: square @ square) for _ in range(5))

    def bound(self, trial):
        return max(trial.bytes / self.bandwidth, trial.flops / self.flops)
