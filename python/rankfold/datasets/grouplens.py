"""The MovieLens sets, downloaded from GroupLens once and kept."""

import os
import sys
from pathlib import Path
from typing import Any, NamedTuple
lazy import zipfile

lazy import pyarrow as pa

from rankfold import _extras, _options
from rankfold._progress import is_watched
from rankfold.ratings import Ratings
from rankfold.reading import read_ratings, read_table

URL = "https://files.grouplens.org/datasets/movielens/"

TERMS = """\
MovieLens belongs to GroupLens Research, at the University of Minnesota. Its licence lets you use it
for research, if you credit it (Harper and Konstan 2015) and imply no endorsement. Commercial use
needs GroupLens's permission, and for most of the sets so does passing the data on.
The terms that bind you are in the archive's README, and at https://grouplens.org/datasets/movielens/"""


class _Files(NamedTuple):
    ratings: str = "ratings.csv"
    movies: str = "movies.csv"
    encoding: str = "utf-8"  # Of the movies.


_SETS = {
    "100k": _Files("u.data", "u.item", "latin-1"),
    "1m": _Files("ratings.dat", "movies.dat", "latin-1"),
    "10m": _Files("ratings.dat", "movies.dat"),
    **dict.fromkeys(("20m", "25m", "32m", "latest-small", "latest"), _Files()),
}


def movielens(
    size: str = "100k", *, cache: str | os.PathLike[str] | None = None, url: str = URL
) -> Ratings:
    """The ratings of a MovieLens set, with their times. A download first prints the licence terms.

    Parameters
    ----------
    size : {"100k", "1m", "10m", "20m", "25m", "32m", "latest-small", "latest"}
    cache : str or path, optional
        The folder for the archives. By default ``RANKFOLD_CACHE``, or else the user's cache folder.
    url : str
        Of a folder that has the archives, such as a mirror's.

    Examples
    --------
    >>> ratings = rf.datasets.movielens("1m")  # doctest: +SKIP
    """
    archive, files = _fetch(size, cache, url)
    return read_ratings(archive, member=files.ratings)


def movielens_movies(
    size: str = "100k", *, cache: str | os.PathLike[str] | None = None, url: str = URL
) -> pa.Table:
    """The same set's films, as a table of ``item``, ``title`` and, but for 100k, ``genres``."""
    archive, files = _fetch(size, cache, url)
    has_header = files.movies.endswith(".csv")
    movies = read_table(archive, member=files.movies, encoding=files.encoding, header=has_header)
    names = ["item", "title"] if files.movies == "u.item" else ["item", "title", "genres"]
    return movies.select(range(len(names))).rename_columns(names)


def _fetch(size: str, cache: str | os.PathLike[str] | None, url: str) -> tuple[Path, _Files]:
    files = _options.choice("size", str(size).lower(), _SETS)
    pooch = _extras.load("pooch", "downloading MovieLens")
    folder = Path(cache or os.environ.get("RANKFOLD_CACHE") or pooch.os_cache("rankfold"))
    name = f"ml-{size.lower()}.zip"

    def download(source: str, file: str, fetcher: Any) -> None:
        print(f"Downloading {source} to {folder}\n{TERMS}", file=sys.stderr)
        pooch.HTTPDownloader(progressbar=is_watched())(source, file, fetcher)
        if not zipfile.is_zipfile(file):  # Such as a proxy's page, which must not be kept.
            raise OSError(f"{source} did not send a whole zip file")

    # No checksum is pinned. Each file's own CRC is checked whenever it is read.
    fetcher = pooch.Pooch(_options.path(folder), url.rstrip("/") + "/", {name: None})
    return Path(fetcher.fetch(name, downloader=download)), files
