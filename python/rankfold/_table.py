"""The user's columns, each with its role, on their way into the core."""

import functools
from collections.abc import Callable, Iterator, Mapping, Sequence, Set
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from itertools import accumulate
from typing import Any

import numpy as np
from numpy.typing import NDArray

from rankfold import _core, _options
from rankfold._clock import in_seconds
from rankfold._coded import Coded
from rankfold._names import as_number, is_number
from rankfold._roles import Choice, find_roles
lazy from rankfold import _cells, _dates, _numbers


@dataclass(frozen=True)
class Notation:
    """How cells are spelled, where they cannot say so themselves."""

    missing: tuple[str, ...] = ()
    decimal: str | None = None
    dayfirst: bool | None = None

    @classmethod
    def of(cls, missing: Any, decimal: str | None, dayfirst: bool | None) -> Notation:
        markers = [] if missing is None else [missing] if _is_single(missing) else missing
        if decimal not in (None, ".", ","):
            raise ValueError(f"decimal must be '.' or ',', not {decimal!r}")
        order = None if dayfirst is None else _options.flag("dayfirst", dayfirst)
        return cls(tuple(map(str, markers)), decimal, order)

    @property
    def numbers(self) -> list[float]:
        """The markers that are numbers, which match however a cell spells them."""
        return [as_number(marker) for marker in self.missing if is_number(marker)]

    def without_missing(self, values: NDArray[Any]) -> NDArray[Any]:
        if not self.numbers:
            return values
        return np.where(np.isin(values, np.array(self.numbers, values.dtype)), np.nan, values)


@dataclass
class Table:
    columns: dict[str, Any]  # By role: any sequence, NumPy array or Arrow-compatible column.
    names: dict[str, object]
    locate: Callable[[int], str] = "row {}".format
    from_text: bool = False  # Then ids that all spell integers were given as integers.
    notation: Notation = Notation()
    is_whole: bool = True  # Or else too few of the times are here to tell their unit.

    def add(self, role: str, name: str, column: Any) -> None:
        """A single value stands for a column of them."""
        count = len(self.columns["user"])
        self.columns[role] = _repeated(column, count) if _is_single(column) else unwrapped(column)
        self.names[role] = name

    def ids(self, role: str, ratings: NDArray[Any] | None = None) -> _core.Ids:
        """A column of ids, which may have gaps where ``ratings`` is NaN."""
        column = self.columns[role]
        if (few := _few_plain_ids(column)) is not None:
            return few
        if _is_array(column, "iu") and np.can_cast(column.dtype, np.int64):
            return np.require(column, np.promote_types(column.dtype, np.int32).type, ["C", "A"])
        return _cells.ids(column, role, ratings, self.from_text)

    def coded_ids(
        self, role: str, ratings: NDArray[Any] | None
    ) -> tuple[_core.Ids, NDArray[np.int32] | None]:
        """As `ids`, with the codes if the column is coded and has no gaps."""
        if not isinstance(column := self.columns[role], np.ndarray | list):
            coded = _cells.as_coded(column)
            if coded is not None and not _cells.has_empty_text(coded.values):
                return _cells.packed(coded.values, self.from_text), coded.codes
        return self.ids(role, ratings), None

    def for_core(self, ratings: NDArray[Any] | None = None) -> _core.Columns:
        """``ratings`` are the table's own, if `numbers` has converted them already."""
        ratings = self.numbers("rating", np.float32) if ratings is None else ratings
        times = self.numbers("time", np.float64)
        if times is not None and np.isnan(times).all():
            times = None
        users, items = self.coded_ids("user", ratings), self.coded_ids("item", ratings)
        return users, items, ratings, times, self.numbers("weight", np.float32)

    def numbers(self, role: str, dtype: type[np.floating[Any]]) -> NDArray[Any] | None:
        """A column of ratings, times or weights, with NaN in its gaps."""
        column = self.columns.get(role)
        if column is None:
            return None
        convert = functools.partial(self._numbers, role=role, dtype=dtype)
        values = column.converted(convert) if isinstance(column, Coded) else convert(column)
        if role == "time" and "clock" in self.columns:
            values = values + _dates.past_midnight(self.columns["clock"])
        return values

    def _numbers(self, column: Any, role: str, dtype: type[np.floating[Any]]) -> NDArray[Any]:
        if not _is_array(column, "biuf"):
            column = _cells.to_arrow(column)
            if role == "time" and _dates.are_dates(column):
                return _dates.seconds(column, self.notation.dayfirst)
            missing = self.notation.missing if role == "rating" else ()
            column = _numbers.numbers(column, role, self.notation.decimal, missing)
        with np.errstate(over="ignore"):  # The core refuses the infinity, with its row.
            column = np.require(column, dtype, ["C", "A"])
        if role == "time" and self.is_whole:
            return in_seconds(column, self.names[role])
        return self.notation.without_missing(column) if role == "rating" else column

    @contextmanager
    def located_errors(self) -> Iterator[None]:
        """Restates an error about a cell with its place, its column's name and its value."""
        lengths = {self.names[role]: len(column) for role, column in self.columns.items()}
        if len(set(lengths.values())) > 1:
            raise ValueError(f"the columns differ in length: {lengths}")
        try:
            yield
        except _core.CellError as error:
            row, role, problem = error.args
            value = _cell(self.columns[role], row)
            place = f"{self.locate(row)}, column {self.names[role]!r}"
            raise ValueError(f"{place}: found {value!r:.80}, but {problem}") from None


