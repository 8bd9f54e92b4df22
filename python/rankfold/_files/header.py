"""Which of a table's first rows are titles, and whether the next one names the columns."""

import functools
import re
from collections import Counter
from dataclasses import dataclass

from rankfold._cells import NOT_RATED
from rankfold._files.grid import Request
from rankfold._names import is_number, is_side_header, is_surely_id, names_role, names_trait

_MOST_FULL_TITLES = 4
_GAPS = {*NOT_RATED, "?", "-", "unknown"}
_SMALL_WORDS = {"a", "and", "by", "for", "from", "in", "of", "per", "the"}


@dataclass
class Sample:
    rows: list[list[str]]  # The first few, without empty ones.

    @functools.cached_property
    def width(self) -> int:
        return Counter(map(len, self.rows)).most_common(1)[0][0] if self.rows else 0

    @property
    def is_ragged(self) -> bool:
        return any(len(row) != self.width for row in self.rows)

    def cells(self, position: int) -> list[str]:
        """The cells of a column that are not empty."""
        return [row[position] for row in self.rows if position < len(row) and row[position]]

    def is_numeric(self, position: int) -> bool:
        cells = self.cells(position)
        return 2 * sum(map(is_number, cells)) > len(cells)


def find_header(rows: list[list[str]], is_spaced: bool, request: Request) -> tuple[int, bool]:
    """The number of title rows, and whether a header follows them."""
    width = Sample(rows).width

    def below(k: int) -> Sample:
        return Sample(rows[k + 1 :])

    others = (
        k for k, row in enumerate(rows) if not _is_title(row, below(k), width, is_spaced, request)
    )
    titles = next(others, len(rows))
    if titles == len(rows):
        return titles, False
    if request.header is not False:
        # What is above a header that leaves no doubt is a title, whatever it looks like.
        for k in range(titles, len(rows))[: _MOST_FULL_TITLES + 1]:
            if is_sure_header(rows[k], below(k), request):
                # Words such as "Customer product ratings" may themselves be a title.
                is_title = is_spaced and any(
                    is_known_header(r, request) for r in rows[k + 1 : k + 2]
                )
                return k + is_title, True
            if request.roles is not None and _is_like_a_rating(rows[k], width):
                break
        if request.header or _is_header(rows[titles], below(titles), request):
            return titles, True

    # With no header below it, a row of the full width may be data with gaps.
    data = (k for k in range(titles) if _may_be_data(rows[k], Sample(rows[titles:]), is_spaced))
    return next(data, titles), False


def is_known_header(row: list[str], request: Request) -> bool:
    if (roles := request.roles) is None:
        return is_side_header(row)
    return all(any(names_role(cell, role, roles) for cell in row) for role in ("user", "item"))


def is_prose(row: list[str], others: Sample, is_spaced: bool) -> bool:
    """Whether it starts with several words, where the other rows have an id or numbers."""
    if not others.rows:
        return False
    if is_spaced:
        are_words = len(row) > 1 and not is_number(row[0]) and not is_number(row[1])
        return are_words and row[0].istitle() and others.is_numeric(0) and others.is_numeric(1)
    return " " in row[0] and 2 * sum(" " in cell for cell in others.cells(0)) < len(others.rows)


def is_comment(row: list[str]) -> bool:
    return re.fullmatch(r"```\w*|(#|//|%)( .*)?", row[0]) is not None


def _is_title(row: list[str], below: Sample, width: int, is_spaced: bool, request: Request) -> bool:
    if is_spaced and _SMALL_WORDS & set(row) and is_prose(row, below, is_spaced):
        return True
    if len(row) >= width - 1 and is_known_header(row, request) and request.header is not False:
        return len(row) > width and is_comment(row)
    filled = [cell for cell in row if cell]
    has_numbers = any(map(is_number, filled))
    if is_comment(row) or (not has_numbers and (len(filled) == 1 or 2 * len(filled) <= width)):
        return True
    if len(row) < width and row[0].istitle() and row[0].isalpha() and below.is_numeric(0):
        return True
    is_unlike_a_row = len(row) != width or (is_spaced and has_numbers)
    return is_unlike_a_row and is_prose(row, below, is_spaced)


def _is_like_a_rating(row: list[str], width: int) -> bool:
    return len(row) == width and all(row[:3]) and (width == 2 or any(map(is_number, row)))


def _may_be_data(row: list[str], below: Sample, is_spaced: bool) -> bool:
    is_title = is_comment(row) or is_prose(row, below, is_spaced)
    is_lone_word = not any(row[1:]) and below.is_numeric(0)
    return len(row) == below.width and not is_title and not is_lone_word


def is_sure_header(row: list[str], below: Sample, request: Request) -> bool:
    """One word of a side table's row, such as ``id`` or ``text``, may be chance."""
    if request.roles is not None:
        return is_known_header(row, request)
    known = [k for k, cell in enumerate(row) if is_surely_id(cell) or names_trait(cell)]
    ids = [k for k in known if is_surely_id(row[k])]
    return bool(ids) and (len(known) > 1 or below.is_numeric(ids[0]))


def _is_header(row: list[str], below: Sample, request: Request) -> bool:
    stem, *stems = (re.sub(r"\d+", "0", cell) for cell in (row[0], *below.cells(0)))
    if "0" in stem and stem in stems:
        return False  # It starts with an id like the others.
    is_above_codes = len(stems) > 1 and len(set(stems)) == 1 and "0" in stems[0]
    if is_known_header(row, request) or (
        request.roles is None and is_above_codes and could_be_names(row)
    ):
        return True
    gaps = _GAPS | {marker.lower() for marker in request.missing}
    return not any(map(is_number, row)) and any(
        any(names_role(cell, role, request.roles or {}) for role in ("user", "item", "rating"))
        or (cell.lower() not in gaps and below.is_numeric(position))
        for position, cell in enumerate(row)
    )


def could_be_names(row: list[str]) -> bool:
    return all(re.fullmatch(r"\D{1,30}", cell) for cell in row)
