"""What a command prints, and where it may write."""

import json
import sys
from argparse import Namespace
from pathlib import Path
from typing import Any

lazy import pyarrow as pa

from rankfold import _extras, _options
from rankfold._display import aligned, printable
from rankfold.cli import flags
lazy from rankfold.writing import SUFFIXES, table_suffix, write_table, write_to

_MOST_ROWS_TO_ALIGN = 1000
_PICTURES = (".png", ".svg", ".pdf")
_INPUTS = ("file", "saved", "test_file", "validation", "titles", "among", "exclude", "users")


def check_outputs(given: Namespace) -> None:
    """Before any work, so that neither it nor an input is lost."""
    files = flags.chosen(given, [*_INPUTS, *flags.SIDE_DATA]).values()
    taken = [_options.path(getattr(file, "path", file)) for file in files]
    for name, text in flags.chosen(given, ["output", "plot"]).items():
        path = _options.path(text)
        if path.is_dir() or not path.resolve().parent.is_dir():
            raise ValueError(f"{text} is not a file in a folder that exists")
        if path.is_file() and any(file.exists() and path.samefile(file) for file in taken):
            raise ValueError(f"{text} is an input of this command, and would be overwritten")
        if name == "plot":
            _check_plot(path, given.output)
        else:
            _check_suffix(path, is_model=given.command in ("fit", "tune"))


def _check_plot(path: Path, output: str | None) -> None:
    if output and path.resolve() == _options.path(output).resolve():
        raise ValueError(f"{path} cannot be both the output and the plot")
    if path.suffix.lower() not in _PICTURES:
        raise ValueError(f"{path} must end in one of {', '.join(_PICTURES)}")
    _extras.load("matplotlib", "--plot").use("agg")


def _check_suffix(path: Path, is_model: bool) -> None:
    if not is_model:
        table_suffix(path)
    elif path.suffix.lower() in SUFFIXES:
        raise ValueError(f"{path} is a table's name, and this saves a model: use .rankfold")


def say(text: str) -> None:
    """As UTF-8, whatever the locale."""
    sys.stdout.flush()
    sys.stdout.buffer.write(text.encode(errors="backslashreplace") + b"\n")


def report(given: Namespace, facts: dict[str, Any], lines: dict[str, str]) -> None:
    width = max(map(len, lines))
    shown = (f"{name:<{width}}  {printable(line)}" for name, line in lines.items())
    say(json.dumps(facts) if given.json else "\n".join(shown))


def save_plot(axes: Any, path: str) -> None:
    axes.figure.savefig(_options.path(path), dpi=150)


def table(given: Namespace, rows: pa.Table) -> None:
    """To the output file; or else as JSON, aligned for a terminal, or as CSV."""
    if given.output:
        write_table(rows, given.output)
    elif not given.json and sys.stdout.isatty() and len(rows) <= _MOST_ROWS_TO_ALIGN:
        cells = [list(map(_shown, row.values())) for row in rows.to_pylist()]
        is_text = ["string" in str(kind) for kind in rows.schema.types]
        say(aligned([rows.column_names, *cells], is_text))
    else:
        write_to(sys.stdout.buffer, rows, ".json" if given.json else ".csv")


def _shown(cell: Any) -> str:
    return "" if cell is None else f"{cell:.4f}" if isinstance(cell, float) else str(cell)
