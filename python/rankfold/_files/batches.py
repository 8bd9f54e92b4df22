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
    """Gathers batches of cells."""

    def __init__(self) -> None:
        self._chunks: list[pa.Array] = []

    def add(self, cells: pa.ChunkedArray) -> None:
        self._chunks += cells.chunks

    def joined(self, later: Sequence[Any]) -> Any:
        chunks = [chunk for part in (self, *later) for chunk in part._chunks]
        return pa.chunked_array(chunks, None if chunks else pa.large_string())


class CodedColumn:
    """Codes each batch of text while it is still in the cache, and keeps only the codes."""

    def __init__(self) -> None:
        self._coder = _core.TextCoder()
        self._codes = bytearray()  # It grows without being copied.

    def add(self, cells: pa.ChunkedArray) -> None:
        self._codes += self._coder.code(_cells.packed(cells)).data

    def joined(self, later: Sequence[CodedColumn]) -> Coded:
        values = _cells.unpacked(*self._coder.texts()).chunks
        for part in later:
            np.frombuffer(part._codes, np.int32)[:] += sum(map(len, values))
            self._codes += part._codes
            part._codes.clear()
            values += _cells.unpacked(*part._coder.texts()).chunks
        return Coded(pa.chunked_array(values), np.frombuffer(self._codes, np.int32))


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
