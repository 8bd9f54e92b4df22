"""Which ids a list may have: --among, --where, --where-not and --exclude."""

import re
from argparse import Namespace
from contextlib import suppress
from typing import Any

import pyarrow as pa

from rankfold._cells import as_objects
from rankfold._warnings import warn
from rankfold.cli import flags, ids, inputs
lazy from rankfold._files.grid import NoRowsError

_TRUTHS = dict.fromkeys(("true", "yes", "y", "t", "1"), True) | dict.fromkeys(
    ("false", "no", "n", "f", "0", ""), False
)
_STOCK = re.compile(r"stock|avail|active|qty|quantity|sold.?out|discontinued", re.IGNORECASE)


def filters(given: Namespace, role: str, model: Any) -> dict[str, Any]:
    """As keywords of `recommend`."""
    found = {"n": given.n}
    if given.among is not None:
        found["among"] = _picked(given, _table(given.among, role, model), given.among.path)[0]
        if len(found["among"]) == 0:
            warn(f"{given.among.path}: no row is picked, so every list is empty")
    elif given.where or given.where_not:
        raise ValueError("--where and --where-not pick rows of the table that --among names")
    if given.exclude is not None:
        with suppress(NoRowsError):
            found["exclude"] = (table := _table(given.exclude, role, model))[0]
            _refuse_stock(given, table, given.exclude.path)
    return found


def _table(file: flags.SideFile, role: str, model: Any) -> pa.Table:
    table = inputs.table(file)
    if len(table) and len(ids.unknown_among(table[0], role, model)) == len(table[0].unique()):
        problem = f"the model has none of the {role}s in its column {table.column_names[0]!r}"
        if table.num_columns > 1:
            raise ValueError(f"{file.path}: {problem}: name another --with id=")
        warn(f"{file.path}: {problem}")
    return table


def _picked(given: Namespace, table: pa.Table, path: str) -> pa.Table:
    where = given.where or given.where_not
    if where is None:
        _refuse_stock(given, table, path)
        return table
    names = table.column_names[1:]
    matching = [k for k, name in enumerate(names, 1) if name.casefold() == where.casefold()]
    if not matching:
        raise ValueError(f"{path}: there is no column {where!r} among {', '.join(names)}")
    cells = as_objects(table[matching[0]])
    truths = list(map(_truth, cells))
    if None in truths:
        odd = cells[truths.index(None)]
        raise ValueError(f"{path}: {where!r} must hold numbers, or yes and no, not {odd!r:.60}")
    return table.filter([truth == bool(given.where) for truth in truths])


def _refuse_stock(given: Namespace, table: pa.Table, path: str) -> None:
    """Taking every row of a table of stock is seldom what is meant."""
    for name, cells in zip(table.column_names[1:], table.columns[1:], strict=True):
        if (
            _STOCK.search(name)
            and not given.every_row
            and len(set(map(_truth, as_objects(cells)))) > 1
        ):
            raise ValueError(
                f"{path}: its column {name!r} tells its rows apart: give it to --among with "
                f"--where or --where-not {name!r}, or pass --every-row"
            )


def _truth(cell: Any) -> bool | None:
    if isinstance(cell, str):
        return _TRUTHS.get(cell.strip().lower())
    try:
        return cell is not None and bool(cell > 0)
    except TypeError:
        return None
