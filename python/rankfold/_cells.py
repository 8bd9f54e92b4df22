"""Columns of any type as Arrow columns, and as ids.

A cell that cannot be converted raises ``CellError(row, role, problem)``.
"""

import re
from collections.abc import Callable, Sequence
from numbers import Integral
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray

from rankfold import _core
from rankfold._coded import Coded
from rankfold._core import CellError

# What programs write for a missing number, in lower case.
NOT_RATED = ["", "nan", "na", "n/a", "#n/a", "<na>", "null", "none", "\\n"]

_SLICE_ROWS = 1 << 19
_ID_TYPES = "an id must be an integer or a string"


class AmbiguousCellError(CellError):
    """It could be converted in more ways than one."""


def ids(column: Any, role: str, ratings: NDArray[Any] | None, from_text: bool) -> _core.Ids:
    cells, numerals = _id_cells(column, role)
    if len(cells) == 0:
        return np.empty(0, np.int64)
    cells = _without_gaps(cells, role, ratings)
    if pa.types.is_floating(cells.type):
        return _whole_floats(cells.to_numpy(), role)
    if pa.types.is_integer(cells.type) and (cells.type != pa.uint64() or _fits_int64(cells)):
        return as_numpy(cells.cast(pa.int64()), np.int64)
    if cells.type == pa.uint64() or (pa.types.is_decimal(cells.type) and cells.type.scale == 0):
        return packed(cells.cast(pa.large_string()), numerals=True)
    if is_text(cells):
        return packed(cells, numerals or from_text)
    raise CellError(0, role, _ID_TYPES)


def id_array(given: NDArray[Any]) -> pa.Array:
    """Ids as an Arrow column, in the narrowest type that keeps integers exact."""
    if given.dtype != object or len(given) == 0 or isinstance(given[0], str):
        return pa.array(given)
    for kind in (pa.uint64(), pa.decimal128(38), pa.decimal256(76)):
        try:
            return pa.array(given, kind)
        except pa.ArrowInvalid, OverflowError:
            continue
    return pa.array(map(str, given))


def as_given(converted: _core.Ids) -> pa.Array:
    """What `ids` made of a column, as an Arrow column."""
    if isinstance(converted, np.ndarray):
        return pa.array(converted, pa.int64())
    starts, data, numerals = converted
    text = unpacked(starts, data).chunk(0)
    if numerals:
        return id_array(np.array([int(numeral) for numeral in text.to_pylist()], object))
    return text.cast(pa.string())


def as_integers_if_all(text: pa.ChunkedArray) -> pa.ChunkedArray:
    """Ids from a file, where 7 is a number and 007 is not."""
    if not is_text(text) or not len(text):
        return text
    try:
        text[:100].cast(pa.int64())  # A failing cast is slow.
        integers = text.cast(pa.int64())
    except pa.ArrowInvalid:
        return text
    is_same = pc.all(pc.equal(integers.cast(text.type), text)).as_py()
    return integers if is_same else text


def to_arrow(column: Any) -> pa.ChunkedArray:
    try:
        return _plain_arrow(column)
    except pa.ArrowException, OverflowError:  # Python objects of mixed types.
        return _plain_arrow([None if cell is None else str(cell) for cell in column])


def as_coded(column: Any) -> Coded | None:
    """A categorical column of text without gaps. Some of its values may have no row."""
    if isinstance(column, Coded):
        return column
    if not re.match(
        "(?i)categor|enum|dictionary", str(getattr(column, "dtype", getattr(column, "type", "")))
    ):
        return None
    try:
        cells = _as_it_is(column).unify_dictionaries()
    except pa.ArrowException, OverflowError:
        return None
    if cells.null_count or not len(cells):
        return None
    values = _plain_arrow(cells.chunk(0).dictionary)
    codes = pa.chunked_array([chunk.indices for chunk in cells.chunks]).cast(pa.int32())
    return (
        Coded(values, as_numpy(codes, np.int32))
        if is_text(values) and not values.null_count
        else None
    )


def _as_it_is(column: Any) -> pa.ChunkedArray:
    are_objects = isinstance(column, np.ndarray) and column.dtype == object and column.ndim == 1
    if are_objects and len(column) and (strings := _core.pack_strings(column)) is not None:
        return unpacked(*strings)  # Arrow's own conversion takes several times as long.
    if isinstance(column, np.ndarray) and not column.dtype.isnative:
        column = column.astype(column.dtype.newbyteorder())
    if hasattr(column, "to_arrow"):  # polars
        column = column.to_arrow()
    if not isinstance(column, pa.Array | pa.ChunkedArray):
        column = pa.array(column, from_pandas=True)
    return pa.chunked_array([column]) if isinstance(column, pa.Array) else column


def _plain_arrow(column: Any) -> pa.ChunkedArray:
    cells = _as_it_is(column)
    if pa.types.is_dictionary(cells.type):
        cells = cells.cast(cells.type.value_type)
    return cells.cast(pa.large_string()) if cells.type == pa.string_view() else cells


def _id_cells(column: Any, role: str) -> tuple[pa.ChunkedArray, bool]:
    """The ids, and whether they are integers too large for Arrow, spelled out."""
    try:
        cells = _plain_arrow(column)
        if not pa.types.is_binary(cells.type):
            return cells, False
    except pa.ArrowException, OverflowError:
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
    if cells.null_count == 0 and not (is_text(cells) and has_empty_text(cells)):
        return cells
    gaps = pc.fill_null(pc.equal(cells, ""), True) if is_text(cells) else pc.is_null(cells)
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


