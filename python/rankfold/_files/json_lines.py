"""JSON: an object on each line, or one array of them."""

import io
import itertools
import json
import re
from collections.abc import Collection, Iterable, Iterator
from contextlib import suppress
from typing import Any

import pyarrow as pa
lazy import pyarrow.json

from rankfold._files.grid import SAMPLE_ROWS, Grid, Request
from rankfold._files.source import Text
from rankfold._names import names_role
from rankfold._threads import side_by_side, thread_count

_START = re.compile(rb"\s*(?:(?://|```)[^\r\n]*[\r\n]\s*)?(\[\s*)?\{\s*[\"']")
_BETWEEN = re.compile(rb"\}\s*,(?=\s*\{)")  # Two records of an array, or so it seems.
_OPENING, _COMMA, _CLOSING = map(re.compile, (r"\s*\[\s*", r"\s*,\s*", r"\s*\]\s*\Z"))
_RUN_BYTES = 1 << 20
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
    """Arrow reads records whose fields keep the types of the first few, and Python any others."""

    def __init__(self, text: Text, request: Request) -> None:
        start = text.start_matching(_START)
        self.name, self._text, self._is_array = text.name, text, bool(start and start[1])
        self._threads = thread_count(request.threads)
        self._first = [record for _, record in itertools.islice(self._records(), SAMPLE_ROWS)]
        self.names = _keys(self._first)
        roles = request.roles
        # A side table needs every field, and a rating may first appear late among events.
        self._kept = list(self._all()) if roles is None else None
        if roles is None or not any(names_role(name, "rating", roles) for name in self.names):
            self.names = _keys(self._kept or self._all())

    def sample(self, position: int) -> list[str]:
        cells = (record.get(self.names[position]) for record in self._first)
        return [str(cell) for cell in cells if cell not in (None, "")]

    def read(self, positions: list[int], coded: Collection[int] = ()) -> list[Any]:
        names = [self.names[k] for k in positions]
        if self._kept is None:
            with suppress(KeyError, pa.ArrowInvalid):
                return self._read_with_arrow(names)
        columns: list[list[Any]] = [[] for _ in names]
        for record in self._kept or self._all():
            for name, column in zip(names, columns, strict=True):
                column.append(record.get(name))
        return list(map(_column, columns))

    def locate(self, row: int) -> str:
        return next(itertools.islice(self._records(), row, None))[0]

    def _read_with_arrow(self, names: list[str]) -> list[Any]:
        def type_of(name: str) -> pa.DataType:
            kinds = frozenset(type(record.get(name)) for record in self._first)
            return _TYPES[kinds - {type(None)}]

        schema = pa.schema([(name, type_of(name)) for name in names])
        options = pyarrow.json.ParseOptions(schema, unexpected_field_behavior="ignore")

        def parse(block: bytes) -> pa.Table:
            whole = pyarrow.json.ReadOptions(use_threads=False, block_size=len(block) + 1)
            return pyarrow.json.read_json(pa.BufferReader(block), whole, options)

        spans = self._text.blocks(0, len(self._text.data))
        blocks = map(_as_lines, self._runs()) if self._is_array else map(self._text.take, spans)
        tables = side_by_side(parse, blocks, self._threads)
        return list(pa.concat_tables(tables).columns)

    def _all(self) -> Iterator[dict[str, Any]]:
        return (record for _, record in self._records())

    def _records(self) -> Iterator[tuple[str, dict[str, Any]]]:
        """Each with its place."""
        for place, record in self._elements() if self._is_array else self._lines():
            if not isinstance(record, dict):
                raise ValueError(f"{place}: expected a JSON object, found {record!r:.80}")
            yield place, record

    def _elements(self) -> Iterator[tuple[str, Any]]:
        for number, record in enumerate(self._array(), 1):
            yield f"{self.name}, record {number}", record

    def _array(self) -> Iterator[Any]:
        """A record at a time: millions of them take seconds even to free."""
        text, decode = str(self._text.data, "utf-8"), json.JSONDecoder().raw_decode

        def past(pattern: re.Pattern[str], at: int, otherwise: str) -> int:
            if found := pattern.match(text, at):
                return found.end()
            raise json.JSONDecodeError(otherwise, text, len(text) - len(text[at:].lstrip()))

        try:
            at = past(_OPENING, 0, "Expecting value")
            while True:
                record, at = decode(text, at)
                yield record
                if _CLOSING.match(text, at):
                    return
                at = past(_COMMA, at, "Expecting ',' or the array's end")
        except (json.JSONDecodeError, RecursionError) as error:
            raise self._fault(error, 1) from None

    def _runs(self) -> Iterator[bytes]:
        """The array as shorter ones. A cut inside a record leaves one that is not JSON."""
        data, start, opening = self._text.data, 0, b""
        while cut := _BETWEEN.search(data, start + _RUN_BYTES):
            yield opening + data[start : cut.start()] + b"}]"
            start, opening = cut.end(), b"["
        yield opening + data[start:]

    def _lines(self) -> Iterator[tuple[str, Any]]:
        data = self._text.data
        blocks = (data[start:end].decode() for start, end in self._text.blocks(0, len(data)))
        lines = (line for block in blocks for line in io.StringIO(block, newline=None))
        for number, line in enumerate(lines, 1):
            if (line := line.strip()) and not line.startswith(("//", "```")):
                try:
                    yield self._text.place(number), json.loads(line)
                except (json.JSONDecodeError, RecursionError) as error:
                    raise self._fault(error, number) from None

    def _fault(self, error: Exception, line: int) -> ValueError:
        if not isinstance(error, json.JSONDecodeError):
            return ValueError(f"{self._text.place(line)}: this is nested too deeply")
        place = f"{self._text.place(line + error.lineno - 1)}, character {error.colno}"
        return ValueError(f"{place}: this is not JSON ({error.msg})")


def _as_lines(array: bytes) -> bytes:
    """What only seemed to lie between records becomes a fault, in a string or in a list."""
    array = array.strip()
    if array[:1] + array[-1:] != b"[]":
        raise pa.ArrowInvalid
    return _BETWEEN.sub(b"}\n", array[1:-1])


def _keys(records: Iterable[dict[str, Any]]) -> list[str]:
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
