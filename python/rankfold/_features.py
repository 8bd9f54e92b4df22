"""A table of users' or items' features, on its way into the core: one content for each column."""

import json
from collections.abc import Mapping
from typing import Any

import numpy as np
import pyarrow as pa
from numpy.typing import NDArray

from rankfold import _cells, _core, _options
from rankfold._content import by_id, of_texts
from rankfold._feature_cells import as_numbers, as_tags, typed
from rankfold._names import names_ids
from rankfold._table import Table, unwrapped

_TEXT, _VECTOR = "(text)", "(vector)"
_MOST_NUMBERS = 64  # More columns of numbers than this are an embedding,
_JOINED = "(numbers)"  # whose name is this and then theirs, in JSON.

#: The columns that a model has: for each, the means of its numbers, or None if it has tags.
type Fitted = Mapping[str, list[float] | None]
type _Matrices = dict[str, NDArray[np.float32]]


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
        and (matrix := as_numbers(name, cells, name in fitted)) is not None
    }
    found = {}
    for name, matrix in _with_embedding(numbers, fitted).items():
        rows = np.flatnonzero(~np.isnan(matrix).all(1))
        given = Table({"item": owners.take(rows)}, {"item": option}).ids("item")
        try:
            found[name] = _core.content_of_vectors(given, matrix[rows], threads)
        except _core.CellError as error:
            row, _, problem = error.args
            raise ValueError(f"{option}, row {rows[row]}, column {name!r:.60}: {problem}") from None
    for name in (name for name in columns if name not in numbers):
        offsets, tags = as_tags(columns[name], f"{option}, column {name!r}")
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
    if not names_ids(id_name) and role in names:
        raise ValueError(f"{option} must start with its {role!r} column, not with {id_name!r}")
    if len(set(names)) < len(names):
        raise ValueError(f"the columns of {option} must have different names")
    return (
        ids,
        id_name,
        {name: typed(name, column) for name, column in zip(names, columns, strict=True)},
    )
