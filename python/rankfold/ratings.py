"""Who rated what."""

from collections.abc import Sized
from contextlib import suppress
from typing import Any

import numpy as np
from numpy.typing import NDArray
lazy import pyarrow as pa
lazy import pyarrow.compute as pc

from rankfold import _core, _options
from rankfold._roles import Choice
from rankfold._table import Notation, Table, from_frame, from_keywords, given_ids
from rankfold._warnings import warn_of_repeats, warn_of_unrated
lazy from rankfold._cells import id_array

_DUPLICATES = {rule.name: rule for rule in _core.Duplicates if rule.name != "default"}


class Ratings:
    """An immutable set of ratings, held as id maps and a sparse matrix in order of user and item.

    Parameters
    ----------
    frame : pandas or polars frame, Arrow table, dict of columns, or rows
        Columns are found by name (``userId``, ``movie_id``, ``stars``, ``timestamp`` ...), or by
        position if they have no names. Without a rating column each row is an event worth 1.
    user, item, rating, time, weight : str, int or False, optional
        A column's name or position, or False for none.
    duplicates : {"latest", "mean", "sum", "error"}, optional
        What to do with rows of the same user and item. By default the latest rating wins, with a
        warning, and events add up.
    missing : number, str or list of them, optional
        A rating that means "not rated", such as -1 or "?", beside empty cells and NaN.
    decimal : {".", ","}, optional
        The decimal mark of numbers that are text. It is needed only if ``1,234`` could be either.
    dayfirst : bool, optional
        For dates that are text. It is needed only if all could be either, as ``01/02/2024`` can.
    threads : int, optional

    Examples
    --------
    >>> rf.Ratings({"user": ["ann", "ann", "bob"], "item": [7, 8, 7], "stars": [5, 3, 4]})
    <Ratings: 3 ratings, 2 users, 2 items>
    """

    _data: _core.Ratings

    def __init__(
        self,
        frame: Any,
        *,
        user: Choice = None,
        item: Choice = None,
        rating: Choice = None,
        time: Choice = None,
        weight: Choice = None,
        duplicates: str | None = None,
        missing: Any = None,
        decimal: str | None = None,
        dayfirst: bool | None = None,
        threads: int | None = None,
    ) -> None:
        if isinstance(frame, Ratings):
            frame = frame.to_arrow()
        chosen = {"user": user, "item": item, "rating": rating, "time": time, "weight": weight}
        table = from_frame(frame, chosen)
        table.notation = Notation.of(missing, decimal, dayfirst)
        self._data = build(table, duplicates, threads)

    @classmethod
    def from_matrix(
        cls,
        matrix: Any,
        *,
        duplicates: str | None = None,
        missing: Any = None,
        threads: int | None = None,
    ) -> Ratings:
        """From a users x items matrix. The ids are its positions, from 0.

        In a dense matrix 0 and NaN are missing. In a SciPy sparse one, whatever is stored is a
        rating, zeros included. A marker given as ``missing`` is missing in both, and 0 is then a
        rating.

        Examples
        --------
        >>> rf.Ratings.from_matrix([[5, 0, 1], [0, 0, 4]])
        <Ratings: 3 ratings, 2 users, 2 items>
        """
        is_masked = np.ma.getmask(matrix)
        if not hasattr(matrix, "tocoo"):
            matrix = np.asarray(matrix)
        if matrix.ndim != 2 or matrix.dtype.kind not in "biuf":
            found = f"{matrix.ndim} dimensions of {matrix.dtype}"
            raise ValueError(f"a matrix must have two dimensions of numbers, not {found}")
        markers = Notation.of(missing, None, None).numbers
        if isinstance(matrix, np.ndarray):
            is_gap = np.isin(matrix, [0] if missing is None else markers) | (matrix != matrix)
            users, items = np.nonzero(~(is_gap | is_masked))
            values = matrix[users, items]
        else:
            stored = matrix.tocoo()
            kept = ~np.isin(stored.data, markers) if markers else slice(None)
            users, items, values = stored.row[kept], stored.col[kept], stored.data[kept]
        columns = {"user": users, "item": items, "rating": values}
        table = Table(columns, {role: role for role in columns})
        table.locate = lambda k: f"matrix cell ({users[k]}, {items[k]})"
        return cls._of(build(table, duplicates, threads))

    @classmethod
    def _of(cls, data: _core.Ratings) -> Ratings:
        ratings = cls.__new__(cls)
        ratings._data = data
        return ratings

    @property
    def users(self) -> NDArray[Any]:
        """The distinct user ids: integers in rising order, then other strings in byte order."""
        return given_ids(self._data.users)

    @property
    def items(self) -> NDArray[Any]:
        """The distinct item ids, ordered like `users`."""
        return given_ids(self._data.items)

    @property
    def are_events(self) -> bool:
        """Whether there was no rating column, so that each value counts a pair's rows."""
        return self._data.are_events

    def to_arrow(self) -> pa.Table:
        """The columns user, item and rating, and time and weight if there are any."""

        data = self._data
        rows = np.repeat(np.arange(len(data.users), dtype=np.int32), np.diff(data.offsets))
        columns = {
            "user": pc.take(id_array(self.users), rows, boundscheck=False),
            "item": pc.take(id_array(self.items), data.indices, boundscheck=False),
            "rating": data.values,
        }
        if len(data.times):
            columns["time"] = times = pa.array(data.times)
            with suppress(pa.ArrowInvalid):  # Unless all are whole.
                columns["time"] = times.cast(pa.int64())
        if len(data.weights):
            columns["weight"] = data.weights
        return pa.table(columns)

    def __len__(self) -> int:
        return len(self._data)

    def __repr__(self) -> str:
        users, items = len(self._data.users), len(self._data.items)
        return f"<Ratings: {len(self):,} ratings, {users:,} users, {items:,} items>"


