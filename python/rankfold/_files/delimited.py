"""Delimited text."""

import csv
import itertools
import re
import unicodedata
from collections.abc import Collection, Iterator, Mapping
from contextlib import suppress
from typing import Any

import pyarrow as pa
import pyarrow.compute as pc

from rankfold import _formulas
from rankfold._cells import has_any, matches, may_hold, replaced, spread_sample
from rankfold._core import CellError
from rankfold._files.batches import MisfitError
from rankfold._files.grid import SAMPLE_ROWS, Grid, NoRowsError, Request, named_errors
from rankfold._files.layout import Layout, find_layout
from rankfold._files.margins import without_margins
from rankfold._files.rows import Rows
from rankfold._files.source import Text
from rankfold._threads import thread_count

MAX_LINE_BYTES = 1 << 17

_LINE = re.compile(rb"([^\r\n]*)(?:\r*\n|\r|\Z)")
_FORMATTED = [  # Integers as programs show them: the whole cell, and what to take out.
    (r"^([1-9]\d{0,2}(,\d{3})*|0)?$", ","),
    (r"^(-?\d{1,15}[.,]0+)?$", r"[.,]0+$"),
]
_EXPONENT = r"^\d([.,]\d+)?[eE]\+\d+$"


class Delimited(Grid):
    is_text = True

    def __init__(
        self, text: Text, layout: Layout, start: int = 0, threads: int | None = None
    ) -> None:
        """The rows begin at the byte ``start``."""
        self.name, self.text, self.layout, self._start = text.name, text, layout, start
        self._threads = thread_count(threads)
        self.has_header = layout.header is not None
        self.has_decimal_points = layout.separator != ";"
        if not layout.rows:
            raise NoRowsError(f"{self.name}: there are no rows below the header")
        width = layout.width
        if layout.header is None:
            while not layout.cells(width - 1):  # A separator that ends every line.
                width -= 1
            self.names = list(range(width))
            return
        self.names = list(map(_formulas.unescaped_name, layout.header[:width]))
        if any(layout.header[width:]) or any(map(layout.cells, range(len(self.names), width))):
            fields = f"the header has {len(layout.header)} fields, but the rows have {width}"
            raise ValueError(f"{self.name}: {fields}")

    @classmethod
    def open(cls, text: Text, request: Request) -> Delimited:
        with named_errors(text.name):
            lines = list(_first_lines(text))
            try:
                layout = find_layout([line.group(1).decode() for line in lines], request)
            except csv.Error as error:
                raise ValueError(error) from None
        above = lines[: layout.skipped_lines]
        if layout.header is not None:
            layout.header_line = above[-1].group(1)
        return cls(text, layout, above[-1].end() if above else 0, request.threads)

    def sample(self, position: int) -> list[str]:
        return self.layout.cells(position)

    def read(
        self, positions: list[int], coded: Collection[int] = (), integers: Collection[int] = ()
    ) -> list[Any]:
        (start, self._end), line = without_margins(self.text, self._start, self.layout)
        self._rows = Rows(self.text, (start, self._end), line, self.layout)
        return self._rows.parse(positions, coded, integers, self._threads)

    def read_roles(self, roles: Mapping[str, int]) -> list[Any]:
        positions, coded = list(roles.values()), self.few_valued(roles)
        if "time" in roles and all(map(str.isdigit, self.sample(roles["time"]))):
            with suppress(MisfitError):
                return self.read(positions, coded, [roles["time"]])
        return self.read(positions, coded)

    def locate(self, row: int) -> str:
        return self._rows.locate(row)

    def row_numbers(self, count: int) -> list[int]:
        start = self._start if self.layout.header or self.layout.title_rows else 0
        return Rows(self.text, (start, self._end), 1, self.layout).filled_rows()[-count:]

    def as_ids(self, cells: pa.ChunkedArray, role: str) -> pa.ChunkedArray:
        """7.0 is 7 and 1,234 is 1234, but 9.78E+12 is past repair."""
        if may_hold(cells, b"+") and pc.any(matches(cells, _EXPONENT)).as_py():
            cells = _without_exponents(cells, role)
        sample = spread_sample(cells)
        for whole, extra in _FORMATTED:
            if any(re.search(extra, c) for c in sample) and pc.all(matches(cells, whole)).as_py():
                return replaced(cells, extra, "")
        return _with_one_spelling(cells)


def _first_lines(text: Text) -> Iterator[re.Match[bytes]]:
    if not re.search(rb"\S", text.data):
        raise ValueError("the file is empty")
    for number, line in enumerate(itertools.islice(_LINE.finditer(text.data), SAMPLE_ROWS), 1):
        if line.end() - line.start() > MAX_LINE_BYTES:
            raise ValueError(f"line {number} is longer than the limit of {MAX_LINE_BYTES} bytes")
        if b"\0" in line.group():
            raise ValueError(f"line {number} has NUL bytes; if it is text, try encoding='utf-16'")
        yield line


def _without_exponents(ids: pa.ChunkedArray, role: str) -> pa.ChunkedArray:
    """R writes 100000 as 1e+05. Spreadsheets use an exponent, and round, from twelve digits."""
    cells, are_numbers = ids.to_pylist(), pc.all(matches(ids, rf"^-?\d*$|{_EXPONENT}")).as_py()
    for row in pc.indices_nonzero(matches(ids, _EXPONENT)).to_pylist():
        value = float(cells[row].replace(",", "."))
        if value >= 1e11 or value % 1:
            raise CellError(row, role, "this id was rounded as a number: save the column as text")
        cells[row] = str(int(value))
    return pa.chunked_array([cells], ids.type) if are_numbers else ids


def _with_one_spelling(ids: pa.ChunkedArray) -> pa.ChunkedArray:
    """An id whose accent is part of its letter here, and a mark of its own there, is one id."""
    if not has_any(ids, r"[\p{M}\x{1100}-\x{11ff}]"):
        return ids
    distinct = pc.unique(ids)
    spellings = distinct.to_pylist()
    known = set(spellings)
    composed = (unicodedata.normalize("NFC", spelling) for spelling in spellings)
    kept = [new if new in known else old for old, new in zip(spellings, composed, strict=True)]
    return pa.chunked_array([pa.array(kept, ids.type)]).take(pc.index_in(ids, distinct))
