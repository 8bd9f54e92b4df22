"""The models. docs/models.md gives their objectives and the formulas of their defaults."""

from dataclasses import Field, dataclass
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from rankfold import _core
from rankfold.estimator import Estimator


@dataclass(kw_only=True, eq=False, repr=False)
class _EpochModel(Estimator):
    epochs: int = 20
    tol: float | None = None
    patience: int = 10
    reg: float | None = None


@dataclass(kw_only=True, eq=False, repr=False)
class _RatingModel(_EpochModel):
    reg_user_bias: float | None = None
    reg_item_bias: float | None = None
    clip: bool = True


@dataclass(kw_only=True, eq=False, repr=False)
class Baseline(_RatingModel):
    """The mean plus a bias for each user and item: the score that other models must beat.

    ``reg`` sets both bias penalties. `Estimator` describes the other options.

    Examples
    --------
    >>> model = rf.Baseline(reg=1).fit({"user": [1, 2], "item": [7, 8], "rating": [5, 2]})
    >>> model.predict([1, 2], [7, 8]).round(1)
    array([4.5, 2.5], dtype=float32)
    """

    _NAME = "baseline"


@dataclass(kw_only=True, eq=False, repr=False)
class _FactorModel(_RatingModel):
    rank: int = 64
    biases: bool = True
    reg_user: float | None = None
    reg_item: float | None = None
    reg_scale: float | None = None
    init: str | tuple[ArrayLike, ArrayLike] = "normal"

    def _set_option(self, options: _core.Options, field: Field[Any], value: Any) -> None:
        if field.name == "init" and isinstance(value, tuple | list):
            starts = [np.ascontiguousarray(start, np.float32) for start in value]
            if len(starts) != 2 or any(start.shape[1:] != (self.rank,) for start in starts):
                raise ValueError(f"init must be two matrices with rank={self.rank} columns each")
            options.start_from(*starts)
        else:
            super()._set_option(options, field, value)


@dataclass(kw_only=True, eq=False, repr=False)
class _DescentModel(_FactorModel):
    learning_rate: float | None = None
    learning_rate_user: float | None = None
    learning_rate_item: float | None = None


@dataclass(kw_only=True, eq=False, repr=False)
class SGD(_DescentModel):
    """Matrix factorization by stochastic gradient descent: the model to try first.

    Steps and factor penalties apply to the ratings scaled to unit spread, so a setting means the
    same on any rating scale. `Estimator` describes the options that are not listed here.

    Parameters
    ----------
    rank : int
        The number of factors, from 1 to 4096.
    biases : bool
        Whether to learn the mean and the biases beside the factors.
    reg, reg_user, reg_item : float, optional
        The penalty on the squared factors, on both sides or on one, charged once a rating.
    learning_rate, learning_rate_user, learning_rate_item : float, optional
        The first epoch's step, on both sides or on one. It then falls towards zero.
    init : {"normal", "uniform", "svd"} or (user factors, item factors)
        The start. Given rows are in the order of the training set's ``users`` and ``items``.
    blocks : int, optional
        The most threads that can work at once; by default from 1 to 256 by the size of the
        data. Unlike ``threads``, it changes the order of the steps, and so the result.

    Examples
    --------
    >>> model = rf.SGD(rank=32, epochs=20, reg=0.05).fit(rf.datasets.generate(100, 50, 1000))
    >>> model.user_factors_.shape[1]
    32
    """

    _NAME = "sgd"

    blocks: int | None = None


@dataclass(kw_only=True, eq=False, repr=False)
class GradientDescent(_DescentModel):
    """Matrix factorization by full-batch gradient descent on the observed cells.

    An epoch steps all users, then all items. Steps and penalties are in the ratings' own units.
    The options are those of `SGD`, except for these.

    Parameters
    ----------
    reg, reg_user, reg_item : float, optional
        The penalty on the squared factors, charged once a user or item.
    learning_rate, learning_rate_user, learning_rate_item : float, optional
        A fixed step. By default each row takes the step that lowers the objective most.

    Examples
    --------
    >>> table = rf.Ratings.from_matrix([[5, 3, 0], [4, 0, 1], [1, 1, 5]])
    >>> model = rf.GradientDescent(rank=2, reg=0.01, biases=False).fit(table)
    >>> model.predict(0, [0, 1]).round(1)
    array([5., 3.], dtype=float32)
    """

    _NAME = "gradient-descent"

    rank: int = 16
    epochs: int = 200


