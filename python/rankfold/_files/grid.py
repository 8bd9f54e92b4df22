"""What every file of rows and columns gives, whatever its format."""

from abc import ABC, abstractmethod
from collections.abc import Collection, Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from typing import Any

import pyarrow as pa

from rankfold._roles import Choice

SAMPLE_ROWS = 200
_FEW = 25  # Distinct cells in a sample.


class NoRowsError(ValueError):
    pass


@dataclass(frozen=True)
class Request:
    """What is to be read from a file, and how."""

    roles: Mapping[str, Choice] | None  # None for a side table.
    sep: str | None = None
    header: bool | None = None
    encoding: str = "utf-8"
    sheet: str | int | None = None
    variable: str | None = None
    missing: tuple[str, ...] = ()
    threads: int | None = None

    def __post_init__(self) -> None:
        sep = self.sep
        if sep is not None and (not isinstance(sep, str) or not sep or set(sep) & set('"\r\n')):
            raise ValueError(f"sep must be text without quotes or line ends, not {sep!r}")
        if self.header not in (None, True, False):
            raise TypeError(f"header must be True or False, not {self.header!r}")

    def refuse(self, name: str, *options: str) -> None:
        for option in options:
            if getattr(self, option) is not None:
                raise ValueError(f"{option}= does not apply to a file such as {name}")


class Grid(ABC):
    name: str
    names: list[Any]  # Without a header, the positions.
    has_header = True
    is_text = False  # Whether cells have no types of their own.
    has_decimal_points = True  # Or else 1.234 may be a thousand and more.

    @abstractmethod
    def sample(self, position: int) -> list[str]:
        """A column's first cells, as text, without the empty ones."""

    @abstractmethod
    def read(self, positions: list[int], coded: Collection[int] = ()) -> list[Any]:
        """Whole columns, without the rows that are empty throughout. Those that are ``coded`` have
        few values, and may come as a `Coded`."""

    def read_roles(self, roles: Mapping[str, int]) -> list[Any]:
        """As `read`, but each column in the form that takes the least memory for its role."""
        return self.read(list(roles.values()), self.few_valued(roles))

    def few_valued(self, roles: Mapping[str, int]) -> list[int]:
        return [
            k
            for role, k in roles.items()
            if role in ("user", "item") or len(set(self.sample(k))) <= _FEW
        ]

    @abstractmethod
    def locate(self, row: int) -> str:
        """Where a row of those columns is in the file."""

    def row_numbers(self, count: int) -> Sequence[int]:
        """Of the ``count`` rows that were read, from 0, where the empty ones count too."""
        return range(count)

    def as_ids(self, cells: pa.ChunkedArray, role: str) -> pa.ChunkedArray:
        """A column of ids, without what saving it in this format did to them."""
        return cells


@contextmanager
def named_errors(name: str) -> Iterator[None]:
    try:
        yield
    except ValueError as error:
        raise ValueError(f"{name}: {error}") from None
