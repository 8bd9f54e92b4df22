"""A table of users' or items' features, on its way into the core: one content for each column."""

from __future__ import annotations

import json
from collections.abc import Mapping
from contextlib import suppress
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray

from rankfold import _cells, _core, _options
from rankfold._content import by_id, of_texts
from rankfold._roles import names_ids
from rankfold._table import Table, unwrapped

_TEXT, _VECTOR = "(text)", "(vector)"
_MOST_NUMBERS = 64  # More columns of numbers than this are an embedding,
_JOINED = "(numbers)"  # whose name is this and then theirs, in JSON.
_SEPARATORS = r"[|;,]"
_GAPS = [*_cells.NOT_RATED, "?", "-", "nat"]

#: The columns that a model has: for each, the means of its numbers, or None if it has tags.
Fitted = Mapping[str, list[float] | None]
_Matrices = dict[str, NDArray[np.float32]]


def features_of(
    role: str, features: Any, text: Any, fitted: Fitted, threads: int | None
) -> dict[str, _core.Content]:
    found = {} if features is None else _of_table(role, features, fitted, _options.threads(threads))
    return found if text is None else found | {_TEXT: of_texts(text, threads)}


def _of_table(
    role: str, features: Any, fitted: Fitted, threads: int | None
) -> dict[str, _core.Content]:
    option = f"{role}_features"
    ids, id_name, columns = _named_columns(features, option, role)
    table = Table({"item": ids}, {"item": option})
    with table.located_errors():
        owners = _cells.as_given(table.ids("item"))
    if any(len(cells) != len(owners) for cells in columns.values()):
        raise ValueError(f"the columns of {option} differ in length")
    if not names_ids(id_name) and len(owners.unique()) < len(owners):
        raise ValueError(
            f"{option} must start with the {role} ids, but its first column, {id_name!r}, "
            f"has repeats: if those are ids, call it {role!r}; if the ids are an index, name that"
        )

    numbers = {
        name: matrix
        for name, cells in columns.items()
        if fitted.get(name, []) is not None
        and (matrix := _numbers(name, cells, name in fitted)) is not None
    }
    found = {}
    for name, matrix in _with_embedding(numbers, fitted).items():
        rows = np.flatnonzero(~np.isnan(matrix).all(1))
        part = Table({"item": owners.take(rows)}, {"item": name if name in columns else "id"})
        part.locate = lambda k, rows=rows: f"{option}, row {rows[k]}"  # type: ignore[misc]
        with part.located_errors():
            found[name] = _core.content_of_vectors(part.ids("item"), matrix[rows], threads)
    for name in (name for name in columns if name not in numbers):
        offsets, tags = _tags(columns[name], f"{option}, column {name!r}")
        found[name] = _core.content_of_words(table.ids("item"), offsets, tags, threads)
    if not any(content.size for content in found.values()):
        raise ValueError(f"{option} is empty")
    return found


def _with_embedding(numbers: _Matrices, fitted: Fitted) -> _Matrices:
    """Joins many single numbers into one vector, with their means in its gaps."""
    singles = sorted(name for name, matrix in numbers.items() if matrix.shape[1] == 1)
    key = next((name for name in fitted if name.startswith(_JOINED)), _JOINED + json.dumps(singles))
    names = json.loads(key.removeprefix(_JOINED))
    if len(names) <= _MOST_NUMBERS or not set(names) & set(singles):
        return numbers
    gap = np.full_like(numbers[singles[0]], np.nan)
    matrix = np.column_stack([numbers.get(name, gap) for name in names])
    is_known = ~np.isnan(matrix)
    means = fitted.get(key) or np.nansum(matrix, 0, float) / np.maximum(is_known.sum(0), 1)
    filled = np.where(is_known | ~is_known.any(1, keepdims=True), matrix, means).astype(np.float32)
    return {name: numbers[name] for name in numbers.keys() - set(names)} | {key: filled}


def _named_columns(features: Any, option: str, role: str) -> tuple[Any, str, dict[str, pa.Array]]:
    """The ids, the name of their column, and the other columns."""
    if isinstance(features, tuple) and len(features) == 2:  # Ids, and a row for each.
        ids, names, columns = (
            unwrapped(features[0]),
            ["id", _VECTOR],
            [list(np.asarray(features[1], float))],
        )
    else:
        ids, names, columns = by_id(features, option, "features", role)
        if len(columns) == 1 and any(isinstance(cell, Mapping) for cell in columns[0]):
            records = [cell if isinstance(cell, Mapping) else {} for cell in columns[0]]
            names[1:] = dict.fromkeys(name for record in records for name in record)
            columns = [[record.get(name) for record in records] for name in names[1:]]
    id_name, *names = map(str, names)
    if len(set(names)) < len(names):
        raise ValueError(f"the columns of {option} must have different names")
    return ids, id_name, {name: _typed(column) for name, column in zip(names, columns, strict=True)}


def _typed(column: Any) -> pa.Array:
    """Text that spells dates is dates; and numbers with marks in their gaps are numbers."""
    cells = _cells.to_arrow(_with_lists_throughout(column)).combine_chunks()
    if pa.types.is_duration(cells.type):
        return cells.cast(pa.duration("s"), safe=False).cast(pa.int64())
    if cells.type not in (pa.string(), pa.large_string()):
        return cells
    text = pc.utf8_trim_whitespace(cells)
    is_mark = pc.is_in(pc.ascii_lower(text), pa.array(_GAPS))
    text = pc.if_else(is_mark, None, text)
    with suppress(_core.CellError, pa.ArrowInvalid):
        if pc.all(pc.match_substring_regex(text, r"^\d{4}-\d\d-\d\d")).as_py():
            return pa.array(_cells.times(text), from_pandas=True)
        if pc.any(is_mark).as_py() and not pc.any(pc.match_substring_regex(text, r"^0\d")).as_py():
            return text.cast(pa.float64())
    return cells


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


def _numbers(name: str, cells: pa.Array, expected: bool) -> NDArray[np.float32] | None:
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
    is_ragged = len(set(lengths) - {0}) != 1
    if is_ragged and len(flat) and pa.types.is_floating(values.type):
        raise ValueError(f"the vectors of {name!r} differ in length")
    if is_ragged or (are_codes and not expected):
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