def from_keywords(keywords: Mapping[str, Any]) -> tuple[dict[str, Choice], Notation]:
    """What some of the keywords of `Ratings` say of the columns and their cells."""
    rest = dict(keywords)
    chosen = {role: rest.pop(role, None) for role in ("user", "item", "rating", "time", "weight")}
    spelling = [rest.pop(name, None) for name in ("missing", "decimal", "dayfirst")]
    if rest:
        raise TypeError(f"there is no option {min(rest)!r}")
    return chosen, Notation.of(*spelling)


def from_frame(frame: Any, chosen: Mapping[str, Choice]) -> Table:
    """From a dict of columns, a pandas or polars frame, an Arrow table, or an array of rows."""
    names, column = columns_of(frame)
    has_header = names != list(range(len(names)))
    roles = find_roles(
        names,
        chosen,
        has_header,
        lambda k: first_cells(unwrapped(column(k))),
    )
    return Table(
        {role: unwrapped(column(k)) for role, k in roles.items()},
        {role: names[k] for role, k in roles.items()},
    )


def pairs_of_frame(frame: Any, with_times: bool) -> Table:
    return from_frame(frame, pair_roles(columns_of(frame)[0], with_times))


def pair_roles(names: list[Any], with_times: bool) -> dict[str, Choice]:
    """Users and items. Without a header, times are the last of four columns, as for ratings."""
    chosen: dict[str, Choice] = {"user": None, "item": None}
    if with_times:
        by_position = 3 if len(names) == 4 else False
        chosen["time"] = by_position if names == list(range(len(names))) else None
    return chosen


def from_pairs(users: Any, items: Any) -> Table:
    """From two columns of ids. A single id is paired with every id of the other column."""
    single = [_is_single(users), _is_single(items)]
    count = 1 if all(single) else len(items if single[0] else users)
    columns = {
        "user": _repeated(users, count) if single[0] else unwrapped(users),
        "item": _repeated(items, count) if single[1] else unwrapped(items),
    }
    return Table(columns, {"user": "users", "item": "items"})


def id_column(ids: Any, name: str) -> _core.Ids:
    """From a column of ids, or a single one."""
    if (few := _few_plain_ids(ids)) is not None:
        return few
    if len(getattr(ids, "columns", ())) == 1:
        ids = columns_of(ids)[1](0)
    if not _is_single(ids) and (
        getattr(ids, "ndim", 1) != 1 or not hasattr(ids, "__getitem__") or hasattr(ids, "columns")
    ):
        raise TypeError(f"{name} must be one id or one column of ids, not a {type(ids).__name__}")
    table = Table({name: _repeated(ids, 1) if _is_single(ids) else unwrapped(ids)}, {name: name})
    with table.located_errors():
        return table.ids(name)


