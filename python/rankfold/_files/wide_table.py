"""From a grid with a row for each user and a column for each item to columns with roles."""

from dataclasses import replace

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from rankfold import _cells
from rankfold._files.grid import Grid, named_errors
from rankfold._files.rating_table import checked_cells
from rankfold._names import names_total, starts_with_row_numbers
from rankfold._roles import Choice, find_roles
from rankfold._table import Notation, Table
from rankfold._warnings import warn


def wide_table(grid: Grid, user: Choice, notation: Notation) -> Table:
    """The header has the items. Without one they are positions, and so are users if ``user`` is
    False."""
    taken, others = _find_columns(grid, user)
    read = grid.read([*taken, *others])
    users = _cells.to_arrow(read.pop(0) if taken else [*map(str, grid.row_numbers(len(read[0])))])
    items = [str(grid.names[k]) for k in others] if grid.has_header else range(len(others))

    texts = (_cells.to_arrow(column).cast(pa.large_string()) for column in read)
    cells = pa.chunked_array([chunk for text in texts for chunk in text.chunks], pa.large_string())
    is_filled = pc.not_equal(cells, "").fill_null(False)
    columns, rows = np.divmod(np.flatnonzero(is_filled.to_numpy()), len(users))
    found = {
        "user": users.take(rows),
        "item": _cells.to_arrow(list(map(str, items))).take(columns),
        "rating": cells.filter(is_filled),
    }
    table = Table(found, {role: role for role in found}, from_text=True, notation=notation)
    table.locate = lambda k: f"{grid.locate(int(rows[k]))}, item {items[columns[k]]!r}"
    with checked_cells(grid, table).located_errors():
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


def _find_columns(grid: Grid, user: Choice) -> tuple[list[int], list[int]]:
    """That of the users, if there is one, and those of the items."""
    with named_errors(grid.name):
        first = int(starts_with_row_numbers(grid.names))
        chosen = {} if user is False else {"user": first if user is None else user}
        taken = find_roles(grid.names, chosen, grid.has_header, grid.sample).values()
    others = [k for k in range(first, len(grid.names)) if k not in taken]
    while others and names_total(str(grid.names[others[-1]])):
        warn(f"{grid.name}: left out the column {grid.names[others.pop()]!r}, as a total")
    if not others:
        raise ValueError(f"{grid.name}: there is no column of ratings")
    return list(taken), others
