"""The lines below a delimited file's header, parsed by Arrow with every column as text."""

from __future__ import annotations

import csv
import functools
import io
import itertools
import re
from collections.abc import Iterator
from pathlib import Path

import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.csv

from rankfold._cells import has_empty_text
from rankfold._layout import SPACES, STAND_IN, Layout


class Rows:
    def __init__(self, path: Path, text: bytes, layout: Layout, wanted: list[int]) -> None:
        self.path, self.layout, self.wanted = path, layout, wanted
        self.delimiter = layout.separator
        if layout.separator == SPACES:
            text = _single_spaced(text)
        elif len(layout.separator.encode()) > 1:
            text = text.replace(layout.separator.encode(), STAND_IN.encode())
            self.delimiter = STAND_IN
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
        padded_quote = rf'[{re.escape(self.delimiter)}\n] +"'.encode()
        if self.has_quotes and re.search(padded_quote, self.text):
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
