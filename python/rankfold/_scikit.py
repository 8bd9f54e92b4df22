"""What scikit-learn's ``clone``, searches and cross-validation ask of a model."""

import dataclasses
from collections.abc import Mapping
from typing import Any, Self

import numpy as np
lazy from sklearn.utils import InputTags, RegressorTags, Tags, TargetTags

from rankfold._table import columns_of, from_frame
from rankfold.ratings import Ratings, as_ratings, build
from rankfold.serving import Serving
lazy from rankfold.evaluation import evaluate


class ScikitModel(Serving):
    def get_params(self, deep: bool = True) -> dict[str, Any]:
        """Every option, by name."""
        return {field.name: getattr(self, field.name) for field in dataclasses.fields(self)}

    def set_params(self, **options: Any) -> Self:
        """Change options, for the next `fit`, which checks their values."""
        if foreign := options.keys() - self.get_params().keys():
            raise ValueError(f"{type(self).__name__} has no option {min(foreign)!r}")
        self.__dict__.update(options)
        return self

    def score(self, X: Any, y: Any = None) -> float:
        """The share of the ratings' variance that it explains (R²), or for a model of events,
        NDCG@10. ``X`` and ``y`` are as in `fit`."""
        if not self._fitted().predicts_ratings:
            model: Any = self
            test = X if y is None else labelled(X, y, self.threads)
            return evaluate(model, test, "ndcg@10")["ndcg@10"]
        if y is None:
            X = as_ratings(X, self.threads)
            y = X._data.values
        ratings = np.asarray(y, np.float64).ravel()
        errors, variance = np.mean((ratings - self.predict(X)) ** 2), ratings.var()
        return float(1 - errors / variance if variance > 0 else errors == 0)

    def __sklearn_is_fitted__(self) -> bool:
        return self._model is not None

    def __sklearn_tags__(self) -> Any:
        return Tags(
            estimator_type="regressor",
            target_tags=TargetTags(required=False),
            regressor_tags=RegressorTags(),
            input_tags=InputTags(string=True, categorical=True),
        )


def is_one_column(given: Any) -> bool:
    """Whether the second argument of `fit` is a ``y``, and not a table of validation ratings."""
    if given is None or isinstance(given, Ratings | Mapping | str):
        return False
    if isinstance(given, list | tuple):
        return len(given) > 0 and np.ndim(given[0]) == 0
    shape = getattr(given, "shape", None)
    return hasattr(given, "to_numpy") if shape is None else shape[1:] in ((), (1,))


def labelled(pairs: Any, y: Any, threads: int | None) -> Ratings:
    if isinstance(pairs, Ratings):
        raise TypeError("a Ratings has its own ratings: give it without y")
    names = columns_of(pairs)[0]
    if names == list(range(len(names))) and len(names) != 2:
        raise ValueError("X must have two columns, or names such as user, item, time and weight")
    try:
        table = from_frame(pairs, dict.fromkeys(("user", "item", "time", "weight")))
    except ValueError:
        raise ValueError(
            f"X must have one column named as users are and one as items are, not {names}"
        ) from None
    table.add("rating", "y", columns_of(y)[1](0) if len(getattr(y, "shape", ())) == 2 else y)
    return Ratings._of(build(table, None, threads))
