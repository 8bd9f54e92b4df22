"""Reading a large file a batch at a time, on several threads."""

import itertools
from collections.abc import Sequence
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import DTypeLike, NDArray

from rankfold import _cells, _core
from rankfold._coded import Coded


class Column:
    """Gathers batches of cells from runs of consecutive rows, which threads fill side by side."""

    def __init__(self, most_rows: Sequence[int]) -> None:
        self._runs: list[list[pa.Array]] = [[] for _ in most_rows]

    def add(self, run: int, cells: pa.ChunkedArray) -> None:
        self._runs[run] += cells.chunks

    def finish(self) -> Any:
        return pa.chunked_array([chunk for run in self._runs for chunk in run], pa.large_string())


class _ArrayColumn:
    """One array, in which each run has room for the most rows that it may have."""

    def __init__(self, most_rows: Sequence[int], dtype: DTypeLike) -> None:
        *self._starts, total = itertools.accumulate(most_rows, initial=0)
        self._ends = list(self._starts)
        self._array = np.empty(total, dtype)

    def _room(self, run: int, rows: int) -> NDArray[Any]:
        self._ends[run] += rows
        return self._array[self._ends[run] - rows : self._ends[run]]

    def _closed_up(self) -> NDArray[Any]:
        row = 0
        for start, end in zip(self._starts, self._ends, strict=True):
            self._array[row : row + end - start] = self._array[start:end]
            row += end - start
        return self._array[:row]


class CodedColumn(_ArrayColumn):
    """It codes each batch of text while that is in the cache, and keeps only the codes."""

    def __init__(self, most_rows: Sequence[int]) -> None:
        super().__init__(most_rows, np.int32)
        self._coders = [_core.TextCoder() for _ in most_rows]

    def add(self, run: int, cells: pa.ChunkedArray) -> None:
        texts = _cells.packed(cells.fill_null("") if cells.null_count else cells)
        self._coders[run].code(texts, self._room(run, len(cells)))

    def finish(self) -> Coded:
        values: list[pa.Array] = []
        for coder, start, end in zip(self._coders, self._starts, self._ends, strict=True):
            if values:  # Its codes follow those before it.
                self._array[start:end] += sum(map(len, values))
            values += _cells.unpacked(*coder.texts()).chunks
        return Coded(pa.chunked_array(values), self._closed_up())


class MisfitError(Exception):
    """A column has a cell that the type of its `NumberColumn` cannot hold."""


class NumberColumn(_ArrayColumn):
    """It keeps numbers in the type that the core takes. Text must be all digits."""

    def add(self, run: int, cells: pa.ChunkedArray) -> None:
        dtype = self._array.dtype
        if _cells.is_text(cells) and not pc.all(pc.ascii_is_decimal(cells), min_count=0).as_py():
            raise MisfitError
        try:
            whole = cells.cast(pa.int64()) if _cells.is_text(cells) else cells
            numbers = whole.cast(pa.from_numpy_dtype(dtype), safe=dtype.kind == "i")
        except pa.ArrowInvalid:
            raise MisfitError from None
        if numbers.null_count and dtype.kind == "i":
            raise MisfitError
        room = self._room(run, len(cells))
        room[:] = _cells.as_numpy(numbers, dtype)
        if dtype.kind == "f" and np.isinf(room).any():  # The error is to show the cell as it was.
            raise MisfitError

    def finish(self) -> NDArray[Any]:
        return self._closed_up()
