"""A checked choice of metrics, and what they come to. docs/evaluation.md has the formulas."""

import re
from collections.abc import Iterable
from typing import Any

import numpy as np

from rankfold import _core, _lists, _options
from rankfold._scores import Score, TestSet
from rankfold._warnings import LeakWarning, warn
from rankfold.estimator import Estimator

ERRORS = ("rmse", "mae")
FOR_EVENTS = ("ndcg@10", "precision@10", "recall@10")

_RANKINGS = ("precision", "recall", "ndcg", "map", "mrr", "hit_rate", "coverage")


class Metrics:
    """The arguments are those of `evaluate`."""

    def __init__(
        self,
        names: Iterable[str],
        min_rating: float | None = None,
        among: Any = None,
        exclude: Any = None,
        include_seen: bool = False,
    ) -> None:
        self.names = list(dict.fromkeys([names] if isinstance(names, str) else names))
        self.rankings = {name: _ranking(name) for name in self.names if name not in ERRORS}
        self.has_errors = len(self.rankings) < len(self.names)
        if not self.names:
            raise ValueError("metrics is empty")
        filters = (min_rating, among, exclude)
        if not self.rankings and (include_seen or any(given is not None for given in filters)):
            raise ValueError(
                "min_rating, among, exclude and include_seen apply only to ranking metrics: "
                "ask for one, such as ndcg@10"
            )
        self._least = None if min_rating is None else _options.real("min_rating", min_rating)
        self._include_seen = _options.flag("include_seen", include_seen)
        self._rules = _lists.rules(among, exclude, self._include_seen)
        self._cutoffs = sorted({k for _, k in self.rankings.values()})

    def score(self, model: Estimator, test: _core.Ratings) -> dict[str, float]:
        found: dict[str, float] = {}
        if self.has_errors:
            found |= model._fitted().evaluate(test, _options.threads(model.threads))
        if self.rankings:
            report = self._report(model, test)
            for name, (metric, k) in self.rankings.items():
                found[name] = float(report.scores[metric][self._cutoffs.index(k)])
            found |= {"count": len(test), "cold": report.cold, "users": len(report.users)}
        return {
            name: found[name] for name in (*self.names, "count", "cold", "users") if name in found
        }

    def by_user(self, model: Estimator, test: TestSet) -> dict[str, Score]:
        """Each metric that applies to the model."""
        found = {}
        if self.has_errors and (model._fitted().predicts_ratings or not self.rankings):
            errors = test.errors(model)
            found["rmse"] = test.of_ratings(errors**2, is_root=True)
            found["mae"] = test.of_ratings(np.abs(errors))
        if self.rankings:
            report = self._report(model, test.data)
            for name, (metric, k) in self.rankings.items():
                cutoff = self._cutoffs.index(k)
                if metric == "coverage":  # It is no mean over users.
                    found[name] = Score(float(report.scores[metric][cutoff]))
                else:
                    found[name] = test.of_users(report.users, report.by_user(cutoff)[metric])
        return {name: found[name] for name in self.names if name in found}

    def warn_of_leaks(
        self, train: _core.Ratings | None, test: _core.Ratings, threads: int | None
    ) -> None:
        """With ``include_seen``, lists are meant to find what people come back to."""
        if train is None or (self._include_seen and not self.has_errors):
            return
        if leaked := _core.count_leaked(train, test, _options.threads(threads)):
            effect = "errors on them are too low" if self.has_errors else "lists leave them out"
            warn(f"{leaked:,} of {len(test):,} test pairs were in training: {effect}", LeakWarning)

    def _report(self, model: Estimator, test: _core.Ratings) -> _core.RankingReport:
        lists = model._lists(model._fitted())
        lists.check_seen(self._rules)
        return lists.recommender.evaluate(
            test, self._cutoffs, self._least, self._rules, _options.threads(model.threads)
        )


def usual_metrics(models: Iterable[Estimator]) -> tuple[str, ...]:
    predict_ratings = {model._fitted().predicts_ratings for model in models}
    if len(predict_ratings) == 2:
        return FOR_EVENTS[0], ERRORS[0]
    return ERRORS if predict_ratings == {True} else FOR_EVENTS


def as_loss(metric: str, value: float) -> float:
    """Signed so that less is better."""
    return value if metric in ERRORS else -value


def _ranking(name: str) -> tuple[str, int]:
    parts = re.fullmatch(r"(\w+)@([1-9][0-9]{0,17})", str(name))
    if parts is None or parts[1] not in _RANKINGS:
        known = ", ".join([*ERRORS, *(f"{metric}@k" for metric in _RANKINGS)])
        raise ValueError(f"metrics must be among {known}, for a k such as 10, not {name!r}")
    return parts[1], int(parts[2])
