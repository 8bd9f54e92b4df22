"""From a Dask frame to shares, each of which has all ratings of a range of users.

Every step is an ordinary task, so Dask makes again whatever a lost worker held.
"""

from __future__ import annotations

import dataclasses
import functools
import itertools
from collections.abc import Iterator, Sequence
from typing import Any

import dask.dataframe
import numpy as np
from dask.delayed import delayed
from dask.sizeof import sizeof
from numpy.typing import NDArray

from rankfold import _core
from rankfold._roles import Choice, find_roles
from rankfold._table import Notation, Table, first_cells, unwrapped

_FAN_IN = 8
_DEALERS_FOR_A_SHARE = 8  # Each dealer hands a part to each share, so they must be few.

Task = Any  # A Dask `Delayed`.
_Rows = tuple[NDArray[Any], ...]  # Users, items, ratings, times, weights. A column may be empty.


@dataclasses.dataclass
class Census:
    """The ids in some partitions."""

    users: _core.IdMap
    items: _core.IdMap
    counts: NDArray[np.int64]  # Each user's rows.
    unrated: int = 0

    def __or__(self, other: Census) -> Census:
        users = _core.join(self.users, other.users, 1)
        counts = np.zeros(len(users), np.int64)
        for part in (self, other):
            counts[users.find(part.users)] += part.counts
        items = _core.join(self.items, other.items, 1)
        return Census(users, items, counts, self.unrated + other.unrated)


@dataclasses.dataclass(frozen=True)
class Reader:
    """How a frame's partitions are read. Its columns' roles are settled once, for all of them."""

    names: dict[str, Any]  # By role.
    notation: Notation

    @classmethod
    def of(cls, frame: Any, reading: dict[str, Any], client: Any) -> Reader:
        if not isinstance(frame, dask.dataframe.DataFrame):
            raise TypeError(f"expected a Dask frame, not a {type(frame).__name__}")
        chosen: dict[str, Choice] = dict.fromkeys(("user", "item", "rating", "time", "weight"))
        spelling = {name: reading.get(name) for name in ("missing", "decimal", "dayfirst")}
        if foreign := reading.keys() - chosen.keys() - spelling.keys():
            raise TypeError(f"there is no option {min(foreign)!r}")
        chosen |= {role: reading[role] for role in chosen.keys() & reading.keys()}
        names = list(frame.columns)

        def sample(k: int) -> Iterator[str]:
            heads = (part[names[k]].head(200, compute=False) for part in frame.partitions)
            cells = (client.compute(head, sync=True) for head in heads)
            return first_cells(next(filter(len, cells), []))

        roles = find_roles(names, chosen, names != list(range(len(names))), sample)
        return cls({role: names[k] for role, k in roles.items()}, Notation.of(**spelling))

    def batches(self, frame: Any) -> list[Task]:
        """For each partition, its `Census` and its rows."""
        partitions = frame[list(self.names.values())].to_delayed()
        return [delayed(self._batch)(part, k) for k, part in enumerate(partitions)]

    def _batch(self, partition: Any, number: int) -> tuple[Census, _Rows]:
        rows: Any = range(len(partition))
        table = self._table(partition, number, rows)
        with table.located_errors():
            ratings = table.numbers("rating", np.float32)
        if ratings is not None and np.isnan(ratings).any():
            rows = np.flatnonzero(~np.isnan(ratings))
            table = self._table(partition.iloc[rows], number, rows)
        with table.located_errors():
            *_, ratings, times, weights = columns = table.for_core()
            (users, user, counts), (items, item, _) = _core.code_rows(columns, 1)
        if times is None and "time" in self.names:  # They are all empty, and count as the earliest.
            times = np.full(len(rows), np.finfo(np.float64).min)
        values = (
            np.array(() if column is None else column, dtype)  # A view could keep the whole frame.
            for column, dtype in ((ratings, np.float32), (times, np.float64), (weights, np.float32))
        )
        return Census(users, items, counts, len(partition) - len(rows)), (user, item, *values)

    def _table(self, partition: Any, number: int, rows: Sequence[int]) -> Table:
        columns = {role: unwrapped(partition[name]) for role, name in self.names.items()}
        return Table(
            columns,
            self.names,
            lambda k: f"partition {number}, row {rows[k]}",
            False,
            self.notation,
        )


def census_of(batches: list[Task]) -> Task:
    level = [batch[0] for batch in batches]
    while len(level) > 1:
        groups = (level[k : k + _FAN_IN] for k in range(0, len(level), _FAN_IN))
        level = [delayed(functools.reduce)(Census.__or__, group) for group in groups]
    return level[0]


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


def _deal(batches: list[tuple[Census, _Rows]], whole: Census, shares: int) -> list[list[_Rows]]:
    bounds = user_bounds(whole.counts, shares)
    hands: list[list[_Rows]] = [[] for _ in range(shares)]
    for own, rows in batches:
        positions = whole.users.find(own.users), whole.items.find(own.items)
        for hand, part in zip(hands, _core.deal(_for_core(*rows), *positions, bounds), strict=True):
            hand.append(part)
    return hands


def build(
    parts: Sequence[list[_Rows]], census: Census, duplicates: _core.Duplicates, threads: int | None
) -> tuple[_core.Ratings, int]:
    """A share, and how many rows were merged. Rows keep their order, so the last is the latest."""
    columns = zip(*itertools.chain.from_iterable(parts), strict=True)
    rows = _for_core(*map(np.concatenate, columns))
    return _core.build_share(census.users, census.items, rows, duplicates, threads)


def _for_core(*rows: NDArray[Any]) -> _core.Columns:
    users, items, ratings, times, weights = rows
    no_ids = np.empty(0, np.int64)
    return (no_ids, users), (no_ids, items), ratings, times, weights


def _bytes_of(share: _core.Ratings) -> int:
    """Dask moves small results to large ones, and spills by size."""
    return sum(a.nbytes for a in (share.offsets, share.indices, share.values, share.weights))


sizeof.register(_core.Ratings, _bytes_of)
