"""A progress bar that appears only once a fit has proved slow."""

from __future__ import annotations

import sys
import threading
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager

from rankfold import _core

_QUIET_SECONDS = 1.0


@contextmanager
def progress_bar(
    wanted: bool | None, title: str, epochs: int
) -> Iterator[Callable[[_core.Epoch], None] | None]:
    """Yields what to call after each epoch, or None if no one is watching."""
    if not (_is_watched() if wanted is None else wanted):
        yield None
        return

    show_at = time.monotonic() + (0 if wanted else _QUIET_SECONDS)
    bar = None

    def on_epoch(epoch: _core.Epoch) -> None:
        nonlocal bar
        if time.monotonic() < show_at:
            return
        if bar is None:
            from tqdm import tqdm  # Its text bar needs no widgets in a notebook.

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


def _is_watched() -> bool:
    if threading.current_thread() is not threading.main_thread():
        return False
    return "ipykernel" in sys.modules or (sys.stderr is not None and sys.stderr.isatty())
