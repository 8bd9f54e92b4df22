"""Columns of any type as ids, numbers and times, through Arrow.

A cell that cannot be converted raises ``CellError(row, role, problem)``.
"""

from __future__ import annotations

from numbers import Integral
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray

from rankfold import _core
from rankfold._core import CellError

# What programs write for a missing number, in lower case.
NOT_RATED = ["", "nan", "na", "n/a", "#n/a", "<na>", "null", "none", "\\n"]

_ID_TYPES = "an id must be an integer or a string"
_TIME_FORMS = (
    "times must all be plain numbers, or all dates like 2024-01-31 or 2024-01-31 09:30:00; "
    "pass time=False to do without them"
)
_THOUSANDS = r"^[-+]?[1-9]\d{0,2},\d{3}$"


def ids(column: Any, role: str, ratings: NDArray[Any] | None, from_text: bool) -> _core.Ids:
    cells, numerals = _id_cells(column, role)
    if len(cells) == 0:
        return np.empty(0, np.int64)
    cells = _without_gaps(cells, role, ratings)
    if pa.types.is_floating(cells.type):
        return _whole_floats(cells.to_numpy(), role)
    if pa.types.is_integer(cells.type) and (cells.type != pa.uint64() or _fits_int64(cells)):
        return _as_numpy(cells.cast(pa.int64()), np.int64)
    if cells.type == pa.uint64() or (pa.types.is_decimal(cells.type) and cells.type.scale == 0):
        return _packed(cells.cast(pa.large_string()), numerals=True)
    if _is_text(cells):
        return _packed(cells, numerals or from_text)
    raise CellError(0, role, _ID_TYPES)


def numbers(column: Any, role: str) -> NDArray[np.float64]:
    cells = to_arrow(column)
    try:
        return _as_numpy(cells.cast(pa.float64(), safe=False), np.float64)
    except (pa.ArrowInvalid, pa.ArrowNotImplementedError):
        pass
    if _is_text(cells):
        cells = _with_decimal_points(_markers_as_null(cells), role)
    problem = _TIME_FORMS if role == "time" else f"a {role} must be a number"
    cells = _cast(cells, pa.float64(), role, problem)
    return _as_numpy(cells, np.float64)


def times(column: Any) -> NDArray[np.float64]:
    """Numbers as they are, and dates as seconds since 1970 (UTC, unless they give a zone)."""
    cells = to_arrow(column)
    if _is_text(cells) and _any(pc.match_substring_regex(cells[:100], r"\d[-/:.]\d+[-/:.]\d")):
        cells = _markers_as_null(cells)
        zoned = _any(pc.match_substring_regex(cells[:100], r":\d\d(\.\d+)?(Z|[-+][\d:]+)$"))
        cells = _cast(cells, pa.timestamp("ns", "UTC" if zoned else None), "time", _TIME_FORMS)
    if pa.types.is_date(cells.type):
        cells = cells.cast(pa.timestamp("s"))
    if not pa.types.is_timestamp(cells.type):
        return numbers(cells, "time")
    microseconds = cells.cast(pa.timestamp("us", cells.type.tz), safe=False).cast(pa.int64())
    return numbers(microseconds, "time") / 1e6


def id_array(given: NDArray[Any]) -> pa.Array:
    """Ids as an Arrow column, in the narrowest type that keeps integers exact."""
    if given.dtype != object or isinstance(given[0], str):
        return pa.array(given)
    for kind in (pa.uint64(), pa.decimal128(38), pa.decimal256(76)):
        try:
            return pa.array(given, kind)
        except (pa.ArrowInvalid, OverflowError):
            continue
    return pa.array(map(str, given))


def as_given(converted: _core.Ids) -> pa.Array:
    """What `ids` made of a column, as an Arrow column."""
    if isinstance(converted, np.ndarray):
        return pa.array(converted, pa.int64())
    starts, data, numerals = converted
    text = pa.LargeStringArray.from_buffers(len(starts) - 1, *map(pa.py_buffer, (starts, data)))
    if numerals:
        return id_array(np.array([int(numeral) for numeral in text.to_pylist()], object))
    return text.cast(pa.string())


def to_arrow(column: Any) -> pa.ChunkedArray:
    try:
        return _plain_arrow(column)
    except (pa.ArrowException, OverflowError):  # Python objects of mixed types.
        return _plain_arrow([None if cell is None else str(cell) for cell in column])


def _plain_arrow(column: Any) -> pa.ChunkedArray:
    if isinstance(column, np.ndarray) and not column.dtype.isnative:
        column = column.astype(column.dtype.newbyteorder())
    if hasattr(column, "to_arrow"):  # polars
        column = column.to_arrow()
    if not isinstance(column, pa.Array | pa.ChunkedArray):
        column = pa.array(column, from_pandas=True)
    cells = pa.chunked_array([column]) if isinstance(column, pa.Array) else column
    if pa.types.is_dictionary(cells.type):
        cells = cells.cast(cells.type.value_type)
    return cells.cast(pa.large_string()) if cells.type == pa.string_view() else cells


