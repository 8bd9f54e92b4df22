"""Times that are given as numbers, in seconds since 1970 wherever their unit is plain."""

import numpy as np
from numpy.typing import NDArray

_SPREADSHEET_1970 = 25_569  # Spreadsheets count days from the end of 1899.


def in_seconds(times: NDArray[np.float64], name: object) -> NDArray[np.float64]:
    """Numbers that are none of these, such as a counter's, stay as they are."""
    low, high = np.fmin.reduce(times, initial=np.inf), np.fmax.reduce(times, initial=-np.inf)
    for scale in (1, 10**4, 10**6):  # Days, minutes or seconds, written as 20240131...
        is_in_range = 1900_01_01 * scale <= low <= high < 2100_00_00 * scale
        if is_in_range and (spelled := _from_digits(times, scale)) is not None:
            return spelled
    if 1e11 <= high < 1e20:
        return _from_fractions(times, float(high))
    if "date" in str(name).lower() and 20_000 <= low <= high < 80_000:
        return np.round((times - _SPREADSHEET_1970) * 86_400, 3)
    return times


def _from_fractions(times: NDArray[np.float64], high: float) -> NDArray[np.float64]:
    """From 1973 to 2286, seconds have 9 or 10 digits, milliseconds 12 or 13, and so on. If every
    time is of such a length, each has its own unit, as in logs that were joined."""
    thousands = int(np.log10(high) - 8) // 3
    if not (times < 1e8 * 1000.0**thousands).any():
        return times / 1000.0**thousands
    with np.errstate(divide="ignore", invalid="ignore"):
        own, spare_digits = np.divmod(np.log10(times) - 8, 3)
    is_mixed = (((own >= 0) & (spare_digits < 2)) | np.isnan(own)).all()
    return times / 1000.0 ** (np.where(np.isnan(own), thousands, own) if is_mixed else thousands)


def _from_digits(times: NDArray[np.float64], scale: int) -> NDArray[np.float64] | None:
    """None unless every one is a real date and time."""
    digits, clock = np.divmod(np.nan_to_num(times, nan=1970_01_01 * scale).astype(np.int64), scale)
    year, month, day = _pairs(digits)
    hour, minute, second = _pairs(clock * (10**6 // scale))
    months = ((year - 1970) * 12 + month - 1).astype("datetime64[M]")
    days = months.astype("datetime64[D]") + (day - 1).astype("timedelta64[D]")
    is_real = (month >= 1) & (month <= 12) & (days.astype("datetime64[M]") == months)
    if not (is_real & (hour < 24) & (minute < 60) & (second < 60)).all() or (times % 1 > 0).any():
        return None
    seconds = ((days.astype(np.int64) * 24 + hour) * 60 + minute) * 60 + second
    found: NDArray[np.float64] = np.where(np.isnan(times), np.nan, seconds)
    return found


def _pairs(digits: NDArray[np.int64]) -> tuple[NDArray[np.int64], ...]:
    return digits // 10_000, digits // 100 % 100, digits % 100
