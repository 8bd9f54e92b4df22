"""The lines below a delimited file's header, with every column as text.

Arrow parses them a block at a time, on several threads, and columns of ids are coded while their
block is still in the cache. Text that Arrow would refuse or might misread is first evened out by
Python's own parser, which is slower but can say where a fault is.
"""

import csv
import functools
import io
import itertools
import re
from collections.abc import Collection, Iterable, Iterator, Sequence
from contextlib import suppress
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.csv

from rankfold import _cells, _formulas
from rankfold._files.batches import CodedColumn, Column, NumberColumn
from rankfold._files.dialects import as_plain_csv
from rankfold._files.layout import STAND_IN, Layout
from rankfold._files.source import Span, Text
from rankfold._names import is_number
from rankfold._threads import in_runs, run_all

_EVENED_CHARACTERS = 1 << 20

type _Batch = list[pa.ChunkedArray]  # Some rows of each column.


class Rows:
    def __init__(self, source: Text, span: Span, first_line: int, layout: Layout) -> None:
        """The rows are the bytes ``span`` of the source."""
        self._source, self._first_line = source, first_line
        self._layout, self._names = layout, [str(k) for k in range(layout.width)]
        self._delimiter = layout.delimiter
        self._blocks = list(source.blocks(*span))
        self._parsed_rows: dict[Span, int] = {}

    def parse(
        self, wanted: list[int], coded: Collection[int], integers: Collection[int], threads: int
    ) -> list[Any]:
        """These columns, trimmed, without the rows that are empty throughout. Those that are
        ``integers`` come as floats, or raise `MisfitError`."""
        runs = in_runs(self._blocks, threads)
        most_rows = [0] * len(runs)

        def count(run: int) -> Iterator[None]:
            for span in runs[run]:
                most_rows[run] += self._source.count_lines(span)
                yield

        def column_for(k: int, sizes: list[int]) -> Column | CodedColumn | NumberColumn:
            if k in integers:
                return NumberColumn(sizes, np.float64)
            return CodedColumn(sizes) if k in coded else Column(sizes)

        def gather(sizes: list[int], batches: Sequence[Iterable[_Batch]]) -> list[Any]:
            columns = [column_for(k, sizes) for k in wanted]

            def add(run: int) -> Iterator[None]:
                for batch in batches[run]:
                    for column, cells in zip(columns, batch, strict=True):
                        column.add(run, cells)
                    yield

            run_all(list(map(add, range(len(sizes)))), threads)
            return [column.finish() for column in columns]

        run_all(list(map(count, range(len(runs)))), threads)
        with suppress(ValueError):
            return gather(most_rows, [self._by_arrow(run, wanted) for run in runs])
        self._parsed_rows.clear()
        return gather([sum(most_rows)], [self._evened(self._blocks, wanted)])

    def locate(self, row: int) -> str:
        skipped = 0
        while row >= (count := self._parsed_rows.get(self._blocks[skipped], row + 1)):
            row, skipped = row - count, skipped + 1
        records = self._records(self._blocks[skipped:])
        lines = (line for line, cells in records if "".join(cells).strip())
        above = sum(self._source.count_lines(span) - 1 for span in self._blocks[:skipped])
        return self._place(above + next(itertools.islice(lines, row, None)))

    def filled_rows(self) -> list[int]:
        """Their numbers, among all that have the full width."""
        records = enumerate(self._records(self._blocks))
        return [number for number, (_, cells) in records if "".join(cells).strip()]

    def _plain(self, span: Span) -> bytes:
        return as_plain_csv(self._source.take(span), self._layout)

    def _by_arrow(self, spans: Sequence[Span], wanted: list[int]) -> Iterator[_Batch]:
        for span in spans:
            for batch in self._parse_span(span, wanted):
                self._parsed_rows[span] = self._parsed_rows.get(span, 0) + len(batch[0])
                yield batch

    def _parse_span(self, span: Span, wanted: list[int]) -> Iterable[_Batch]:
        """A fault raises ValueError, and so do quotes that only the whole text can settle."""
        block = self._plain(span)
        if b'"' not in block:
            with suppress(pa.ArrowInvalid):
                return [self._parse_block(block, wanted)]
            return self._evened([span], wanted)

        # Arrow sees a quote only at the very start of a field.
        padded_quote = rf'(^|[{re.escape(self._delimiter)}\n]) +"'.encode()
        if (b' "' in block and re.search(padded_quote, block)) or block.count(b'"') % 2:
            raise ValueError
        columns = self._parse_block(block, wanted)
        if len(columns[0]) <= max(map(block.rstrip(b"\r\n").count, (b"\n", b"\r"))):
            raise ValueError  # Rows span lines: a stray quote may have swallowed some.
        return [columns]

    def _parse_block(self, block: bytes, wanted: list[int]) -> _Batch:
        columns = self._read(block, wanted)
        if all(map(_cells.has_empty_text, columns)):
            every = self._read(block, range(len(self._names)))
            filled = functools.reduce(pc.or_, [pc.binary_length(c).cast(pa.bool_()) for c in every])
            columns = [column.filter(filled) for column in columns]
        return list(map(_formulas.unescaped, columns)) if b"'" in block else columns

    def _read(self, block: bytes, positions: Collection[int]) -> _Batch:
        wanted, has_quotes = [self._names[k] for k in positions], b'"' in block
        columns = pyarrow.csv.read_csv(
            pa.BufferReader(block or b"\n"),
            pyarrow.csv.ReadOptions(
                column_names=self._names, use_threads=False, block_size=len(block) + 1
            ),
            pyarrow.csv.ParseOptions(
                delimiter=self._delimiter,
                quote_char='"' if has_quotes else False,
                newlines_in_values=has_quotes,
            ),
            pyarrow.csv.ConvertOptions(
                include_columns=wanted,
                column_types=dict.fromkeys(wanted, pa.large_string()),
                check_utf8=False,
            ),
        ).columns
        if has_quotes and self._delimiter == STAND_IN:
            columns = [pc.replace_substring(c, STAND_IN, self._layout.separator) for c in columns]
        if not block.isascii():
            return list(map(pc.utf8_trim_whitespace, columns))
        if any(mark.encode() in block for mark in {" ", "\t", '"'} - {self._delimiter}):
            return list(map(pc.ascii_trim_whitespace, columns))
        return list(columns)

    def _evened(self, spans: list[Span], wanted: list[int]) -> Iterator[_Batch]:
        """Parsed without blank lines or spare separators, and with every quote checked."""
        writer = csv.writer(text := io.StringIO(), delimiter=self._delimiter)
        for _, cells in self._records(spans):
            writer.writerow(cells)
            if text.tell() > _EVENED_CHARACTERS:
                yield self._parse_block(text.getvalue().encode(), wanted)
                writer = csv.writer(text := io.StringIO(), delimiter=self._delimiter)
        yield self._parse_block(text.getvalue().encode(), wanted)

    def _records(self, spans: list[Span]) -> Iterator[tuple[int, list[str]]]:
        """Each row with its line."""
        width = len(self._names)
        texts = (io.StringIO(self._plain(span).decode(), newline="") for span in spans)
        ahead, lines = itertools.tee(itertools.chain.from_iterable(texts))
        reader = csv.reader(ahead, delimiter=self._delimiter, skipinitialspace=True)
        line = 0
        try:
            for cells in reader:
                first = next(lines)
                if more := reader.line_num - line - 1:
                    self._check_quotes_close([first, *itertools.islice(lines, more)])
                if len(cells) >= width and not "".join(cells[width:]).strip():
                    yield line, cells[:width]
                elif "".join(cells).strip():
                    found = self._layout.separator.join(cells)
                    raise csv.Error(f"expected {width} fields, found {len(cells)}: {found!r:.80}")
                line = reader.line_num
        except csv.Error as error:
            raise ValueError(f"{self._place(line)}: {error}") from None

    def _check_quotes_close(self, lines: list[str]) -> None:
        """A row may span lines only inside properly closed quotes."""
        try:
            next(csv.reader(lines, delimiter=self._delimiter, skipinitialspace=True, strict=True))
        except csv.Error:
            raise csv.Error("a quote opens here and is not closed") from None
        layout, width = self._layout, len(self._names)
        numeric = list(filter(layout.is_numeric, range(width)))
        rows = [line.strip().split(self._delimiter) for line in lines]
        if numeric and all(len(r) == width and all(is_number(r[k]) for k in numeric) for r in rows):
            raise csv.Error("a quote opens here, and would swallow the rows below")

    def _place(self, line: int) -> str:
        return self._source.place(self._first_line + line)