def _id_cells(column: Any, role: str) -> tuple[pa.ChunkedArray, bool]:
    """The ids, and whether they are integers too large for Arrow, spelled out."""
    try:
        cells = _plain_arrow(column)
        if not pa.types.is_binary(cells.type):
            return cells, False
    except (pa.ArrowException, OverflowError):
        pass
    spelled: list[str | None] = []
    for row, cell in enumerate(column):
        is_gap = cell is None or (isinstance(cell, float) and np.isnan(cell))
        if not is_gap and (isinstance(cell, bool) or not isinstance(cell, str | Integral)):
            raise CellError(row, role, _ID_TYPES)
        spelled.append(None if is_gap else str(cell))
    return _plain_arrow(spelled), not any(isinstance(cell, str) for cell in column)


def _without_gaps(
    cells: pa.ChunkedArray, role: str, ratings: NDArray[Any] | None
) -> pa.ChunkedArray:
    """Fills the gaps of rows that will be left out with any id, and refuses other gaps."""
    if cells.null_count == 0 and not (_is_text(cells) and has_empty_text(cells)):
        return cells
    gaps = pc.fill_null(pc.equal(cells, ""), True) if _is_text(cells) else pc.is_null(cells)
    faults = gaps.to_numpy() if ratings is None else gaps.to_numpy() & ~np.isnan(ratings)
    if faults.any() or pc.all(gaps).as_py():
        raise CellError(int(faults.argmax()), role, "the id is missing")
    return pc.if_else(gaps, cells[pc.index(gaps, False).as_py()], cells)


def has_empty_text(cells: pa.ChunkedArray) -> bool:
    return bool(pc.min(pc.binary_length(cells)).as_py() == 0)


def _whole_floats(values: NDArray[np.floating[Any]], role: str) -> NDArray[np.int64]:
    exact = (values == np.floor(values)) & (np.abs(values) < 2 / np.finfo(values.dtype).eps)
    if not exact.all():
        problem = f"{_ID_TYPES}, or a float that is whole and too small to have lost digits"
        raise CellError(int(exact.argmin()), role, problem)
    return values.astype(np.int64)


def _fits_int64(cells: pa.ChunkedArray) -> bool:
    return bool(pc.max(cells).as_py() < 2**63)


def _packed(cells: pa.ChunkedArray, numerals: bool) -> _core.Ids:
    text = _one_array(cells.cast(pa.large_string()))
    _, offsets, data = text.buffers()
    starts = np.frombuffer(offsets, np.int64, len(text) + 1, 8 * text.offset)
    return starts, np.frombuffer(data, np.uint8), numerals


def _markers_as_null(cells: pa.ChunkedArray) -> pa.ChunkedArray:
    cells = pc.utf8_trim_whitespace(cells)
    return pc.if_else(pc.is_in(pc.ascii_lower(cells), pa.array(NOT_RATED)), None, cells)


def _with_decimal_points(cells: pa.ChunkedArray, role: str) -> pa.ChunkedArray:
    cells = pc.replace_substring(cells, "\N{MINUS SIGN}", "-")
    commas = pc.match_substring_regex(cells, r"^[-+]?\d*,\d+$")
    if not _any(commas):
        return cells
    surely_decimal = pc.and_not(commas, pc.match_substring_regex(cells, _THOUSANDS))
    if not _any(surely_decimal) or _any(pc.match_substring(cells, ".")):
        problem = "its comma may mark decimals or thousands: save it without thousands separators"
        raise CellError(
            pc.index(commas, True).as_py(), role, problem + " and with one decimal mark"
        )
    return pc.replace_substring(cells, ",", ".")


def _cast(cells: pa.ChunkedArray, kind: pa.DataType, role: str, problem: str) -> pa.ChunkedArray:
    try:
        return cells.cast(kind)
    except pa.ArrowException:
        pass
    low, high = 0, len(cells)  # Arrow does not say which cell failed, so bisect.
    while high - low > 1:
        middle = (low + high) // 2
        try:
            cells[low:middle].cast(kind)
            low = middle
        except pa.ArrowException:
            high = middle
    raise CellError(low, role, problem)


def _as_numpy(cells: pa.ChunkedArray, dtype: Any) -> NDArray[Any]:
    """Unlike ``to_numpy``, this does not import pandas, which takes longer than most fits."""
    if cells.null_count > 0:
        cells = pc.fill_null(cells, np.nan)
    if len(cells) == 0:
        return np.empty(0, dtype)
    array = _one_array(cells)
    return np.frombuffer(
        array.buffers()[1], dtype, len(array), array.type.byte_width * array.offset
    )


def _one_array(cells: pa.ChunkedArray) -> pa.Array:
    return cells.chunk(0) if cells.num_chunks == 1 else cells.combine_chunks()


def _is_text(cells: pa.ChunkedArray) -> bool:
    return cells.type in (pa.string(), pa.large_string())


def _any(flags: pa.ChunkedArray) -> bool:
    return bool(pc.any(flags).as_py())
