"""From a delimited text file to columns with roles."""

from __future__ import annotations

import csv
import itertools
import re
from collections.abc import Iterator, Mapping
from pathlib import Path

import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.csv

from rankfold._core import CellError
from rankfold._layout import Layout, find_layout
from rankfold._roles import Choice, find_roles
from rankfold._rows import Rows
from rankfold._table import Table
from rankfold.ratings import warn

MAX_LINE_BYTES = 1 << 17

_SAMPLE_LINES = 200
_LINES_FOR_A_STRAY_BYTE = 10_000
_LIKE_A_TIME = re.compile(r"([1-9]\d{8,18}|(19|20)\d{6})(\.\d+)?")  # Since 1970, or 20240131.
_LINE = re.compile(rb"([^\r\n]*)(?:\r*\n|\r|\Z)")


def read_delimited(
    path: Path,
    chosen: Mapping[str, Choice],
    separator: str | None,
    header: bool | None,
    encoding: str,
) -> Table:
    layout, body = open_delimited(path, chosen, separator, header, encoding)
    try:
        roles, names = _find_columns(layout, chosen)
    except ValueError as error:
        raise ValueError(f"{path}: {error}") from None
    rows = Rows(path, body, layout, list(roles.values()))
    table = Table(dict(zip(roles, rows.parse(), strict=True)), names, rows.locate, from_text=True)
    with table.located_errors():
        for role in ("user", "item"):
            table.columns[role] = unformatted(table.columns[role], role, b"+" in body)
    return table


def open_delimited(
    path: Path,
    chosen: Mapping[str, Choice],
    separator: str | None,
    header: bool | None,
    encoding: str,
) -> tuple[Layout, bytes]:
    """Its layout, and the text below its header. With nothing ``chosen`` it is a side table."""
    text = _read_utf8(path, encoding)
    try:
        lines = list(_first_lines(text))
        layout = find_layout([line.group(1).decode() for line in lines], separator, header, chosen)
    except (ValueError, csv.Error) as error:
        raise ValueError(f"{path}: {error}") from None
    start = lines[layout.skipped_lines - 1].end() if layout.skipped_lines else 0
    end = len(text) - len(tail := text[-1024:]) + len(tail.rstrip(b" \r\n"))
    return layout, text[start:end]


def _read_utf8(path: Path, encoding: str) -> bytes:
    try:
        with pa.input_stream(path, compression="detect") as stream:
            raw: bytes = stream.read()
        if encoding == "utf-8" and raw.isascii():
            return raw  # Spares two copies of the file.
        text = raw.decode(encoding, "backslashreplace").removeprefix("\N{BYTE ORDER MARK}").encode()
    except (OSError, LookupError) as error:  # A damaged archive, or an unknown encoding.
        raise ValueError(f"{path}: {error}") from None

    # Published sets have the odd damaged byte in an id, which stays distinct when escaped.
    if b"\\" in text and (escaped := text.count(b"\\x") - raw.count(b"\\x")) > 0:
        line = text.count(b"\n", 0, text.index(b"\\x")) + 1
        problem = f"{path}, line {line}: this is not {encoding} text"
        remedy = "name the file's encoding with encoding=, such as 'cp1252' or 'utf-16'"
        if escaped * _LINES_FOR_A_STRAY_BYTE > text.count(b"\n"):
            raise ValueError(f"{problem}; {remedy}")
        warn(f"{problem}; kept {escaped} stray byte(s) as \\xNN, or {remedy}")
    return text


def _first_lines(text: bytes) -> Iterator[re.Match[bytes]]:
    if not text or text.isspace():
        raise ValueError("the file is empty")
    for number, line in enumerate(itertools.islice(_LINE.finditer(text), _SAMPLE_LINES), 1):
        if line.end() - line.start() > MAX_LINE_BYTES:
            raise ValueError(f"line {number} is longer than the limit of {MAX_LINE_BYTES} bytes")
        if b"\0" in line.group():
            raise ValueError(f"line {number} has NUL bytes; if it is text, try encoding='utf-16'")
        yield line


def _find_columns(
    layout: Layout, chosen: Mapping[str, Choice]
) -> tuple[dict[str, int], dict[str, object]]:
    """Each role's position and name."""
    if not layout.rows:
        raise ValueError("there are no ratings below the header")
    width = layout.width
    if layout.header is None:
        while not layout.cells(width - 1):  # A separator that ends every line.
            width -= 1
        names: list[object] = list(range(width))
    else:
        names = list(layout.header)
        if any(names[width:]) or any(map(layout.cells, range(len(names), width))):
            raise ValueError(f"the header has {len(names)} fields, but the rows have {width}")
    roles = find_roles(names, chosen, layout.header is not None, layout.cells)

    if layout.header is None and chosen["rating"] is None and "rating" in roles:
        cells = layout.cells(roles["rating"])
        if cells and all(map(_LIKE_A_TIME.fullmatch, cells)):
            raise ValueError(
                f"column {roles['rating']} looks like times, not ratings: give the ratings' "
                "position with rating=, or pass rating=False if each row is one event"
            )
    return roles, {role: names[k] for role, k in roles.items()}


def unformatted(ids: pa.ChunkedArray, role: str, may_have_exponents: bool) -> pa.ChunkedArray:
    """Integer ids that were saved as floats: 7.0 is 7, and 9.78E+12 is past repair."""
    if may_have_exponents:
        rounded = pc.match_substring_regex(ids, r"^\d(\.\d+)?[eE]\+\d+$")
        if pc.any(rounded).as_py():
            problem = "this id was rounded as a number: save the column as text"
            raise CellError(pc.index(rounded, True).as_py(), role, problem)
    is_pointed = any(cell.endswith(".0") for cell in ids[:_SAMPLE_LINES].to_pylist())
    if is_pointed and pc.all(pc.match_substring_regex(ids, r"^(-?\d{1,15}\.0)?$")).as_py():
        return pc.replace_substring(ids, ".0", "")
    return ids
