"""Dates as seconds since 1970: in UTC, unless they give a zone."""

import re
from contextlib import suppress
from datetime import datetime
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray

from rankfold import _cells
from rankfold._core import CellError

_LIKE_A_DATE = re.compile(r"\w+\W+\w+\W+(\w+\W+)?\d|\d{8}T\d")
_LIKE_A_NUMBER = re.compile(r"\d{1,3}(\W\d{3})+([.,]\d*)?|[\d.,]+[eE][-+]?\d+")
_PLAIN_FORMS = ("%Y %m %d", "%d %b %Y", "%b %d %Y", "%Y %b %d", "%d %b %y", "%b %d %y")
_ORDERS = {
    "day": ("%d %m %Y", "%d %m %y"),
    "month": ("%m %d %Y", "%m %d %y"),
    "year": ("%y %m %d",),
}
_FILLERS = re.compile(r"(mon|tue|wed|thu|fri|sat|sun)[a-z]*|t|at|st|nd|rd|th|[년월일年月日]")
_AFTER_THE_HOUR = re.compile(
    r"(?P<minutes>[0-5]\d)(:(?P<seconds>[0-6]\d([.,]\d+)?))?\s*((?P<half>[ap])\.?m\.?)?\s*"
    r"(z|utc|gmt)?((?P<sign>[-+])(?P<zone_hours>\d\d):?(?P<zone_minutes>\d\d)?)?"
)
_NOT_A_DATE = "dates must all be real ones, in one order; pass time=False to do without them"
_EITHER = "the day or the month may come first: say which with dayfirst=True or dayfirst=False"


def are_dates(cells: pa.ChunkedArray) -> bool:
    if not _cells.is_text(cells):
        return bool(pa.types.is_date(cells.type) or pa.types.is_timestamp(cells.type))
    sample = map(str.strip, _cells.spread_sample(cells))
    return any(_LIKE_A_DATE.match(cell) and not _LIKE_A_NUMBER.fullmatch(cell) for cell in sample)


def seconds(column: Any, dayfirst: bool | None = None) -> NDArray[np.float64]:
    """From dates, or text that spells them. Gaps are NaN."""
    cells = _cells.to_arrow(column)
    if _cells.is_text(cells):
        try:
            cells = _from_iso(cells)
        except pa.ArrowInvalid:
            return _from_any_form(_cells.markers_as_null(cells), dayfirst)
    zone = getattr(cells.type, "tz", None)
    microseconds = cells.cast(pa.timestamp("us", zone), safe=False).cast(pa.int64())
    found: NDArray[np.float64] = _cells.as_numpy(
        microseconds.cast(pa.float64(), safe=False), np.float64
    )
    return found / 1e6


def past_midnight(column: Any) -> NDArray[np.float64]:
    """From times of day. A gap is 0."""
    text = _cells.markers_as_null(_cells.to_arrow(column).cast(pa.string()))
    dated = _cells.replaced(text, r"^(1899-12-3\d )?(\d\d?:)", r"1970-01-01 \2")
    try:
        return np.nan_to_num(seconds(dated))
    except CellError as error:
        raise CellError(error.args[0], "clock", "this is not a time of day") from None


def of_column(text: pa.ChunkedArray, dayfirst: bool | None = None) -> pa.ChunkedArray | None:
    """A side table's column as dates, or as times if it has hours, unless it is other text."""
    with_year = r"^.{0,30}\d{4}.{0,30}$|^\d\d?/\d\d?/\d\d\b"
    if not are_dates(text) or not pc.all(_cells.matches(text, with_year)).as_py():
        return None
    try:
        found = seconds(text, dayfirst)
    except _cells.AmbiguousCellError:
        raise
    except CellError:
        return None
    gaps = np.isnan(found)
    known = np.where(gaps, 0, found)
    times = pa.array(np.round(known * 1e6).astype(np.int64), pa.timestamp("us"), mask=gaps)
    return pa.chunked_array([times if (known % 86_400).any() else times.cast(pa.date32())])


def _from_iso(text: pa.ChunkedArray) -> pa.ChunkedArray:
    first = "".join(text[:1].drop_null().to_pylist())
    if first.endswith(" UTC"):
        text = _cells.in_slices(pc.replace_substring, text, " UTC", "")
    kind = pa.timestamp("ns", "UTC" if re.search(r":\d\d(\.\d+)?(Z|[-+][\d:]+)$", first) else None)
    text[:100].cast(kind)  # A failing cast is slow.
    return text.cast(kind)


