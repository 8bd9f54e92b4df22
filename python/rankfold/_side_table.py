"""From a delimited text file to a table whose first column is an id."""

from __future__ import annotations

from pathlib import Path

import pyarrow as pa
import pyarrow.compute as pc

from rankfold import _cells
from rankfold._core import CellError
from rankfold._delimited import open_delimited, unformatted
from rankfold._roles import starts_with_row_numbers
from rankfold._rows import Rows
from rankfold._table import Table

_NUMERAL = r"^(0|-?[1-9]\d{0,17})$"
_CODE = r"^[-+]?0\d|^\d{16}"  # Such as a postcode or a barcode, which a number would spoil.


def read_side_table(
    path: Path, separator: str | None, header: bool | None, encoding: str
) -> pa.Table:
    layout, body = open_delimited(path, {}, separator, header, encoding)
    if not layout.rows:
        raise ValueError(f"{path}: there are no rows below the header")
    names = list(layout.header or ["id"])
    if any(names[layout.width :]):
        raise ValueError(
            f"{path}: the header has {len(names)} fields, but the rows have {layout.width}"
        )
    first = int(starts_with_row_numbers(names))
    names, rows = names[first:], Rows(path, body, layout, list(range(first, layout.width)))
    ids, *others = rows.parse()

    table = Table({"item": ids}, {"item": names[0]}, rows.locate)
    with table.located_errors():
        ids = table.columns["item"] = unformatted(ids, "item", b"+" in body)
        table.ids("item")  # Refuses a missing one.
    is_whole = pc.all(pc.match_substring_regex(ids, _NUMERAL)).as_py()
    columns = [(names[0] or "id", ids.cast(pa.int64() if is_whole else pa.string()))]
    for position, cells in enumerate(others, 1):
        name, column = "".join(names[position : position + 1]), _typed(cells)
        if name or column.null_count < len(column):  # Else a separator ends every line.
            columns.append((name or str(position), column))
    return pa.table([column for _, column in columns], [name for name, _ in columns])


def _typed(cells: pa.ChunkedArray) -> pa.ChunkedArray:
    text = pc.if_else(pc.equal(cells, ""), None, cells).cast(pa.string())
    if text.null_count == len(text) or pc.any(pc.match_substring_regex(text, _CODE)).as_py():
        return text
    try:
        numbers = pa.chunked_array([pa.array(_cells.numbers(text, "cell"), from_pandas=True)])
    except CellError:
        return text
    is_whole = pc.all(pc.match_substring_regex(text, _NUMERAL)).as_py()
    return numbers.cast(pa.int64()) if is_whole else numbers
