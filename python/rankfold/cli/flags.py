"""The flags that mirror Python's options, and how their text becomes values."""

import argparse
import re
from collections.abc import Callable, Iterable
from contextlib import suppress
from dataclasses import dataclass, field
from typing import Any

type Flags = dict[str, tuple[Callable[[str], Any], str]]

_WORDS = {"yes": True, "true": True, "no": False, "false": False, "none": None}


def column(text: str) -> str | int | bool:
    return False if text == "none" else int(text) if text.isdecimal() else text


def yes_or_no(text: str) -> bool:
    if (answer := _WORDS.get(text.lower())) is None:
        raise argparse.ArgumentTypeError(f"expected yes or no, not {text!r}")
    return answer


def share_or_count(text: str) -> float:
    return int(text) if text.isdecimal() else float(text)


def names(text: str) -> list[str]:
    return [name.strip() for name in text.split(",")]


def value_of(text: str) -> Any:
    """Of a model's option."""
    for kind in (int, float):
        with suppress(ValueError):
            return kind(text)
    return _WORDS.get(text.lower(), text)


FORMAT: Flags = {
    "sep": (lambda text: text.replace("\\t", "\t"), "the separator"),
    "header": (yes_or_no, "whether the first row names the columns: yes or no"),
    "encoding": (str, "of the text (default: utf-8)"),
    "dayfirst": (yes_or_no, "whether 01/02/2024 is in February: yes or no"),
    "decimal": (str, "the decimal mark, if 1,234 could be read both ways"),
    "sheet": (str, "of a workbook that has several"),
    "member": (str, "the file in a .zip that has several"),
}
READING: Flags = {
    "user": (column, "the user column: its name, or its position from 0"),
    "item": (column, "the item column"),
    "rating": (column, "the rating column, or 'none' if each row is one event"),
    "time": (column, "the time column, or 'none'"),
    "weight": (column, "the weight column, or 'none'"),
    "duplicates": (str, "for a repeated pair: latest, mean, sum or error"),
    "missing": (str, "a rating that means 'not rated', such as 99"),
    **FORMAT,
    "variable": (str, "the matrix in a .mat file that has several"),
}
SIDE_READING: Flags = {
    "id": (column, ""),
    **{name: READING[name] for name in (*FORMAT, "missing", "variable")},
}
TRAINING: Flags = {
    "rank": (int, "the number of factors"),
    "epochs": (int, "the most passes over the ratings"),
    "reg": (float, "the penalty (default: chosen from the ratings)"),
    "learning_rate": (float, "the step size (default: chosen from the ratings)"),
    "alpha": (float, "how much an event weighs in implicit-als (default: chosen from the events)"),
    "init": (str, "the start: normal, uniform or svd"),
    "seed": (int, "for the split and the start (default: 0)"),
}
SIDE_DATA = {
    "item_text": "a table of items' texts, for two-level, content-based or bayesian",
    "item_features": "a table of items' features, for bayesian",
    "user_features": "a table of users' features, for bayesian, svdpp or time-svdpp",
}
_AS_FLAGS = {
    "wide=True": "--wide",
    "(rating|time|weight)=False": r"--\1 none",
    "dayfirst=True": "--dayfirst yes",
    "dayfirst=False": "--dayfirst no",
    f"({'|'.join(READING)})='": r"--\1 '",
    rf"({'|'.join(READING)})=(?=[\s:,;)]|$)": r"--\1",
}


def flag(name: str) -> str:
    return "--" + name.replace("_", "-")


def chosen(given: argparse.Namespace, flags: Iterable[str]) -> dict[str, Any]:
    values = ((name, getattr(given, name, None)) for name in flags)
    return {name: value for name, value in values if value is not None}


def with_flags(message: str) -> str:
    """A message that names Python's options, as one that names flags."""
    for option, replacement in _AS_FLAGS.items():
        message = re.sub(rf"(?<![\w/=-])(?<!--with ){option}", replacement, message)
    return message


@dataclass
class SideFile:
    path: str
    options: dict[str, Any] = field(default_factory=dict)


class TableFlag(argparse.Action):
    """Names a side table, to which any --with that follows applies."""

    def __call__(self, _: Any, given: argparse.Namespace, path: Any, __: str | None = None) -> None:
        if getattr(given, self.dest) is not None:
            raise argparse.ArgumentError(self, "may be given once")
        given.last_table = SideFile(path)
        setattr(given, self.dest, given.last_table)


class WithFlag(argparse.Action):
    def __call__(self, _: Any, given: argparse.Namespace, pair: Any, __: str | None = None) -> None:
        name, equals, text = pair.partition("=")
        if not hasattr(given, "last_table") or not equals or name not in SIDE_READING:
            known = ", ".join(SIDE_READING)
            raise argparse.ArgumentError(self, f"must follow a table, and set one of {known}")
        try:
            given.last_table.options[name] = SIDE_READING[name][0](text)
        except argparse.ArgumentTypeError as error:
            raise argparse.ArgumentError(self, str(error)) from None
