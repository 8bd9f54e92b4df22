"""Every user's list, as a Dask frame."""

import functools
import itertools
from typing import Any

import dask.dataframe
import distributed
import numpy as np
import pandas as pd
import pyarrow as pa
from dask.delayed import delayed

from rankfold import _core
from rankfold._cells import id_array
from rankfold._lists import Lists
from rankfold._table import given_ids
from rankfold.dask.partitions import Census, read
from rankfold.dask.shares import build, deal, on_cluster, user_bounds
from rankfold.estimator import Estimator
from rankfold.models import ItemKNN, UserKNN

_PARTITIONS_FOR_A_WORKER = 4


def recommend_all(
    model: Estimator,
    seen: Any = None,
    n: int = 10,
    *,
    among: Any = None,
    exclude: Any = None,
    include_seen: bool = False,
    client: Any = None,
    **reading: Any,
) -> Any:
    """What ``model.recommend_all`` gives, as a Dask frame that is not yet computed.

    Parameters
    ----------
    model : any fitted model
    seen : Dask frame, optional
        The ratings whose items are left out, in place of the model's own. A model that has none
        needs either this or ``include_seen=True``.
    n, among, exclude, include_seen
        As for ``model.recommend``.
    client : distributed.Client, optional
    **reading
        The keywords of `Ratings`, for ``seen``.
    """
    core, query = model._fitted(), model._query(n, among, exclude, include_seen)[:-1]
    if seen is None and core.ratings is None and not include_seen:
        raise ValueError("this model has no ratings: give them as seen=, or set include_seen=True")
    if seen is not None and isinstance(model, ItemKNN | UserKNN):
        raise ValueError("a nearest-neighbour model scores from its own ratings: leave out seen=")
    client = client or distributed.default_client()
    client.wait_for_workers(1)
    count = min(_PARTITIONS_FOR_A_WORKER * len(client.nthreads()), len(core.user_ids))
    held = on_cluster(core, client)

    shares: list[Any] = [None] * count
    if seen is not None and not include_seen:
        census = delayed(_census)(held)
        batches = read(seen, reading | {"time": False, "weight": False}, client)
        shares = [
            delayed(build)(parts, census, _core.Duplicates.default, 1)[0]
            for parts in deal(batches, census, count)
        ]
    users, items = id_array(model.users_).type, id_array(model.items_).type
    schema = pa.schema({"user": users, "item": items, "score": pa.float32(), "rank": pa.int32()})
    lists = delayed(functools.partial(_lists, query=query, schema=schema))
    ranges = itertools.pairwise(user_bounds(_census(core).counts, count).tolist())
    return dask.dataframe.from_delayed(
        [lists(held, share, *users) for share, users in zip(shares, ranges, strict=True)],
        meta=_frame(schema.empty_table()),
    )


def _census(model: _core.Model) -> Census:
    """Every user's list costs about the same."""
    return Census(model.user_ids, model.item_ids, np.ones(len(model.user_ids), np.int64))


def _lists(
    model: _core.Model,
    seen: _core.Ratings | None,
    begin: int,
    end: int,
    query: tuple[Any, ...],
    schema: pa.Schema,
) -> Any:
    if begin == end:
        return _frame(schema.empty_table())
    lists = Lists(model if seen is None else model.with_seen(seen), 1)
    table = lists.for_all(given_ids(model.user_ids)[begin:end], *query, 1)
    return _frame(table.cast(schema))


def _frame(table: pa.Table) -> Any:
    """Integer ids beyond 64 bits stay in Arrow, since Dask would take objects for strings."""
    return table.to_pandas(
        types_mapper=lambda kind: pd.ArrowDtype(kind) if pa.types.is_decimal(kind) else None
    )
