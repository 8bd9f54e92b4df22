"""What the first lines of a delimited file say: its separator, its header, where its rows start.

Each separator is tried in turn, and `header.py` finds the titles and the header under it. Among
the separators that give a regular table, the most plausible wins.
"""

import csv
import re
from collections.abc import Iterator
from dataclasses import dataclass
from typing import NamedTuple

from rankfold._files.grid import Request
from rankfold._files.header import (
    Sample,
    could_be_names,
    find_header,
    is_known_header,
    is_sure_header,
)
from rankfold._names import counts_rows, is_number, names_ids

SPACES = " "  # As a separator: any run of spaces or tabs.
STAND_IN = "\x1f"  # For a separator of several characters, which CSV parsers do not take.

_SEPARATORS = ["\t", "::", ";", "|", ",", SPACES]  # The first wins a tie.


class _Record(NamedTuple):
    cells: list[str]
    first_line: int  # From 0.
    end_line: int


@dataclass
class Layout(Sample):
    separator: str = ","
    header: list[str] | None = None
    title_rows: int = 0
    skipped_lines: int = 0  # The title and the header.
    header_line: bytes = b""
    is_side_table: bool = False

    @property
    def delimiter(self) -> str:
        """The one byte that stands for the separator."""
        return STAND_IN if len(self.separator.encode()) > 1 else self.separator


def find_layout(lines: list[str], request: Request) -> Layout:
    separator, header, is_side_table = request.sep, request.header, request.roles is None
    sample = "\n".join(lines)
    present = [
        mark for mark in _SEPARATORS if mark in sample or (mark == SPACES and "\t" in sample)
    ]
    layouts = [_layout(lines, mark, request) for mark in ([separator] if separator else present)]
    tables = _without_lookalikes([layout for layout in layouts if _is_table(layout, request)])
    if is_side_table and all(table.separator == SPACES != separator for table in tables):
        column = _one_column(lines, separator or ",", header)
        if column and (not tables or column.header or tables[0].is_ragged):
            return column
    if not tables:
        remedy = f"they are not separated by {separator!r}" if separator else "name it with sep="
        raise ValueError(f"found no separator that cuts the lines into columns: {remedy}")
    best = max(tables, key=lambda layout: _plausibility(layout, request))
    if header is None and best.header is None:
        if best.rows[0] == [*map(str, range(max(best.width, 3)))]:
            raise ValueError("the first row may be a rating or numbered column names: set header=")
        if is_side_table and could_be_names(best.rows[0]):
            raise ValueError("the first row may be a header or an item: set header=")
    return best


def cells_of(line: bytes, layout: Layout) -> list[str]:
    lines = [line.decode().rstrip("\r\n")]
    return next((record.cells for record in _records(lines, layout.separator)), [])


def _layout(lines: list[str], separator: str, request: Request) -> Layout:
    records = list(_records(lines, separator))
    rows = [record.cells for record in records]
    titles, has_header = find_header(rows, separator == SPACES, request)
    layout = Layout(rows[titles + has_header :], separator, title_rows=titles)
    layout.is_side_table = request.roles is None
    if has_header:
        layout.header, layout.skipped_lines = rows[titles], records[titles].end_line
        is_numbered = len(layout.rows) > 1 and counts_rows(layout.cells(0))
        if separator != "," and len(layout.header) == layout.width - 1 and is_numbered:
            layout.header = ["", *layout.header]  # R leaves its row numbers without a name.
    elif layout.rows:
        layout.skipped_lines = records[titles].first_line
    return layout


def _one_column(lines: list[str], separator: str, has_header: bool | None) -> Layout | None:
    """A list of ids. Its first line is a header if it names ids, or is a word above numbers."""
    records = list(_records(lines, separator))
    rows = [record.cells for record in records]
    if not rows or any(any(row[1:]) for row in rows):
        return None
    headed = Layout(rows[1:], separator, rows[0], skipped_lines=records[0].end_line)
    if has_header is None:
        name = rows[0][0]
        has_header = names_ids(name) or (not is_number(name) and headed.is_numeric(0))
    return headed if has_header else Layout(rows, separator)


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


def _is_table(layout: Layout, request: Request) -> bool:
    width = layout.width or len(layout.header or ())
    is_regular = 2 * sum(len(row) == width for row in layout.rows) >= len(layout.rows)
    return width >= 2 and (is_regular or is_known_header(layout.header or [], request))


def _without_lookalikes(tables: list[Layout]) -> list[Layout]:
    """Tabs also pass for spaces, and the decimal commas among spaces for separators."""
    by_mark = {table.separator: table for table in tables}
    if (spaced := by_mark.get(SPACES)) is None:
        return tables
    if "\t" in by_mark and by_mark["\t"].width == spaced.width:
        del by_mark[SPACES]
    elif "," in by_mark and spaced.width > by_mark[","].width and not spaced.is_ragged:
        with_commas = [cell for row in spaced.rows for cell in row if "," in cell]
        if with_commas and all(map(is_number, with_commas)):
            del by_mark[","]
    return list(by_mark.values())


def _plausibility(layout: Layout, request: Request) -> tuple[bool, bool, bool, int, int]:
    """A sure header counts most; then a side table's ids that hold no other separator; then a
    likely header, passing over few rows, and columns of numbers."""
    has_clean_ids = (
        not layout.is_side_table
        or layout.separator in ("\t", "::")
        or not any(re.search(r"[\t;|]|::|,(?! )", cell) for cell in layout.cells(0))
    )
    numeric = sum(map(layout.is_numeric, range(min(layout.width, 20))))
    if layout.separator == SPACES and numeric < layout.width:
        numeric = -1  # Names and titles have spaces in them.
    header = layout.header or []
    is_sure, is_known = is_sure_header(header, layout, request), is_known_header(header, request)
    return is_sure, has_clean_ids, is_known, -layout.title_rows, numeric
