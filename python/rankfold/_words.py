"""Texts cut into words, in any script."""

import unicodedata
from collections.abc import Iterable

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray

_LONGEST_WORD = 200  # In bytes. A longer one is a link or a code.
_LETTERS = r"\pL\pN\pM"
# Scripts that put no spaces between words, or glue endings onto them.
_UNSPACED = r"[\p{Han}\p{Hiragana}\p{Katakana}ー\p{Hangul}\p{Thai}\p{Lao}\p{Khmer}\p{Myanmar}]"
_BREAK = "."


def words_of(texts: Iterable[str]) -> tuple[NDArray[np.int64], pa.Array]:
    """Where each text's words start, and all the words.

    A word is a run of letters and digits, with case and compatibility forms folded. In an unspaced
    script each character is a word, and so is each pair of adjacent ones.
    """
    folded = pa.array(
        (unicodedata.normalize("NFKC", text).casefold() for text in texts), pa.large_string()
    )
    if pc.any(pc.match_substring_regex(folded, _UNSPACED)).as_py():
        owners, words = _with_pairs(folded)
    else:
        owners, words = _split(pc.replace_substring_regex(folded, rf"[^{_LETTERS} ]+", " "))
    return np.searchsorted(owners, np.arange(len(folded) + 1)), words


def _split(texts: pa.Array) -> tuple[NDArray[np.int64], pa.Array]:
    lists = pc.ascii_split_whitespace(texts)
    words = lists.flatten()
    lengths = pc.binary_length(words)
    is_word = pc.and_(pc.greater(lengths, 0), pc.less_equal(lengths, _LONGEST_WORD))
    return np.asarray(pc.list_parent_indices(lists).filter(is_word)), words.filter(is_word)


def _with_pairs(texts: pa.Array) -> tuple[NDArray[np.int64], pa.Array]:
    broken = pc.replace_substring_regex(texts, rf"[^{_LETTERS}]+", f" {_BREAK} ")
    owners, words = _split(pc.replace_substring_regex(broken, rf"({_UNSPACED}\pM*)", r" \1 "))
    is_unspaced = np.asarray(pc.match_substring_regex(words, f"^{_UNSPACED}"))
    firsts = np.flatnonzero(is_unspaced[:-1] & is_unspaced[1:] & (owners[:-1] == owners[1:]))
    nothing = pa.scalar("", pa.large_string())
    pairs = pc.binary_join_element_wise(words.take(firsts), words.take(firsts + 1), nothing)

    singles = np.flatnonzero(np.asarray(pc.not_equal(words, _BREAK)))
    owners = np.concatenate([owners[singles], owners[firsts]])
    order = np.argsort(owners, kind="stable")
    return owners[order], pa.concat_arrays([words.take(singles), pairs]).take(order)
