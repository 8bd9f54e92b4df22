"""Downloads, from a server on this machine with small archives laid out as GroupLens's are."""

import functools
import http.server
import threading
import zipfile

import pytest
from helpers import rows

import rankfold as rf

ARCHIVES = {
    "100k": {
        "ml-100k/u.data": b"1\t2\t4\t881250949\n",
        "ml-100k/u1.base": b"9\t9\t1\t881250949\n",
        "ml-100k/u.item": b"2|Caf\xe9, The (1995)|01-Jan-1995||0|1\n",
    },
    "1m": {
        "ml-1m/ratings.dat": b"1::2::4::881250949\n",
        "ml-1m/movies.dat": b"2::Caf\xe9, The (1995)::Drama|War\n",
    },
    "latest-small": {
        "ml-latest-small/ratings.csv": b"userId,movieId,rating,timestamp\r\n1,2,4.0,881250949\r\n",
        "ml-latest-small/movies.csv": 'movieId,title,genres\n2,"Café, The (1995)",War\n'.encode(),
    },
}


@pytest.fixture
def site(tmp_path, monkeypatch):
    """The folder that is served, and the options that download from it."""
    monkeypatch.setenv("no_proxy", "127.0.0.1")
    monkeypatch.setenv("RANKFOLD_CACHE", str(tmp_path / "cache"))
    monkeypatch.setattr(http.server.SimpleHTTPRequestHandler, "log_message", lambda *_: None)
    handler = functools.partial(http.server.SimpleHTTPRequestHandler, directory=tmp_path)
    with http.server.HTTPServer(("127.0.0.1", 0), handler) as server:
        threading.Thread(target=server.serve_forever, args=[0.01]).start()
        yield tmp_path, {"url": f"http://127.0.0.1:{server.server_port}"}
        server.shutdown()


@pytest.mark.parametrize("size", ARCHIVES)
def test_a_set_is_downloaded_once_with_its_terms(site, size, capsys):
    folder, options = site
    with zipfile.ZipFile(served := folder / f"ml-{size}.zip", "w") as archive:
        for name, content in ARCHIVES[size].items():
            archive.writestr(name, content)
    assert rows(rf.datasets.movielens(size, **options)) == [(1, 2, 4, 881250949)]
    assert "Commercial use" in capsys.readouterr().err

    served.unlink()
    [movie] = rf.datasets.movielens_movies(size.upper(), **options).to_pylist()
    assert (movie["item"], movie["title"]) == (2, "Café, The (1995)")
    assert capsys.readouterr().err == ""


def test_a_failed_download_is_not_kept(site):
    folder, options = site
    with pytest.raises(OSError, match="404"):
        rf.datasets.movielens("1m", **options)
    (folder / "ml-1m.zip").write_text("<html>Please sign in</html>")
    with pytest.raises(OSError, match="whole zip"):
        rf.datasets.movielens("1m", **options)
    assert list((folder / "cache").iterdir()) == []
    with pytest.raises(ValueError, match="size must be one of 100k"):
        rf.datasets.movielens("2m", **options)
