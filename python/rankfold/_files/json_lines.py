"""JSON: an object on each line, or one array of them."""

from __future__ import annotations

import functools
import io
import itertools
import json
import re
from collections.abc import Collection, Iterator
from contextlib import suppress
from typing import Any

import pyarrow as pa

from rankfold._files.grid import SAMPLE_ROWS, Grid, Request
from rankfold._files.source import Text
from rankfold._names import names_role

_START = re.compile(rb"\s*(?:(?://|```)[^\r\n]*[\r\n]\s*)?(\[\s*)?\{\s*[\"']")
_TYPES = {
    frozenset([str]): pa.large_string(),
    frozenset([int]): pa.int64(),
    frozenset([float]): pa.float64(),
    frozenset([int, float]): pa.float64(),
    frozenset([bool]): pa.bool_(),
}


def are_in(text: Text) -> bool:
    return text.start_matching(_START) is not None


class JsonLines(Grid):
    """Arrow reads lines whose fields keep the types of the first few, and Python any others."""

    def __init__(self, text: Text, request: Request) -> None:
        start = text.start_matching(_START)
        self.name, self._text, self._is_array = text.name, text, bool(start and start[1])
        self._first = [record for _, record in itertools.islice(self._records(), SAMPLE_ROWS)]
        self.names = _keys(self._first)
        roles = request.roles
        # A side table needs every field, and a rating may first appear late among events.
        self._is_regular = not self._is_array and roles is not None
        if roles is None or not any(names_role(name, "rating", roles) for name in self.names):
            self.names = _keys(self._all)

    def sample(self, position: int) -> list[str]:
        cells = (record.get(self.names[position]) for record in self._first)
        return [str(cell) for cell in cells if cell not in (None, "")]

    def read(self, positions: list[int], coded: Collection[int] = ()) -> list[Any]:
        names = [self.names[k] for k in positions]
        if self._is_regular:
            with suppress(KeyError, pa.ArrowInvalid):
                return self._read_with_arrow(names)
        return [_column([record.get(name) for record in self._all]) for name in names]

    def locate(self, row: int) -> str:
        return next(itertools.islice(self._records(), row, None))[0]

    def _read_with_arrow(self, names: list[str]) -> list[Any]:
        import pyarrow.json

        def type_of(name: str) -> pa.DataType:
            kinds = frozenset(type(record.get(name)) for record in self._first)
            return _TYPES[kinds - {type(None)}]

        schema = pa.schema([(name, type_of(name)) for name in names])
        options = pyarrow.json.ParseOptions(schema, unexpected_field_behavior="ignore")
        data = pa.py_buffer(self._text.data)
        tables = [
            pyarrow.json.read_json(pa.BufferReader(data[start:end]), parse_options=options)
            for start, end in self._text.blocks(0, len(data))
        ]
        return list(pa.concat_tables(tables).columns)

    @functools.cached_property
    def _all(self) -> list[dict[str, Any]]:
        return [record for _, record in self._records()]

    def _records(self) -> Iterator[tuple[str, dict[str, Any]]]:
        """Each with its place."""
        for place, record in self._elements() if self._is_array else self._lines():
            if not isinstance(record, dict):
                raise ValueError(f"{place}: expected a JSON object, found {record!r:.80}")
            yield place, record

    def _elements(self) -> Iterator[tuple[str, Any]]:
        for number, record in enumerate(self._array, 1):
            yield f"{self.name}, record {number}", record

    @functools.cached_property
    def _array(self) -> Any:
        # The parser heeds Ctrl-C only when it calls Python.
        return self._parsed(str(self._text.data, "utf-8"), 1, object_hook=lambda record: record)

    def _lines(self) -> Iterator[tuple[str, Any]]:
        data = self._text.data
        blocks = (data[start:end].decode() for start, end in self._text.blocks(0, len(data)))
        lines = (line for block in blocks for line in io.StringIO(block, newline=None))
        for number, line in enumerate(lines, 1):
            if (line := line.strip()) and not line.startswith(("//", "```")):
                yield self._text.place(number), self._parsed(line, number)

    def _parsed(self, text: str, line: int, **hooks: Any) -> Any:
        try:
            return json.loads(text, **hooks)
        except json.JSONDecodeError as error:
            place = f"{self._text.place(line + error.lineno - 1)}, character {error.colno}"
            raise ValueError(f"{place}: this is not JSON ({error.msg})") from None
        except RecursionError:
            raise ValueError(f"{self._text.place(line)}: this is nested too deeply") from None


def _keys(records: list[dict[str, Any]]) -> list[str]:
    return list(dict.fromkeys(itertools.chain.from_iterable(records)))


def _column(cells: list[Any]) -> list[Any]:
    """Nested cells become flat lists: of numbers if all are, as vectors, or else of text."""
    if not any(isinstance(cell, list | dict) for cell in cells):
        return cells
    lists = [None if cell is None else list(_leaves(cell)) for cell in cells]
    if all(type(leaf) in (int, float) for leaves in lists for leaf in leaves or ()):
        return lists
    return [None if leaves is None else list(map(str, leaves)) for leaves in lists]


def _leaves(cell: Any) -> Iterator[Any]:
    if isinstance(cell, dict):
        yield from (f"{key}: {leaf}" for key, value in cell.items() for leaf in _leaves(value))
    elif isinstance(cell, list):
        yield from itertools.chain.from_iterable(map(_leaves, cell))
    elif cell is not None:
        yield cell
