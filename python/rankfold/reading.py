"""Ratings and side data from files."""

from __future__ import annotations

import os
from pathlib import Path
from typing import TYPE_CHECKING, Any

from rankfold import _options
from rankfold._roles import Choice
from rankfold.ratings import Ratings, build

if TYPE_CHECKING:
    import pyarrow as pa


def read_ratings(
    path: str | os.PathLike[str],
    *,
    user: Choice = None,
    item: Choice = None,
    rating: Choice = None,
    time: Choice = None,
    weight: Choice = None,
    sep: str | None = None,
    header: bool | None = None,
    encoding: str = "utf-8",
    duplicates: str | None = None,
    variable: str | None = None,
    threads: int | None = None,
) -> Ratings:
    """Read a delimited text file, a MATLAB ``.mat`` file or a MatrixMarket ``.mtx`` file.

    Parameters
    ----------
    path : str or path
        Text files may be compressed (``.gz``, ``.bz2``, ``.zst``).
    user, item, rating, time, weight, duplicates, threads
        As for `Ratings`. Without a header, the columns are user, item, rating and time.
    sep : str, optional
        By default found from the first lines: a tab, ``::``, ``;``, ``|``, a comma or spaces.
    header : bool, optional
        Whether the first row names the columns. By default its contents decide.
    encoding : str
    variable : str, optional
        The matrix to read from a ``.mat`` file that holds several.

    Examples
    --------
    >>> ratings = rf.read_ratings("ratings.csv")  # doctest: +SKIP
    >>> train = rf.read_ratings("movie_data.mat", variable="train")  # doctest: +SKIP
    """
    path = Path(path).expanduser()
    chosen = {"user": user, "item": item, "rating": rating, "time": time, "weight": weight}
    is_mat = path.suffix.lower() == ".mat"
    if variable is not None and not is_mat:
        raise ValueError(f"variable= applies only to .mat files, not to {path}")
    path.open("rb").close()  # The same error for a missing file, whichever library would read it.

    if is_mat or path.name.lower().endswith((".mtx", ".mtx.gz", ".mtx.bz2")):
        for name, value in (*chosen.items(), ("sep", sep), ("header", header)):
            if value is not None:
                raise ValueError(f"{name}= does not apply to a matrix file such as {path}")
        try:
            matrix = _read_mat(path, variable) if is_mat else _read_matrix_market(path)
            return Ratings.from_matrix(matrix, duplicates=duplicates, threads=threads)
        except (ValueError, OSError, EOFError, OverflowError) as error:
            raise ValueError(f"{path}: {error}") from None

    from rankfold._delimited import read_delimited

    table = read_delimited(path, chosen, *_layout_options(sep, header), encoding)
    return Ratings._of(build(table, duplicates, threads))


def read_table(
    path: str | os.PathLike[str],
    *,
    sep: str | None = None,
    header: bool | None = None,
    encoding: str = "utf-8",
) -> pa.Table:
    """Read side data, such as item texts, from delimited text whose first column is the id.

    Ids are read as `read_ratings` reads them. Another column becomes numbers if all of its cells
    are; empty cells are null. Without a header the names are ``id``, ``1``, ``2`` and so on. The
    options are those of `read_ratings`.

    Examples
    --------
    >>> movies = rf.read_table("movies.csv")  # doctest: +SKIP
    """
    from rankfold._side_table import read_side_table

    path = Path(path).expanduser()
    path.open("rb").close()
    return read_side_table(path, *_layout_options(sep, header), encoding)


def _layout_options(sep: str | None, header: bool | None) -> tuple[str | None, bool | None]:
    if sep is not None and (not isinstance(sep, str) or not sep or set(sep) & set('"\r\n')):
        raise ValueError(f"sep must be text without quotes or line ends, not {sep!r}")
    return sep, None if header is None else _options.flag("header", header)


def _read_mat(path: Path, variable: str | None) -> Any:
    import scipy.io

    try:
        contents = scipy.io.loadmat(path, variable_names=variable and [variable], spmatrix=False)
    except NotImplementedError:
        raise ValueError("version 7.3 files cannot be read: save it with '-v7'") from None
    except MemoryError:
        raise
    except Exception as error:  # SciPy raises many kinds on a damaged file.
        raise ValueError(f"this is not a whole MATLAB file ({error})") from None
    matrices = [value for name, value in contents.items() if not name.startswith("__")]
    if len(matrices) != 1:
        names = ", ".join(name for name, _, _ in scipy.io.whosmat(path))
        raise ValueError(f"choose one of its matrices with variable=: {names}")
    return matrices[0]


def _read_matrix_market(path: Path) -> Any:
    import scipy.io

    return scipy.io.mmread(path, spmatrix=False)