def given_ids(ids: _core.IdMap) -> NDArray[Any]:
    """The ids as they were given: 64-bit integers, or objects that are strings or huge integers."""
    texts = ids.texts
    if ids.given_as_text:
        return np.array([*map(str, ids.integers.tolist()), *texts], dtype=object)
    if texts:
        return np.array([*ids.integers.tolist(), *map(int, texts)], dtype=object)
    return ids.integers


def is_plain_id(given: Any) -> bool:
    """Whether the core takes it as it is."""
    if type(given) in (int, np.int64, np.int32):
        return bool(-(2**63) <= given < 2**63)
    return type(given) is str and given != "" and given.isascii()


def _few_plain_ids(column: Any) -> _core.Ids | None:
    """A short list of integers or of strings, for which Arrow would cost more than the query."""
    if type(column) is not list or len(column) > 256:
        return None
    kinds = set(map(type, column))
    if kinds <= {int, np.int64, np.int32}:
        with suppress(OverflowError):
            return np.array(column, np.int64)
    elif kinds <= {str, np.str_} and all(column):
        texts = [text.encode() for text in column]
        starts = np.array([0, *accumulate(map(len, texts))], np.int64)
        return starts, np.frombuffer(b"".join(texts), np.uint8), False
    return None


def columns_of(frame: Any) -> tuple[list[Any], Callable[[int], Any]]:
    if isinstance(frame, Mapping):
        return list(frame), list(frame.values()).__getitem__
    if hasattr(frame, "column_names"):  # Arrow
        return list(frame.column_names), frame.column
    if hasattr(frame, "to_series"):  # polars
        return list(frame.columns), frame.to_series
    if hasattr(frame, "iloc") and frame.ndim == 2:  # pandas
        return list(frame.columns), lambda k: frame.iloc[:, k]
    rows = _as_objects(frame) if isinstance(frame, list | tuple) else frame
    if isinstance(rows, np.ndarray) and rows.ndim == 2:
        return list(range(rows.shape[1])), (
            rows if np.ma.is_masked(rows) else np.asarray(rows)
        ).T.__getitem__
    raise TypeError(
        f"expected a frame, a dict of columns or rows of equal length, not {frame!r:.60}; "
        "use read_ratings for a file, and Ratings.from_matrix for a users x items matrix"
    )


def _as_objects(rows: Sequence[Any]) -> NDArray[Any] | None:
    """In steps, for Ctrl-C. None if their lengths differ."""
    whole = np.empty((len(rows), *np.array(rows[:1], dtype=object).shape[1:]), object)
    for start in range(0, len(rows), step := 1 << 18):
        part = np.array(rows[start : start + step], dtype=object)
        if part.shape[1:] != whole.shape[1:]:
            return None
        whole[start : start + step] = part
    return whole


def _is_single(value: Any) -> bool:
    return (
        isinstance(value, str | bytes)
        or not hasattr(value, "__len__")
        or getattr(value, "ndim", 1) == 0
    )


def _repeated(one_id: Any, count: int) -> Any:
    if isinstance(one_id, np.ndarray):
        one_id = one_id.item()
    return np.full(count, one_id) if isinstance(one_id, int | np.integer) else [one_id] * count


def unwrapped(column: Any) -> Any:
    """A pandas column as its NumPy array, where that loses nothing."""
    if isinstance(getattr(column, "dtype", None), np.dtype) and hasattr(column, "to_numpy"):
        return column.to_numpy()
    if _is_single(column) or isinstance(column, Mapping | Set) or getattr(column, "ndim", 1) != 1:
        raise TypeError(f"a column must be a one-dimensional sequence, not {column!r:.60}")
    return column


def _is_array(column: Any, kinds: str) -> bool:
    return type(column) is np.ndarray and column.dtype.kind in kinds


def first_cells(column: Any) -> Iterator[str]:
    return (str(_cell(column, row)) for row in range(min(len(column), 200)))


def _cell(column: Any, row: int) -> object:
    value = getattr(column, "iloc", column)[row]
    if hasattr(value, "as_py"):
        is_time = hasattr(value.type, "unit")  # Nanoseconds would need pandas.
        return (value.cast("string") if is_time else value).as_py()
    return value.item() if isinstance(value, np.generic) else value
