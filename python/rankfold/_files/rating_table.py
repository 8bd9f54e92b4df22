"""From a grid with a rating on each row to columns with roles."""

import functools
import re
from collections.abc import Mapping

import numpy as np
import pyarrow as pa

from rankfold._coded import Coded
from rankfold._files.grid import Grid, named_errors
from rankfold._names import counts_rows, is_number, names_role
from rankfold._numbers import refuse_doubtful_points
from rankfold._roles import Choice, find_roles
from rankfold._table import Notation, Table

_LIKE_A_TIME = re.compile(r"([1-9]\d{8,18}|(19|20)\d{6})(\.\d+)?")  # Since 1970, or 20240131.
_IF_WIDE = "if it has a row for each user and a column for each item, pass wide=True"


def long_table(grid: Grid, chosen: Mapping[str, Choice], notation: Notation) -> Table:
    with named_errors(grid.name):
        roles = _find_columns(grid, chosen)
    columns = dict(zip(roles, grid.read_roles(roles), strict=True))
    names = {role: grid.names[k] for role, k in roles.items()}
    return checked_cells(grid, Table(columns, names, grid.locate, grid.is_text, notation))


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
    is_index = len(cells) > 2 and corner == "0" and counts_rows(cells)
    if is_index and len(grid.names) == 4 and all(len(cell) < 5 for cell in grid.sample(3)):
        raise ValueError("column 0 may number the rows: give user=, item=, rating= and time=False")


def checked_cells(grid: Grid, table: Table) -> Table:
    """With its ids and numbers checked for what saving them in this format may have done."""

    def check(role: str, cells: pa.ChunkedArray) -> pa.ChunkedArray:
        if role in ("user", "item"):
            return grid.as_ids(cells, role)
        if not grid.has_decimal_points and table.notation.decimal is None:
            refuse_doubtful_points(cells, role)
        return cells

    with table.located_errors():
        for role, cells in table.columns.items():
            if isinstance(cells, np.ndarray):
                continue
            checker = functools.partial(check, role)
            table.columns[role] = (
                cells.with_values(checker) if isinstance(cells, Coded) else checker(cells)
            )
    return table
