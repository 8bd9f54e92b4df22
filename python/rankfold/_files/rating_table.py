"""From a grid to columns with roles: a rating on each row, or a user on each row."""

from __future__ import annotations

import functools
import re
from collections.abc import Mapping
from dataclasses import replace

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from rankfold import _cells
from rankfold._coded import Coded
from rankfold._files.grid import Grid, named_errors
from rankfold._numbers import refuse_doubtful_points
from rankfold._roles import (
    Choice,
    find_roles,
    is_number,
    names_role,
    names_total,
    starts_with_row_numbers,
)
from rankfold._table import Notation, Table
from rankfold.ratings import warn

_LIKE_A_TIME = re.compile(r"([1-9]\d{8,18}|(19|20)\d{6})(\.\d+)?")  # Since 1970, or 20240131.
_FEW = 25  # Distinct cells in a sample.
_IF_WIDE = "if it has a row for each user and a column for each item, pass wide=True"


def long_table(grid: Grid, chosen: Mapping[str, Choice], notation: Notation) -> Table:
    with named_errors(grid.name):
        roles = _find_columns(grid, chosen)
    coded = [
        k
        for role, k in roles.items()
        if role in ("user", "item") or len(set(grid.sample(k))) <= _FEW
    ]
    columns = dict(zip(roles, grid.read(list(roles.values()), coded), strict=True))
    names = {role: grid.names[k] for role, k in roles.items()}
    return _checked(grid, Table(columns, names, grid.locate, grid.is_text, notation))


def wide_table(grid: Grid, user: Choice, notation: Notation) -> Table:
    """The header has the items. Without one they are positions, and so are users if ``user`` is
    False."""
    with named_errors(grid.name):
        first = int(starts_with_row_numbers(grid.names))
        chosen = {} if user is False else {"user": first if user is None else user}
        taken = find_roles(grid.names, chosen, grid.has_header, grid.sample).values()
    others = [k for k in range(first, len(grid.names)) if k not in taken]
    while others and names_total(str(grid.names[others[-1]])):
        warn(f"{grid.name}: left out the column {grid.names[others.pop()]!r}, as a total")
    if not others:
        raise ValueError(f"{grid.name}: there is no column of ratings")
    read = grid.read([*taken, *others])
    users = _cells.to_arrow(
        read.pop(0) if taken else list(map(str, grid.row_numbers(len(read[0]))))
    )
    items = [str(grid.names[k]) for k in others] if grid.has_header else range(len(others))

    cells = pa.chunked_array(
        [part for c in read for part in _cells.to_arrow(c).cast(pa.large_string()).chunks],
        pa.large_string(),
    )
    is_filled = pc.not_equal(cells, "").fill_null(False)
    columns, rows = np.divmod(np.flatnonzero(is_filled.to_numpy()), len(users))
    found = {
        "user": users.take(rows),
        "item": _cells.to_arrow(list(map(str, items))).take(columns),
        "rating": cells.filter(is_filled),
    }
    table = Table(found, {role: role for role in found}, from_text=True, notation=notation)
    table.locate = lambda k: f"{grid.locate(int(rows[k]))}, item {items[columns[k]]!r}"
    with _checked(grid, table).located_errors():
        ratings = table.numbers("rating", np.float32)
    assert ratings is not None
    is_rated = ~np.isnan(ratings)
    if not notation.missing and is_rated.sum() == len(cells):
        raise ValueError(
            f"{grid.name}: no cell is empty: give the marker for 'not rated', such as 0 or 99, "
            "with missing=, or pass missing='' if every cell is a rating"
        )
    rows, columns = rows[is_rated], columns[is_rated]
    if idle := len(users) - np.count_nonzero(np.bincount(rows)):
        warn(f"{grid.name}: left out {idle} row(s) with no rating")
    ids = {role: found[role].filter(is_rated) for role in ("user", "item")}
    return replace(table, columns=ids | {"rating": ratings[is_rated]})


def _find_columns(grid: Grid, chosen: Mapping[str, Choice]) -> dict[str, int]:
    if not grid.has_header and chosen["user"] is None and len(grid.names) > 2:
        _check_first_column(grid)
    try:
        roles = find_roles(grid.names, chosen, grid.has_header, grid.sample)
    except ValueError as error:
        cells = [cell for k in range(1, min(len(grid.names), 20)) for cell in grid.sample(k)]
        may_be_wide = len(grid.names) > 3 and 2 * sum(map(is_number, cells)) > len(cells)
        if may_be_wide and not any(names_role(name, "item", chosen) for name in grid.names):
            raise ValueError(f"{error}; or, {_IF_WIDE}") from None
        raise

    if not grid.has_header and "rating" in roles and chosen["rating"] is None:
        cells = grid.sample(roles["rating"])
        if cells and all(map(_LIKE_A_TIME.fullmatch, cells)):
            raise ValueError(
                f"column {roles['rating']} looks like times, not ratings: give the ratings' "
                "position with rating=, or pass rating=False if each row is one event"
            )
    return roles


def _check_first_column(grid: Grid) -> None:
    """Without a header it is taken for the users, unless there is cause for doubt."""
    cells = grid.sample(0)
    corner, beside = "".join(cells[:1]), "".join(grid.sample(1)[:1])
    is_name = (
        "user" in corner.lower() and names_role(corner, "user", {}) and corner not in cells[1:]
    )
    if is_name and is_number(beside):
        raise ValueError(f"the first row may be a header of item ids: {_IF_WIDE}")
    counts_rows = len(cells) > 2 and cells == [*map(str, range(len(cells)))]
    if counts_rows and len(grid.names) == 4 and all(len(cell) < 5 for cell in grid.sample(3)):
        raise ValueError("column 0 may number the rows: give user=, item=, rating= and time=False")


def _checked(grid: Grid, table: Table) -> Table:
    def check(role: str, cells: pa.ChunkedArray) -> pa.ChunkedArray:
        if role in ("user", "item"):
            return grid.as_ids(cells, role)
        if not grid.has_decimal_points and table.notation.decimal is None:
            refuse_doubtful_points(cells, role)
        return cells

    with table.located_errors():
        for role, cells in table.columns.items():
            checker = functools.partial(check, role)
            table.columns[role] = (
                cells.with_values(checker) if isinstance(cells, Coded) else checker(cells)
            )
    return table
