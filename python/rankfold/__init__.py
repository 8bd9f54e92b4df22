"""Fast matrix-factorization recommenders.

>>> ratings = rf.Ratings(rf.datasets.generate(users=500, items=200, ratings=20_000))
>>> train, test = rf.split_random(ratings, test=0.2)
>>> model = rf.SGD().fit(train)
>>> rf.evaluate(model, test)["rmse"] < 0.95
True
"""

from rankfold._base import NotFittedError
from rankfold._core import (
    DivergenceError,
    ModelFileError,
    UnknownIdError,
    __version__,
    default_threads,
    instruction_set,
    instruction_sets,
    uses_openmp,
)
from rankfold._warnings import LeakWarning, RatingsWarning
from rankfold.content import WTMF, ContentBased, TwoLevelMF
from rankfold.estimator import Estimator
from rankfold.explanation import Explanation
from rankfold.featured import BayesianMF, SVDpp, TimeSVDpp
from rankfold.loading import load
from rankfold.models import (
    ALS,
    BPR,
    SGD,
    Baseline,
    GradientDescent,
    ImplicitALS,
    ItemKNN,
    Popular,
    UserKNN,
)
from rankfold.ratings import Ratings
from rankfold.reading import read_ratings, read_table
from rankfold.splits import (
    kfold,
    split_by_item,
    split_by_time,
    split_by_user,
    split_latest,
    split_random,
)

# A process that only serves a model starts sooner without these.
lazy from rankfold import datasets, plots
lazy from rankfold.comparison import Comparison, compare
lazy from rankfold.evaluation import cross_validate, evaluate
lazy from rankfold.tuning import Tuning, search_space, tune
lazy from rankfold.writing import write_table

__all__ = [
    "ALS",
    "BPR",
    "SGD",
    "WTMF",
    "Baseline",
    "BayesianMF",
    "Comparison",
    "ContentBased",
    "DivergenceError",
    "Estimator",
    "Explanation",
    "GradientDescent",
    "ImplicitALS",
    "ItemKNN",
    "LeakWarning",
    "ModelFileError",
    "NotFittedError",
    "Popular",
    "Ratings",
    "RatingsWarning",
    "SVDpp",
    "TimeSVDpp",
    "Tuning",
    "TwoLevelMF",
    "UnknownIdError",
    "UserKNN",
    "__version__",
    "compare",
    "cross_validate",
    "datasets",
    "default_threads",
    "evaluate",
    "instruction_set",
    "instruction_sets",
    "kfold",
    "load",
    "plots",
    "read_ratings",
    "read_table",
    "search_space",
    "split_by_item",
    "split_by_time",
    "split_by_user",
    "split_latest",
    "split_random",
    "tune",
    "uses_openmp",
    "write_table",
]
