"""Markdown tables, and their places in docs/benchmarks.md."""

import re
from pathlib import Path

PAGE = Path(__file__).parents[1] / "docs" / "benchmarks.md"


def lines_of(rows):
    """A table, from dicts with the same keys."""
    for number, row in enumerate(rows):
        if number == 0:
            yield f"| {' | '.join(row)} |\n|{'---|' * len(row)}\n"
        yield f"| {' | '.join(map(str, row.values()))} |\n"


def place_of(suite, text):
    """A comment that names the suite, and the table below it."""
    found = re.search(rf"^<!-- {suite} -->\n((?:\|.*\n)*)", text, re.MULTILINE)
    if found is None:
        raise LookupError(f"{PAGE} has no line <!-- {suite} -->")
    return found.span(1)


def write(suite, lines):
    start, end = place_of(suite, text := PAGE.read_text("utf-8"))
    PAGE.write_text(text[:start] + "".join(lines) + text[end:], "utf-8")
