"""Each partition of a Dask frame as coded rows, read as one machine would read the whole."""

import dataclasses
import functools
from collections.abc import Iterator, Sequence
from contextlib import suppress
from typing import Any

import dask.dataframe
import numpy as np
from dask.delayed import delayed
from numpy.typing import NDArray

from rankfold import _core
from rankfold._roles import Choice, find_roles
from rankfold._table import Notation, Table, first_cells, from_keywords, unwrapped

_FAN_IN = 8
# What text may leave open: an option, its choices, and the roles that it bears on.
_SPELLINGS: dict[str, tuple[set[Any], set[str]]] = {
    "decimal": ({".", ","}, {"rating", "weight"}),
    "dayfirst": ({True, False}, {"time"}),
}

type Task = Any  # A Dask `Delayed`.
type Rows = tuple[
    NDArray[Any], ...
]  # Users, items, ratings, times, weights. A column may be empty.


@dataclasses.dataclass
class Census:
    """What is in some partitions."""

    users: _core.IdMap
    items: _core.IdMap
    counts: NDArray[np.int64]  # Each user's rows.
    unrated: int = 0
    timed: int = 0

    def __or__(self, other: Census) -> Census:
        users = _core.join(self.users, other.users, 1)
        counts = np.zeros(len(users), np.int64)
        for part in (self, other):
            counts[users.find(part.users)] += part.counts
        items = _core.join(self.items, other.items, 1)
        return Census(users, items, counts, self.unrated + other.unrated, self.timed + other.timed)


def census_of(batches: list[Task]) -> Task:
    level = [batch[0] for batch in batches]
    while len(level) > 1:
        groups = (level[k : k + _FAN_IN] for k in range(0, len(level), _FAN_IN))
        level = [delayed(functools.reduce)(Census.__or__, group) for group in groups]
    return level[0]


def read(frame: Any, reading: dict[str, Any], client: Any) -> list[Task]:
    """For each partition, its `Census` and its `Rows`."""
    if not isinstance(frame, dask.dataframe.DataFrame):
        raise TypeError(f"expected a Dask frame, not a {type(frame).__name__}")
    chosen, notation = from_keywords(reading)
    names = _names_by_role(frame, chosen, client)
    for option in _SPELLINGS:
        notation = _settled(option, notation, frame, names, client)
    partitions = frame[list(names.values())].to_delayed()
    batch = delayed(functools.partial(_batch, names=names, notation=notation))
    return [batch(partition, number) for number, partition in enumerate(partitions)]


def _names_by_role(frame: Any, chosen: dict[str, Choice], client: Any) -> dict[str, Any]:
    names = list(frame.columns)

    def sample(k: int) -> Iterator[str]:
        heads = (part[names[k]].head(200, compute=False) for part in frame.partitions)
        cells = (client.compute(head, sync=True) for head in heads)
        return first_cells(next(filter(len, cells), []))

    roles = find_roles(names, chosen, names != list(range(len(names))), sample)
    return {role: names[k] for role, k in roles.items()}


def _settled(
    option: str, notation: Notation, frame: Any, names: dict[str, Any], client: Any
) -> Notation:
    """One partition's text may settle what another's leaves open, at the cost of one more pass."""
    choices, roles = _SPELLINGS[option]
    texts = {r: names[r] for r in roles & names.keys() if frame.dtypes[names[r]].kind in "OU"}
    if not texts or getattr(notation, option) is not None:
        return notation
    candidates = [dataclasses.replace(notation, **{option: choice}) for choice in sorted(choices)]
    readable = delayed(functools.partial(_readable, names=texts, notations=candidates))
    found = client.compute(list(map(readable, frame[list(texts.values())].to_delayed())), sync=True)
    common = set(candidates).intersection(*found)
    if len(common) == 1:
        return common.pop()
    # Two orders of dates are a fault, which either choice brings to light.
    return candidates[-1] if option == "dayfirst" and not common else notation


def _readable(partition: Any, names: dict[str, Any], notations: list[Notation]) -> list[Notation]:
    readable = []
    for notation in notations:
        table = _table(partition, names, notation, 0, range(len(partition)))
        with suppress(ValueError):
            for role in names:
                table.numbers(role, np.float64)
            readable.append(notation)
    return readable


def _batch(
    partition: Any, number: int, names: dict[str, Any], notation: Notation
) -> tuple[Census, Rows]:
    rows: Any = range(len(partition))
    table = _table(partition, names, notation, number, rows)
    with table.located_errors():
        ratings = table.numbers("rating", np.float32)
    if ratings is not None and np.isnan(ratings).any():
        rows = np.flatnonzero(~np.isnan(ratings))
        table = _table(partition.iloc[rows], names, notation, number, rows)
        ratings = ratings[rows]
    with table.located_errors():
        *_, times, weights = columns = table.for_core(ratings)
        (users, user, counts), (items, item, _) = _core.code_rows(columns, 1)
    values = (
        np.array(() if column is None else column, dtype)  # A view could keep the whole frame.
        for column, dtype in ((ratings, np.float32), (times, np.float64), (weights, np.float32))
    )
    unrated, timed = len(partition) - len(rows), 0 if times is None else len(times)
    return Census(users, items, counts, unrated, timed), (user, item, *values)


def _table(
    partition: Any, names: dict[str, Any], notation: Notation, number: int, rows: Sequence[int]
) -> Table:
    columns = {role: unwrapped(partition[name]) for role, name in names.items()}
    table = Table(columns, names, notation=notation, is_whole=False)
    table.locate = lambda k: f"partition {number}, row {rows[k]}"
    return table
