"""Ratings and side data from files."""

import os
from typing import Any

lazy import pyarrow as pa

from rankfold import _options
from rankfold._roles import Choice
from rankfold._table import Notation
from rankfold.ratings import Ratings, build
lazy from rankfold._files import matrix
lazy from rankfold._files.formats import open_grid
lazy from rankfold._files.grid import Request, named_errors
lazy from rankfold._files.rating_table import long_table
lazy from rankfold._files.side_table import side_table, table_of_matrix
lazy from rankfold._files.source import open_source
lazy from rankfold._files.wide_table import wide_table


def read_ratings(
    path: str | os.PathLike[str],
    *,
    user: Choice = None,
    item: Choice = None,
    rating: Choice = None,
    time: Choice = None,
    weight: Choice = None,
    duplicates: str | None = None,
    wide: bool = False,
    missing: Any = None,
    decimal: str | None = None,
    dayfirst: bool | None = None,
    sep: str | None = None,
    header: bool | None = None,
    encoding: str = "utf-8",
    sheet: str | int | None = None,
    member: str | None = None,
    variable: str | None = None,
    threads: int | None = None,
) -> Ratings:
    """Read delimited text, JSON Lines, Parquet, a spreadsheet, the Netflix Prize's blocks, or a
    MATLAB or MatrixMarket matrix.

    Parameters
    ----------
    path : str or path
        It may be compressed (``.gz``, ``.zip``, ``.bz2``, ``.zst``, ``.lz4``), or a folder of
        Parquet files.
    user, item, rating, time, weight, duplicates, missing, decimal, dayfirst, threads
        As for `Ratings`. Without a header, the columns are user, item, rating and time.
    wide : bool
        Whether it has a row for each user and a column for each item.
    sep : str, optional
        By default found from the first lines: a tab, ``::``, ``;``, ``|``, a comma or spaces.
    header : bool, optional
        Whether the first row names the columns. By default its contents decide.
    encoding : str
    sheet, member, variable : str, optional
        The sheet of a workbook, the file in a ``.zip`` or the matrix in a ``.mat``, if there are
        several.

    Examples
    --------
    >>> ratings = rf.read_ratings("ratings.csv")  # doctest: +SKIP
    >>> survey = rf.read_ratings("survey.xlsx", wide=True, missing=99)  # doctest: +SKIP
    >>> train = rf.read_ratings("movie_data.mat", variable="train")  # doctest: +SKIP
    """

    chosen = {"user": user, "item": item, "rating": rating, "time": time, "weight": weight}
    notation, wide = Notation.of(missing, decimal, dayfirst), _options.flag("wide", wide)
    request = Request(
        None if wide else chosen, sep, header, encoding, sheet, variable, notation.missing, threads
    )
    source = open_source(_options.path(path), member)
    is_matrix = source.suffix in matrix.SUFFIXES
    for role, choice in chosen.items():
        if choice is not None and (is_matrix or (wide and role != "user")):
            raise ValueError(f"{role}= does not apply to a matrix such as {source.name}")

    if is_matrix:
        cells = matrix.read_matrix(source, request)
        with named_errors(source.name):
            return Ratings.from_matrix(
                cells, duplicates=duplicates, missing=missing, threads=threads
            )
    grid = open_grid(source, request)
    if wide and header is None and not grid.has_header:
        raise ValueError(f"{grid.name}: the first row may be item ids or ratings: set header=")
    table = wide_table(grid, user, notation) if wide else long_table(grid, chosen, notation)
    return Ratings._of(build(table, duplicates, threads))


def read_table(
    path: str | os.PathLike[str],
    *,
    id: str | int | None = None,
    missing: Any = None,
    decimal: str | None = None,
    dayfirst: bool | None = None,
    sep: str | None = None,
    header: bool | None = None,
    encoding: str = "utf-8",
    sheet: str | int | None = None,
    member: str | None = None,
    variable: str | None = None,
) -> pa.Table:
    """Read side data, such as items' titles, from any kind of file that `read_ratings` reads.

    The first column of the result is the id. Another column of text becomes numbers or dates if
    all of its cells are; empty cells are null. Without a header the names are ``id``, ``1``, ``2``
    and so on.

    Parameters
    ----------
    path : str or path
    id : str or int, optional
        The name or position of the ids. By default the first column, unless that plainly holds
        something else and another is named as ids are.
    missing : number, str or list of them, optional
        A cell that is to be null.
    decimal, dayfirst, sep, header, encoding, sheet, member, variable
        As for `read_ratings`.

    Examples
    --------
    >>> movies = rf.read_table("movies.csv")  # doctest: +SKIP
    """

    notation = Notation.of(missing, decimal, dayfirst)
    request = Request(None, sep, header, encoding, sheet, variable, notation.missing)
    source = open_source(_options.path(path), member)
    if source.suffix in matrix.SUFFIXES:
        return table_of_matrix(source.name, matrix.read_matrix(source, request), id, notation)
    return side_table(open_grid(source, request), id, notation)
