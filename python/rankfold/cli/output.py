"""What a command prints, and where it may write."""

from __future__ import annotations

import json
import sys
from argparse import Namespace
from pathlib import Path
from typing import Any

from rankfold import _extras
from rankfold._display import printable
from rankfold.cli import flags

_TABLES = (".csv", ".tsv", ".txt", ".parquet", ".json", ".jsonl", "")
_INPUTS = ("file", "saved", "test_file", "validation", "titles", "among", "exclude", "users")


def check_outputs(given: Namespace) -> None:
    """Before any work, so that neither it nor an input is lost."""
    files = flags.chosen(given, [*_INPUTS, *flags.SIDE_DATA]).values()
    taken = [Path(getattr(file, "path", file)).expanduser() for file in files]
    for name, text in flags.chosen(given, ["output", "plot"]).items():
        path = Path(text).expanduser()
        if path.is_dir() or not path.resolve().parent.is_dir():
            raise ValueError(f"{text} is not a file in a folder that exists")
        if path.is_file() and any(file.exists() and path.samefile(file) for file in taken):
            raise ValueError(f"{text} is an input of this command, and would be overwritten")
        is_model = name == "output" and hasattr(given, "without_ratings")
        if name == "plot":
            _extras.load("matplotlib", "--plot").use("agg")
        allowed = (".png", ".svg", ".pdf") if name == "plot" else _TABLES
        if is_model and path.suffix.lower() in _TABLES[:-1]:
            raise ValueError(f"{text} is a table's name, and this saves a model: use .rankfold")
        if not is_model and path.suffix.lower() not in allowed:
            raise ValueError(f"{text} must end in one of {', '.join(filter(None, allowed))}")


def say(text: str) -> None:
    """As UTF-8, whatever the locale."""
    sys.stdout.flush()
    sys.stdout.buffer.write(text.encode(errors="backslashreplace") + b"\n")


def report(given: Namespace, facts: dict[str, Any], lines: dict[str, str]) -> None:
    width = max(map(len, lines))
    shown = (f"{name:<{width}}  {printable(line)}" for name, line in lines.items())
    say(json.dumps(facts) if given.json else "\n".join(shown))


def save_plot(axes: Any, path: str) -> None:
    axes.figure.savefig(Path(path).expanduser(), dpi=150)
