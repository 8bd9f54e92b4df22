"""From coded partitions to shares, each of which has all ratings of a range of users.

Every step is an ordinary task, so Dask makes again whatever a lost worker held.
"""

import itertools
import uuid
from collections.abc import Sequence
from typing import Any

import dask
import numpy as np
from dask.delayed import delayed
from dask.sizeof import sizeof
from numpy.typing import NDArray

from rankfold import _core
from rankfold._clock import in_seconds
from rankfold.dask.partitions import Census, Rows, Task

_DEALERS_FOR_A_SHARE = 8  # Each dealer hands a part to each share, so they must be few.


def on_cluster(value: object, client: Any) -> Any:
    """A future that outlives the worker that holds it, as one that is scattered would not."""
    with dask.config.set({"distributed.admin.large-graph-warning-threshold": 2**62}):
        return client.submit(lambda own: own, value, key=f"rankfold-{uuid.uuid4().hex}")


def user_bounds(counts: NDArray[np.int64], shares: int) -> NDArray[np.int64]:
    """Where to cut the users, for shares of about equal counts. The first has a user at least."""
    totals = counts.cumsum()
    inner = totals.searchsorted(np.arange(1, shares) * (totals[-1] / shares)) + 1
    return np.concatenate([[0], inner, [len(counts)]])


def deal(batches: list[Task], census: Task, shares: int) -> list[list[Task]]:
    """For each share, the parts that `build` takes. Rows of ids not in the census go."""
    step = -(-len(batches) // (_DEALERS_FOR_A_SHARE * shares))
    hands = [
        delayed(_deal, nout=shares)(batches[k : k + step], census, shares)
        for k in range(0, len(batches), step)
    ]
    return [list(parts) for parts in zip(*hands, strict=True)]


def _deal(batches: list[tuple[Census, Rows]], whole: Census, shares: int) -> list[list[Rows]]:
    bounds = user_bounds(whole.counts, shares)
    hands: list[list[Rows]] = [[] for _ in range(shares)]
    for own, rows in batches:
        positions = whole.users.find(own.users), whole.items.find(own.items)
        for hand, part in zip(hands, _core.deal(_for_core(*rows), *positions, bounds), strict=True):
            hand.append(part)
    return hands


def build(
    parts: Sequence[list[Rows]], census: Census, duplicates: _core.Duplicates, threads: int | None
) -> tuple[_core.Ratings, int]:
    """A share, and how many rows were merged. Rows keep their order, so the last is the latest."""
    columns = zip(*itertools.chain.from_iterable(parts), strict=True)
    users, items, ratings, times, weights = map(np.concatenate, columns)
    rows = _for_core(users, items, ratings, in_seconds(times, "time"), weights)
    return _core.build_share(census.users, census.items, rows, duplicates, threads)


def _for_core(*rows: NDArray[Any]) -> _core.Columns:
    users, items, ratings, times, weights = rows
    no_ids = np.empty(0, np.int64)
    return (no_ids, users), (no_ids, items), ratings, times, weights


def _bytes_of(share: _core.Ratings) -> int:
    """Dask moves small results to large ones, and spills by size."""
    return sum(a.nbytes for a in (share.offsets, share.indices, share.values, share.weights))


sizeof.register(_core.Ratings, _bytes_of)