def _from_any_form(text: pa.ChunkedArray, dayfirst: bool | None) -> NDArray[np.float64]:
    """Cut at the first colon, even millions of times have few distinct halves to parse."""
    if any(re.search(r":.* \d{4}$", cell) for cell in _cells.spread_sample(text)):  # As C's ctime.
        text = _cells.replaced(text, r"^([^:]*) (\d\d?:.*) (\d{4})$", r"\1 \3 \2")
    halves = _cells.in_slices(_halves, text)
    heads, tails = (_cells.in_slices(pc.list_element, halves, k) for k in (0, 1))
    days, hours = _cells.by_distinct(heads, lambda part: _days_and_hours(part, dayfirst)).T
    rest, noon = _cells.by_distinct(tails, _rests_and_noons).T
    found: NDArray[np.float64] = days + 3600 * np.where(noon >= 0, hours % 12 + noon, hours) + rest
    return found


def _halves(text: pa.ChunkedArray) -> pa.ChunkedArray:
    halves = pc.split_pattern(text, ":", max_splits=1)
    if pc.min(pc.list_value_length(halves)).as_py() != 1:
        return halves
    return pc.split_pattern(_cells.replaced(text, "^([^:]*)$", r"\1 0:00"), ":", max_splits=1)


def _days_and_hours(heads: pa.ChunkedArray, dayfirst: bool | None) -> NDArray[np.float64]:
    days, hours = [], []
    for row, head in enumerate(heads.to_pylist()):
        words = re.findall(r"\d+|[^\W\d]+", head.lower())
        words = [w if w.isdecimal() else w[:3] for w in words if not _FILLERS.fullmatch(w)]
        if len(words) != 4 or not re.fullmatch(r"[01]?\d|2[0-4]", words[3]):
            raise CellError(row, "time", _NOT_A_DATE)
        days.append(" ".join(words[:3]))
        hours.append(int(words[3]))
    return np.column_stack([_in_one_order(days, dayfirst), hours])


def _in_one_order(days: list[str], dayfirst: bool | None) -> NDArray[np.float64]:
    """The one order of day, month and year under which all are real dates."""
    orders = list(_ORDERS) if dayfirst is None else ["day" if dayfirst else "month"]
    plain, readings = _parsed(set(days), _PLAIN_FORMS), {}
    for order in orders:
        known = plain | _parsed(set(days) - plain.keys(), _ORDERS[order])
        readings[order] = np.array([known.get(day, np.nan) for day in days])
    whole = {order: found for order, found in readings.items() if not np.isnan(found).any()}
    if not whole:
        row = max(int(np.isnan(found).argmax()) for found in readings.values())
        raise CellError(row, "time", _NOT_A_DATE)
    if "year" in whole and np.ptp(whole["year"]) > 4 * min(map(np.ptp, whole.values())):
        del whole["year"]  # Days taken for years would scatter the dates over decades.
    first, *others = whole.values()
    for other in others:
        if (first != other).any():
            raise _cells.AmbiguousCellError(int((first != other).argmax()), "time", _EITHER)
    return first


def _parsed(days: set[str], forms: tuple[str, ...]) -> dict[str, float]:
    """Those that have one of the forms. strptime is fast only while the form stays the same."""
    found: dict[str, float] = {}
    for form in forms:
        for day in days - found.keys():
            with suppress(ValueError):
                found[day] = (datetime.strptime(day, form) - datetime(1970, 1, 1)).total_seconds()
    return found


def _rests_and_noons(tails: pa.ChunkedArray) -> NDArray[np.float64]:
    """The seconds past the hour, less the zone's; and 0 for a.m., 12 for p.m., or else -1."""
    found = []
    for row, tail in enumerate(tails.to_pylist()):
        if (match := _AFTER_THE_HOUR.fullmatch(tail.lower())) is None:
            raise CellError(row, "time", _NOT_A_DATE)
        part = match.groupdict("0")
        zone = 3600 * int(part["zone_hours"]) + 60 * int(part["zone_minutes"])
        rest = 60 * int(part["minutes"]) + float(part["seconds"].replace(",", "."))
        noon = {"a": 0, "p": 12}.get(part["half"], -1)
        found.append((rest + zone if part["sign"] == "-" else rest - zone, noon))
    return np.array(found, np.float64).reshape(-1, 2)
