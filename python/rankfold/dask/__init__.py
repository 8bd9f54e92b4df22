"""Fitting and recommending on a Dask cluster. No process ever holds all of the ratings."""

from rankfold import _extras

_extras.load("distributed", "rankfold.dask")

from rankfold.dask.lists import recommend_all  # noqa: E402
from rankfold.dask.training import fit  # noqa: E402

__all__ = ["fit", "recommend_all"]
