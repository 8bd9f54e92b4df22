"""Ratings to try things on: generated ones, and MovieLens."""

from rankfold.datasets.generated import generate, generate_with_text
from rankfold.datasets.grouplens import movielens, movielens_movies

__all__ = ["generate", "generate_with_text", "movielens", "movielens_movies"]
