"""Items' texts and vectors, in whatever form they come, on their way into the core."""

import re
from collections.abc import Sequence
from numbers import Real
from typing import Any

import numpy as np

from rankfold import _core, _options
from rankfold._names import names_ids, names_role, starts_with_row_numbers
from rankfold._table import Table, columns_of, unwrapped
lazy from rankfold import _cells
lazy from rankfold._words import words_of

_FORMS = "a mapping from {1} id to {0}, or a table whose first column is the id"


def content_of(item_text: Any, item_vectors: Any, threads: int | None) -> _core.Content | None:
    if item_text is not None and item_vectors is not None:
        raise ValueError("give item_text or item_vectors, not both")
    if item_text is not None:
        return of_texts(item_text, threads)
    return None if item_vectors is None else _of_vectors(item_vectors, threads)


def of_texts(item_text: Any, threads: int | None) -> _core.Content:

    ids, _, columns = by_id(item_text, "item_text", "text")
    rows = zip(*map(_as_list, columns), strict=True)
    offsets, words = words_of(map(_as_text, rows))
    table = Table({"item": ids}, {"item": "item_text"})
    with table.located_errors():
        return _core.content_of_words(
            table.ids("item"),
            offsets,
            _cells.ids(words, "item", None, False),
            _options.threads(threads),
        )


def _of_vectors(item_vectors: Any, threads: int | None) -> _core.Content:
    if isinstance(item_vectors, tuple) and len(item_vectors) == 2:  # As `item_vectors` returns.
        ids, columns = unwrapped(item_vectors[0]), [item_vectors[1]]
    else:
        ids, _, columns = by_id(item_vectors, "item_vectors", "vector")
    try:
        with np.errstate(over="ignore"):  # The core refuses the infinity, with its row.
            parts = [
                np.asarray(c if getattr(c, "ndim", 1) == 2 else _as_list(c), np.float32)
                for c in columns
            ]
        matrix = np.ascontiguousarray(np.column_stack(parts))
    except (ValueError, TypeError) as error:
        raise ValueError(f"item_vectors must be numbers, as many for each item: {error}") from None
    if matrix.ndim != 2:
        raise ValueError("item_vectors must have one dimension for each item")
    table = Table({"item": ids}, {"item": "item_vectors"})
    with table.located_errors():
        return _core.content_of_vectors(table.ids("item"), matrix, _options.threads(threads))


def by_id(given: Any, name: str, kind: str, role: str = "item") -> tuple[Any, list[Any], list[Any]]:
    """The ids, the names of their column and the others, and the others' cells."""
    if not hasattr(given, "columns") and not hasattr(given, "keys"):
        raise TypeError(f"{name} must be {_FORMS.format(kind, role)}, not {given!r:.60}")
    if hasattr(given, "iloc") and given.index.name is not None:  # pandas, after set_index.
        given = given.reset_index(allow_duplicates=True)
    elif (
        hasattr(given, "iloc")
        and given.ndim == 1
        and given.name is not None
        and given.index.dtype.kind in "iu"
    ):
        raise TypeError(f"{name} is a column whose index may only number its rows: use set_index")
    if not hasattr(given, "columns") and not _is_dict_of_columns(given):
        pairs = list(given.items())
        return [key for key, _ in pairs], ["id", "value"], [[value for _, value in pairs]]
    names, column = columns_of(given)
    if len(names) < 2:
        raise ValueError(f"{name} must be {_FORMS.format(kind, role)}, but it has no other column")
    if names_role(names[0], "user" if role == "item" else "item", {}):
        raise ValueError(
            f"{name} must start with the {role} ids, but its first column is {names[0]!r}"
        )
    first = int(starts_with_row_numbers(names))
    others = range(first + 1, len(names))
    return unwrapped(column(first)), names[first:], [column(k) for k in others]


def labels_of(given: Any, name: str, role: str = "item") -> dict[str, str]:
    """A side table's titles, or else its first column after the ids, by each id's spelling."""
    ids, names, columns = by_id(given, name, "title", role)
    titled = (k for k, column in enumerate(names[1:]) if re.search("(?i)title|name", str(column)))
    labels = map(_as_text, _as_list(columns[next(titled, 0)]))
    return {str(key): label for key, label in zip(_as_list(ids), labels, strict=True) if label}


def _is_dict_of_columns(mapping: Any) -> bool:
    """Whether its first key is a name for ids, and not an id."""
    key, value = next(iter(mapping.items()), ("", ""))
    return (
        isinstance(mapping, dict)
        and isinstance(key, str)
        and len(key) > 1
        and names_ids(key)
        and not isinstance(value, str | None)
    )


def _as_list(column: Any) -> Sequence[Any]:
    for method in ("to_pylist", "to_list"):
        if hasattr(column, method):
            return list(getattr(column, method)())
    return list(column)


def _as_text(cell: Any) -> str:
    """A gap is an empty text, and a list of tags, or a row of cells, is joined up."""
    if isinstance(cell, str):
        return cell
    if isinstance(cell, list | tuple | set | frozenset | np.ndarray):
        return " ".join(map(_as_text, cell))
    if isinstance(cell, bytes):
        return cell.decode()
    if isinstance(cell, Real):
        return "" if cell != cell else str(cell).removesuffix(".0")
    return "" if cell is None or str(cell) in ("<NA>", "NaT") else str(cell)
