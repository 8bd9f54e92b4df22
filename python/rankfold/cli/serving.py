"""The commands that use a saved model: predict, recommend and similar."""

from __future__ import annotations

import re
from argparse import Namespace
from pathlib import Path
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray

import rankfold as rf
from rankfold import _cells
from rankfold._content import labels_of
from rankfold._files.formats import open_grid
from rankfold._files.grid import Request
from rankfold._files.rating_table import long_table
from rankfold._files.source import open_source
from rankfold._table import Notation, Table, from_pairs, given_ids, pair_roles
from rankfold.cli import flags, inputs, output
from rankfold.ratings import warn

_YES, _NO = ("true", "yes", "y", "t"), ("false", "no", "n", "f", "")
_STOCK = re.compile(r"stock|avail|active|qty|quantity", re.IGNORECASE)


def predict(given: Namespace) -> None:

    model = inputs.saved_model(given.saved, given.threads)
    pairs = _pairs_in_file(given, model) if given.file else _pairs_in_flags(given)
    with pairs.located_errors():
        users, items = (_id_column(pairs, role, model) for role in ("user", "item"))
        how = {"times": pairs.numbers("time", np.float64), "unknown": given.unknown}
    columns = {"user": users, "item": items, "prediction": model.predict(users, items, **how)}
    if given.interval is not None:
        if not isinstance(model, rf.BayesianMF):
            raise ValueError(f"--interval needs a bayesian model, and this is {model._NAME}")
        bounds = model.predict_interval(users, items, level=given.interval, **how)
        columns["low"], columns["high"] = bounds
    for role, ids in (("user", users), ("item", items)):
        _warn_of_unknown(ids, model, role, "their predictions are the mean plus any known bias")
    output.table(given, _titled(given, pa.table(columns), "item"))


def recommend(given: Namespace) -> None:
    model = inputs.saved_model(given.saved, given.threads)
    if model.ratings_ is None and not given.include_seen and not given.rated:
        raise ValueError(f"{given.saved} was saved without its ratings: pass --include-seen")
    how = _filters(given, model, "item") | {
        "include_seen": given.include_seen,
        "unknown": given.unknown,
    }
    if given.rated:
        rated = _visitor(given.rated, model)
        lists = _listed("item", *model.recommend(ratings=rated, **how))
        _warn_of_unknown(list(rated), model, "item", "they were passed over")
    elif given.user or given.users:
        asked = given.user or inputs.table(given.users)[0]
        users = _id_column(Table({"user": asked}, {"user": "user"}), "user", model)
        lists = model.recommend_all(users, **how)
        _warn_of_unknown(users, model, "user", "their lists are of popular items")
    else:
        lists = model.recommend_all(**how)
    output.table(given, _titled(given, lists, "item"))


def similar(given: Namespace) -> None:

    model = rf.load(given.saved, threads=given.threads)
    role = "item" if given.item else "user"
    if not hasattr(model, f"similar_{role}s"):
        raise ValueError(f"{given.saved} has no {role}s")
    how, find = _filters(given, model, role), getattr(model, f"similar_{role}s")
    lists = [_listed("similar", *find(one, **how)) for one in getattr(given, role)]
    asked = np.repeat(np.array(getattr(given, role), object), list(map(len, lists)))
    ids = _id_column(Table({role: list(asked)}, {role: role}), role, model)
    table = pa.concat_tables(lists, promote_options="permissive").add_column(0, role, ids)
    output.table(given, _titled(given, table, "similar"))


def _pairs_in_flags(given: Namespace) -> Table:
    if not given.user or not given.item:
        raise ValueError("name a file of pairs, or give --user and --item")
    pairs = from_pairs(*(ids if len(ids) > 1 else ids[0] for ids in (given.user, given.item)))
    pairs.notation = Notation.of(None, given.decimal, given.dayfirst)
    if given.time is not None:
        pairs.add("time", "--time", given.time)
    return pairs


def _pairs_in_file(given: Namespace, model: rf.Estimator) -> Table:

    named = {
        "user": (given.user or [None])[-1],
        "item": (given.item or [None])[-1],
        "time": given.time,
    }
    chosen = {role: flags.column(name) for role, name in named.items() if name is not None}
    request = Request(chosen, **flags.chosen(given, ["sep", "header", "encoding", "sheet"]))
    grid = open_grid(open_source(Path(given.file).expanduser(), given.member), request)
    roles = pair_roles(grid.names, with_times=model._fitted().has_times) | chosen
    return long_table(grid, roles, Notation.of(None, given.decimal, given.dayfirst))


