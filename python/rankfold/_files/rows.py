"""The lines below a delimited file's header, parsed by Arrow with every column as text."""

from __future__ import annotations

import csv
import functools
import io
import itertools
import re
from collections.abc import Iterator

import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.csv

from rankfold._cells import has_empty_text
from rankfold._files.layout import SPACES, STAND_IN, Layout
from rankfold._files.source import Text


class Rows:
    def __init__(self, source: Text, body: memoryview, layout: Layout) -> None:
        self.source, self.layout = source, layout
        self.delimiter = layout.separator
        self.text: bytes | memoryview = body
        if layout.separator == SPACES:
            self.text = _single_spaced(bytes(body))
        elif len(layout.separator.encode()) > 1:
            self.text = bytes(body).replace(layout.separator.encode(), STAND_IN.encode())
            self.delimiter = STAND_IN
        self.has_quotes = b'"' in source.data
        self.is_ascii = source.data.isascii()

    def parse(self, wanted: list[int]) -> list[pa.ChunkedArray]:
        """These columns, trimmed, without the rows that are empty throughout."""
        columns = self._columns(wanted)
        if not all(map(has_empty_text, columns)):
            return columns
        others = sorted(set(range(self.layout.width)) - set(wanted))
        every = columns + (self._columns(others) if others else [])
        filled = functools.reduce(pc.or_, [pc.not_equal(column, "") for column in every])
        return [column.filter(filled) for column in columns]

    def locate(self, row: int) -> str:
        lines = (line for line, cells in self._records() if "".join(cells).strip())
        return self._place(next(itertools.islice(lines, row, None)))

    def _columns(self, positions: list[int]) -> list[pa.ChunkedArray]:
        names = [str(k) for k in range(self.layout.width)]
        wanted = [names[k] for k in positions]
        table = self._read_as_it_is(names, wanted)
        if table is None:
            table = self._read(self._evened(), names, wanted)
        if not self.is_ascii:
            return list(map(pc.utf8_trim_whitespace, table.columns))
        blanks = {" ", "\t"} - {self.delimiter}
        if self.has_quotes or any(blank.encode() in self.source.data for blank in blanks):
            return list(map(pc.ascii_trim_whitespace, table.columns))
        return list(table.columns)

    def _read_as_it_is(self, names: list[str], wanted: list[str]) -> pa.Table | None:
        """None if Arrow would refuse the text or might misread it."""
        padded_quote = rf'[{re.escape(self.delimiter)}\n] +"'.encode()
        if self.has_quotes and re.search(padded_quote, self.text):
            return None  # Arrow sees a quote only at the very start of a field.
        try:
            table = self._read(self.text, names, wanted)
        except pa.ArrowInvalid:
            return None
        if self.has_quotes and len(table) <= max(map(bytes(self.text).count, (b"\n", b"\r"))):
            return None  # Rows span lines, perhaps because a stray quote has swallowed some.
        return table

    def _read(self, text: bytes | memoryview, names: list[str], wanted: list[str]) -> pa.Table:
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
            io.StringIO(str(self.text, "utf-8"), newline=""),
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
        return list(io.StringIO(str(self.text, "utf-8"), newline=""))

    def _place(self, line: int) -> str:
        return self.source.place(self.layout.skipped_lines + line)


def _single_spaced(text: bytes) -> bytes:
    text = text.replace(b"\t", b" ")
    while b"  " in text:
        text = text.replace(b"  ", b" ")
    for end in (b"\n", b"\r"):
        text = text.replace(b" " + end, end).replace(end + b" ", end)
    return text.strip(b" ")
