"""A table of users' or items' features, on its way into the core: one content for each column."""

from __future__ import annotations

from collections.abc import Mapping
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray

from rankfold import _cells, _core, _options
from rankfold._content import by_id, of_texts
from rankfold._table import Table, unwrapped

_TEXT, _VECTOR = "(text)", "(numbers)"
_MOST_NUMBERS = 64  # More columns of numbers than this are an embedding.
_SEPARATORS = r"[|;,]"


def features_of(
    role: str, features: Any, text: Any, threads: int | None
) -> dict[str, _core.Content]:
    found = {} if features is None else _of_table(role, features, _options.threads(threads))
    return found if text is None else found | {_TEXT: of_texts(text, threads)}


def _of_table(role: str, features: Any, threads: int | None) -> dict[str, _core.Content]:
    option = f"{role}_features"
    ids, columns = _named_columns(features, option, role)
    table = Table({"item": ids}, {"item": option})
    with table.located_errors():
        owners = _cells.as_given(table.ids("item"))
    if any(len(cells) != len(owners) for cells in columns.values()):
        raise ValueError(f"the columns of {option} differ in length")

    numbers = {name: _numbers(cells) for name, cells in columns.items()}
    matrices = {name: matrix for name, matrix in numbers.items() if matrix is not None}
    if len(matrices) > _MOST_NUMBERS:
        matrices = {_VECTOR: np.column_stack([matrices[name] for name in sorted(matrices)])}
    found = {}
    for name, matrix in matrices.items():
        rows = np.flatnonzero(~np.isnan(matrix).all(1))
        part = Table({"item": owners.take(rows)}, {"item": name})
        part.locate = lambda k, rows=rows: f"{option}, row {rows[k]}"  # type: ignore[misc]
        with part.located_errors():
            found[name] = _core.content_of_vectors(part.ids("item"), matrix[rows], threads)
    for name in (name for name in columns if numbers[name] is None):
        offsets, tags = _tags(columns[name], f"{option}, column {name!r}")
        found[name] = _core.content_of_words(table.ids("item"), offsets, tags, threads)
    if not any(content.size for content in found.values()):
        raise ValueError(f"{option} is empty")
    return found


def _named_columns(features: Any, option: str, role: str) -> tuple[Any, dict[str, pa.Array]]:
    if isinstance(features, tuple) and len(features) == 2:  # Ids, and a row for each.
        ids, names, columns = (
            unwrapped(features[0]),
            [_VECTOR],
            [list(np.asarray(features[1], float))],
        )
    else:
        ids, names, columns = by_id(features, option, "features", role)
        if len(columns) == 1 and any(isinstance(cell, Mapping) for cell in columns[0]):
            records = [cell or {} for cell in columns[0]]
            names = list(dict.fromkeys(name for record in records for name in record))
            columns = [[record.get(name) for record in records] for name in names]
    if len(set(map(str, names))) < len(names):
        raise ValueError(f"the columns of {option} must have different names")
    cells = (_cells.to_arrow(_with_lists_throughout(column)) for column in columns)
    return ids, {str(name): each.combine_chunks() for name, each in zip(names, cells, strict=True)}


def _with_lists_throughout(column: Any) -> Any:
    """A column of objects may have one tag here, and a list of them there."""
    lists = (list, tuple, set, frozenset)
    if not (isinstance(column, list) or getattr(column, "dtype", None) == np.dtype(object)):
        return column
    if not any(isinstance(cell, lists) for cell in column):
        return column
    return [list(cell) if isinstance(cell, (*lists, np.ndarray)) else [cell] for cell in column]


def _is_list(cells: pa.Array) -> bool:
    return hasattr(cells.type, "value_field")


def _numbers(cells: pa.Array) -> NDArray[np.float32] | None:
    """A row for each cell, with NaN in the gaps, unless they are categories or tags."""
    if pa.types.is_date(cells.type) or pa.types.is_timestamp(cells.type):
        return _cells.times(cells).astype(np.float32)[:, None]
    values = cells.flatten() if _is_list(cells) else cells
    kinds = pa.types.is_floating, pa.types.is_integer, pa.types.is_decimal, pa.types.is_boolean
    if not any(is_kind(values.type) for is_kind in kinds):
        return None
    with np.errstate(over="ignore"):  # The core refuses the infinity, with its row.
        flat = _cells.numbers(values, "feature").astype(np.float32)
    if not _is_list(cells):
        return flat[:, None]

    lengths = np.asarray(pc.list_value_length(cells).fill_null(0))
    are_codes = pa.types.is_integer(values.type) and not np.isin(flat, (0, 1)).all()
    if are_codes or len(set(lengths) - {0}) != 1:
        return None
    matrix = np.full((len(cells), lengths.max()), np.nan, np.float32)
    matrix[lengths > 0] = flat.reshape(-1, lengths.max())
    return matrix


def _tags(cells: pa.Array, place: str) -> tuple[NDArray[np.int64], _core.Ids]:
    """Where each cell's tags start, and all the tags. Case and outer spaces do not count."""
    try:
        if not _is_list(cells):
            cells = pc.split_pattern_regex(cells.cast(pa.large_string()), _SEPARATORS)
        tags = pc.utf8_lower(pc.utf8_trim_whitespace(cells.flatten().cast(pa.large_string())))
    except pa.ArrowException:
        raise ValueError(f"{place}: {cells.type} is not a category, a number or a list") from None
    is_tag = pc.invert(pc.is_in(tags.fill_null(""), pa.array(["", "nan", "<na>", "n/a", "\\n"])))
    lengths = np.asarray(pc.list_value_length(cells).fill_null(0))
    owners = np.repeat(np.arange(len(cells)), lengths)[np.asarray(is_tag)]
    starts = np.searchsorted(owners, np.arange(len(cells) + 1))
    shortened = pc.utf8_slice_codeunits(tags.filter(is_tag), 0, 1000)  # Within an id's limit.
    return starts, _cells.ids(shortened, "item", None, False)
