"""Generated ratings, for demos and benchmarks."""

from __future__ import annotations

from typing import Any

import numpy as np
from numpy.typing import NDArray

_TRUE_RANK = 32
_CHUNK = 1 << 14


def generate(
    users: int, items: int, ratings: int, *, noise: float = 0.75, seed: int = 0
) -> dict[str, NDArray[Any]]:
    """Generate ratings that resemble the Netflix Prize's. No person made them.

    Activity and popularity are log-normal. A rating is 3.55 plus two biases, 32 factors of
    decaying strength and noise, rounded to half stars from 0.5 to 5.

    Parameters
    ----------
    users, items : int
        The size of the matrix. Ids run from 0; some may receive no rating.
    ratings : int
        The number of distinct pairs, at most half of ``users * items``.
    noise : float
        The standard deviation of the noise, in stars.
    seed : int

    Returns
    -------
    dict
        The columns ``user``, ``item`` and ``rating``, in random row order.

    Examples
    --------
    >>> len(rf.Ratings(rf.datasets.generate(users=100, items=50, ratings=1000)))
    1000
    """
    if not 0 < ratings <= users * items // 2 or users < 1:
        raise ValueError(f"ratings must be from 1 to half of users * items, not {ratings}")
    rng = np.random.default_rng(seed)
    user, item = np.divmod(_distinct_cells(rng, users, items, ratings), items)

    strength = np.arange(1, _TRUE_RANK + 1) ** -0.5
    strength *= 0.55 / np.linalg.norm(strength)
    user_factors = rng.standard_normal((users, _TRUE_RANK), dtype=np.float32)
    item_factors = (rng.standard_normal((items, _TRUE_RANK)) * strength).astype(np.float32)
    user_bias, item_bias = rng.normal(3.55, 0.4, users), rng.normal(0, 0.45, items)

    rating = np.empty(ratings, np.float32)
    for start in range(0, ratings, _CHUNK):
        u, i = user[start : start + _CHUNK], item[start : start + _CHUNK]
        taste = np.einsum("nk,nk->n", user_factors[u], item_factors[i])
        score = rng.normal(user_bias[u] + item_bias[i] + taste, noise)
        rating[start : start + _CHUNK] = np.clip(np.round(2 * score) / 2, 0.5, 5)
    return {"user": user, "item": item, "rating": rating}


def _distinct_cells(
    rng: np.random.Generator, users: int, items: int, count: int
) -> NDArray[np.int64]:
    """Draw cells, numbered ``user * items + item``, until ``count`` of them differ."""
    activity, popularity = rng.lognormal(0, 1.1, users), rng.lognormal(0, 1.8, items)
    cells = np.empty(0, np.int64)
    while len(cells) < count:
        draws = (count - len(cells)) + count // 8 + 16
        user = np.repeat(np.arange(users), rng.multinomial(draws, activity / activity.sum()))
        item = np.repeat(np.arange(items), rng.multinomial(draws, popularity / popularity.sum()))
        rng.shuffle(item)
        cells = np.concatenate([cells, user * items + item])
        cells.sort()
        cells = cells[np.append(True, cells[1:] != cells[:-1])]
    rng.shuffle(cells)
    return cells[:count]
