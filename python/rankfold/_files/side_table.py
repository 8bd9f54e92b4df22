"""From a grid or a matrix to a table whose first column is an id."""

import re
import unicodedata
from contextlib import suppress
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray

from rankfold import _cells, _dates, _numbers
from rankfold._cells import matches
from rankfold._core import CellError
from rankfold._files.grid import SAMPLE_ROWS, Grid, named_errors
from rankfold._names import INDEX_NAMES
from rankfold._roles import Choice, find_id
from rankfold._table import Notation, Table

MAX_MATRIX_CELLS = 1 << 28

_SURE_DECIMAL = re.compile(r"-?\d+([.,])(\d\d?|\d{4,})")


def side_table(grid: Grid, choice: Choice, notation: Notation) -> pa.Table:
    with named_errors(grid.name):
        key = find_id(grid.names, choice, grid.has_header, grid.sample)
    first = int(key > 0 and grid.names[0] in INDEX_NAMES)
    positions = [key, *(k for k in range(first, len(grid.names)) if k != key)]
    names, columns = [], []
    for k, cells in zip(positions, grid.read(positions), strict=True):
        name, role = grid.names[k] if grid.has_header else "", "item" if k == key else "cell"
        table = Table({role: cells}, {role: name or k}, grid.locate, grid.is_text, notation)
        with table.located_errors():
            column = _ids(grid, table) if k == key else _typed(grid, cells, notation)
        if name or column.null_count < len(column):  # Else a separator ends every line.
            names.append(name or ("id" if k == key else str(k)))
            columns.append(column)
    return pa.table(columns, names)


def table_of_matrix(name: str, matrix: Any, choice: Choice, notation: Notation) -> pa.Table:
    """The ids are the positions of its rows, as those of a matrix of ratings are."""
    if choice is not None:
        raise ValueError(f"id= does not apply to a matrix such as {name}")
    if matrix.ndim != 2 or matrix.dtype.kind not in "biuf":
        raise ValueError(f"{name}: a matrix must have two dimensions of numbers")
    if matrix.shape[0] * matrix.shape[1] > MAX_MATRIX_CELLS or matrix.shape[1] > 1 << 16:
        raise ValueError(f"{name}: a matrix of {matrix.shape} is too large for a side table")
    dense = matrix.toarray() if hasattr(matrix, "toarray") else matrix
    values = notation.without_missing(dense.astype(np.float64))
    columns = {str(k): pa.array(cells, from_pandas=True) for k, cells in enumerate(values.T, 1)}
    return pa.table({"id": np.arange(len(values)), **columns})


def _ids(grid: Grid, table: Table) -> pa.ChunkedArray:
    cells = table.columns["item"] = grid.as_ids(table.columns["item"], "item")
    converted = table.ids("item")  # Refuses a missing one.
    if not grid.is_text:
        return pa.chunked_array([_cells.as_given(converted)])
    return _cells.as_integers_if_all(cells.cast(pa.string()))


def _typed(grid: Grid, column: Any, notation: Notation) -> pa.ChunkedArray:
    cells = _cells.to_arrow(column)
    if not grid.is_text and not notation.missing:
        return cells
    if _cells.is_text(cells):
        is_gap = pc.is_in(cells, pa.array(["", *notation.missing], cells.type))
        cells = pc.if_else(is_gap, None, cells).cast(pa.string())
        cells = _parsed(grid, cells, notation) if grid.is_text else cells
    if notation.numbers and (pa.types.is_integer(cells.type) or pa.types.is_floating(cells.type)):
        is_gap = pc.is_in(cells.cast(pa.float64(), safe=False), pa.array(notation.numbers))
        return pc.if_else(is_gap, None, cells)
    return cells


def _parsed(grid: Grid, text: pa.ChunkedArray, notation: Notation) -> pa.ChunkedArray:
    """As dates or numbers, if all of its cells are. The first few show up most that are not."""
    try:
        if len(text) > SAMPLE_ROWS:
            with suppress(_cells.AmbiguousCellError):
                _dates_or_numbers(grid, text[:SAMPLE_ROWS], notation)
        return _dates_or_numbers(grid, text, notation)
    except _cells.AmbiguousCellError as error:
        raise CellError(error.args[0], "cell", error.args[2]) from None
    except CellError:
        return _tidied(text)


def _dates_or_numbers(grid: Grid, text: pa.ChunkedArray, notation: Notation) -> pa.ChunkedArray:
    filled = _cells.markers_as_null(text)
    if filled.null_count == len(text):
        return text
    if (dates := _dates.of_column(filled, notation.dayfirst)) is not None:
        return dates
    if _has_codes(text):
        return _tidied(text)
    values = _as_numbers(grid, filled, notation.decimal)
    numbers = pa.chunked_array([pa.array(values, from_pandas=True)])
    is_whole = np.nanmax(np.abs(values)) < 2**53 and not (values > np.floor(values)).any()
    return numbers.cast(pa.int64()) if is_whole else numbers


def _has_codes(text: pa.ChunkedArray) -> bool:
    """Such as postcodes or barcodes, which numbers would spoil."""
    is_suspect = pc.or_(pc.less(text, "1"), pc.greater(pc.binary_length(text), 15))
    return bool(pc.any(matches(text.filter(is_suspect), r"^[-+]?0\d|^\d{16}")).as_py())


def _as_numbers(grid: Grid, text: pa.ChunkedArray, decimal: str | None) -> NDArray[np.float64]:
    """Where its own cells leave the decimal mark open, the other columns may settle it."""
    try:
        if not grid.has_decimal_points and decimal is None:
            _numbers.refuse_doubtful_points(text, "cell")
        return _numbers.numbers(text, "cell", decimal)
    except _cells.AmbiguousCellError:
        cells = (cell for k in range(len(grid.names)) for cell in grid.sample(k))
        marks = {found[1] for found in map(_SURE_DECIMAL.fullmatch, cells) if found}
        if len(marks) != 1:
            raise
        return _numbers.numbers(text, "cell", marks.pop())


def _tidied(text: pa.ChunkedArray) -> pa.ChunkedArray:
    """Text that looks the same is the same: with composed accents, and ordinary spaces."""
    if not _cells.has_any(text, r"[\p{M}\x{1100}-\x{11ff}\xa0]"):
        return text
    cells = pc.replace_substring(text, "\N{NO-BREAK SPACE}", " ").to_pylist()
    return pa.chunked_array([[c and unicodedata.normalize("NFC", c) for c in cells]], text.type)
