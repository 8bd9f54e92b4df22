"""The models that read what items are about. docs/content.md gives their formulas."""

import os
from dataclasses import dataclass
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray

from rankfold import _options
from rankfold._base import Base
from rankfold._content import content_of, of_texts
from rankfold._lists import Listed
from rankfold._table import given_ids
from rankfold.estimator import Estimator
from rankfold.models import _FactorModel


@dataclass(kw_only=True, eq=False, repr=False)
class _ContentModel(Estimator):
    text_rank: int = 100
    text_epochs: int = 8
    text_reg: float = 0.2
    missing_weight: float | None = None
    max_words: int = 100_000

    def fit(
        self,
        train: Any,
        validation: Any = None,
        *,
        item_text: Any = None,
        item_vectors: Any = None,
    ) -> Self:
        """Learn from ratings and from the items' content. Items with content alone are included.

        Parameters
        ----------
        train, validation
            As in `Estimator.fit`.
        item_text : mapping or table, optional
            From item id to text; or a table whose first column is the id, and whose other columns
            are joined up. An item may have no text, or several rows.
        item_vectors : mapping, table or (ids, matrix), optional
            In place of text: embeddings or attribute scores, as many numbers for each item.
        """
        return self._fit(train, validation, content_of(item_text, item_vectors, self.threads))

    def add_items(self, item_text: Any = None, *, item_vectors: Any = None) -> Self:
        """Take in items by their content alone, which is of the kind that `fit` was given.

        An item that the model has already takes the new content, as far as its ratings let it,
        unless `TwoLevelMF` was fitted with both its ratings and its content.
        """
        self._fitted()
        content = content_of(item_text, item_vectors, self.threads)
        if content is None:
            raise TypeError("add_items needs item_text or item_vectors")
        return self._swap(lambda: self._fitted().add_items(content, _options.threads(self.threads)))


@dataclass(kw_only=True, eq=False, repr=False)
class TwoLevelMF(_ContentModel, _FactorModel):
    """Matrix factorization that also scores new and rarely rated items, from their content.

    Parameters
    ----------
    method : {"ridge", "neighbours"}
        "ridge" is `SGD`, with a regression from the content to the items' factors and biases.
        "neighbours" is the objective of Li, Xu and Cao (2016), by `ALS`: each item's factors are
        tied to those of the items nearest to it by `WTMF`. The options of `SGD` or `ALS` apply.
    max_words : int
        The size of the vocabulary, at most.
    neighbours, alpha
        For "neighbours": how many an item has, and the penalty on its distance from their mean.
    text_rank, text_epochs, text_reg, missing_weight
        For "neighbours": `WTMF`'s options.

    Examples
    --------
    >>> ratings, texts = rf.datasets.generate_with_text(users=300, items=200, ratings=10_000)
    >>> model = rf.TwoLevelMF().fit(ratings, item_text=texts)
    >>> model.add_items({1000: "A robot crew is lost in orbit."}).items_[-2:]
    array([ 199, 1000])
    """

    _NAME = "two-level"

    method: str = "ridge"
    neighbours: int = 60
    alpha: float = 0.3


@dataclass(kw_only=True, eq=False, repr=False)
class ContentBased(_ContentModel):
    """A profile for each user, fitted to the content of the items that the user rated.

    An item's factors are its `WTMF` vector, or the one given for it, at a fixed length; so
    `similar_items` goes by content alone. Without a rating column it is a model of events.

    Parameters
    ----------
    reg : float, optional
        The penalty on a squared profile.
    text_rank, text_epochs, text_reg, missing_weight, max_words
        `WTMF`'s options.

    Examples
    --------
    >>> texts = {1: "space robots", 2: "a love story", 3: "robots in love", 4: "war in space"}
    >>> model = rf.ContentBased().fit({"user": ["ann"], "item": [2]}, item_text=texts)
    >>> model.recommend("ann", n=1)[0]
    array([3])
    """

    _NAME = "content-based"

    reg: float | None = None
    clip: bool = True


@dataclass(kw_only=True, eq=False, repr=False)
class WTMF(Base):
    """Weighted textual matrix factorization: a vector for each text, even a short one.

    Parameters
    ----------
    rank, epochs, seed, threads
    reg : float
        The penalty on the squared vectors of texts and words.
    missing_weight : float, optional
        The weight of a word that a text lacks: 0.01, or more for a small vocabulary.
    max_words : int
        The size of the vocabulary, at most.

    Examples
    --------
    >>> model = rf.WTMF().fit({"a": "space robots", "b": "a love story", "c": "war in space"})
    >>> model.similar_items("a", n=1)[0]
    array(['c'], dtype=object)
    >>> model.transform(["robots at war"]).shape
    (1, 100)
    """

    _NAME = "wtmf"

    rank: int = 100
    epochs: int = 8
    reg: float = 0.2
    missing_weight: float | None = None
    max_words: int = 100_000

    def fit(self, texts: Any) -> WTMF:
        """From texts as `TwoLevelMF.fit` takes them, or a list, whose ids are its positions."""
        has_ids = hasattr(texts, "columns") or hasattr(texts, "keys")
        if hasattr(texts, "iloc") and texts.ndim == 1:  # Any index is as good an id as another.
            texts = texts.rename(None)
        content = of_texts(texts if has_ids else _numbered(texts), self.threads)
        model = self._core_options().fit(None, None, content, {}, {}, None, self.threads)
        return self._swap(lambda: model)

    def transform(self, texts: Any) -> NDArray[np.float32]:
        """A row for each of a sequence of texts. Words that `fit` did not see are passed over."""
        if hasattr(texts, "columns") or isinstance(texts, dict):
            raise TypeError("transform takes a sequence of texts, without ids")
        model, threads = self._fitted(), _options.threads(self.threads)
        return np.array(model.describe(of_texts(_numbered(texts), threads), threads).factors)

    def similarity(self, first: str, second: str) -> float:
        """The cosine of two texts' vectors, or 0 if either has no known word."""
        a, b = self.transform([first, second]).astype(float)
        return float(a @ b / lengths) if (lengths := np.sqrt((a @ a) * (b @ b))) else 0.0

    def similar_items(
        self, item: Any, n: int = 10, *, among: Any = None, exclude: Any = None
    ) -> Listed:
        """The ids of the ``n`` fitted texts that are nearest to the one of this id, and cosines."""
        return self._lists(self._fitted()).like_item(item, *self._query(n, among, exclude))

    def item_vectors(self) -> tuple[NDArray[Any], NDArray[np.float32]]:
        """The ids of the fitted texts, and a row for each."""
        model = self._fitted()
        return given_ids(model.item_ids), np.array(model.items.factors)

    def word_vectors(self) -> tuple[NDArray[Any], NDArray[np.float32]]:
        """The vocabulary, and a row for each word."""
        model = self._fitted()
        return given_ids(model.user_ids), np.array(model.users.factors)

    def save(self, path: str | os.PathLike[str]) -> None:
        """Write the vocabulary and all vectors to one file, for `load`."""
        self._fitted().save(_options.path(path), False)


def _numbered(texts: Any) -> dict[int, Any]:
    texts = texts.to_pylist() if hasattr(texts, "to_pylist") else texts
    return dict(enumerate([texts] if isinstance(texts, str) else texts))
