"""The Netflix Prize's format: a line such as ``7:`` names a film, and its ratings follow."""

import bisect
import codecs
import itertools
import re
from collections.abc import Collection
from pathlib import Path

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from rankfold._files.delimited import Delimited
from rankfold._files.grid import SAMPLE_ROWS, Grid
from rankfold._files.layout import Layout
from rankfold._files.source import Source, Text
from rankfold._names import is_number

_START = re.compile(rb"\s*\d+: *[\r\n]")


def are_in(text: Text) -> bool:
    return text.start_matching(_START) is not None


def joined(folder: str, files: list[Path]) -> Text:
    """A folder with a file for each film, as one text."""
    contents = (file.read_bytes().removeprefix(codecs.BOM_UTF8).rstrip() + b"\n" for file in files)
    parts = list(itertools.takewhile(_START.match, contents))
    if not parts or len(parts) < len(files):
        raise ValueError(
            f"{folder} is a folder, but not of Parquet files or the Netflix Prize's: "
            "name one of its files"
        )

    def describe(line: int) -> str:
        starts = [0, *itertools.accumulate(len(part.splitlines()) for part in parts)]
        k = bisect.bisect_left(starts, line) - 1
        return f"{files[k]}, line {line - starts[k]}"

    return Text(folder, Source(folder, "", b"".join(parts)).text("utf-8").data, describe)


class Blocks(Grid):
    """Each film's line is padded into a row like the others, so that Arrow parses all at once."""

    is_text = True

    def __init__(self, text: Text) -> None:
        lines = text.data[: 1 << 16].decode(errors="ignore").splitlines()[:SAMPLE_ROWS]
        rows = [[cell.strip() for cell in line.split(",")] for line in lines if line.strip()]
        rows = [row for row in rows if not row[0].endswith(":")]
        if not rows:
            raise ValueError(f"{text.name}: there are no rows below the first film")
        layout = Layout(rows)
        # The probe set has users alone, and the qualifying set has users and dates.
        has_ratings = layout.width > 2 or all(map(is_number, layout.cells(1)))
        others = ["user", "rating", "date"] if has_ratings else ["user", "date"]
        self.name, self.names = text.name, ["item", *others[: layout.width]]
        padded = re.sub(rb": *(?=[\r\n]|\Z)", b":" + b"," * (layout.width - 1), text.data)
        self._rows = Delimited(Text(text.name, padded, text.describe), layout)

    def sample(self, position: int) -> list[str]:
        return self._rows.sample(position - 1) if position else []

    def read(self, positions: list[int], coded: Collection[int] = ()) -> list[pa.ChunkedArray]:
        columns = self._rows.read(list(range(len(self.names) - 1)))
        is_film = pc.ends_with(columns[0], ":")
        self._is_film = is_film.to_numpy()
        starts = np.flatnonzero(self._is_film)
        films = pc.utf8_rtrim(columns[0].filter(is_film), ":")
        lengths = np.diff(starts, append=len(is_film)) - 1
        items = films.take(np.repeat(np.arange(len(films), dtype=np.int32), lengths))
        return [columns[k - 1].filter(pc.invert(is_film)) if k else items for k in positions]

    def locate(self, row: int) -> str:
        return self._rows.locate(int(np.flatnonzero(~self._is_film)[row]))
