"""Rows of text, aligned for a terminal or marked up for a notebook."""

import html
import unicodedata
from collections.abc import Sequence


def aligned(rows: Sequence[Sequence[str]], is_text: Sequence[bool]) -> str:
    """Columns of text keep to the left, and others to the right."""
    cells = [list(map(printable, row)) for row in rows]
    widths = [max(map(_width, column)) for column in zip(*cells, strict=True)]

    def padded(cell: str, width: int, to_left: bool) -> str:
        gap = " " * (width - _width(cell))
        return cell + gap if to_left else gap + cell

    return "\n".join(
        "  ".join(map(padded, row, widths, is_text, strict=False)).rstrip() for row in cells
    )


def as_html(rows: Sequence[Sequence[str]], caption: str) -> str:
    def line(row: Sequence[str], tag: str) -> str:
        first, *others = map(html.escape, row)
        cells = "".join(f'<{tag} style="text-align: right">{cell}</{tag}>' for cell in others)
        return f'<tr><th style="text-align: left">{first}</th>{cells}</tr>'

    body = "".join(line(row, "td") for row in rows[1:])
    table = f"<table><thead>{line(rows[0], 'th')}</thead><tbody>{body}</tbody></table>"
    return f"{table}<p>{html.escape(caption)}</p>"


def printable(text: str) -> str:
    """With control characters spelled out, so that a terminal shows them and does not obey."""
    if text.isprintable():
        return text
    return "".join(repr(c)[1:-1] if unicodedata.category(c) == "Cc" else c for c in text)


def _width(text: str) -> int:
    if text.isascii():
        return len(text)
    letters = (c for c in text if not unicodedata.combining(c))
    return sum(2 if unicodedata.east_asian_width(c) in "WF" else 1 for c in letters)