def as_ratings(given: Any, threads: int | None = None) -> Ratings:
    """From a `Ratings`, or from anything that one can be made from."""
    return given if isinstance(given, Ratings) else Ratings(given, threads=threads)


def data_of(ratings: Any, threads: int | None = None) -> _core.Ratings:
    """The core's view of the same."""
    return as_ratings(ratings, threads)._data


def new_rows(
    rows: Any, old: _core.Ratings | None, given: dict[str, Any], threads: int | None
) -> _core.Ratings | None:
    """As `data_of`, with the columns and the rule for duplicates that ``old`` has, unless others
    are ``given``. None if there is nothing in it."""
    chosen, notation = from_keywords({k: v for k, v in given.items() if k != "duplicates"})
    if isinstance(rows, Ratings) and not given:
        return rows._data
    if isinstance(rows, Sized) and len(rows) == 0:
        return None
    duplicates = given.get("duplicates")
    if old is not None:
        has = {"rating": not old.are_events, "time": len(old.times), "weight": len(old.weights)}
        chosen |= {role: False for role in has if not has[role] and role not in given}
        if "duplicates" not in given and old.duplicates != _core.Duplicates.default:
            duplicates = old.duplicates.name
    table = from_frame(rows.to_arrow() if isinstance(rows, Ratings) else rows, chosen)
    table.notation = notation
    with table.located_errors():
        values = table.numbers("rating", np.float32)
    count = len(table.columns["user"])
    if count == 0 or (values is not None and np.isnan(values).all()):
        warn_of_unrated(count)
        return None
    return build(table, duplicates, threads)


def build(table: Table, duplicates: str | None, threads: int | None) -> _core.Ratings:
    rule = rule_for(duplicates)
    with table.located_errors():
        data, unrated, merged = _core.build_ratings(
            table.for_core(), rule, _options.threads(threads)
        )
    warn_of_unrated(unrated)
    if duplicates is None and not data.are_events:
        warn_of_repeats(merged)
    return data


def rule_for(duplicates: str | None) -> _core.Duplicates:
    if duplicates is None:
        return _core.Duplicates.default
    return _options.choice("duplicates", duplicates, _DUPLICATES)