def packed(
    cells: pa.ChunkedArray, numerals: bool = False
) -> tuple[NDArray[np.int64], NDArray[np.uint8], bool]:
    text = _one_array(cells.cast(pa.large_string()))
    _, offsets, data = text.buffers()
    starts = np.frombuffer(offsets, np.int64, len(text) + 1, 8 * text.offset)
    return starts, np.frombuffer(data, np.uint8), numerals


def unpacked(starts: NDArray[np.int64], data: Any) -> pa.ChunkedArray:
    buffers = map(pa.py_buffer, (starts, data))
    return pa.chunked_array([pa.LargeStringArray.from_buffers(len(starts) - 1, *buffers)])


def markers_as_null(text: pa.ChunkedArray, others: Sequence[str] = ()) -> pa.ChunkedArray:
    words = [*NOT_RATED, *(marker.strip().lower() for marker in others)]
    markers = pa.array(words, text.type)

    def nulled(part: pa.ChunkedArray) -> pa.ChunkedArray:
        part = pc.utf8_trim_whitespace(part)
        is_marker = pc.is_in((pc.utf8_lower if others else pc.ascii_lower)(part), markers)
        return pc.if_else(is_marker, None, part) if pc.any(is_marker).as_py() else part

    return in_slices(nulled, text)


def by_distinct(
    cells: pa.ChunkedArray, convert: Callable[[pa.ChunkedArray], NDArray[np.float64]]
) -> NDArray[np.float64]:
    """What ``convert`` makes of each cell, from one call on the distinct ones. Nulls are NaN."""
    encoded = in_slices(pc.dictionary_encode, cells).unify_dictionaries()
    dictionary = encoded.chunk(0).dictionary if encoded.num_chunks else pa.array([], cells.type)
    codes = pa.chunked_array([chunk.indices for chunk in encoded.chunks], pa.int32())
    if codes.null_count:
        codes = codes.fill_null(len(dictionary))

    def with_gap(distinct: pa.ChunkedArray) -> NDArray[np.float64]:
        values = convert(distinct)
        return np.concatenate([values, np.full((1, *values.shape[1:]), np.nan)])

    return Coded(pa.chunked_array([dictionary]), as_numpy(codes, np.int32)).converted(with_gap)


def spread_sample(text: pa.ChunkedArray) -> list[str]:
    """Some cells from the start, the middle and the end, without nulls."""
    starts = {len(text) * k // 8 for k in range(8)} | {max(len(text) - 25, 0)}
    return [cell for k in starts for cell in text[k : k + 25].to_pylist() if cell is not None]


def may_hold(text: pa.ChunkedArray, marks: bytes) -> bool:
    """False if no cell has any of these bytes. It takes far less time than `matches`."""
    for first in range(0, len(text), _SLICE_ROWS):
        starts, data, _ = packed(text[first : first + _SLICE_ROWS])
        if any(map(data[starts[0] : starts[-1]].tobytes().__contains__, marks)):
            return True
    return False


def has_any(text: pa.ChunkedArray, letters: str) -> bool:
    """``letters`` is a pattern for some that are beyond ASCII."""
    is_ascii = pc.all(pc.string_is_ascii(text), min_count=0).as_py()
    return not is_ascii and bool(pc.any(matches(text, letters)).as_py())


def matches(text: pa.ChunkedArray, pattern: str) -> pa.ChunkedArray:
    return in_slices(pc.match_substring_regex, text, pattern)


def replaced(text: pa.ChunkedArray, pattern: str, replacement: str) -> pa.ChunkedArray:
    return in_slices(pc.replace_substring_regex, text, pattern, replacement)


def in_slices(
    change: Callable[..., pa.ChunkedArray], cells: pa.ChunkedArray, *arguments: Any
) -> pa.ChunkedArray:
    """``change(cells, *arguments)``, in short calls, since Arrow does not heed Ctrl-C."""
    cells = _as_it_is(cells)
    if len(cells) <= _SLICE_ROWS:
        return change(cells, *arguments)
    parts = [
        change(cells[start : start + _SLICE_ROWS], *arguments)
        for start in range(0, len(cells), _SLICE_ROWS)
    ]
    return pa.chunked_array([chunk for part in parts for chunk in part.chunks], parts[0].type)


def as_numpy(cells: pa.ChunkedArray, dtype: Any) -> NDArray[Any]:
    """Unlike ``to_numpy``, this does not import pandas, which takes longer than most fits."""
    if cells.null_count > 0:
        cells = pc.fill_null(cells, np.nan)
    if len(cells) == 0:
        return np.empty(0, dtype)
    array = _one_array(cells)
    return np.frombuffer(
        array.buffers()[1], dtype, len(array), array.type.byte_width * array.offset
    )


def as_objects(cells: pa.Array | pa.ChunkedArray) -> list[Any]:
    """Python has no type for nanoseconds without pandas, so times that need them come as text."""
    if getattr(cells.type, "unit", None) == "ns":
        kind = cells.type
        coarser = pa.timestamp("us", kind.tz) if pa.types.is_timestamp(kind) else pa.duration("us")
        try:
            cells = cells.cast(coarser)
        except pa.ArrowException:
            cells = cells.cast(pa.string())
    return list(cells.to_pylist())


def _one_array(cells: pa.ChunkedArray) -> pa.Array:
    return cells.chunk(0) if cells.num_chunks == 1 else cells.combine_chunks()


def is_text(cells: pa.ChunkedArray) -> bool:
    return cells.type in (pa.string(), pa.large_string())
