"""Columns of any type as numbers, however a spreadsheet or a locale has spelled them."""

import re
from collections.abc import Sequence
from contextlib import suppress
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray

from rankfold import _cells
from rankfold._cells import matches
from rankfold._core import CellError

# By decimal mark: the other mark, and a number that has thousands.
_GROUPED = {
    ".": (",", r"^[-+]?[1-9]\d{0,2}([, '\x{2019}]\d{3})+(\.\d*)?$"),
    ",": (".", r"^[-+]?[1-9]\d{0,2}([. '\x{2019}]\d{3})+(,\d*)?$"),
}
_EITHER = "its mark may be for decimals or thousands: give the decimal one with decimal="


def numbers(
    column: Any, role: str, decimal: str | None = None, missing: Sequence[str] = ()
) -> NDArray[np.float64]:
    """With NaN for gaps and for cells that are ``missing``. Without ``decimal`` the cells decide,
    but a point is a decimal one wherever it can be."""
    cells = _cells.to_arrow(column)
    if decimal != "," or not _cells.is_text(cells):
        with suppress(pa.ArrowInvalid, pa.ArrowNotImplementedError):
            cells[:100].cast(pa.float64(), safe=False)  # A failing cast is slow.
            return _cells.as_numpy(cells.cast(pa.float64(), safe=False), np.float64)
    if not _cells.is_text(cells):
        return _cast(cells, role)
    return _cells.by_distinct(cells, lambda text: _spelled(text, role, decimal, missing))


def refuse_doubtful_points(text: pa.ChunkedArray, role: str) -> None:
    """For a file whose locale may write a thousand as 1.000: if each point could be such a one."""
    if any(re.search(r"\.(?!\d{3}$)|,", cell) for cell in _cells.spread_sample(text)):
        return
    is_pointed = matches(text, "[.,]")
    if pc.all(matches(text.filter(is_pointed), r"^[-+]?[1-9]\d{0,2}\.\d{3}$")).as_py():
        raise _cells.AmbiguousCellError(pc.index(is_pointed, True).as_py(), role, _EITHER)


def _spelled(
    text: pa.ChunkedArray, role: str, decimal: str | None, missing: Sequence[str]
) -> NDArray[np.float64]:
    text = _cells.markers_as_null(pc.utf8_normalize(text, "NFKD"), missing)
    text = pc.replace_substring(text, "\N{MINUS SIGN}", "-")
    if role == "rating":
        text = _cells.replaced(text, "(?i)^true$", "1")
        text = _cells.replaced(text, "(?i)^false$", "0")

    readings, faults = [], []
    for mark in decimal or ".,":
        try:
            readings.append(_cast(_with_points(text, mark), role))
        except CellError as fault:
            faults.append(fault)
    if not readings and not decimal and not pc.any(matches(text, r"[.,]\d{3}\b")).as_py():
        return _cast(pc.replace_substring(text, ",", "."), role)  # Typed by several hands.
    if not readings:
        raise max(faults, key=lambda fault: fault.args[0])  # From the mark that held longer.
    if len(readings) == 2 and pc.any(pc.match_substring(text, ",")).as_py():
        raise _cells.AmbiguousCellError(
            pc.index(pc.match_substring(text, ","), True).as_py(), role, _EITHER
        )
    return readings[0]


def _with_points(text: pa.ChunkedArray, decimal: str) -> pa.ChunkedArray:
    """Without thousands marks. A stray one is left as something that no number has."""
    other, grouped = _GROUPED[decimal]
    plain = _cells.replaced(text, rf"[{other} '\x{{2019}}]", "")
    text = pc.if_else(matches(text, grouped), plain, pc.replace_substring(text, other, "?"))
    return pc.replace_substring(text, decimal, ".")


def _cast(cells: pa.ChunkedArray, role: str) -> NDArray[np.float64]:
    with suppress(pa.ArrowException):
        return _cells.as_numpy(cells.cast(pa.float64(), safe=False), np.float64)
    low, high = 0, len(cells)  # Arrow does not say which cell failed, so bisect.
    while high - low > 1:
        middle = (low + high) // 2
        try:
            cells[low:middle].cast(pa.float64())
            low = middle
        except pa.ArrowException:
            high = middle
    remedies = {
        "rating": "; if this means 'not rated', say so with missing=",
        "time": ", if any is; pass time=False to do without times",
    }
    raise CellError(low, role, f"a {role} must be a number{remedies.get(role, '')}")
