"""Delimited text files, parsed by Arrow with every column as text."""

from __future__ import annotations

import csv
import functools
import io
import itertools
import re
from collections.abc import Iterator, Mapping
from pathlib import Path

import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.csv

from rankfold._cells import has_empty_text
from rankfold._core import CellError
from rankfold._layout import SPACES, STAND_IN, Layout, find_layout
from rankfold._roles import Choice, find_roles
from rankfold._table import Table
from rankfold.ratings import warn

MAX_LINE_BYTES = 1 << 17

_SAMPLE_LINES = 200
_LINES_FOR_A_STRAY_BYTE = 10_000
_LINE = re.compile(rb"([^\r\n]*)(?:\r*\n|\r|\Z)")


def read_delimited(
    path: Path,
    chosen: Mapping[str, Choice],
    separator: str | None,
    header: bool | None,
    encoding: str,
) -> Table:
    text = _read_utf8(path, encoding)
    try:
        lines = list(_first_lines(text))
        layout = find_layout([line.group(1).decode() for line in lines], separator, header, chosen)
        roles, names = _find_columns(layout, chosen)
    except (ValueError, csv.Error) as error:
        raise ValueError(f"{path}: {error}") from None
    start = lines[layout.skipped_lines - 1].end() if layout.skipped_lines else 0
    end = len(text) - len(tail := text[-1024:]) + len(tail.rstrip(b" \r\n"))
    rows = _Rows(path, text[start:end], layout, list(roles.values()))
    table = Table(dict(zip(roles, rows.parse(), strict=True)), names, rows.locate, from_text=True)
    with table.located_errors():
        for role in ("user", "item"):
            table.columns[role] = _unformatted(table.columns[role], role, b"+" in text)
    return table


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
        if cells and all(
            re.fullmatch(r"([1-9]\d{8,18}|(19|20)\d{6})(\.\d+)?", cell) for cell in cells
        ):
            raise ValueError(
                f"column {roles['rating']} looks like times, not ratings: give the ratings' "
                "position with rating=, or pass rating=False if each row is one event"
            )
    return roles, {role: names[k] for role, k in roles.items()}


def _unformatted(ids: pa.ChunkedArray, role: str, may_have_exponents: bool) -> pa.ChunkedArray:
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


class _Rows:
    """The lines below the header."""

    def __init__(self, path: Path, text: bytes, layout: Layout, wanted: list[int]) -> None:
        self.path, self.layout, self.wanted = path, layout, wanted
        self.delimiter = layout.separator
        if layout.separator == SPACES:
            text = _single_spaced(text)
        elif len(layout.separator.encode()) > 1:
            text, self.delimiter = (
                text.replace(layout.separator.encode(), STAND_IN.encode()),
                STAND_IN,
            )
        self.has_quotes = b'"' in text
        self.text = text

    def parse(self) -> list[pa.ChunkedArray]:
        """The wanted columns, trimmed, without the rows in which they are all empty."""
        names = [str(k) for k in range(self.layout.width)]
        wanted = [names[k] for k in self.wanted]
        table = self._read_as_it_is(names, wanted)
        if table is None:
            table = self._read(self._evened(), names, wanted)

        columns = self._trimmed(table.columns)
        if all(map(has_empty_text, columns)):
            filled = functools.reduce(pc.or_, [pc.not_equal(column, "") for column in columns])
            columns = [column.filter(filled) for column in columns]
        return columns

    def locate(self, row: int) -> str:
        lines = (n for n, cells in self._records() if any(cells[k].strip() for k in self.wanted))
        return self._place(next(itertools.islice(lines, row, None)))

    def _trimmed(self, columns: list[pa.ChunkedArray]) -> list[pa.ChunkedArray]:
        if not self.text.isascii():
            return list(map(pc.utf8_trim_whitespace, columns))
        blanks = {" ", "\t"} - {self.delimiter}
        if self.has_quotes or any(blank.encode() in self.text for blank in blanks):
            return list(map(pc.ascii_trim_whitespace, columns))
        return columns

    def _read_as_it_is(self, names: list[str], wanted: list[str]) -> pa.Table | None:
        """None if Arrow would refuse the text or might misread it."""
        if self.has_quotes and re.search(
            rf'[{re.escape(self.delimiter)}\n] +"'.encode(), self.text
        ):
            return None  # Arrow sees a quote only at the very start of a field.
        try:
            table = self._read(self.text, names, wanted)
        except pa.ArrowInvalid:
            return None
        if self.has_quotes and len(table) <= max(map(self.text.count, (b"\n", b"\r"))):
            return None  # Rows span lines, perhaps because a stray quote has swallowed some.
        return table

    def _read(self, text: bytes, names: list[str], wanted: list[str]) -> pa.Table:
        return pyarrow.csv.read_csv(
            pa.BufferReader(text),
            pyarrow.csv.ReadOptions(column_names=names),
            pyarrow.csv.ParseOptions(delimiter=self.delimiter, newlines_in_values=self.has_quotes),
            pyarrow.csv.ConvertOptions(
                include_columns=wanted,
                column_types=dict.fromkeys(wanted, pa.large_string()),
                check_utf8=False,
            ),
        )

    def _evened(self) -> bytes:
        """The text without blank lines or spare separators, and with every quote checked."""
        text = io.StringIO()
        csv.writer(text, delimiter=self.delimiter).writerows(cells for _, cells in self._records())
        return text.getvalue().encode()

    def _records(self) -> Iterator[tuple[int, list[str]]]:
        """Each row with its line. Slower than Arrow, but it can say where a fault is."""
        width = self.layout.width
        reader = csv.reader(
            io.StringIO(self.text.decode(), newline=""),
            delimiter=self.delimiter,
            skipinitialspace=True,
        )
        line = 1
        try:
            for cells in reader:
                if reader.line_num > line:
                    self._check_quotes(line, reader.line_num)
                if len(cells) >= width and not "".join(cells[width:]).strip():
                    yield line, cells[:width]
                elif "".join(cells).strip():
                    found = self.layout.separator.join(cells)
                    raise csv.Error(f"expected {width} fields, found {len(cells)}: {found!r:.80}")
                line = reader.line_num + 1
        except csv.Error as error:
            raise ValueError(f"{self._place(line)}: {error}") from None

    def _check_quotes(self, first: int, last: int) -> None:
        """A row may span lines only inside properly closed quotes."""
        try:
            lines = self._lines[first - 1 : last]
            next(csv.reader(lines, delimiter=self.delimiter, skipinitialspace=True, strict=True))
        except csv.Error:
            raise csv.Error("a quote opens here and is not closed") from None

    @functools.cached_property
    def _lines(self) -> list[str]:
        return list(io.StringIO(self.text.decode(), newline=""))

    def _place(self, line: int) -> str:
        return f"{self.path}, line {self.layout.skipped_lines + line}"


def _single_spaced(text: bytes) -> bytes:
    text = text.replace(b"\t", b" ")
    while b"  " in text:
        text = text.replace(b"  ", b" ")
    for end in (b"\n", b"\r"):
        text = text.replace(b" " + end, end).replace(end + b" ", end)
    return text.strip(b" ")
