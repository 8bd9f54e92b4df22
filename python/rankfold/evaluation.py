"""How well a model predicts ratings that it has not seen."""

from __future__ import annotations

from collections.abc import Iterable
from typing import Any

from rankfold import _options
from rankfold.estimator import Estimator
from rankfold.ratings import data_of

_METRICS = {"rmse": "rmse", "mae": "mae"}


def evaluate(
    model: Estimator, test: Any, metrics: Iterable[str] = ("rmse", "mae")
) -> dict[str, float]:
    """Score a fitted model on every test rating, each counted once whatever its weight.

    Parameters
    ----------
    model : Estimator
    test : Ratings or frame
    metrics : list of {"rmse", "mae"}

    Returns
    -------
    dict
        Each metric; ``count``, the number of test ratings; and ``cold``, how many of them have a
        user or an item that the model does not know.

    Examples
    --------
    >>> train, test = rf.split_random(rf.datasets.generate(100, 50, 1000))
    >>> list(rf.evaluate(rf.Baseline().fit(train), test))
    ['rmse', 'mae', 'count', 'cold']
    """
    names = [metrics] if isinstance(metrics, str) else metrics
    wanted = [_options.choice("metrics", name, _METRICS) for name in names]
    threads = _options.threads(model.threads)
    scores = model._fitted().evaluate(data_of(test, threads), threads)
    return {name: scores[name] for name in (*wanted, "count", "cold")}
