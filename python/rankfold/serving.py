"""What can be asked of any fitted model."""

from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

import numpy as np
from numpy.typing import NDArray
lazy import pyarrow as pa

from rankfold import _core, _options
from rankfold._base import UNKNOWN, Base
from rankfold._lists import Listed
from rankfold._table import from_pairs, given_ids, is_plain_id, pairs_of_frame
from rankfold.explanation import Explanation
from rankfold.ratings import Ratings


class Serving(Base):
    """Each call reads the model once, so beside a `fit` or an `update` it sees one whole model."""

    def predict(
        self, users: Any, items: Any = None, *, times: Any = None, unknown: str = "fallback"
    ) -> NDArray[np.float32]:
        """Predict the ratings of ``(users, items)``, or of pairs given as one argument.

        A model of events gives scores that only rank.

        Parameters
        ----------
        users, items : sequences of ids
            Either may be a single id. Without ``items``, ``users`` is a frame, an (n, 2) array,
            or a `Ratings`, whose pairs are in the order of its ``to_arrow()``.
        times : sequence of numbers or dates, optional
            For a model with time effects; or a single one. By default the pairs' time column, if
            they have one. A pair without a time gets its user's and its item's usual effects.
        unknown : {"fallback", "error"}
            For an id with no training rating: give the mean plus whichever bias is known, or
            raise `UnknownIdError`.

        Examples
        --------
        >>> model = rf.Baseline().fit({"user": ["ann", "bob"], "item": [7, 7], "rating": [5, 3]})
        >>> model.predict(["eve"], [8])
        array([4.], dtype=float32)
        """
        model, threads = self._fitted(), _options.threads(self.threads)
        rule = _options.choice("unknown", unknown, UNKNOWN)
        if times is None and is_plain_id(users) and is_plain_id(items):
            return model.predict((users, items), rule, threads)  # Columns would cost far more.
        with self._pairs(model, users, items, times) as pairs:
            return model.predict(pairs, rule, threads)

    def recommend(
        self,
        user: Any = None,
        n: int = 10,
        *,
        ratings: Any = None,
        among: Any = None,
        exclude: Any = None,
        include_seen: bool = False,
        unknown: str = "fallback",
    ) -> Listed:
        """A user's best ``n`` items and their scores, the best first; fewer if fewer are eligible.

        Scores are not clipped. Ties have one fixed order.

        Parameters
        ----------
        user : id
        n : int
        ratings : mapping from item id to rating, optional
            In place of ``user``: a visitor's ratings. The model does not change. A model of events
            also takes a list of items, each of which is one event.
        among, exclude : collections of item ids, optional
            List only these, and none of those. Ids that the model does not know are passed over.
        include_seen : bool
            Whether the user's own training items, or the visitor's, may be listed.
        unknown : {"fallback", "error"}
            For a user with no training rating: list the items that have the most users, with
            those counts as the scores, or raise `UnknownIdError`. For a visitor's unknown item:
            pass over it, or raise.

        Examples
        --------
        >>> clicks = {"user": ["ann", "bob", "bob", "eve"], "item": ["tea", "tea", "jam", "oil"]}
        >>> rf.Popular().fit(clicks).recommend("eve", n=2)
        (array(['tea', 'jam'], dtype=object), array([2., 1.], dtype=float32))
        >>> rf.ImplicitALS(reg=0.1).fit(clicks).recommend(ratings=["jam"], n=1)[0]
        array(['tea'], dtype=object)
        """
        if (user is None) == (ratings is None):
            raise TypeError("recommend takes either a user or, for a visitor, ratings=")
        query = self._query(n, among, exclude, include_seen, unknown)
        lists = self._lists(self._fitted())
        if ratings is None:
            return lists.for_one(user, *query)
        return lists.for_visitor(ratings, *query)

    def recommend_all(
        self,
        users: Any = None,
        n: int = 10,
        *,
        among: Any = None,
        exclude: Any = None,
        include_seen: bool = False,
        unknown: str = "fallback",
    ) -> pa.Table:
        """What `recommend` gives each of ``users``, by default all, but far faster.

        Returns
        -------
        pyarrow.Table
            The columns user, item, score and rank, which runs from 1.

        Examples
        --------
        >>> clicks = {"user": ["ann", "bob", "bob"], "item": ["tea", "tea", "jam"]}
        >>> rf.Popular().fit(clicks).recommend_all().to_pylist()
        [{'user': 'ann', 'item': 'jam', 'score': 1.0, 'rank': 1}]
        """
        query = self._query(n, among, exclude, include_seen, unknown)
        return self._lists(self._fitted()).for_all(users, *query)

    def similar_items(
        self, item: Any, n: int = 10, *, among: Any = None, exclude: Any = None
    ) -> Listed:
        """The ``n`` other items whose factors have the greatest cosine with this one's.

        ``among`` and ``exclude`` are as in `recommend`. An unknown item raises `UnknownIdError`.

        Examples
        --------
        >>> clicks = {"user": [1, 1, 2, 2, 3], "item": ["tea", "jam", "tea", "jam", "oil"]}
        >>> rf.ImplicitALS(reg=0.1).fit(clicks).similar_items("tea", n=1)[0]
        array(['jam'], dtype=object)
        """
        return self._lists(self._fitted()).like_item(item, *self._query(n, among, exclude))

    def similar_users(
        self, user: Any, n: int = 10, *, among: Any = None, exclude: Any = None
    ) -> Listed:
        """As `similar_items`, with user ids throughout."""
        return self._lists(self._fitted()).like_user(user, *self._query(n, among, exclude))

    def explain(self, user: Any, item: Any, *, unknown: str = "fallback") -> Explanation:
        """The parts of a score: the mean, the biases, and the pull of each item the user rated.

        ``unknown`` is as in `predict`.

        Examples
        --------
        >>> model = rf.ALS().fit(rf.datasets.generate(100, 50, 1000))
        >>> why = model.explain(3, 7)
        >>> parts = why.mean + why.user_bias + why.item_bias + why.pulls.sum() + why.remainder
        >>> bool(abs(parts - why.score) < 1e-5)
        True
        """
        rule = _options.choice("unknown", unknown, UNKNOWN)
        return self._lists(self._fitted()).explain(user, item, rule, _options.threads(self.threads))

    def item_vectors(self) -> tuple[NDArray[Any], NDArray[np.float32]]:
        """The item ids, and a row of rank + 2 floats for each: its factors, its bias, and 1.

        The inner product with a row of `user_vectors` is the score that `recommend` ranks by.

        Examples
        --------
        >>> model = rf.SGD(rank=8, clip=False).fit(rf.datasets.generate(100, 50, 1000))
        >>> (users, p), (items, q) = model.user_vectors(), model.item_vectors()
        >>> bool(abs(q @ p[0] - model.predict(users[0], items)).max() < 1e-5)
        True
        """
        model = self._fitted()
        ids = given_ids(model.item_ids)
        return ids, model.item_vectors(_options.threads(self.threads)).reshape(len(ids), -1)

    def user_vectors(self) -> tuple[NDArray[Any], NDArray[np.float32]]:
        """The user ids, and a row for each: its factors, 1, and the mean plus its bias."""
        model = self._fitted()
        ids = given_ids(model.user_ids)
        return ids, model.user_vectors(_options.threads(self.threads)).reshape(len(ids), -1)

    @staticmethod
    @contextmanager
    def _pairs(model: _core.Model, users: Any, items: Any, times: Any) -> Iterator[_core.Pairs]:
        """The arguments of `predict`, as the core takes them."""
        if items is None and isinstance(users, Ratings) and times is None:
            yield users._data
            return
        if items is not None:
            table = from_pairs(users, items)
        else:
            frame = users.to_arrow() if isinstance(users, Ratings) else users
            table = pairs_of_frame(frame, with_times=model.has_times and times is None)
        if times is not None:
            table.add("time", "times", times)
        with table.located_errors():
            yield table.ids("user"), table.ids("item"), table.numbers("time", np.float64)
