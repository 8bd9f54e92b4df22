"""Generated ratings, for demos and benchmarks."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

_TRUE_RANK = 32
_CHUNK = 1 << 14
_TOPICS = (
    "robot orbit crew planet alien starship laser galaxy",
    "love wedding kiss letter summer heart bride dance",
    "detective murder clue witness alibi poison police trial",
    "cowboy ranch sheriff desert horse outlaw saloon gold",
    "dragon wizard castle quest sword elf spell kingdom",
    "ghost cellar curse scream midnight grave shadow blood",
)
_FILLERS = "a the of in and with story young old finds new lost secret city family"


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


def generate_with_text(
    users: int, items: int, ratings: int, *, seed: int = 0
) -> tuple[dict[str, NDArray[Any]], dict[int, str]]:
    """Generate ratings, and for each item a text that says something of who will like it.

    Each item has one of six topics, which gives it half of its words. Each user has a taste for
    each topic, which is added to the ratings of `generate`.

    Examples
    --------
    >>> ratings, texts = rf.datasets.generate_with_text(users=100, items=50, ratings=1000)
    >>> len(texts), len(texts[0].split())
    (50, 10)
    """
    columns = generate(users, items, ratings, noise=0.4, seed=seed)
    rng = np.random.default_rng([seed, 1])
    topics = rng.integers(len(_TOPICS), size=items)
    tastes = np.round(rng.normal(0, 1.5, (users, len(_TOPICS)))) / 2
    rating = columns["rating"] - 0.5 + tastes[columns["user"], topics[columns["item"]]]
    words = np.array([topic.split() for topic in _TOPICS])
    own = words[topics[:, None], rng.integers(words.shape[1], size=(items, 5))]
    texts = rng.permuted(np.c_[own, rng.choice(_FILLERS.split(), (items, 5))], axis=1)
    return columns | {"rating": rating.clip(0.5, 5).astype(np.float32)}, dict(
        enumerate(map(" ".join, texts))
    )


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
