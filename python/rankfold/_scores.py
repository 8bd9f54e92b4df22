"""A metric with its standard error. Users are the independent draws: one's ratings are not."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from rankfold import _core, _options
from rankfold.estimator import Estimator

DEVIATIONS = 1.96  # For intervals of 95%.


@dataclass
class Score:
    value: float
    warm: float | None = None  # Over those who were in training.
    cold: float | None = None
    pulls: NDArray[np.float64] | None = None  # How far each user moves the value: they sum to 0.

    def standard_error(self, other: Score | None = None) -> float | None:
        """Of the value; or of its difference from another on the same users, which is far less."""
        if self.pulls is None or len(self.pulls) < 2:
            return None
        pulls = self.pulls if other is None or other.pulls is None else self.pulls - other.pulls
        return float(np.sqrt(np.square(pulls).sum() * len(pulls) / (len(pulls) - 1)))


class TestSet:
    """Test ratings, and how many training ratings the user and the item of each has."""

    def __init__(self, train: _core.Ratings, test: _core.Ratings) -> None:
        self.data = test
        self.users = np.repeat(np.arange(len(test.users)), np.diff(test.offsets))
        by_item = np.bincount(train.indices, minlength=len(train.items))
        self._user_counts = np.append(np.diff(train.offsets), 0)[train.users.find(test.users)]
        self.counts = {
            "user": self._user_counts[self.users],
            "item": np.append(by_item, 0)[train.items.find(test.items)][test.indices],
        }
        self.is_cold = (self.counts["user"] == 0) | (self.counts["item"] == 0)

    def errors(self, model: Estimator) -> NDArray[np.float64]:
        fitted, threads = model._fitted(), _options.threads(model.threads)
        fitted.check_errors_apply(self.data)
        predictions = fitted.predict(self.data, _core.Unknown.fallback, threads)
        return self.data.values.astype(np.float64) - predictions

    def of_ratings(self, losses: NDArray[np.float64], is_root: bool = False) -> Score:
        return mean_of(losses, self.users, self.is_cold, is_root)

    def of_users(self, users: NDArray[np.int32], values: NDArray[np.float64]) -> Score:
        return mean_of(values, np.arange(len(users)), self._user_counts[users] == 0)


def mean_of(
    values: NDArray[np.float64],
    users: NDArray[np.intp],
    is_cold: NDArray[np.bool_],
    is_root: bool = False,
) -> Score:
    """The mean of the values, or its root, whose pulls follow by the chain rule."""
    power, mean = 0.5 if is_root else 1, float(values.mean())
    warm, cold = (
        float(values[part].mean() ** power) if part.any() else None for part in (~is_cold, is_cold)
    )
    pulls = np.bincount(users, values - mean)[np.bincount(users) > 0] / len(values)
    slope = 0.5 / mean**0.5 if is_root and mean > 0 else 1
    return Score(mean**power, warm, cold, slope * pulls)
