"""A Parquet file, or a folder of them, with or without ``name=value`` folders inside."""

import bisect
import functools
import itertools
from collections.abc import Callable, Collection, Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path
from typing import Any
from urllib.parse import unquote

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq

from rankfold._cells import as_objects
from rankfold._files.batches import CodedColumn, MisfitError, NumberColumn
from rankfold._files.grid import SAMPLE_ROWS, Grid
from rankfold._files.source import Source
from rankfold._threads import in_runs, run_all, thread_count

type _Form = Callable[[list[int]], CodedColumn | NumberColumn]

_BATCH_ROWS = 1 << 16
_NO_VALUE = "__HIVE_DEFAULT_PARTITION__"
# For each role: the kinds of column that are read in batches, and the types to try for them.
_NUMBERS: dict[str, tuple[set[str], tuple[type, ...]]] = {
    "user": ({"integers"}, (np.int32, np.int64)),
    "item": ({"integers"}, (np.int32, np.int64)),
    "rating": ({"integers", "floats"}, (np.float32,)),
    "weight": ({"integers", "floats"}, (np.float32,)),
    "time": ({"integers", "floats"}, (np.float64,)),
}


class Parquet(Grid):
    def __init__(self, source: Source, files: list[Path] | None, threads: int | None) -> None:
        self.name, self._threads = source.name, thread_count(threads)
        if files is None:
            self._parts = [_Part(source.name, source.content, {})]
        else:
            self._parts = [_Part(str(f), f, _keys(f.relative_to(source.name))) for f in files]
        self.names = list(dict.fromkeys(name for part in self._parts for name in part.names))
        if not self.names:
            raise ValueError(f"{self.name}: there are no Parquet files in it")

    def sample(self, position: int) -> list[str]:
        name = self.names[position]
        samples = (part.sample(name) for part in self._parts if part.rows and name in part.names)
        return [str(cell) for cell in next(samples, []) if cell is not None]

    def read(self, positions: list[int], coded: Collection[int] = ()) -> list[Any]:
        names = [self.names[k] for k in positions]
        tables = [part.read(names) for part in self._parts]
        with _errors_of(self.name):
            whole = pa.concat_tables(tables, promote_options="permissive")
        return [whole[name] for name in names]

    def read_roles(self, roles: Mapping[str, int]) -> list[Any]:
        names = {role: self.names[k] for role, k in roles.items()}
        forms = {role: self._forms(role, k) for role, k in roles.items()}
        found: dict[str, Any] = {}
        while untried := [role for role in roles if role not in found and forms[role]]:
            found |= self._in_batches({role: (names[role], forms[role].pop(0)) for role in untried})
        return [found[role] if role in found else self.read([k])[0] for role, k in roles.items()]

    def _forms(self, role: str, position: int) -> list[_Form]:
        """The ways to gather a column in batches, the smallest first."""
        kinds = {part.kind_of(self.names[position]) for part in self._parts if part.rows}
        if kinds == {"text"}:
            return [CodedColumn] if self.few_valued({role: position}) else []
        allowed, dtypes = _NUMBERS.get(role, (set(), ()))
        fitting = dtypes if kinds and kinds <= allowed else ()
        return [functools.partial(NumberColumn, dtype=dtype) for dtype in fitting]

    def _in_batches(self, wanted: dict[str, tuple[str, _Form]]) -> dict[str, Any]:
        """Without the columns that do not fit their forms."""
        groups = [(p, k) for p in self._parts for k, rows in enumerate(p.group_rows) if rows]
        runs = in_runs(groups, self._threads)
        sizes = [sum(part.group_rows[k] for part, k in run) for run in runs]
        columns = {role: form(sizes) for role, (_, form) in wanted.items()}
        misfits = set()

        def fill(role: str, run: int) -> Iterator[None]:
            try:
                for part, own in itertools.groupby(runs[run], key=lambda group: group[0]):
                    for cells in part.batches(wanted[role][0], _BATCH_ROWS, [k for _, k in own]):
                        columns[role].add(run, pa.chunked_array([cells]))
                        yield
            except MisfitError:
                misfits.add(role)

        run_all([fill(role, run) for role in wanted for run in range(len(runs))], self._threads)
        return {role: column.finish() for role, column in columns.items() if role not in misfits}

    def locate(self, row: int) -> str:
        starts = [0, *itertools.accumulate(part.rows for part in self._parts)]
        k = bisect.bisect_right(starts, row) - 1
        return f"{self._parts[k].name}, row {row - starts[k] + 1}"


class _Part:
    """One file. It is open only while it is read, since a folder may have thousands."""

    def __init__(self, name: str, content: Path | bytes, keys: dict[str, str | None]) -> None:
        self.name, self._content = name, content
        with self._open() as file:
            schema = file.schema_arrow
            groups = map(file.metadata.row_group, range(file.num_row_groups))
            self.group_rows = [group.num_rows for group in groups]
        self.rows = sum(self.group_rows)
        self._stored = dict(zip(schema.names, schema.types, strict=True))
        self._keys = {key: value for key, value in keys.items() if key not in self._stored}
        # pandas saves its index last, and a range as its ends alone.
        indexes = (schema.pandas_metadata or {}).get("index_columns", [])
        self._ranges = {i["name"]: i for i in indexes if isinstance(i, dict) and i["name"]}
        named = [i for i in indexes if isinstance(i, str)]
        self.names = list(dict.fromkeys([*self._ranges, *named, *self._stored, *self._keys]))

    def sample(self, name: str) -> list[Any]:
        if name not in self._stored:
            return as_objects(self.read([name])[name][:SAMPLE_ROWS])
        return as_objects(next(self.batches(name, SAMPLE_ROWS)))

    def kind_of(self, name: str) -> str:
        stored = self._stored.get(name, pa.null())
        if stored in (pa.string(), pa.large_string()):
            return "text"
        if stored in (pa.float32(), pa.float64()):
            return "floats"
        return "integers" if pa.types.is_integer(stored) else "other"

    def batches(self, name: str, rows: int, groups: list[int] | None = None) -> Iterator[pa.Array]:
        with self._open() as file:
            yield from (
                batch[0] for batch in file.iter_batches(rows, groups, [name], use_threads=False)
            )

    def read(self, names: list[str]) -> pa.Table:
        with self._open() as file:
            table = file.read([name for name in names if name in self._stored])
        columns = dict(zip(table.column_names, table.columns, strict=True))
        for name in names:
            if name in self._keys:  # As text, since Arrow would take 007 for 7.
                columns[name] = pa.repeat(pa.scalar(self._keys[name], pa.string()), self.rows)
            elif span := self._ranges.get(name):
                columns[name] = span["start"] + span["step"] * np.arange(self.rows)
            elif name not in columns:
                columns[name] = pa.nulls(self.rows)
        return pa.table(columns)

    @contextmanager
    def _open(self) -> Iterator[pq.ParquetFile]:
        content = self._content
        source = pa.BufferReader(content) if isinstance(content, bytes) else content
        with (
            _errors_of(self.name),
            pq.ParquetFile(source, buffer_size=1 << 20, pre_buffer=False) as file,
        ):
            yield file


def _keys(file: Path) -> dict[str, str | None]:
    pairs = (folder.split("=", 1) for folder in file.parts[:-1] if "=" in folder)
    return {unquote(key): None if value == _NO_VALUE else unquote(value) for key, value in pairs}


@contextmanager
def _errors_of(name: str) -> Iterator[None]:
    try:
        yield
    except MemoryError, PermissionError:
        raise
    except (pa.ArrowException, OSError) as error:
        raise ValueError(f"{name}: {error}") from None
