"""A long column of few values, held as those and a code for each row. What is done to the values
alone costs next to nothing."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import Any

import numpy as np
from numpy.typing import NDArray
lazy import pyarrow as pa

from rankfold._core import CellError


class Coded:
    def __init__(self, values: pa.ChunkedArray, codes: NDArray[np.int32]) -> None:
        """A value may be there twice."""
        self.values, self.codes = values, codes

    def with_values(self, change: Callable[[pa.ChunkedArray], pa.ChunkedArray]) -> Coded:
        with self._errors_by_row():
            return Coded(change(self.values), self.codes)

    def converted(self, convert: Callable[[pa.ChunkedArray], NDArray[Any]]) -> NDArray[Any]:
        """What ``convert`` makes of each row's value."""
        with self._errors_by_row():
            table = convert(self.values)
        rows = np.empty((len(self), *table.shape[1:]), table.dtype)
        for first in range(0, len(self), step := 1 << 16):  # take widens its codes: keep them few.
            table.take(self.codes[first : first + step], 0, rows[first : first + step], "clip")
        return rows

    def to_arrow(self) -> pa.ChunkedArray:
        return self.values.take(self.codes)

    def __len__(self) -> int:
        return len(self.codes)

    def __getitem__(self, row: int) -> Any:
        return self.values[int(self.codes[row])]

    @contextmanager
    def _errors_by_row(self) -> Iterator[None]:
        try:
            yield
        except CellError as error:
            code, *rest = error.args
            raise type(error)(int((self.codes == code).argmax()), *rest) from None
