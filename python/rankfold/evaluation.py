"""How well a model does on ratings that it has not seen."""

import dataclasses
import inspect
import time
from collections.abc import Iterable
from typing import Any

import numpy as np
from numpy.typing import NDArray

from rankfold._metrics import Metrics, usual_metrics
from rankfold._progress import counted
from rankfold.estimator import Estimator
from rankfold.ratings import data_of
from rankfold.splits import kfold


def evaluate(
    model: Estimator,
    test: Any,
    metrics: Iterable[str] | None = None,
    *,
    min_rating: float | None = None,
    among: Any = None,
    exclude: Any = None,
    include_seen: bool = False,
) -> dict[str, float]:
    """Score a fitted model on every test rating, each counted once whatever its weight.

    If some of the pairs were in its training set, a `LeakWarning` gives the count.

    Parameters
    ----------
    model : Estimator
    test : Ratings or frame
    metrics : list of str, optional
        Any of ``rmse`` and ``mae``, and, with a list length as in ``ndcg@10``, ``precision``,
        ``recall``, ``ndcg``, ``map``, ``mrr``, ``hit_rate`` and ``coverage``. By default the first
        two for a model of ratings, and NDCG, precision and recall at 10 for a model of events.
    min_rating : float, optional
        The least test rating that is relevant to a ranking. By default any above 0 is.
    among, exclude, include_seen
        The lists are those that `Estimator.recommend` gives with these.

    Returns
    -------
    dict
        Each metric; ``count``, the number of test ratings; ``cold``, how many of them have a user
        or an item that the model does not know; and, with a ranking metric, ``users``, how many
        have a relevant test rating.

    Examples
    --------
    >>> train, test = rf.split_random(rf.datasets.generate(100, 50, 1000))
    >>> list(rf.evaluate(rf.Baseline().fit(train), test))
    ['rmse', 'mae', 'count', 'cold']
    >>> list(rf.evaluate(rf.Popular().fit(train), test, ["recall@5"], min_rating=4))
    ['recall@5', 'count', 'cold', 'users']
    """
    model = checked(model)
    names = usual_metrics([model]) if metrics is None else metrics
    chosen = Metrics(names, min_rating, among, exclude, include_seen)
    train, data = model._fitted().ratings, data_of(test, model.threads)
    scores = chosen.score(model, data)
    chosen.warn_of_leaks(train, data, model.threads)
    return scores


def cross_validate(
    model: Estimator,
    ratings: Any,
    folds: int = 5,
    metrics: Iterable[str] | None = None,
    *,
    seed: int = 0,
    min_rating: float | None = None,
    **side_data: Any,
) -> dict[str, NDArray[Any]]:
    """Fit a copy of the model on each training set of `kfold`, and `evaluate` it on the rest.

    Parameters
    ----------
    model : Estimator
        It gives the options, and does not change.
    ratings, folds, seed
        As in `kfold`.
    metrics, min_rating
        As in `evaluate`.
    **side_data
        For ``fit``, such as ``item_text``.

    Returns
    -------
    dict
        What `evaluate` returns, and ``fit_seconds``, each as an array with an entry for each fold.

    Examples
    --------
    >>> scores = rf.cross_validate(rf.SGD(), rf.datasets.generate(300, 100, 10_000), folds=3)
    >>> scores["rmse"].shape, bool(scores["rmse"].mean() < 1)
    ((3,), True)
    """
    chosen = None if metrics is None else Metrics(metrics, min_rating)  # A typo costs no fit.
    rows = []
    for train, test in counted(kfold(ratings, folds, seed), folds, "fold", checked(model).progress):
        fitted, seconds = fit_copy(model, train, side_data)
        chosen = chosen or Metrics(usual_metrics([fitted]), min_rating)
        rows.append(chosen.score(fitted, test._data) | {"fit_seconds": seconds})
    return {name: np.array([row[name] for row in rows]) for name in rows[0]}


def fit_copy(
    model: Estimator, train: Any, side_data: dict[str, Any], **options: Any
) -> tuple[Estimator, float]:
    """A model of its kind and options, but for these, fitted without a bar; and the seconds."""
    copy = dataclasses.replace(model, **options, progress=False)
    seconds = timed_fit(copy, train, **side_data)
    copy.progress = model.progress
    return copy, seconds


def timed_fit(model: Estimator, *ratings: Any, **side_data: Any) -> float:
    started = time.perf_counter()
    model.fit(*ratings, **side_data)
    return time.perf_counter() - started


def taken_by(model: Estimator, side_data: dict[str, Any]) -> dict[str, Any]:
    """The side data that its ``fit`` takes."""
    parameters = inspect.signature(model.fit).parameters
    return {name: value for name, value in side_data.items() if name in parameters}


def checked(model: object) -> Estimator:
    if not isinstance(model, Estimator):
        raise TypeError(f"expected a model, such as rf.SGD(), not {model!r:.60}")
    return model
