"""A table of results, as CSV, Parquet or JSON."""

from __future__ import annotations

import csv
import io
import json
import os
from collections.abc import Iterator
from contextlib import contextmanager
from decimal import Decimal
from pathlib import Path
from typing import Any, BinaryIO

import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.csv

from rankfold import _cells, _formulas, _options
from rankfold._table import columns_of

SUFFIXES = (".csv", ".tsv", ".parquet", ".json", ".jsonl")

_BATCH_ROWS = 1 << 16


def write_table(table: Any, path: str | os.PathLike[str]) -> None:
    """Write a table, such as `Estimator.recommend_all` gives. An old file is replaced in one step.

    In delimited text, a cell that a spreadsheet would run, such as ``=1+1``, gets an apostrophe in
    front. `read_ratings` and `read_table` take it off again.

    Parameters
    ----------
    table : Arrow table, frame, dict of columns, Ratings or Comparison
    path : str or path
        It ends in ``.csv``, ``.tsv``, ``.parquet``, ``.json`` or ``.jsonl``.

    Examples
    --------
    >>> rf.write_table(model.recommend_all(), "top10.csv")  # doctest: +SKIP
    """
    path = _options.path(path)
    suffix = table_suffix(path)
    if hasattr(table, "iloc") and any(table.index.names):  # pandas, after set_index.
        table = table.reset_index()
    names, column = columns_of(table.to_arrow() if hasattr(table, "to_arrow") else table)
    table = pa.table([_cells.to_arrow(column(k)) for k in range(len(names))], list(map(str, names)))
    with _replacing(path) as file:
        write_to(file, table, suffix)


def table_suffix(path: Path) -> str:
    """A name without one, such as a device's, gets CSV."""
    if (suffix := path.suffix.lower() or ".csv") not in SUFFIXES:
        raise ValueError(f"{path} must end in one of {', '.join(SUFFIXES)}")
    return suffix


@contextmanager
def _replacing(path: Path) -> Iterator[BinaryIO]:
    """An old file stays whole until the new one is."""
    if (path.exists() and not path.is_file()) or path == Path("/dev/stdout"):  # Such as a pipe.
        with path.open("ab") as file:
            yield file
        return
    path = path.resolve()
    draft = path.with_name(f".{path.name}.{os.getpid()}")
    try:
        with draft.open("xb") as file:
            if path.exists():
                draft.chmod(path.stat().st_mode)
            yield file
        draft.replace(path)
    finally:
        draft.unlink(missing_ok=True)


def write_to(file: BinaryIO, table: pa.Table, suffix: str) -> None:
    if suffix == ".parquet":
        import pyarrow.parquet as pq

        pq.write_table(table, file)
    elif suffix == ".jsonl":
        file.writelines(("\n".join(rows) + "\n").encode() for rows in _as_json(table))
    elif suffix == ".json":
        file.write(b"[")
        for number, rows in enumerate(_as_json(table)):
            file.write((",\n" * (number > 0) + ",\n".join(rows)).encode())
        file.write(b"]\n")
    else:
        file.writelines(_as_delimited(table, "\t" if suffix == ".tsv" else ","))


def _as_json(table: pa.Table) -> Iterator[list[str]]:
    encode = json.JSONEncoder(ensure_ascii=False, default=_plain).encode
    for batch in filter(len, table.to_batches(_BATCH_ROWS)):
        # By way of text, a float32 keeps its short spelling.
        columns = [
            c.cast(pa.string()).cast(pa.float64()) if c.type == pa.float32() else c
            for c in batch.columns
        ]
        yield list(map(encode, pa.table(columns, table.column_names).to_pylist()))


def _plain(cell: Any) -> Any:
    return int(cell) if isinstance(cell, Decimal) and cell == int(cell) else str(cell)


def _as_delimited(table: pa.Table, delimiter: str) -> Iterator[bytes]:
    for field in table.schema:
        if pa.types.is_nested(field.type):
            raise ValueError(f"the column {field.name!r} holds lists: write Parquet or JSON")
    columns = [_formulas.escaped(c) if _cells.is_text(c) else c for c in table.columns]
    texts = filter(_cells.is_text, columns)
    needs_quotes = any(pc.any(_cells.matches(text, r'[",;|\t\r\n]')).as_py() for text in texts)
    options = pyarrow.csv.WriteOptions(
        include_header=False,
        delimiter=delimiter,
        quoting_style="needed" if needs_quotes else "none",
    )
    header = io.StringIO()
    names = _formulas.escaped(pa.chunked_array([table.column_names], pa.string())).to_pylist()
    csv.writer(header, delimiter=delimiter, lineterminator="\n").writerow(names)
    yield header.getvalue().encode()
    for batch in pa.table(columns, table.column_names).to_batches(_BATCH_ROWS):
        text = pa.BufferOutputStream()
        pyarrow.csv.write_csv(batch, text, options)
        yield text.getvalue().to_pybytes()
