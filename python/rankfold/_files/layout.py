"""What the first lines of a delimited file say: its separator, its header, where its rows start.

Each separator is tried in turn. Under it, title lines are passed over, and the next row is a header
if it names a user and an item column, or has words where the rows below have numbers. Among the
separators that give a regular table, the most plausible wins.
"""

from __future__ import annotations

import csv
import re
from collections import Counter
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from typing import NamedTuple, TypeAlias

from rankfold._cells import NOT_RATED
from rankfold._files.grid import Request
from rankfold._roles import Choice, is_number, is_side_header, names_ids, names_role

SPACES = " "  # As a separator: any run of spaces or tabs.
STAND_IN = "\x1f"  # For a separator of several characters, which CSV parsers do not take.

_Roles: TypeAlias = Mapping[str, Choice] | None  # None for a side table.

_SEPARATORS = ["\t", "::", ";", "|", ",", SPACES]  # The first wins a tie.


class _Record(NamedTuple):
    cells: list[str]
    first_line: int  # From 0.
    end_line: int


@dataclass
class Layout:
    separator: str
    title_rows: int
    header: list[str] | None
    rows: list[list[str]]  # The first few, without empty ones.
    skipped_lines: int  # The title and the header.
    header_line: bytes = b""

    @property
    def width(self) -> int:
        return _usual_width(self.rows) if self.rows else len(self.header or [])

    def cells(self, position: int) -> list[str]:
        """The cells of a column that are not empty."""
        return [row[position] for row in self.rows if position < len(row) and row[position]]

    def is_numeric(self, position: int) -> bool:
        cells = self.cells(position)
        return 2 * sum(map(is_number, cells)) > len(cells)


def find_layout(lines: list[str], request: Request) -> Layout:
    separator, header, chosen = request.sep, request.header, request.roles
    separators = [separator] if separator else _SEPARATORS
    layouts = [_layout(lines, candidate, header, chosen) for candidate in separators]
    tables = [layout for layout in layouts if _is_table(layout, chosen)]
    if chosen is None and all(table.separator == SPACES != separator for table in tables):
        column = _one_column(lines, separator or ",", header)
        if column and (not tables or column.header or _are_ragged(tables[0].rows)):
            return column
    if not tables:
        remedy = f"they are not separated by {separator!r}" if separator else "name it with sep="
        raise ValueError(f"found no separator that cuts the lines into columns: {remedy}")
    best = max(tables, key=lambda layout: _plausibility(layout, chosen))
    if (
        header is None
        and best.header is None
        and best.rows[0] == [*map(str, range(max(best.width, 3)))]
    ):
        raise ValueError("the first row may be a rating or numbered column names: set header=")
    if chosen is None and header is None and best.header is None and _may_be_names(best.rows):
        raise ValueError("the first row may be a header or an item: set header=")
    return best


def cells_of(line: bytes, layout: Layout) -> list[str]:
    lines = [line.decode().rstrip("\r\n")]
    return next((record.cells for record in _records(lines, layout.separator)), [])


def _one_column(lines: list[str], separator: str, has_header: bool | None) -> Layout | None:
    """A list of ids. Its first line is a header if it names ids, or is a word above numbers."""
    records = list(_records(lines, separator))
    rows = [record.cells for record in records]
    if not rows or any(any(row[1:]) for row in rows):
        return None
    headed = Layout(separator, 0, rows[0], rows[1:], records[0].end_line)
    if has_header is None:
        name = rows[0][0]
        has_header = names_ids(name) or (not is_number(name) and headed.is_numeric(0))
    return headed if has_header else Layout(separator, 0, None, rows, 0)


def _are_ragged(rows: list[list[str]]) -> bool:
    return len(set(map(len, rows))) > 1


def _may_be_names(rows: list[list[str]]) -> bool:
    """Whether the first row is short and has no digit, as column names are."""
    return all(re.fullmatch(r"\D{1,30}", cell) for cell in rows[0])


