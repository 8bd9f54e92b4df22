"""Top-N lists and explanations, in the caller's own ids."""

from collections.abc import Iterator, Mapping, Set, ValuesView
from typing import Any

import numpy as np
from numpy.typing import NDArray
lazy import pyarrow as pa

from rankfold import _core
from rankfold._table import Table, given_ids, id_column
from rankfold._warnings import warn, warn_of_unrated
from rankfold.explanation import Explanation
lazy from rankfold._cells import as_given, id_array

type Listed = tuple[NDArray[Any], NDArray[np.float32]]  # Ids and scores.


def rules(among: Any, exclude: Any, include_seen: bool) -> _core.Rules:
    """Which items may be listed, as the core takes it."""
    return _any_ids(among, "among"), _any_ids(exclude, "exclude"), include_seen


def _any_ids(ids: Any, name: str) -> _core.Ids | None:
    return None if ids is None else _ids(ids, name)


def _ids(ids: Any, name: str) -> _core.Ids:
    is_unordered = isinstance(ids, Set | Mapping | ValuesView | Iterator)
    return id_column(list(ids) if is_unordered else ids, name)


class Lists:
    """A model's recommender, and its ids."""

    def __init__(self, model: _core.Model, threads: int | None) -> None:
        self.model = model
        self.recommender = _core.Recommender(model, threads)
        self._has_seen = model.ratings is not None
        self._items = given_ids(model.item_ids)
        self._users: NDArray[Any] | None = None
        self._arrow_items: pa.Array | None = None

    def check_seen(self, rules: _core.Rules) -> None:
        _, exclude, include_seen = rules
        if not (self._has_seen or include_seen) and exclude is None:
            warn(
                "this model has no ratings, so its lists may hold items that the user has seen: "
                "pass those as exclude=, use rankfold.dask.recommend_all, or set include_seen=True"
            )

    def for_one(self, user: Any, n: int, rules: _core.Rules, *how: Any) -> Listed:
        self.check_seen(rules)
        asked = _one_id(user, "user", "recommend", ": use recommend_all for several")
        positions, scores = self.recommender.recommend(asked, n, rules, *how)
        return self._items.take(positions), scores

    def for_visitor(self, ratings: Any, *query: Any) -> Listed:
        if hasattr(ratings, "columns"):
            raise TypeError("ratings must be a mapping from item to rating, not a frame")
        if hasattr(ratings, "keys"):
            rated = ratings if type(ratings) is dict else _as_dict(ratings)
            found = self.recommender.recommend_to_dict(rated, *query)
            positions, scores = found or self._for_cells(rated, *query)
        else:
            positions, scores = self.recommender.recommend_to_columns(
                _ids(ratings, "ratings"), None, *query
            )
        return self._items.take(positions), scores

    def _for_cells(self, ratings: dict[Any, Any], *query: Any) -> Listed:
        items = list(ratings)
        columns = {"item": items, "rating": list(ratings.values())}
        table = Table(columns, {role: role for role in columns}, lambda k: f"ratings[{items[k]!r}]")
        with table.located_errors():
            values = table.numbers("rating", np.float32)
            found = self.recommender.recommend_to_columns(table.ids("item"), values, *query)
        warn_of_unrated(0 if values is None else int(np.isnan(values).sum()))
        return found

    def like_item(self, item: Any, *query: Any) -> Listed:
        asked = _one_id(item, "item", "similar_items")
        positions, scores = self.recommender.similar_items(asked, *query)
        return self._items.take(positions), scores

    def like_user(self, user: Any, *query: Any) -> Listed:
        asked = _one_id(user, "user", "similar_users")
        positions, scores = self.recommender.similar_users(asked, *query)
        if self._users is None:
            self._users = given_ids(self.model.user_ids)
        return self._users.take(positions), scores

    def explain(self, user: Any, item: Any, *how: Any) -> Explanation:
        pair = _one_id(user, "user", "explain"), _one_id(item, "item", "explain")
        parts = self.recommender.explain(*pair, *how)
        return Explanation(*parts[:4], self._items.take(parts[4]), *parts[5:])

    def for_all(self, users: Any, n: int, rules: _core.Rules, *how: Any) -> pa.Table:

        self.check_seen(rules)
        asked = _any_ids(users, "users")
        offsets, positions, scores = self.recommender.recommend_all(asked, n, rules, *how)
        owners = id_array(given_ids(self.model.user_ids)) if asked is None else as_given(asked)
        if self._arrow_items is None:
            self._arrow_items = id_array(self._items)
        lengths = np.diff(offsets)
        ranks = np.arange(1, len(scores) + 1) - np.repeat(offsets[:-1], lengths)
        columns = {
            "user": owners.take(np.repeat(np.arange(len(lengths)), lengths)),
            "item": self._arrow_items.take(positions),
            "score": scores,
            "rank": ranks.astype(np.int32),
        }
        return pa.table(columns)


def _as_dict(ratings: Any) -> dict[Any, Any]:
    """From a mapping, or a pandas Series unless it may be a column whose index numbers rows."""
    if hasattr(ratings, "iloc"):
        index = ratings.index
        is_column = ratings.name is not None or hasattr(index, "step")
        if (is_column and index.name is None and index.dtype.kind in "iu") or not index.is_unique:
            raise TypeError(
                "it is unclear what this Series holds: give ratings=series.to_dict() if its index "
                "is the items, or ratings=list(series) if its values are"
            )
    return dict(ratings.items())


def _one_id(given: Any, kind: str, call: str, advice: str = "") -> int | str:
    if type(given) is int or isinstance(given, np.integer):
        return int(given) if -(2**63) <= int(given) < 2**63 else str(given)
    if isinstance(given, str) and given:
        return given
    if isinstance(given, Set | Mapping) or np.ndim(given) > 0:
        raise TypeError(f"{call} takes one {kind}, not {given!r:.60}{advice}")
    ids = id_column(given, kind)
    return int(ids[0]) if isinstance(ids, np.ndarray) else ids[1].tobytes().decode()
