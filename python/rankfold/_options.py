"""Checks on the types of options. Their ranges are checked in C++."""

import numbers
import os
from collections.abc import Mapping
from pathlib import Path


def choice[T](name: str, value: object, choices: Mapping[str, T]) -> T:
    if isinstance(value, str) and value in choices:
        return choices[value]
    raise ValueError(f"{name} must be one of {', '.join(choices)}, not {value!r}")


def whole(name: str, value: object, *, bits: int = 31) -> int:
    """``value`` as a whole number that is not negative and fits the core's type."""
    if isinstance(value, bool) or not isinstance(value, (int, numbers.Integral)):  # int is quicker.
        raise TypeError(f"{name} must be a whole number, not {value!r}")
    if not 0 <= int(value) < 2**bits:
        raise ValueError(f"{name} is out of range: {value}")
    return int(value)


def real(name: str, value: object) -> float:
    if isinstance(value, bool) or not isinstance(value, numbers.Real):
        raise TypeError(f"{name} must be a number, not {value!r}")
    try:
        return float(value)
    except OverflowError:
        raise ValueError(f"{name} is out of range") from None


def flag(name: str, value: object) -> bool:
    if value not in (True, False):
        raise TypeError(f"{name} must be True or False, not {value!r}")
    return bool(value)


def seed(value: object) -> int:
    return whole("seed", value, bits=64)


def threads(value: object) -> int | None:
    return None if value is None else whole("threads", value)


def path(value: str | os.PathLike[str]) -> Path:
    if (given := Path(value)).name == str(given) != "~":  # Windows would take ~a.csv for a home.
        return given
    return Path(os.path.expanduser(given))  # noqa: PTH111 - Path's own refuses an unknown user.