@dataclass(kw_only=True, eq=False, repr=False)
class ALS(_FactorModel):
    """Matrix factorization by alternating least squares, which has no step size.

    An epoch solves for the users, then the items. ``rank``, ``biases`` and ``init`` are `SGD`'s.

    Parameters
    ----------
    reg, reg_user, reg_item : float, optional
        The penalty on the squared factors, charged once a user or item, in the ratings' own units.
    solver : {"cg", "exact"}
        For a row: a few conjugate-gradient steps from its last solution, or the solution itself.
    steps : int
        The number of conjugate-gradient steps, from 1 to 100.
    nonnegative : bool
        Keep the factors, but not the biases, at or above 0. ``solver`` then has no effect.

    Examples
    --------
    >>> model = rf.ALS(rank=8, nonnegative=True).fit(rf.datasets.generate(100, 50, 1000))
    >>> bool(model.item_factors_.min() >= 0)
    True
    """

    _NAME = "als"

    epochs: int = 10
    solver: str = "cg"
    steps: int = 2
    nonnegative: bool = False


@dataclass(kw_only=True, eq=False, repr=False)
class Popular(Estimator):
    """Each item's number of users: the list that other models must beat.

    A value of 0 is no event, and a negative one is refused.

    Examples
    --------
    >>> rf.Popular().fit({"user": [1, 2, 2], "item": [7, 7, 8]}).recommend("a newcomer")
    (array([7, 8]), array([2., 1.], dtype=float32))
    """

    _NAME = "popular"


@dataclass(kw_only=True, eq=False, repr=False)
class ImplicitALS(_EpochModel):
    """Least squares on clicks, plays or purchases: the model of events to try first.

    An event aims at 1, weighted by a confidence that grows with its count, and every other pair
    aims at 0. A value of 0 is no event, and a negative one is refused. ``rank``, ``solver`` and
    ``steps`` are as in `ALS`.

    Parameters
    ----------
    confidence : {"log", "linear"}
        ``1 + alpha * log1p(count / the least count)``, or ``1 + alpha * count``.
    alpha : float, optional
        By default it is chosen from the events.
    reg : float, optional
        The penalty on the squared factors, charged once a user or item.

    Examples
    --------
    >>> clicks = {"user": [1, 1, 2, 2, 3, 4, 4], "item": [7, 8, 7, 8, 7, 5, 6]}
    >>> rf.ImplicitALS(rank=2).fit(clicks).recommend(3, n=1)[0]
    array([8])
    """

    _NAME = "implicit-als"

    epochs: int = 15
    rank: int = 64
    reg_scale: float | None = None
    alpha: float | None = None
    confidence: str = "log"
    solver: str = "cg"
    steps: int = 2


@dataclass(kw_only=True, eq=False, repr=False)
class BPR(_EpochModel):
    """Bayesian personalised ranking: learns to score a user's items above the others.

    An epoch compares each of a user's items, whatever its count, with one random item that the
    user lacks. A value of 0 is no event, and a negative one is refused. ``rank``,
    ``learning_rate`` and ``blocks`` are as in `SGD`.

    Parameters
    ----------
    biases : bool
        Whether to learn a bias for each item.
    reg : float, optional
        The penalty on the squared factors and biases, charged once a comparison.

    Examples
    --------
    >>> clicks = {"user": [1, 1, 2, 2, 3, 4, 4], "item": [7, 8, 7, 8, 7, 5, 6]}
    >>> rf.BPR(rank=2).fit(clicks).recommend(3, n=1)[0]
    array([8])
    """

    _NAME = "bpr"

    epochs: int = 100
    patience: int = 100
    rank: int = 64
    biases: bool = True
    learning_rate: float | None = None
    blocks: int | None = None


@dataclass(kw_only=True, eq=False, repr=False)
class _NeighbourModel(Estimator):
    neighbours: int = 100
    shrinkage: float | None = None
    damping: float = 0.4
    clip: bool = True


@dataclass(kw_only=True, eq=False, repr=False)
class ItemKNN(_NeighbourModel):
    """`Baseline`, corrected by how the user rated the items that are most like this one.

    Without a rating column it is a model of events: a score is the sum of the similarities.

    Parameters
    ----------
    neighbours : int
        How many are kept for each item.
    shrinkage : float, optional
        How many ratings in common halve a similarity: 100, or 10 for events.
    damping : float
        Added to the sum of the similarities, so that a few weak neighbours count for little.

    Examples
    --------
    >>> clicks = {"user": [1, 1, 2, 2, 3, 4, 4], "item": [7, 8, 7, 8, 7, 5, 6]}
    >>> rf.ItemKNN().fit(clicks).recommend(3, n=1)[0]
    array([8])
    """

    _NAME = "item-knn"


@dataclass(kw_only=True, eq=False, repr=False)
class UserKNN(_NeighbourModel):
    """`Baseline`, corrected by how the most similar users rated the item. Otherwise as `ItemKNN`.

    Examples
    --------
    >>> clicks = {"user": [1, 1, 2, 2, 3, 4, 4], "item": [7, 8, 7, 8, 7, 5, 6]}
    >>> rf.UserKNN().fit(clicks).recommend(3, n=1)[0]
    array([8])
    """

    _NAME = "user-knn"
