"""One column of features, as numbers or as tags."""

from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray

from rankfold import _cells, _core, _dates
from rankfold._cells import matches
from rankfold._numbers import numbers

_SEPARATORS = r"[|;,]"
_GAPS = [*_cells.NOT_RATED, "?", "-", "nat"]
_SHEET_ERROR = r"^#[A-Z/0]+[!?]$"


def typed(name: str, column: Any) -> pa.Array:
    """Text that spells dates is dates; and numbers with marks in their gaps are numbers."""
    cells = _cells.to_arrow(_with_lists_throughout(column)).combine_chunks()
    if pa.types.is_duration(cells.type):
        return cells.cast(pa.duration("s"), safe=False).cast(pa.int64())
    if not _cells.is_text(cells):
        return cells
    text = pc.utf8_trim_whitespace(pc.utf8_normalize(cells, "NFKD"))
    is_mark = pc.or_(pc.is_in(pc.ascii_lower(text), pa.array(_GAPS)), matches(text, _SHEET_ERROR))
    text = pc.if_else(is_mark, None, text)
    try:
        if (dates := _dates.of_column(pa.chunked_array([text]))) is not None:
            return dates.combine_chunks()
    except _cells.AmbiguousCellError:
        raise ValueError(
            f"{name!r} may have the day or the month first: give it as dates"
        ) from None

    # Whole numbers among text are codes, such as postcodes. Decimals are not.
    has_decimals = (pc.mean(matches(text, r"^-?\d+\.\d+$")).as_py() or 0) > 0.5
    if not has_decimals and (not pc.any(is_mark).as_py() or pc.any(matches(text, r"^0\d")).as_py()):
        return cells
    try:
        return pa.array(numbers(text, "feature"), from_pandas=True)
    except _core.CellError as error:
        if not has_decimals:
            return cells
        row = error.args[0]
        raise ValueError(
            f"{name!r} has numbers, but row {row} has {cells[row].as_py()!r:.80}"
        ) from None


def _with_lists_throughout(column: Any) -> Any:
    """A column of objects may have one tag here, a list of them there, and NaN for a gap."""
    lists = (list, tuple, set, frozenset, np.ndarray)
    if not (isinstance(column, list) or getattr(column, "dtype", None) == np.dtype(object)):
        return column
    if not any(isinstance(cell, lists) for cell in column):
        return column
    return [
        list(cell) if isinstance(cell, lists) else None if str(cell).lower() in _GAPS else [cell]
        for cell in column
    ]


def _is_list(cells: pa.Array) -> bool:
    return hasattr(cells.type, "value_field")


def as_numbers(name: str, cells: pa.Array, expected: bool) -> NDArray[np.float32] | None:
    """A row for each cell, with NaN in the gaps, unless they are categories or tags."""
    if pa.types.is_date(cells.type) or pa.types.is_timestamp(cells.type):
        return _dates.seconds(cells).astype(np.float32)[:, None]
    values = cells.flatten() if _is_list(cells) else cells
    kinds = pa.types.is_floating, pa.types.is_integer, pa.types.is_decimal, pa.types.is_boolean
    if not any(is_kind(values.type) for is_kind in kinds):
        return None
    with np.errstate(over="ignore"):  # The core refuses the infinity, with its row.
        flat = numbers(values, "feature").astype(np.float32)
    if not _is_list(cells):
        return flat[:, None]

    lengths = np.asarray(pc.list_value_length(cells).fill_null(0))
    are_codes = pa.types.is_integer(values.type) and not np.isin(flat, (0, 1)).all()
    is_ragged = len(set(lengths) - {0}) != 1
    if is_ragged and len(flat) and pa.types.is_floating(values.type):
        raise ValueError(f"the vectors of {name!r} differ in length")
    if is_ragged or (are_codes and not expected):
        return None
    matrix = np.full((len(cells), lengths.max()), np.nan, np.float32)
    matrix[lengths > 0] = flat.reshape(-1, lengths.max())
    return matrix


def as_tags(cells: pa.Array, place: str) -> tuple[NDArray[np.int64], _core.Ids]:
    """Where each cell's tags start, and all the tags. Case and outer spaces do not count."""
    try:
        if not _is_list(cells):
            cells = pc.split_pattern_regex(cells.cast(pa.large_string()), _SEPARATORS)
        tags = pc.utf8_normalize(cells.flatten().cast(pa.large_string()), "NFKD")
    except pa.ArrowException:
        raise ValueError(f"{place}: {cells.type} is not a category, a number or a list") from None
    tags = pc.utf8_lower(pc.utf8_trim_whitespace(tags))
    is_tag = pc.invert(pc.is_in(tags.fill_null(""), pa.array(["", "nan", "<na>", "n/a", "\\n"])))
    lengths = np.asarray(pc.list_value_length(cells).fill_null(0))
    owners = np.repeat(np.arange(len(cells)), lengths)[np.asarray(is_tag)]
    starts = np.searchsorted(owners, np.arange(len(cells) + 1))
    shortened = pc.utf8_slice_codeunits(tags.filter(is_tag), 0, 1000)  # Within an id's limit.
    return starts, _cells.ids(shortened, "item", None, False)
