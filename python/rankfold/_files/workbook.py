"""A spreadsheet. Its cells are written out as delimited text, so that titles, totals and typed
numbers and dates are understood in one place."""

import csv
import io
import itertools
from dataclasses import replace
from typing import Any

import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.csv

from rankfold import _extras
from rankfold._cells import matches
from rankfold._files.delimited import Delimited
from rankfold._files.grid import Request
from rankfold._files.header import is_known_header
from rankfold._files.source import Source, Text
from rankfold._warnings import warn


def open_sheet(source: Source, request: Request) -> Delimited:
    fastexcel = _extras.load("fastexcel", "reading a spreadsheet")
    try:
        book = fastexcel.read_excel(source.read())
        names = book.sheet_names
        if request.sheet is not None:
            names = [name for k, name in enumerate(names) if request.sheet in (k, name, str(k))][
                -1:
            ]
        sheets = {name: cells for name in names if (cells := _cells_of(book, name)).num_rows}
    except fastexcel.FastExcelError as error:
        problem = str(error).splitlines()[0]
        raise ValueError(f"{source.name}: this is not a whole workbook ({problem})") from None
    if not sheets and request.sheet is None:
        raise ValueError(f"{source.name}: the file is empty")

    def grid_of(name: str) -> Delimited:
        text = _as_text(f"{source.name}, sheet {name!r}", sheets[name])
        return Delimited.open(text, replace(request, sep=","))

    # A single column beside a wider sheet is notes.
    tables = [name for name, cells in sheets.items() if cells.num_columns > 1] or list(sheets)
    if len(tables) == 1:
        return grid_of(tables[0])
    headed = [name for name in tables if _has_known_header(sheets[name], request)]
    if len(headed) != 1:
        listed = ", ".join(map(repr, book.sheet_names))
        raise ValueError(f"{source.name}: choose one of its sheets with sheet=: {listed}")
    others = ", ".join(repr(name) for name in tables if name not in headed)
    warn(f"{source.name}: read the sheet {headed[0]!r}, and not {others}; sheet= chooses")
    return grid_of(headed[0])


def _cells_of(book: Any, name: str) -> pa.Table:
    def load(kind: str) -> pa.RecordBatch:
        return book.load_sheet(name, header_row=None, skip_rows=0, dtypes=kind).to_arrow()

    text = load("string")
    are_long = [matches(column, r"^\d{16,}$") for column in text.columns]
    if not any(pc.any(is_long).as_py() for is_long in are_long):
        return pa.table(text)
    # A cell that is a number keeps 15 digits. Its exponent says so, should it be an id.
    columns = []
    for column, is_long, flags in zip(text.columns, are_long, load("boolean").columns, strict=True):
        is_rounded = pc.and_(is_long, pc.is_valid(flags)).fill_null(False)  # Text has no truth.
        rounded = [f"{float(cell):.14E}" for cell in column.filter(is_rounded).to_pylist()]
        columns.append(
            pc.replace_with_mask(
                column, is_rounded.combine_chunks(), pa.array(rounded, column.type)
            )
        )
    return pa.table(columns, text.schema.names)


def _has_known_header(cells: pa.Table, request: Request) -> bool:
    rows = ([cell or "" for cell in row.values()] for row in cells[:20].to_pylist())
    return any(is_known_header(row, request) for row in rows)


def _as_text(name: str, cells: pa.Table) -> Text:
    out = pa.BufferOutputStream()
    pyarrow.csv.write_csv(cells, out, pyarrow.csv.WriteOptions(include_header=False))
    data = out.getvalue().to_pybytes()

    def describe(line: int) -> str:
        lines = itertools.islice(io.StringIO(data.decode(), newline=""), line)
        return f"{name}, row {sum(1 for _ in csv.reader(lines))}"

    return Text(name, data, describe)
