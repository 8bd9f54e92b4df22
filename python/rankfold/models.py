"""The models. docs/models.md gives their objectives and the formulas of their defaults."""

from __future__ import annotations

from dataclasses import Field, dataclass
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from rankfold import _core, _options
from rankfold.estimator import Estimator


@dataclass(kw_only=True, eq=False, repr=False)
class Baseline(Estimator):
    """The mean plus a bias for each user and item: the score that other models must beat.

    ``reg`` sets both bias penalties. `Estimator` describes the other options.

    Examples
    --------
    >>> model = rf.Baseline(reg=1).fit({"user": [1, 2], "item": [7, 8], "rating": [5, 2]})
    >>> model.predict([1, 2], [7, 8]).round(1)
    array([4.5, 2.5], dtype=float32)
    """

    _Options = _core.BaselineOptions


@dataclass(kw_only=True, eq=False, repr=False)
class _FactorModel(Estimator):
    rank: int = 64
    biases: bool = True
    reg_user: float | None = None
    reg_item: float | None = None
    learning_rate: float | None = None
    learning_rate_user: float | None = None
    learning_rate_item: float | None = None
    init: str | tuple[ArrayLike, ArrayLike] = "normal"

    def _set_option(self, options: Any, field: Field[Any], value: Any) -> None:
        if field.name != "init":
            super()._set_option(options, field, value)
        elif isinstance(value, tuple | list):
            starts = [np.ascontiguousarray(start, np.float32) for start in value]
            if len(starts) != 2 or any(start.shape[1:] != (self.rank,) for start in starts):
                raise ValueError(f"init must be two matrices with rank={self.rank} columns each")
            options.start_from(*starts)
        else:
            options.init = _options.choice("init", value, _core.Init.__members__)


@dataclass(kw_only=True, eq=False, repr=False)
class SGD(_FactorModel):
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

    _Options = _core.SgdOptions

    blocks: int | None = None


@dataclass(kw_only=True, eq=False, repr=False)
class GradientDescent(_FactorModel):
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

    _Options = _core.GradientDescentOptions

    rank: int = 16
    epochs: int = 200
