"""The models that also learn from who rated what, from times and from features.

docs/bayesian.md and docs/svdpp.md give their formulas.
"""

from dataclasses import dataclass
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray

from rankfold import _core, _options
from rankfold._base import UNKNOWN
from rankfold.estimator import Estimator
from rankfold.models import _DescentModel
lazy from rankfold._features import features_of


@dataclass(kw_only=True, eq=False, repr=False)
class _FeatureModel(Estimator):
    def add_users(self, user_features: Any) -> Self:
        """Take in users by their features alone, which are among those that `fit` was given.

        Users who have ratings already stay as they are. One who has none is described anew, so
        give all of that user's features in one call.
        """
        features = self._features("user", user_features, model=self._fitted())
        threads = _options.threads(self.threads)
        return self._swap(lambda: self._fitted().add_user_features(features, threads))

    def _features(
        self, role: str, features: Any, text: Any = None, model: _core.Model | None = None
    ) -> dict[str, _core.Content]:
        """With a model, each column is taken as the kind that that was fitted with."""
        if features is None and text is None:
            return {}
        fitted = {} if model is None else model.feature_columns(role == "user")
        return features_of(role, features, text, fitted, self.threads)


@dataclass(kw_only=True, eq=False, repr=False)
class SVDpp(_FeatureModel, _DescentModel):
    """`SGD` that also learns from which items a user chose to rate, and from users' features.

    It takes the options of `SGD`.

    Parameters
    ----------
    reg_implicit : float, optional
        The penalty on the vectors of rated items and of features, relative to the users' own.

    Examples
    --------
    >>> ratings = {"user": ["ann", "bob"], "item": ["tea", "tea"], "rating": [5, 2]}
    >>> people = {"user": ["ann", "bob", "eve"], "age": [61, 17, 58]}
    >>> rf.SVDpp().fit(ratings, user_features=people).users_
    array(['ann', 'bob', 'eve'], dtype=object)
    """

    _NAME = "svdpp"

    blocks: int | None = None
    reg_implicit: float | None = None

    def fit(self, train: Any, validation: Any = None, *, user_features: Any = None) -> Self:
        """As `BayesianMF.fit`, with the users' features alone."""
        return self._fit(train, validation, user_features=self._features("user", user_features))


@dataclass(kw_only=True, eq=False, repr=False)
class TimeSVDpp(SVDpp):
    """`SVDpp` with biases that change over time, and users' factors that drift.

    `predict` and `evaluate` use the times that they are given. Without times it is `SVDpp`.

    Parameters
    ----------
    reg_drift : float, optional
        The penalty on a user's drift, charged once a user.

    Examples
    --------
    >>> rows = {"user": [1] * 40, "item": range(40), "rating": [2] * 20 + [4] * 20}
    >>> model = rf.TimeSVDpp().fit(rows | {"time": range(40)})
    >>> early, late = model.predict(1, [99, 99], times=[5, 35])
    >>> bool(early < 3 < late)
    True
    """

    _NAME = "time-svdpp"

    reg_drift: float | None = None


@dataclass(kw_only=True, eq=False, repr=False)
class BayesianMF(_FeatureModel):
    """Matrix factorization by Gibbs sampling: the most accurate model, with nothing to tune.

    It learns its penalties and each user's noise, and uses who rated what, times if the ratings
    have them, and any features. `Estimator` describes the options that are not listed here.

    Parameters
    ----------
    rank : int
        The number of factors in a sample, from 1 to 256. Too many mostly cost time.
    kept_rank : int, optional
        The most factors in the model, which is the samples' mean. By default ``2 * (rank + 2)``.
    epochs : int
        The number of sweeps.
    burn_in : int, optional
        How many of them are left out of the mean. By default a sixth.
    likelihood : {"auto", "normal", "ordinal"}
        A rating is its score plus noise, or the level that that falls in. "auto" is ordinal if
        500 or more ratings have at most 21 levels, and the lowest or the highest has a third.
    implicit : bool
        Whether who rated what is a feature of both users and items.
    time_effects : bool
        Whether to use the ratings' times.

    Examples
    --------
    >>> train, test = rf.split_random(rf.datasets.generate(300, 100, 10_000))
    >>> low, high = rf.BayesianMF().fit(train).predict_interval(test, level=0.9)
    >>> ratings = test.to_arrow()["rating"].to_numpy()
    >>> round(float(((low <= ratings) & (ratings <= high)).mean()), 1)
    0.9
    """

    _NAME = "bayesian"

    rank: int = 30
    kept_rank: int | None = None
    epochs: int = 120
    burn_in: int | None = None
    patience: int = 40
    likelihood: str = "auto"
    implicit: bool = True
    time_effects: bool = True
    clip: bool = True

    def fit(
        self,
        train: Any,
        validation: Any = None,
        *,
        user_features: Any = None,
        item_features: Any = None,
        item_text: Any = None,
    ) -> Self:
        """Learn from ratings and features. Users and items with features alone are included.

        Parameters
        ----------
        train, validation
            As in `Estimator.fit`.
        user_features, item_features : table or mapping, optional
            A table whose first column is the id, or a mapping from id to a row's dict or to one
            cell. A column holds numbers or dates, categories, tags (a list, or text cut at ``|``,
            ``;`` and ``,``), or vectors. It may have gaps.
        item_text : mapping or table, optional
            As in `TwoLevelMF.fit`.
        """
        return self._fit(
            train,
            validation,
            user_features=self._features("user", user_features),
            item_features=self._features("item", item_features, item_text),
        )

    def add_items(self, item_text: Any = None, *, item_features: Any = None) -> Self:
        """As `add_users`, for items."""
        features = self._features("item", item_features, item_text, self._fitted())
        if not features:
            raise TypeError("add_items needs item_text or item_features")
        threads = _options.threads(self.threads)
        return self._swap(lambda: self._fitted().add_item_features(features, threads))

    def predict_interval(
        self,
        users: Any,
        items: Any = None,
        *,
        level: float = 0.9,
        times: Any = None,
        unknown: str = "fallback",
    ) -> tuple[NDArray[np.float32], NDArray[np.float32]]:
        """The lows and highs between which the ratings lie, each with the chance ``level``.

        They allow for the ratings' noise and for the doubt about the user and the item. The other
        arguments are those of `predict`.
        """
        model, threads = self._fitted(), _options.threads(self.threads)
        chance, rule = _options.real("level", level), _options.choice("unknown", unknown, UNKNOWN)
        with self._pairs(model, users, items, times) as pairs:
            return model.predict_interval(pairs, chance, rule, threads)

    @property
    def noise_(self) -> float:
        """The standard deviation of a rating about its score, for the average user and item."""
        return self._fitted().noise

    @property
    def likelihood_(self) -> str:
        """The one that was used: "normal" or "ordinal"."""
        return "ordinal" if self._fitted().is_ordinal else "normal"
