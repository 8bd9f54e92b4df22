"""Why a user has a score for an item."""

from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

_SHOWN = 10


@dataclass(frozen=True, eq=False, repr=False)
class Explanation:
    """``score = mean + user_bias + item_bias + pulls.sum() + remainder``. It prints as a table.

    Attributes
    ----------
    score : float
        What `recommend` ranks by: the prediction before it is clipped.
    mean, user_bias, item_bias : float
    items, ratings, pulls : arrays
        Each item that the user rated, that rating, and what it adds to the score. The strongest
        come first, whichever way they pull.
    remainder : float
        What the pulls leave, since training does not solve each user exactly.
    """

    score: float
    mean: float
    user_bias: float
    item_bias: float
    items: NDArray[Any]
    ratings: NDArray[np.float32]
    pulls: NDArray[np.float32]
    remainder: float

    def __repr__(self) -> str:
        rows = [("mean", self.mean), ("user bias", self.user_bias), ("item bias", self.item_bias)]
        strongest = zip(self.items[:_SHOWN].tolist(), self.ratings, self.pulls, strict=False)
        rows += [(f"item {item!r}, rated {rating:g}", pull) for item, rating, pull in strongest]
        if rest := len(self.pulls[_SHOWN:]):
            rows.append((f"{rest:,} more", float(self.pulls[_SHOWN:].sum())))
        rows += [("remainder", self.remainder), ("score", self.score)]
        width = max(len(name) for name, _ in rows)
        return "\n".join(f"{name:<{width}}  {value:+10.4f}" for name, value in rows)
