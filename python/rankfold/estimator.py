"""What every model does."""

from __future__ import annotations

import dataclasses
from typing import TYPE_CHECKING, Any, ClassVar, TypeVar

import numpy as np
from numpy.typing import NDArray

from rankfold import _core, _options
from rankfold._lists import Lists, rules
from rankfold._progress import progress_bar
from rankfold._table import from_frame, from_pairs, given_ids
from rankfold.ratings import Ratings, data_of

if TYPE_CHECKING:
    import pyarrow as pa

Self = TypeVar("Self", bound="Estimator")

# How to check an option, by its annotation.
_CHECKS = {"int": _options.whole, "float": _options.real, "bool": _options.flag}
_UNKNOWN = dict(_core.Unknown.__members__)


class NotFittedError(ValueError, AttributeError):
    """The model was used before `fit`."""


@dataclasses.dataclass(kw_only=True, eq=False, repr=False)
class Estimator:
    """The calls that all models share, and the options that they take wherever one applies.

    Parameters
    ----------
    epochs : int
        The most passes over the ratings.
    tol : float, optional
        Stop once the loss changes by less than ``tol`` times the number of ratings.
    patience : int
        With ``validation=``, stop after this many epochs without a better score.
    reg : float, optional
        The penalty; each model says on what. By default it is chosen from the ratings.
    reg_user_bias, reg_item_bias : float, optional
        The penalty on a squared bias, charged once a user or item: 5 pulls a bias to zero as
        five ratings at the mean would. By default they are learned from the ratings.
    clip : bool
        Keep predictions within the range of the training ratings.
    seed : int
    threads : int, optional
        By default `default_threads`. The result does not depend on it.
    progress : bool, optional
        By default a bar appears after a second, in a terminal or a notebook.
    """

    _Options: ClassVar[type[_core.CommonOptions]]

    seed: int = 0
    threads: int | None = None
    progress: bool | None = None

    def __post_init__(self) -> None:
        self._model: _core.Model | None = None
        self._last_lists: Lists | None = None
        self._core_options()

    def fit(self: Self, train: Any, validation: Any = None) -> Self:
        """Learn from ratings. If this fails or is interrupted, the model stays as it was.

        Parameters
        ----------
        train : Ratings or frame
        validation : Ratings or frame, optional
            If given, training stops early and keeps the epoch with the best score on these: the
            RMSE or, for a model of events, NDCG@10.
        """
        options, threads = self._core_options(), self.threads
        data = data_of(train, threads)
        held_out = None if validation is None else data_of(validation, threads)
        epochs = getattr(self, "epochs", 0)
        with progress_bar(self.progress, type(self).__name__, epochs) as on_epoch:
            model = options.fit(data, held_out, on_epoch, threads)
        self._model, self._last_lists = model, None
        return self

    def predict(
        self, users: Any, items: Any = None, *, unknown: str = "fallback"
    ) -> NDArray[np.float32]:
        """Predict the ratings of ``(users, items)``, or of pairs given as one argument.

        A model of events gives scores that only rank.

        Parameters
        ----------
        users, items : sequences of ids
            Either may be a single id. Without ``items``, ``users`` is a frame, an (n, 2) array,
            or a `Ratings`, whose pairs are in the order of its ``to_arrow()``.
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
        rule = _options.choice("unknown", unknown, _UNKNOWN)
        if items is not None:
            table = from_pairs(users, items)
        elif isinstance(users, Ratings):
            return model.predict_pairs(users._data, rule, threads)
        else:
            table = from_frame(users, {"user": None, "item": None})
        with table.located_errors():
            return model.predict_ids(table.ids("user"), table.ids("item"), rule, threads)

    def recommend(
        self,
        user: Any,
        n: int = 10,
        *,
        among: Any = None,
        exclude: Any = None,
        include_seen: bool = False,
        unknown: str = "fallback",
    ) -> tuple[NDArray[Any], NDArray[np.float32]]:
        """A user's best ``n`` items and their scores, the best first; fewer if fewer are eligible.

        Scores are not clipped. Ties have one fixed order.

        Parameters
        ----------
        user : id
        n : int
        among, exclude : collections of item ids, optional
            List only these, and none of those. Ids that the model does not know are passed over.
        include_seen : bool
            Whether the user's own training items may be listed.
        unknown : {"fallback", "error"}
            For a user with no training rating: list the items that have the most users, with
            those counts as the scores, or raise `UnknownIdError`.

        Examples
        --------
        >>> clicks = {"user": ["ann", "bob", "bob", "eve"], "item": ["tea", "tea", "jam", "oil"]}
        >>> rf.Popular().fit(clicks).recommend("eve", n=2)
        (array(['tea', 'jam'], dtype=object), array([2., 1.], dtype=float32))
        """
        query = self._query(n, among, exclude, include_seen, unknown)
        return self._lists(self._fitted()).for_one(user, *query)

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

    @property
    def mean_(self) -> float:
        """The mean training rating, or 0 in a model of events."""
        return self._fitted().mean

    @property
    def users_(self) -> NDArray[Any]:
        """The user ids, in the order of the rows of `user_biases_` and `user_factors_`."""
        return given_ids(self._fitted().user_ids)

    @property
    def items_(self) -> NDArray[Any]:
        """The item ids, in the order of the rows of `item_biases_` and `item_factors_`."""
        return given_ids(self._fitted().item_ids)

    @property
    def user_biases_(self) -> NDArray[np.float32]:
        return self._fitted().users.biases

    @property
    def item_biases_(self) -> NDArray[np.float32]:
        return self._fitted().items.biases

    @property
    def user_factors_(self) -> NDArray[np.float32]:
        return self._fitted().users.factors

    @property
    def item_factors_(self) -> NDArray[np.float32]:
        return self._fitted().items.factors

    @property
    def history_(self) -> dict[str, NDArray[np.float64]]:
        """For each epoch its ``loss`` and, if it has them, its ``train_rmse`` and its
        ``validation_rmse`` or ``validation_ndcg``."""
        epochs = self._fitted().history
        scores = ("train_rmse", "validation_rmse", "validation_ndcg")
        names = [
            "loss",
            *(name for name in scores if epochs and getattr(epochs[0], name) is not None),
        ]
        return {name: np.array([getattr(epoch, name) for epoch in epochs]) for name in names}

    def __repr__(self) -> str:
        values = ((field, getattr(self, field.name)) for field in dataclasses.fields(self))
        changed = sorted(f"{f.name}={value!r:.40}" for f, value in values if value != f.default)
        return f"{type(self).__name__}({', '.join(changed)})"

    def _fitted(self) -> _core.Model:
        if self._model is None:
            raise NotFittedError(f"this {type(self).__name__} is not fitted: call fit first")
        return self._model

    def _lists(self, model: _core.Model) -> Lists:
        """Made on first use. Another thread may be fitting, so it is checked against the model."""
        lists = self._last_lists
        if lists is None or lists.model is not model:
            lists = self._last_lists = Lists(model, _options.threads(self.threads))
        return lists

    def _query(
        self, n: int, among: Any, exclude: Any, include_seen: bool, unknown: str
    ) -> tuple[Any, ...]:
        return (
            _options.whole("n", n, bits=63),
            rules(among, exclude, _options.flag("include_seen", include_seen)),
            _options.choice("unknown", unknown, _UNKNOWN),
            _options.threads(self.threads),
        )

    def _core_options(self) -> _core.CommonOptions:
        """The options as the core takes them, checked."""
        options = self._Options()
        for field in dataclasses.fields(self):
            value = getattr(self, field.name)
            if value is not None or field.default is not None:
                self._set_option(options, field, value)
        options.validate()
        return options

    def _set_option(self, options: Any, field: dataclasses.Field[Any], value: Any) -> None:
        """Sets a number, a flag or a choice. A model with another kind of option overrides this."""
        kind = str(field.type).removesuffix(" | None")
        if field.name == "seed":
            value = _options.seed(value)
        elif kind in _CHECKS:
            value = _CHECKS[kind](field.name, value)
        else:
            value = _options.choice(
                field.name, value, type(getattr(options, field.name)).__members__
            )
        if field.name not in ("threads", "progress"):
            setattr(options, field.name, value)
