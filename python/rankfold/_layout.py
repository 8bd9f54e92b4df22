"""What the first lines of a delimited file say: its separator, its header, where its rows start."""

from __future__ import annotations

import csv
import re
from collections import Counter
from collections.abc import Mapping
from dataclasses import dataclass

from rankfold._roles import Choice, names_role

SPACES = " "  # As a separator: any run of spaces or tabs.

_SEPARATORS = ["\t", "::", ";", "|", ",", SPACES]  # The first wins a tie.
_NUMBER = re.compile(r"[-+\N{MINUS SIGN}]?(\d+[.,]?\d*|[.,]\d+)([eE][-+]?\d+)?")


@dataclass
class Layout:
    separator: str
    skipped_lines: int  # The title and the header.
    header: list[str] | None
    rows: list[list[str]]  # The first few, without empty ones.

    @property
    def width(self) -> int:
        return _usual_width(self.rows) if self.rows else len(self.header or [])

    def cells(self, position: int) -> list[str]:
        """The cells of a column that are not empty."""
        return [row[position] for row in self.rows if position < len(row) and row[position]]

    def is_numeric(self, position: int) -> bool:
        cells = self.cells(position)
        return 2 * sum(map(is_number, cells)) > len(cells)


def is_number(cell: str) -> bool:
    return _NUMBER.fullmatch(cell) is not None


def find_layout(lines: list[str], separator: str | None, chosen: Mapping[str, Choice]) -> Layout:
    layouts = [_layout(lines, s, chosen) for s in ([separator] if separator else _SEPARATORS)]
    tables = [layout for layout in layouts if _is_table(layout, chosen)]
    if not tables:
        remedy = f"they are not separated by {separator!r}" if separator else "name it with sep="
        raise ValueError(f"found no separator that cuts the lines into columns: {remedy}")
    return max(tables, key=lambda layout: _plausibility(layout, chosen))


def _layout(lines: list[str], separator: str, chosen: Mapping[str, Choice]) -> Layout:
    numbered = [(n, row) for n, line in enumerate(lines) if any(row := _split(line, separator))]
    rows = [row for _, row in numbered]
    width = _usual_width(rows)

    for k, (number, row) in enumerate(numbered):
        if _is_known_header(row, chosen):
            return Layout(separator, number + 1, row, rows[k + 1 :])
        if len(row) == width and all(row[:3]) and any(map(is_number, row)):
            break  # The data has begun.

    for k, (number, row) in enumerate(numbered):
        if not _is_title(row, width):
            below = Layout(separator, number + 1, row, rows[k + 1 :])
            return (
                below if _heads(row, below, chosen) else Layout(separator, number, None, rows[k:])
            )
    return Layout(separator, 0, None, [])


def _split(line: str, separator: str) -> list[str]:
    if separator == SPACES:
        line = re.sub(r"[ \t]+", " ", line).strip(" ")
    elif len(separator) > 1:
        line, separator = line.replace(separator, "\x1f"), "\x1f"
    cells = next(csv.reader([line], delimiter=separator, skipinitialspace=True), [])
    return [cell.strip() for cell in cells]


def _usual_width(rows: list[list[str]]) -> int:
    return Counter(map(len, rows)).most_common(1)[0][0] if rows else 0


def _is_known_header(row: list[str], chosen: Mapping[str, Choice]) -> bool:
    return all(any(names_role(cell, role, chosen) for cell in row) for role in ("user", "item"))


def _is_title(row: list[str], width: int) -> bool:
    """A comment, or a few words that fill under half of a row."""
    filled = [cell for cell in row if cell]
    is_short = len(filled) == 1 or 2 * len(filled) <= width
    return row[0][:2] in ("#", "# ", "%", "% ") or (is_short and not any(map(is_number, filled)))


def _heads(row: list[str], below: Layout, chosen: Mapping[str, Choice]) -> bool:
    """Whether a first row is a header, although it has not both of the usual names."""
    if any(map(is_number, row)):
        return False
    return any(
        any(names_role(cell, role, chosen) for role in chosen) or (cell and below.is_numeric(k))
        for k, cell in enumerate(row)
    )


def _is_table(layout: Layout, chosen: Mapping[str, Choice]) -> bool:
    if layout.header and _is_known_header(layout.header, chosen) and layout.width >= 2:
        return True
    regular = sum(len(row) == layout.width for row in layout.rows)
    return layout.width >= 2 and 2 * regular >= len(layout.rows)


def _plausibility(layout: Layout, chosen: Mapping[str, Choice]) -> tuple[bool, int, int]:
    """A known header counts most, then using every line, then columns of numbers."""
    numeric = sum(map(layout.is_numeric, range(min(layout.width, 20))))
    if layout.separator == SPACES and numeric < layout.width:
        numeric = -1  # Names and titles have spaces in them.
    has_names = layout.header is not None and _is_known_header(layout.header, chosen)
    return has_names, len(layout.rows) + (layout.header is not None), numeric
