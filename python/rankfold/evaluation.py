"""How well a model does on ratings that it has not seen. docs/evaluation.md has the formulas."""

from __future__ import annotations

import re
from collections.abc import Iterable
from typing import Any

from rankfold import _lists, _options
from rankfold.estimator import Estimator
from rankfold.ratings import data_of

_ERRORS = ("rmse", "mae")
_RANKINGS = ("precision", "recall", "ndcg", "map", "mrr", "hit_rate", "coverage")
_FOR_EVENTS = ("ndcg@10", "precision@10", "recall@10")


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
    fitted, threads = model._fitted(), _options.threads(model.threads)
    if metrics is None:
        metrics = _ERRORS if fitted.predicts_ratings else _FOR_EVENTS
    names = [metrics] if isinstance(metrics, str) else list(metrics)
    rankings = parse_rankings(names)
    if not names:
        raise ValueError("metrics is empty")
    if not rankings and (include_seen or any(x is not None for x in (min_rating, among, exclude))):
        raise ValueError(
            "min_rating, among, exclude and include_seen apply only to ranking metrics: "
            "ask for one, such as ndcg@10"
        )
    least = None if min_rating is None else _options.real("min_rating", min_rating)
    rules = _lists.rules(among, exclude, _options.flag("include_seen", include_seen))
    data = data_of(test, threads)

    found: dict[str, float] = {}
    if set(names) & set(_ERRORS):
        found |= fitted.evaluate(data, threads)
    if rankings:
        cutoffs = sorted({k for _, k in rankings.values()})
        recommender = model._lists(fitted).recommender
        scores, users, cold = recommender.evaluate(data, cutoffs, least, rules, threads)
        found |= {name: getattr(scores[cutoffs.index(k)], m) for name, (m, k) in rankings.items()}
        found |= {"count": len(data), "cold": cold, "users": users}
    return {name: found[name] for name in (*names, "count", "cold", "users") if name in found}


def parse_rankings(names: Iterable[str]) -> dict[str, tuple[str, int]]:
    """The metric and the list length in each name but RMSE's and MAE's."""
    rankings = {}
    for name in names:
        if name in _ERRORS:
            continue
        parts = re.fullmatch(r"(\w+)@([1-9][0-9]{0,17})", str(name))
        if parts is None or parts[1] not in _RANKINGS:
            known = ", ".join([*_ERRORS, *(f"{metric}@k" for metric in _RANKINGS)])
            raise ValueError(f"metrics must be among {known}, for a k such as 10, not {name!r}")
        rankings[name] = parts[1], int(parts[2])
    return rankings
