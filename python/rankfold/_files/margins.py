"""Lines among a table's rows that are not rows: units, totals, notes and repeated headers."""

from __future__ import annotations

import re

from rankfold._cells import NOT_RATED
from rankfold._files.layout import Layout, cells_of
from rankfold._files.source import Text
from rankfold._roles import as_number, is_number, names_total
from rankfold.ratings import warn

_MOST_FOOTER_BYTES = 1 << 16
_NOTE = re.compile(r"```|(#|//|%)( .*)?")


def without_margins(text: Text, start: int, layout: Layout) -> memoryview:
    """The text from ``start``, with every row still on its line."""
    data = text.data
    if layout.header is not None:
        header = data[:start].rstrip(b"\r\n").splitlines()[-1]
        if len(layout.header) > 1 and data.find(b"\n" + header, start - 1) >= 0:  # Joined files.
            again = rb"(?<=[\r\n])(\xef\xbb\xbf)?" + re.escape(header) + rb"(?=[\r\n]|\Z)"
            data = data[:start] + re.sub(again, b"", data[start - 1 :])[1:]
        first = re.compile(rb"\s*([^\r\n]*)").match(data, start)
        if first and len(layout.rows) > 1 and _is_units(cells_of(first[1], layout), layout):
            warn(f"{text.name}: left out the row of units below the header")
            data = data[: first.start(1)] + data[first.end(1) :]
    return memoryview(data)[start : _end_of_rows(text.name, data, start, layout)]


def _is_units(cells: list[str], layout: Layout) -> bool:
    """Words where numbers follow, in brackets or beside an empty cell for the id."""
    words = {k: cell for k, cell in enumerate(cells) if cell.lower() not in NOT_RATED}
    if any(map(is_number, cells)) or not any(map(layout.is_numeric, words)):
        return False
    is_marked = all(re.fullmatch(r"[(\[].*[)\]]|[-+:]+", word) for word in words.values())
    return is_marked or (not cells[0] and bool(layout.cells(0)))


def _end_of_rows(name: str, data: bytes, start: int, layout: Layout) -> int:
    end = len(data)
    for line in reversed(data[max(start, end - _MOST_FOOTER_BYTES) :].splitlines(True)[1:]):
        if line.count(b'"') % 2:
            break  # The end of a cell of several lines.
        if any(cells := cells_of(line, layout)):
            if not _is_footer(cells, layout) or _is_an_id(cells[0], data, layout):
                break
            shown = line.decode().strip()
            if shown != "```":
                warn(f"{name}: left out {shown!r:.80} at the end, as a total or a note")
        end -= len(line)
    while end > start and data[end - 1] in b" \r\n":
        end -= 1
    return end


def _is_an_id(label: str, data: bytes, layout: Layout) -> bool:
    """Whether other lines start with it too."""
    return bool(label) and data.count(f"\n{label}{layout.separator}".encode()) > 1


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
