"""Fast matrix-factorization recommenders.

>>> ratings = rf.Ratings(rf.datasets.generate(users=500, items=200, ratings=20_000))
>>> train, test = rf.split_random(ratings, test=0.2)
>>> model = rf.SGD().fit(train)
>>> rf.evaluate(model, test)["rmse"] < 0.95
True
"""

from rankfold import datasets
from rankfold._core import (
    DivergenceError,
    ModelFileError,
    UnknownIdError,
    __version__,
    default_threads,
    instruction_set,
    instruction_sets,
)
from rankfold.estimator import Estimator
from rankfold.evaluation import evaluate
from rankfold.explanation import Explanation
from rankfold.loading import load
from rankfold.models import ALS, BPR, SGD, Baseline, GradientDescent, ImplicitALS, Popular
from rankfold.ratings import Ratings, RatingsWarning
from rankfold.reading import read_ratings
from rankfold.serving import NotFittedError
from rankfold.splits import kfold, split_by_time, split_latest, split_random

__all__ = [
    "ALS",
    "BPR",
    "SGD",
    "Baseline",
    "DivergenceError",
    "Estimator",
    "Explanation",
    "GradientDescent",
    "ImplicitALS",
    "ModelFileError",
    "NotFittedError",
    "Popular",
    "Ratings",
    "RatingsWarning",
    "UnknownIdError",
    "__version__",
    "datasets",
    "default_threads",
    "evaluate",
    "instruction_set",
    "instruction_sets",
    "kfold",
    "load",
    "read_ratings",
    "split_by_time",
    "split_latest",
    "split_random",
]