def _known(model: Any, role: str) -> Any:
    fitted = model._fitted()
    return fitted.user_ids if role == "user" else fitted.item_ids


def _id_column(table: Table, role: str, model: Any) -> pa.Array:
    """Text that spells integers becomes integers if the model's ids are."""

    ids = table.ids(role)
    cells = _cells.as_given(ids if isinstance(ids, np.ndarray) else (*ids[:2], False))
    return cells if _known(model, role).given_as_text else _cells.as_integers_if_all(cells)


def _count_known(ids: Any, model: Any, role: str) -> tuple[int, list[str]]:
    """How many distinct ids the model has, and the others."""

    distinct = pc.unique(_cells.to_arrow(ids)).cast(pa.string())
    is_known = pc.is_in(distinct, _cells.id_array(given_ids(_known(model, role))).cast(pa.string()))
    unknown = distinct.filter(pc.invert(is_known)).to_pylist()
    return len(distinct) - len(unknown), unknown


def _warn_of_unknown(ids: Any, model: Any, role: str, effect: str) -> None:
    if unknown := _count_known(ids, model, role)[1]:
        warn(f"the model lacks {len(unknown):,} {role}(s), such as {unknown[0]!r:.60}: {effect}")


def _filters(given: Namespace, model: Any, role: str) -> dict[str, Any]:
    if given.where is not None and given.among is None:
        raise ValueError("--where picks rows of the table that --among names")
    how = {"n": given.n}
    for name, file in flags.chosen(given, ["among", "exclude"]).items():
        table = inputs.table(file)
        if not _count_known(table[0], model, role)[0]:
            raise ValueError(
                f"{file.path}: the model has none of the {role}s in its column "
                f"{table.column_names[0]!r}: name another --with id="
            )
        how[name] = (_rows_where(table, given.where, file.path) if name == "among" else table)[0]
    return how


def _rows_where(table: pa.Table, where: str | None, path: str) -> pa.Table:
    columns = dict(zip(table.column_names[1:], table.columns[1:], strict=True))
    if where is None:
        for name in filter(_STOCK.search, columns):
            if not all(map(_truth, columns[name].unique().to_pylist())):
                raise ValueError(
                    f"{path}: its column {name!r} may rule some items out: "
                    f"pass --where {name!r}, or --where all"
                )
    if where in (None, "all") and where not in columns:
        return table
    found = [name for name in columns if name.casefold() == str(where).casefold()]
    if not found:
        raise ValueError(f"{path}: --where must be one of {', '.join(columns)}, not {where!r}")
    cells = columns[found[0]].to_pylist()
    truths = list(map(_truth, cells))
    if None in truths:
        odd = cells[truths.index(None)]
        raise ValueError(f"{path}: {where!r} must hold numbers, or yes and no, not {odd!r:.60}")
    return table.filter(truths)


def _truth(cell: Any) -> bool | None:
    if isinstance(cell, str):
        word = cell.strip().lower()
        return True if word in (*_YES, "1") else False if word in (*_NO, "0") else None
    try:
        return cell is not None and bool(cell > 0)
    except TypeError:
        return None


def _visitor(entries: list[str], model: rf.Estimator) -> dict[str, str] | list[str]:
    parts = [re.fullmatch(r"(.+)=([-+]?[\d.]+)", entry) for entry in entries]
    if not any(parts) and not model._fitted().predicts_ratings:
        return entries
    if not all(parts):
        raise ValueError("each --rated needs an item and a rating, as in --rated 7=4.5")
    return {part[1]: part[2] for part in parts if part}


def _listed(name: str, ids: NDArray[Any], scores: NDArray[np.float32]) -> pa.Table:

    ranks = np.arange(1, len(ids) + 1, dtype=np.int32)
    return pa.table({name: _cells.id_array(ids), "score": scores, "rank": ranks})


def _titled(given: Namespace, table: pa.Table, column: str) -> pa.Table:

    if given.titles is None:
        return table
    role = "user" if column == "similar" and given.user else "item"
    labels = labels_of(inputs.table(given.titles), given.titles.path, role)
    places = pc.index_in(table[column].cast(pa.string()), pa.array(labels.keys(), pa.string()))
    if len(table) and places.null_count == len(table):
        warn(f"{given.titles.path} has a title for none of these {role}s")
    return table.append_column("title", pa.array(labels.values(), pa.string()).take(places))
