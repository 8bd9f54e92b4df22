"""Lines around a table's rows that are not rows: units above them, and totals and notes below."""

import re

from rankfold._cells import NOT_RATED
from rankfold._files.header import Sample, is_comment, is_prose
from rankfold._files.layout import SPACES, Layout, cells_of
from rankfold._files.source import Text
from rankfold._names import as_number, is_number, names_total
from rankfold._warnings import warn

_MOST_FOOTER_BYTES = 1 << 16
_FIRST_LINE = re.compile(rb"[\s,;|\"]*[^\r\n]*")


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
            if not _is_footer(cells, text, layout):
                break
            shown = line.decode().strip()
            if shown != "```":
                warn(f"{text.name}: left out {shown!r:.80} at the end, as a total or a note")
        end -= len(line)
    while end > start and data[end - 1] in b" \r\n":
        tail = data[max(start, end - _MOST_FOOTER_BYTES) : end]
        end -= len(tail) - len(tail.rstrip(b" \r\n"))
    return end


def _is_an_id(label: str, text: Text, layout: Layout) -> bool:
    """Whether other lines start with it too."""
    start = f"\n{label}{layout.separator}".encode()
    return bool(label) and not is_number(label) and text.data.find(start) != text.data.rfind(start)


def _is_footer(cells: list[str], text: Text, layout: Layout) -> bool:
    others, is_spaced = (
        Sample([row for row in layout.rows if row != cells]),
        layout.separator == SPACES,
    )
    is_one_cell = layout.width > 1 and (is_spaced or not any(cells[1:]))
    if is_one_cell and is_comment(cells):
        return True
    is_note = is_one_cell and is_prose(cells, others, is_spaced)
    return (is_note or _is_total(cells, others, layout)) and not _is_an_id(cells[0], text, layout)


def _is_total(cells: list[str], others: Sample, layout: Layout) -> bool:
    """A film or a person may be called Total, so the row must also differ from the others."""
    filled = {k: cell for k, cell in enumerate(cells) if cell}
    words = [k for k, cell in filled.items() if not is_number(cell)]
    if not words or not names_total(filled[words[0]]) or filled[words[0]] in others.cells(words[0]):
        return False
    if any(
        k not in filled and len(others.cells(k)) == len(others.rows) for k in range(layout.width)
    ):
        return True
    if words[0] != min(filled):
        return False

    def stands_out(k: int) -> bool:
        above = others.cells(k)
        if not above or not all(map(is_number, above)):
            return False
        return k in words or as_number(filled[k]) >= 1.5 * max(map(as_number, above))

    return (layout.is_side_table and len(words) == 1 < len(filled)) or any(map(stands_out, filled))
