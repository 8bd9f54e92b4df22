"""Reading a large file a batch at a time, on several threads."""

from __future__ import annotations

import itertools
import threading
from collections.abc import Iterable, Sequence
from concurrent.futures import ThreadPoolExecutor
from typing import Any

import numpy as np
import pyarrow as pa

from rankfold import _cells, _core, _options
from rankfold._coded import Coded


class Column:
    """Gathers batches of cells from runs of consecutive rows, which threads fill side by side."""

    def __init__(self, most_rows: Sequence[int]) -> None:
        self._runs: list[list[pa.Array]] = [[] for _ in most_rows]

    def add(self, run: int, cells: pa.ChunkedArray) -> None:
        self._runs[run] += cells.chunks

    def finish(self) -> Any:
        return pa.chunked_array([chunk for run in self._runs for chunk in run], pa.large_string())


class CodedColumn:
    """Likewise, but it codes each batch while that is in the cache, and keeps only the codes."""

    def __init__(self, most_rows: Sequence[int]) -> None:
        self._coders = [_core.TextCoder() for _ in most_rows]
        *self._starts, total = itertools.accumulate(most_rows, initial=0)
        self._ends = list(self._starts)
        self._codes = np.empty(total, np.int32)

    def add(self, run: int, cells: pa.ChunkedArray) -> None:
        start, self._ends[run] = self._ends[run], self._ends[run] + len(cells)
        self._coders[run].code(_cells.packed(cells), self._codes[start : self._ends[run]])

    def finish(self) -> Coded:
        values: list[pa.Array] = []
        row = 0
        for coder, start, end in zip(self._coders, self._starts, self._ends, strict=True):
            if values:  # Its codes follow those before it, and so do its rows.
                first = sum(map(len, values))
                np.add(self._codes[start:end], first, out=self._codes[row : row + end - start])
            row += end - start
            values += _cells.unpacked(*coder.texts()).chunks
        return Coded(pa.chunked_array(values), self._codes[:row])


def thread_count(threads: int | None) -> int:
    return _options.threads(threads) or _core.default_threads()


def in_runs(batches: list[Any], threads: int) -> list[list[Any]]:
    """A run of consecutive batches for each thread."""
    share = max(-(-len(batches) // threads), 1)
    return [batches[first : first + share] for first in range(0, len(batches), share)]


def run_all(tasks: Sequence[Iterable[None]], threads: int) -> None:
    """Each task yields after every batch. That is where an error or Ctrl-C stops the others."""
    stop = threading.Event()

    def run(task: Iterable[None]) -> None:
        for _ in itertools.takewhile(lambda _: not stop.is_set(), task):
            pass

    with ThreadPoolExecutor(threads) as pool:
        try:
            list(pool.map(run, tasks))
        finally:
            stop.set()
