"""Top-N lists in the caller's own ids."""

from __future__ import annotations

from collections.abc import Iterator, Mapping, Set, ValuesView
from typing import TYPE_CHECKING, Any

import numpy as np
from numpy.typing import NDArray

from rankfold import _core
from rankfold._table import given_ids, id_column

if TYPE_CHECKING:
    import pyarrow as pa


def rules(among: Any, exclude: Any, include_seen: bool) -> _core.Rules:
    """Which items may be listed, as the core takes it."""
    return _any_ids(among, "among"), _any_ids(exclude, "exclude"), include_seen


def _any_ids(ids: Any, name: str) -> _core.Ids | None:
    if ids is None:
        return None
    return id_column(
        list(ids) if isinstance(ids, Set | Mapping | ValuesView | Iterator) else ids, name
    )


class Lists:
    """A model's recommender, and the ids of its items."""

    def __init__(self, model: _core.Model, threads: int | None) -> None:
        self.model = model
        self.recommender = _core.Recommender(model, threads)
        self._items = given_ids(model.item_ids)
        self._arrow_items: pa.Array | None = None

    def for_one(self, user: Any, *query: Any) -> tuple[NDArray[Any], NDArray[np.float32]]:
        positions, scores = self.recommender.recommend(_one_id(user), *query)
        return self._items.take(positions), scores

    def for_all(self, users: Any, *query: Any) -> pa.Table:
        import pyarrow as pa

        from rankfold._cells import as_given, id_array

        asked = _any_ids(users, "users")
        offsets, positions, scores = self.recommender.recommend_all(asked, *query)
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


def _one_id(user: Any) -> int | str:
    if type(user) is int or isinstance(user, np.integer):
        return int(user) if -(2**63) <= int(user) < 2**63 else str(user)
    if isinstance(user, str) and user:
        return user
    if isinstance(user, Set) or np.ndim(user) > 0:
        raise TypeError(
            f"recommend takes one user, not {user!r:.60}: use recommend_all for several"
        )
    ids = id_column(user, "user")
    return int(ids[0]) if isinstance(ids, np.ndarray) else ids[1].tobytes().decode()
