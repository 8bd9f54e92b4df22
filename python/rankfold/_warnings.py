"""What the package warns of."""

import inspect
import warnings


class RatingsWarning(UserWarning):
    """Some rows were left out, merged or repaired, or are not there to be kept out of lists."""


class LeakWarning(RatingsWarning):
    """Some test pairs were in the training set."""


def warn_of_unrated(count: int) -> None:
    if count:
        warn(f"left out {_rows(count)} with no rating")


def warn_of_repeats(count: int) -> None:
    if count:
        warn(
            f"left out {_rows(count)} for a later rating of the same user and item; "
            "duplicates= sets another rule"
        )


def _rows(count: int) -> str:
    return "1 row" if count == 1 else f"{count} rows"


def warn(text: str, kind: type[Warning] = RatingsWarning) -> None:
    """Warns at the first line of the caller's own code."""
    level, frame = 1, inspect.currentframe()
    while frame is not None and frame.f_globals.get("__name__", "").split(".")[0] == __package__:
        level, frame = level + 1, frame.f_back
    warnings.warn(text, kind, stacklevel=level)
