"""What every model does: take options, learn, and be saved."""

import dataclasses
import os
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray

from rankfold import _core, _options
from rankfold._progress import progress_bar
from rankfold._scikit import ScikitModel, is_one_column, labelled
from rankfold._table import given_ids
from rankfold._warnings import warn_of_repeats
from rankfold.ratings import Ratings, data_of, new_rows
lazy from rankfold.tuning import Tuning

type _Features = dict[str, _core.Content]


@dataclasses.dataclass(kw_only=True, eq=False, repr=False)
class Estimator(ScikitModel):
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
    reg_scale : float, optional
        In place of ``reg``: what to multiply the chosen penalty by.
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

    progress: bool | None = None

    def __post_init__(self) -> None:
        super().__post_init__()
        self.tuning_: Tuning | None = None  # What `tune` found, if this model came from it.

    def fit(self, train: Any, validation: Any = None) -> Self:
        """Learn from ratings. If this fails or is interrupted, the model stays as it was.

        Parameters
        ----------
        train : Ratings or frame
        validation : Ratings or frame, optional
            If given, training stops early and keeps the epoch with the best score on these: the
            RMSE or, for a model of events, NDCG@10. Or, as in scikit-learn's ``fit(X, y)``, one
            column: the ratings of the pairs in ``train``. A model without epochs has none to keep.
        """
        return self._fit(train, validation)

    def update(self, new: Any, **reading: Any) -> Self:
        """Learn from new ratings, users and items, at a small part of the cost of a fit.

        It refits the users whose ratings changed, and the items whose changed ratings have come to
        a hundredth of their total. If it fails or is interrupted, the model stays as it was. Other
        threads see the old model until the new one is whole.

        Parameters
        ----------
        new : Ratings or frame
            Only the new rows. A pair that the model has already is a repeated pair: by default
            the latest rating wins, with a warning, and events add up.
        **reading
            The keywords of `Ratings`, for a frame. By default a rating, time or weight column is
            looked for only if the training set had one, and its ``duplicates`` holds.

        Examples
        --------
        >>> model = rf.Popular().fit({"user": ["ann"], "item": ["tea"]})
        >>> model.update({"user": ["bob", "eve"], "item": ["jam", "jam"]}).recommend("ann")
        (array(['jam'], dtype=object), array([2.], dtype=float32))
        """
        threads = _options.threads(self.threads)
        fresh = new_rows(new, self._fitted().ratings, reading, threads)
        if fresh is None:
            return self

        def updated() -> _core.Model:
            model, replaced = self._fitted().update(fresh, threads)
            warn_of_repeats(replaced)
            return model

        return self._swap(updated)

    def save(self, path: str | os.PathLike[str], *, ratings: bool = True) -> None:
        """Write the model to one file, for `load` or for C++. An old file is replaced in one step.

        Parameters
        ----------
        path : str or path
        ratings : bool
            Whether the file says who rated what. A model loaded without that cannot leave seen
            items out of its lists, `update` or `explain`.
        """
        self._fitted().save(_options.path(path), _options.flag("ratings", ratings))

    @property
    def ratings_(self) -> Ratings | None:
        """All that it has learned from, updates included; None if it was saved without them."""
        data = self._fitted().ratings
        return None if data is None else Ratings._of(data)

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

    def _fit(
        self,
        train: Any,
        validation: Any,
        content: _core.Content | None = None,
        *,
        user_features: _Features | None = None,
        item_features: _Features | None = None,
    ) -> Self:
        options, threads = self._core_options(), self.threads
        if is_one_column(validation):
            train, validation = labelled(train, validation, threads), None
        data = data_of(train, threads)
        held_out = None if validation is None else data_of(validation, threads)
        epochs = getattr(self, "epochs", 0)
        with progress_bar(self.progress, type(self).__name__, epochs) as on_epoch:
            model = options.fit(
                data, held_out, content, user_features or {}, item_features or {}, on_epoch, threads
            )
        return self._swap(lambda: model)
