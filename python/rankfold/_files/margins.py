"""Lines around a table's rows that are not rows: units above them, and totals and notes below."""

from __future__ import annotations

import re

from rankfold._cells import NOT_RATED
from rankfold._files.layout import Layout, cells_of
from rankfold._files.source import Text
from rankfold._roles import as_number, is_number, names_total
from rankfold.ratings import warn

_MOST_FOOTER_BYTES = 1 << 16
_FIRST_LINE = re.compile(rb"[\s,;|\"]*[^\r\n]*")
_NOTE = re.compile(r"```|(#|//|%)( .*)?")


def without_margins(text: Text, start: int, layout: Layout) -> tuple[tuple[int, int], int]:
    """The bytes that the rows span, from ``start`` at the earliest; and their first line."""
    line = layout.skipped_lines + 1
    first = _FIRST_LINE.match(text.data, start)
    if first and layout.header and len(layout.rows) > 1 and _is_units(layout.rows[0], layout):
        warn(f"{text.name}: left out the row of units below the header")
        start, line = first.end(), line + len(first[0].splitlines()) - 1
    return (start, _end_of_rows(text, start, layout)), line


def _is_units(cells: list[str], layout: Layout) -> bool:
    """Words where numbers follow, in brackets or beside an empty cell for the id."""
    words = {k: cell for k, cell in enumerate(cells) if cell.lower() not in NOT_RATED}
    if any(map(is_number, cells)) or not any(map(layout.is_numeric, words)):
        return False
    is_marked = all(re.fullmatch(r"[(\[].*[)\]]|[-+:]+", word) for word in words.values())
    return is_marked or (not cells[0] and bool(layout.cells(0)))


def _end_of_rows(text: Text, start: int, layout: Layout) -> int:
    data, end = text.data, len(text.data)
    for line in reversed(data[max(start, end - _MOST_FOOTER_BYTES) :].splitlines(True)[1:]):
        if line.count(b'"') % 2:
            break  # The end of a cell of several lines.
        if any(cells := cells_of(line, layout)):
            if not _is_footer(cells, layout) or _is_an_id(cells[0], text, layout):
                break
            shown = line.decode().strip()
            if shown != "```":
                warn(f"{text.name}: left out {shown!r:.80} at the end, as a total or a note")
        end -= len(line)
    while end > start and data[end - 1] in b" \r\n":
        end -= 1
    return end


def _is_an_id(label: str, text: Text, layout: Layout) -> bool:
    """Whether other lines start with it too."""
    start = f"\n{label}{layout.separator}".encode()
    return bool(label) and text.data.find(start) != text.data.rfind(start)


def _is_footer(cells: list[str], layout: Layout) -> bool:
    filled = {k: cell for k, cell in enumerate(cells) if cell}
    position, label = next(iter(filled.items()))
    others = [row for row in layout.rows if row != cells]

    def column(k: int) -> list[str]:
        return [row[k] for row in others if k < len(row) and row[k]]

    if len(filled) == 1 and position == 0 and layout.width > 1:
        is_prose = " " in label and not any(" " in cell for cell in column(0))
        if is_prose or _NOTE.fullmatch(label):
            return True
    if not names_total(label) or label in column(position):
        return False

    # Someone may be called Total, so the row must also differ from those above.
    def differs(k: int) -> bool:
        above = column(k)
        if k not in filled:
            return len(above) == len(others)
        if not above or not all(map(is_number, above)):
            return False
        return not is_number(filled[k]) or as_number(filled[k]) >= 1.5 * max(map(as_number, above))

    return any(map(differs, range(layout.width)))