def _layout(lines: list[str], separator: str, has_header: bool | None, chosen: _Roles) -> Layout:
    records = list(_records(lines, separator))
    rows = [record.cells for record in records]
    titles = _title_rows(rows, chosen)
    if titles == len(rows):
        return Layout(separator, titles, header=None, rows=[], skipped_lines=0)
    first = records[titles]
    headed = Layout(
        separator, titles, first.cells, rows[titles + 1 :], skipped_lines=first.end_line
    )
    if _is_header(first.cells, headed, chosen) if has_header is None else has_header:
        return headed
    if (
        chosen is None
    ):  # With no header below it, a full row with empty cells is an item, not a title.
        width = _usual_width(rows)
        titles = next(
            (k for k in range(titles) if len(rows[k]) == width and rows[k][0][:1] not in "#%"),
            titles,
        )
        first = records[titles]
    return Layout(separator, titles, None, rows[titles:], skipped_lines=first.first_line)


def _records(lines: list[str], separator: str) -> Iterator[_Record]:
    if separator == SPACES:
        lines = [re.sub(r"[ \t]+", " ", line).strip(" ") for line in lines]
    elif len(separator) > 1:
        lines, separator = [line.replace(separator, STAND_IN) for line in lines], STAND_IN
    reader = csv.reader(lines, delimiter=separator, skipinitialspace=True)
    first_line = 0
    for cells in reader:
        if any(cells := [cell.strip() for cell in cells]):
            yield _Record(cells, first_line, reader.line_num)
        first_line = reader.line_num


def _usual_width(rows: list[list[str]]) -> int:
    return Counter(map(len, rows)).most_common(1)[0][0] if rows else 0


def _title_rows(rows: list[list[str]], chosen: _Roles) -> int:
    """All that is above a known header; failing one, comments and rows of a few words."""
    width = _usual_width(rows)
    for count, row in enumerate(rows):
        if is_known_header(row, chosen):
            return count
        if len(row) == width and all(row[:3]) and (width == 2 or any(map(is_number, row))):
            break  # The data has begun.
    return next((count for count, row in enumerate(rows) if not _is_title(row, width)), len(rows))


def _is_title(row: list[str], width: int) -> bool:
    filled = [cell for cell in row if cell]
    is_short = len(filled) == 1 or 2 * len(filled) <= width
    return row[0][:2] in ("#", "# ", "%", "% ") or (is_short and not any(map(is_number, filled)))


def is_known_header(row: list[str] | None, chosen: _Roles) -> bool:
    cells = row or []
    if chosen is None:
        return is_side_header(cells)
    return all(any(names_role(cell, role, chosen) for cell in cells) for role in ("user", "item"))


def _is_header(row: list[str], below: Layout, chosen: _Roles) -> bool:
    if is_known_header(row, chosen):
        return True
    return not any(map(is_number, row)) and any(
        any(names_role(cell, role, chosen or {}) for role in ("user", "item", "rating"))
        or (cell.lower() not in NOT_RATED and below.is_numeric(position))
        for position, cell in enumerate(row)
    )


def _is_table(layout: Layout, chosen: _Roles) -> bool:
    regular = sum(len(row) == layout.width for row in layout.rows)
    is_regular = 2 * regular >= len(layout.rows)
    return layout.width >= 2 and (is_regular or is_known_header(layout.header, chosen))


def _plausibility(layout: Layout, chosen: _Roles) -> tuple[bool, bool, int, int]:
    """A known header counts most, then passing over few rows, then columns of numbers. Before all
    that, a side table's ids should hold no other separator."""
    has_clean_ids = chosen is not None or not any(
        re.search(r"[\t;|,]|::", cell) for cell in layout.cells(0)
    )
    numeric = sum(map(layout.is_numeric, range(min(layout.width, 20))))
    if layout.separator == SPACES and numeric < layout.width:
        numeric = -1  # Names and titles have spaces in them.
    return has_clean_ids, is_known_header(layout.header, chosen), -layout.title_rows, numeric
