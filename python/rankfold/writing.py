"""A table of results, as CSV, Parquet or JSON."""

import csv
import functools
import io
import json
import os
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from decimal import Decimal
from pathlib import Path
from typing import Any, BinaryIO

import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.csv
lazy import pyarrow.parquet as pq

from rankfold import _cells, _core, _formulas, _options
from rankfold._table import columns_of
from rankfold._threads import side_by_side

SUFFIXES = (".csv", ".tsv", ".parquet", ".json", ".jsonl")

_BATCH_ROWS = 1 << 16
_ESCAPED = b'"\\' + bytes(range(32))  # In JSON.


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
        pq.write_table(table, file)
    elif suffix == ".jsonl":
        file.writelines(_by_batch(table, functools.partial(_as_json, before="", after="\n")))
    elif suffix == ".json":
        file.write(b"[")
        file.writelines(_by_batch(table[:1], functools.partial(_as_json, before="", after="")))
        file.writelines(_by_batch(table[1:], functools.partial(_as_json, before=",\n", after="")))
        file.write(b"]\n")
    else:
        file.writelines(_as_delimited(table, "\t" if suffix == ".tsv" else ","))


def _by_batch(table: pa.Table, spell: Callable[[pa.RecordBatch], pa.Buffer]) -> Iterator[pa.Buffer]:
    batches = list(filter(len, table.to_batches(_BATCH_ROWS)))
    return side_by_side(spell, batches, min(len(batches), _core.default_threads()))


def _as_json(batch: pa.RecordBatch, before: str, after: str) -> pa.Buffer:
    parts: list[pa.Array | str] = []
    for name, cells in zip(batch.schema.names, batch.columns, strict=True):
        parts += [f"{', ' if parts else before + '{'}{_encode(name)}: ", _json_cells(cells)]
    records = _joined(*parts, "}" + after)
    starts, data, _ = _cells.packed(pa.chunked_array([records]))
    return pa.py_buffer(data[starts[0] : starts[-1]])


def _json_cells(cells: pa.Array) -> pa.Array:
    kind = cells.type
    if pa.types.is_integer(kind) or pa.types.is_boolean(kind):
        spelled = cells.cast(pa.large_string())
    elif kind in (pa.float32(), pa.float64()):
        spelled = pc.if_else(pc.is_finite(cells), cells, None).cast(pa.large_string())
        is_whole = pc.ascii_is_decimal(pc.ascii_ltrim(spelled, "-"))
        spelled = pc.if_else(is_whole, _joined(spelled, ".0"), spelled)
    elif _cells.is_text(cells) and not _cells.may_hold(pa.chunked_array([cells]), _ESCAPED):
        spelled = _joined('"', cells.cast(pa.large_string()), '"')
    else:
        spelled = pa.array(map(_encode, _cells.as_objects(cells)), pa.large_string())
    return spelled.fill_null("null")


def _joined(*parts: pa.Array | str) -> pa.Array:
    texts = (pa.scalar(p, pa.large_string()) if isinstance(p, str) else p for p in (*parts, ""))
    return pc.binary_join_element_wise(*texts)


def _plain(cell: Any) -> Any:
    return int(cell) if isinstance(cell, Decimal) and cell == int(cell) else str(cell)


_encode = json.JSONEncoder(ensure_ascii=False, default=_plain).encode


def _as_delimited(table: pa.Table, delimiter: str) -> Iterator[bytes | pa.Buffer]:
    for field in table.schema:
        if pa.types.is_nested(field.type):
            raise ValueError(f"the column {field.name!r} holds lists: write Parquet or JSON")
    columns = [_formulas.escaped(c) if _cells.is_text(c) else c for c in table.columns]
    texts = filter(_cells.is_text, columns)
    needs_quotes = any(_cells.may_hold(text, b'",;|\t\r\n') for text in texts)
    options = pyarrow.csv.WriteOptions(
        include_header=False,
        delimiter=delimiter,
        quoting_style="needed" if needs_quotes else "none",
    )
    header = io.StringIO()
    names = _formulas.escaped(pa.chunked_array([table.column_names], pa.string())).to_pylist()
    csv.writer(header, delimiter=delimiter, lineterminator="\n").writerow(names)
    yield header.getvalue().encode()

    def spell(batch: pa.RecordBatch) -> pa.Buffer:
        pyarrow.csv.write_csv(batch, text := pa.BufferOutputStream(), options)
        return text.getvalue()

    yield from _by_batch(pa.table(columns, table.column_names), spell)
