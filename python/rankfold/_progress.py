"""Watching a fit: a bar that appears only once it has proved slow, and a deadline."""

import sys
import threading
import time
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from contextvars import ContextVar

lazy from tqdm import tqdm

from rankfold import _core

_QUIET_SECONDS = 1.0
_deadline: ContextVar[float | None] = ContextVar("deadline", default=None)


class OutOfTimeError(Exception):
    pass


@contextmanager
def fits_until(deadline: float) -> Iterator[None]:
    """A fit without a bar that ends an epoch after this `time.monotonic` raises OutOfTimeError."""
    token = _deadline.set(deadline)
    try:
        yield
    finally:
        _deadline.reset(token)


def counted[T](
    steps: Iterable[T], total: int | None, unit: str, wanted: bool | None
) -> Iterable[T]:
    """The steps, with a bar as `progress_bar` shows one."""
    if not is_watched(wanted):
        return steps
    delay = 0 if wanted else _QUIET_SECONDS
    bar: Iterable[T] = tqdm(steps, total=total, unit=unit, delay=delay, leave=False)
    return bar


@contextmanager
def progress_bar(
    wanted: bool | None, title: str, epochs: int
) -> Iterator[Callable[[_core.Epoch], None] | None]:
    """Yields what to call after each epoch, or None if nothing is watching."""
    if not is_watched(wanted):
        yield None if _deadline.get() is None else _check_deadline
        return

    show_at = time.monotonic() + (0 if wanted else _QUIET_SECONDS)
    bar = None

    def on_epoch(epoch: _core.Epoch) -> None:
        nonlocal bar
        if time.monotonic() < show_at:
            return
        if bar is None:  # The text bar needs no widgets in a notebook.
            bar = tqdm(desc=title, total=epochs, initial=epoch.number, unit="epoch")
        scores = {
            "train RMSE": epoch.train_rmse,
            "validation RMSE": epoch.validation_rmse,
            "validation NDCG@10": epoch.validation_ndcg,
        }
        shown = [f"{name} {score:.4f}" for name, score in scores.items() if score is not None]
        bar.set_postfix_str(", ".join(shown) or f"loss {epoch.loss:.4g}", refresh=False)
        bar.update(epoch.number - bar.n)

    try:
        yield on_epoch
    finally:
        if bar is not None:
            bar.close()


def _check_deadline(_: _core.Epoch) -> None:
    if (deadline := _deadline.get()) is not None and time.monotonic() > deadline:
        raise OutOfTimeError


def is_watched(wanted: bool | None = None) -> bool:
    if wanted is not None:
        return wanted
    if threading.current_thread() is not threading.main_thread():
        return False
    return "ipykernel" in sys.modules or (sys.stderr is not None and sys.stderr.isatty())
