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


def write(suite, lines, hardware):
    """In place of the table and the caption below the comment that names the suite."""
    block = f"<!-- {suite} -->\n{''.join(lines)}\n*`bench/run {suite}`, on {hardware}.*\n"
    old = rf"^<!-- {suite} -->\n(\|.*\n)*(\n\*`bench/run .*\n)?"
    text, found = re.subn(old, lambda _: block, PAGE.read_text(), flags=re.MULTILINE)
    if not found:
        raise LookupError(f"{PAGE} has no line <!-- {suite} -->")
    PAGE.write_text(text)
