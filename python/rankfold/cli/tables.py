"""A command's table of results, as CSV, Parquet, JSON or aligned text."""

from __future__ import annotations

import json
import os
import sys
from argparse import Namespace
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any, BinaryIO

import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.csv

from rankfold import _cells, _formulas
from rankfold._display import aligned
from rankfold.cli.output import say

_MOST_ROWS_TO_ALIGN = 1000
_BATCH_ROWS = 1 << 16


def write_table(given: Namespace, table: pa.Table) -> None:
    """To the output file; or else as JSON, aligned for a terminal, or as CSV."""
    if given.output:
        path = Path(given.output).expanduser()
        suffix = path.suffix.lower() or (".json" if given.json else ".csv")
        with _replacing(path) as file:
            _write(table, suffix, file)
    elif not given.json and sys.stdout.isatty() and len(table) <= _MOST_ROWS_TO_ALIGN:
        say(_for_a_terminal(table))
    else:
        _write(table, ".json" if given.json else ".csv", sys.stdout.buffer)


@contextmanager
def _replacing(path: Path) -> Iterator[BinaryIO]:
    """An old file stays whole until the new one is."""
    if path.exists() and not path.is_file():  # A pipe or a device.
        with path.open("wb") as file:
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


def _write(table: pa.Table, suffix: str, file: BinaryIO) -> None:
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

    encode = json.JSONEncoder(ensure_ascii=False, default=int).encode  # Huge ids are decimals.
    for batch in filter(len, table.to_batches(_BATCH_ROWS)):
        # By way of text, a float32 keeps its short spelling.
        columns = [
            c.cast(pa.string()).cast(pa.float64()) if c.type == pa.float32() else c
            for c in batch.columns
        ]
        yield list(map(encode, pa.table(columns, table.column_names).to_pylist()))


def _as_delimited(table: pa.Table, delimiter: str) -> Iterator[bytes]:

    columns = [_formulas.escaped(c) if _cells.is_text(c) else c for c in table.columns]
    texts = filter(_cells.is_text, columns)
    needs_quotes = any(pc.any(_cells.matches(text, r'[",;|\t\r\n]')).as_py() for text in texts)
    options = pyarrow.csv.WriteOptions(
        include_header=False,
        delimiter=delimiter,
        quoting_style="needed" if needs_quotes else "none",
    )
    yield (delimiter.join(table.column_names) + "\n").encode()
    for batch in pa.table(columns, table.column_names).to_batches(_BATCH_ROWS):
        text = pa.BufferOutputStream()
        pyarrow.csv.write_csv(batch, text, options)
        yield text.getvalue().to_pybytes()


def _for_a_terminal(table: pa.Table) -> str:

    def shown(cell: Any) -> str:
        return "" if cell is None else f"{cell:.4f}" if isinstance(cell, float) else str(cell)

    rows = [list(map(shown, row.values())) for row in table.to_pylist()]
    return aligned([table.column_names, *rows], list(map(_cells.is_text, table.columns)))
