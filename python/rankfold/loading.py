"""A saved model, opened. docs/model-file.md describes the file."""

import os
from typing import Any

from rankfold import _core, _options
from rankfold._base import KINDS


def load(path: str | os.PathLike[str], *, mapped: bool = True, threads: int | None = None) -> Any:
    """Open a model that Python or C++ saved, with its options. No code in the file is run.

    Parameters
    ----------
    path : str or path
    mapped : bool
        Use the file's own memory, which processes then share. While the model lives the file may
        be saved over, moved or deleted, but not written into, as ``cp`` would.
    threads : int, optional
        For this call, and the model's own.

    Raises
    ------
    ModelFileError
        If the file is truncated, altered, not a model, or from a newer release.
    """
    file, is_mapped = _options.path(path), _options.flag("mapped", mapped)
    model = _core.load(file, is_mapped, _options.threads(threads))
    return KINDS[model.options.name]._of(model, threads)
