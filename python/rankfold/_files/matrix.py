"""MATLAB and MatrixMarket files, through SciPy."""

import io
from typing import Any

lazy import scipy.io

from rankfold._files.grid import Request, named_errors
from rankfold._files.source import Source

SUFFIXES = (".mat", ".mtx")


def read_matrix(source: Source, request: Request) -> Any:
    """A NumPy array, or a sparse one."""
    request.refuse(source.name, "sep", "header", "sheet")
    if source.suffix == ".mat":
        with named_errors(source.name):
            return _read_mat(io.BytesIO(source.read()), request.variable)
    request.refuse(source.name, "variable")
    text = source.text(request.encoding).data[:].replace(b",", b".")  # SciPy would read 4,5 as 4.
    try:
        return scipy.io.mmread(io.BytesIO(text), spmatrix=False)
    except (ValueError, OverflowError) as error:
        raise ValueError(f"{source.name}: {error}") from None


def _read_mat(file: io.BytesIO, variable: str | None) -> Any:
    try:
        contents = scipy.io.loadmat(file, variable_names=variable and [variable], spmatrix=False)
    except NotImplementedError:
        raise ValueError("version 7.3 files cannot be read: save it with '-v7'") from None
    except MemoryError:
        raise
    except Exception as error:  # SciPy raises many kinds on a damaged file.
        raise ValueError(f"this is not a whole MATLAB file ({error})") from None
    matrices = [value for name, value in contents.items() if not name.startswith("__")]
    if len(matrices) != 1:
        names = ", ".join(name for name, _, _ in scipy.io.whosmat(file))
        raise ValueError(f"choose one of its matrices with variable=: {names}")
    return matrices[0]
