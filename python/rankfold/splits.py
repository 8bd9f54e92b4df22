"""Training and test sets. A split depends on the ratings and the seed, not on their row order."""

import numbers
from collections.abc import Iterator
from typing import Any

from rankfold import _core, _options
from rankfold.ratings import Ratings, data_of


def split_random(ratings: Any, test: float = 0.2, seed: int = 0) -> tuple[Ratings, Ratings]:
    """Hold out ratings at random.

    Parameters
    ----------
    ratings : Ratings or frame
    test : float or int
        A share between 0 and 1, or a number of ratings.
    seed : int

    Returns
    -------
    train, test : Ratings

    Examples
    --------
    >>> train, test = rf.split_random(rf.datasets.generate(100, 50, 1000), test=0.2)
    >>> len(train), len(test)
    (800, 200)
    """
    return _wrap(_core.split_random(data_of(ratings), _size(test), _options.seed(seed)))


def split_by_time(ratings: Any, test: float = 0.2) -> tuple[Ratings, Ratings]:
    """Hold out the latest ratings: a share of them, or a number.

    Every test rating is later than every training rating. Ratings that share a time therefore
    stay on one side, and the sizes may differ a little from those asked for.
    """
    return _wrap(_core.split_by_time(data_of(ratings), _size(test)))


def split_latest(ratings: Any, test: float = 0.2) -> tuple[Ratings, Ratings]:
    """Hold out each user's latest ratings: a share of them, or a number (1 leaves the last out).

    Every user keeps at least one rating for training.
    """
    return _wrap(_core.split_latest(data_of(ratings), _size(test)))


def split_by_item(ratings: Any, test: float = 0.2, seed: int = 0) -> tuple[Ratings, Ratings]:
    """Hold out every rating of random items: a share of the items, or a number.

    Examples
    --------
    >>> train, test = rf.split_by_item(rf.datasets.generate(100, 50, 1000), test=5)
    >>> len(test.items), set(train.items) & set(test.items)
    (5, set())
    """
    return _wrap(_core.split_by_item(data_of(ratings), _size(test), _options.seed(seed)))


def split_by_user(ratings: Any, test: float = 0.2, seed: int = 0) -> tuple[Ratings, Ratings]:
    """Hold out every rating of random users: a share of the users, or a number."""
    return _wrap(_core.split_by_user(data_of(ratings), _size(test), _options.seed(seed)))


def kfold(ratings: Any, folds: int = 5, seed: int = 0) -> Iterator[tuple[Ratings, Ratings]]:
    """Yield ``folds`` pairs of train and test, in which each rating is tested once.

    Examples
    --------
    >>> [len(test) for train, test in rf.kfold(rf.datasets.generate(100, 50, 1000), folds=3)]
    [334, 333, 333]
    """
    data, folds, seed = data_of(ratings), _options.whole("folds", folds), _options.seed(seed)
    if not 2 <= folds <= len(data):
        raise ValueError(f"folds must be from 2 to the number of ratings, {len(data)}, not {folds}")
    return (_wrap(_core.split_fold(data, fold, folds, seed)) for fold in range(folds))


def _size(test: object) -> int | float:
    if isinstance(test, numbers.Integral):
        return _options.whole("test", test, bits=63)
    return _options.real("test", test)


def _wrap(parts: tuple[_core.Ratings, _core.Ratings]) -> tuple[Ratings, Ratings]:
    return Ratings._of(parts[0]), Ratings._of(parts[1])
