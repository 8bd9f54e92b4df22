"""The commands that use a saved model: predict, recommend and similar."""

import re
from argparse import Namespace
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray

import rankfold as rf
from rankfold import _cells, _options
from rankfold._content import labels_of
from rankfold._table import Notation, Table, from_pairs, pair_roles
from rankfold._warnings import warn
from rankfold.cli import flags, ids, inputs, output
from rankfold.cli.filters import filters
lazy from rankfold._files.formats import open_grid
lazy from rankfold._files.grid import Request
lazy from rankfold._files.rating_table import long_table
lazy from rankfold._files.source import open_source


def predict(given: Namespace) -> None:
    model = inputs.saved_model(given.saved, given.threads)
    if given.interval is not None and not isinstance(model, rf.BayesianMF):
        raise ValueError(f"--interval needs a bayesian model, and this is {model._NAME}")
    pairs = _pairs_in_flags(given) if given.file is None else _pairs_in_file(given, model)
    pairs.notation = Notation.of(None, given.decimal, given.dayfirst)
    users, items = (ids.of_table(pairs, role, model) for role in ("user", "item"))
    with pairs.located_errors():
        how: dict[str, Any] = {"times": pairs.numbers("time", np.float64), "unknown": given.unknown}
    columns = {"user": users, "item": items, "prediction": model.predict(users, items, **how)}
    if given.interval is not None and isinstance(model, rf.BayesianMF):
        bounds = model.predict_interval(users, items, level=given.interval, **how)
        columns["low"], columns["high"] = bounds
    for role in ("user", "item"):
        effect = "their predictions are the mean plus any known bias"
        ids.warn_of_unknown(columns[role], role, model, effect)
    output.table(given, _titled(given, pa.table(columns), "item", "item"))


def recommend(given: Namespace) -> None:
    model = inputs.saved_model(given.saved, given.threads)
    if model.ratings_ is None and not given.include_seen and not given.rated:
        raise ValueError(f"{given.saved} was saved without its ratings: pass --include-seen")
    how = filters(given, "item", model) | flags.chosen(given, ["include_seen", "unknown"])
    if given.rated:
        rated = _visitor(given.rated, model)
        lists = _listed("item", *model.recommend(ratings=rated, **how))
        ids.warn_of_unknown(list(rated), "item", model, "they were passed over")
    elif given.user or given.users:
        users = ids.typed(given.user or inputs.table(given.users)[0], "user", model)
        lists = model.recommend_all(users, **how)
        ids.warn_of_unknown(users, "user", model, "their lists are of popular items")
    else:
        lists = model.recommend_all(**how)
    output.table(given, _titled(given, lists, "item", "item"))


def similar(given: Namespace) -> None:
    model, role = rf.load(given.saved, threads=given.threads), "item" if given.item else "user"
    if not hasattr(model, f"similar_{role}s"):
        raise ValueError(f"{given.saved} has no {role}s")
    how, find, asked = (
        filters(given, role, model),
        getattr(model, f"similar_{role}s"),
        vars(given)[role],
    )
    lists = [_listed("similar", *find(one, **how)) for one in asked]
    owners = ids.typed(asked, role, model).take(np.repeat(range(len(asked)), list(map(len, lists))))
    table = pa.concat_tables(lists, promote_options="permissive").add_column(0, role, owners)
    output.table(given, _titled(given, table, "similar", role))


def _pairs_in_flags(given: Namespace) -> Table:
    if not given.user or not given.item:
        raise ValueError("name a file of pairs, or give --user and --item")
    pairs = from_pairs(*(some if len(some) > 1 else some[0] for some in (given.user, given.item)))
    if given.time is not None:
        pairs.add("time", "--time", given.time)
    return pairs


def _pairs_in_file(given: Namespace, model: rf.Estimator) -> Table:
    named = {role: names[-1] for role, names in flags.chosen(given, ["user", "item"]).items()}
    chosen = {
        role: flags.column(name) for role, name in (named | flags.chosen(given, ["time"])).items()
    }
    layout = flags.chosen(given, ["sep", "header", "encoding", "sheet", "threads"])
    grid = open_grid(
        open_source(_options.path(given.file), given.member), Request(chosen, **layout)
    )
    roles = pair_roles(grid.names, with_times=model._fitted().has_times) | chosen
    return long_table(grid, roles, Notation.of(None, given.decimal, given.dayfirst))


def _visitor(entries: list[str], model: rf.Estimator) -> dict[str, float] | list[str]:
    parts = [re.fullmatch(r"(.+)=([-+]?\d*\.?\d+)", entry) for entry in entries]
    if not any(parts) and not model._fitted().predicts_ratings:
        return entries
    if not all(parts):
        raise ValueError("each --rated needs an item and a rating, as in --rated 7=4.5")
    return {part[1]: float(part[2]) for part in parts if part}


def _listed(name: str, listed: NDArray[Any], scores: NDArray[np.float32]) -> pa.Table:
    ranks = np.arange(1, len(listed) + 1, dtype=np.int32)
    return pa.table({name: _cells.id_array(listed), "score": scores, "rank": ranks})


def _titled(given: Namespace, table: pa.Table, column: str, role: str) -> pa.Table:
    if given.titles is None:
        return table
    labels = labels_of(inputs.table(given.titles), given.titles.path, role)
    places = pc.index_in(table[column].cast(pa.string()), pa.array(labels.keys(), pa.string()))
    if len(table) and places.null_count == len(table):
        warn(f"{given.titles.path} has a title for none of these {role}s")
    return table.append_column("title", pa.array(labels.values(), pa.string()).take(places))
