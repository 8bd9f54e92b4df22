"""Outsized input gets a right answer or a clear error, in little memory."""

import textwrap

import numpy as np
import pytest
from helpers import linux_only, run_python, same_bits
from numpy.testing import assert_array_equal

import rankfold as rf

LONG = 10**8
ROWS = {
    "csv": b"user,item,rating\n" + b"".join(b"%d,1,3\n" % user for user in range(500)),
    "jsonl": b"".join(b'{"user":%d,"item":1,"rating":3}\n' % user for user in range(501)),
}


def run_capped(code):
    """With 1 GB of address space beyond what the libraries and their threads have taken."""
    start = """
        import resource, numpy as np, pytest, rankfold as rf
        from helpers import address_space, resident_memory
        table = rf.datasets.generate(9000, 2000, 300_000)
        model = rf.SGD(epochs=1, threads=2).fit(table)
        model.recommend_all([0])
        resource.setrlimit(resource.RLIMIT_AS, (address_space() + 2**30, -1))
    """
    few_threads = {"OMP_NUM_THREADS": "2", "ARROW_DEFAULT_MEMORY_POOL": "system"}
    return run_python(textwrap.dedent(start) + textwrap.dedent(code), **few_threads)


@linux_only
class TestUnderACap:
    def test_huge_options_and_ids(self):
        code = f"""
            with pytest.raises(ValueError, match="rank must be from 1 to 4096"):
                rf.ALS(rank=10**9)
            assert len(model.recommend(0, 2**40, include_seen=True)[0]) == len(model.items_)
            assert len(model.similar_items(0, 2**40)[0]) == len(model.items_) - 1
            assert model.recommend_all([0, 1], 2**40) == model.recommend_all([0, 1], 2000)
            with pytest.raises(rf.UnknownIdError) as caught:
                model.similar_items("x" * {LONG})
            assert len(str(caught.value)) < 5000
            ids = np.array([2**63, 2**64 - 1], np.uint64)
            model.update({{"user": ids, "item": ids[::-1], "rating": [5, 1]}})
            print(model.recommend(ids[0], among=ids)[0].tolist())
        """
        assert run_capped(code) == str([2**63])

    @pytest.mark.parametrize(
        ("rows", "filler", "problem"),
        [
            (b"", b"x", "line 1 is longer than the limit"),
            (b"", b" ", "is empty"),
            (ROWS["csv"], b"x", "line 502: this line is too long"),
            (ROWS["csv"], b",", "line 502: this line is too long"),
            (ROWS["csv"], b"\xff", "line 502: this is not utf-8"),
            (ROWS["jsonl"], b"[", "line 502: this line is too long"),
        ],
        ids=["first", "blank", "cell", "cells", "binary", "json"],
    )
    def test_a_line_of_100_mb(self, tmp_path, rows, filler, problem):
        (path := tmp_path / "long.txt").write_bytes(rows + filler * LONG)
        code = f"""
            with pytest.raises(ValueError) as caught:
                rf.read_ratings({str(path)!r})
            print(caught.value)
        """
        assert problem in run_capped(code)
        path.unlink()

    def test_top_ten_for_200_000_users_and_as_many_items(self):
        code = """
            ids = np.arange(200_000).repeat(3)
            rng = np.random.default_rng(0)
            table = {"user": ids, "item": rng.permutation(ids), "rating": rng.random(len(ids))}
            model = rf.SGD(epochs=2).fit(rf.Ratings(table, duplicates="latest"))
            print(len(model.users_), len(model.items_), len(model.recommend_all()))
            assert resident_memory(at_peak=True) < 10**9
        """
        assert run_capped(code) == "200000 200000 2000000"


@linux_only
def test_a_thousand_fits_leave_nothing_behind():
    code = """
        import pickle, rankfold as rf
        from helpers import MODELS, make, resident_memory
        table = rf.datasets.generate(200, 100, 4000)
        def work(rounds):
            for k in range(rounds):
                model = make(MODELS[k % len(MODELS)], epochs=2, rank=16, text_rank=4).fit(table)
                pickle.loads(pickle.dumps(model)).recommend_all()
            return resident_memory()
        warm = work(140)
        print(work(1000) - warm)
    """
    assert int(run_python(code)) < 2 << 20  # The models come to 50 MB.


def misaligned(array):
    room = np.empty(array.nbytes + 1, np.uint8)[1:].view(array.dtype).reshape(array.shape)
    room[...] = array
    return room


@pytest.mark.parametrize(
    "recast",
    [
        lambda array: np.broadcast_to(array, array.shape),
        lambda array: array.repeat(3, axis=0)[::3],
        lambda array: array[::-1].copy(order="F")[::-1],
        lambda array: array.astype(array.dtype.newbyteorder()),
        lambda array: array.astype(np.float16),
        lambda array: array.astype(object),
        np.ma.array,
        misaligned,
    ],
    ids=[
        "read-only",
        "strided",
        "reversed",
        "swapped",
        "half",
        "objects",
        "masked",
        "misaligned",
    ],
)
def test_arrays_of_any_layout_and_type_give_the_same_results(columns, recast):
    ratings = rf.Ratings(columns)
    users, items = ratings.users, ratings.items
    rng = np.random.default_rng(0)
    start = [rng.integers(-4, 5, (len(ids), 4)).astype(np.float32) / 16 for ids in (users, items)]

    def results(form):
        table = {name: form(column) for name, column in columns.items()}
        model = rf.SGD(rank=4, epochs=2, init=tuple(map(form, start)))
        model.fit(table | {"weight": table["rating"]})
        by_vectors = rf.ContentBased().fit(table, item_vectors=(form(items), form(start[1])))
        yield model.predict(table["user"], table["item"])
        yield model.predict(form(np.c_[users[:9], items[:9]]))
        yield model.recommend_all(form(users), among=form(items[::2]), exclude=form(items[:9]))[
            "item"
        ]
        yield rf.Popular().fit(table).recommend(ratings=form(items[:9]))[0]
        yield by_vectors.item_factors_

    for found, expected in zip(results(recast), results(np.asarray), strict=True):
        assert_array_equal(found, expected)


@pytest.mark.parametrize("role", ["user", "rating"])
@pytest.mark.parametrize("kind", [complex, "datetime64[s]", "timedelta64[s]", "V8", "f8,f8"])
def test_arrays_of_the_wrong_kind_are_refused(columns, role, kind):
    model = rf.SGD(epochs=1).fit(columns)
    with pytest.raises((ValueError, TypeError), match=role):
        model.fit(columns | {role: np.arange(12_000).astype(kind)})
    assert same_bits(model, rf.SGD(epochs=1).fit(columns))


def test_masked_ratings_are_not_rated():
    rows = np.ma.masked_equal([[1, 1, 4], [2, 1, 9]], 9)
    for table in (rows, dict(zip(["user", "item", "rating"], rows.T, strict=True))):
        with pytest.warns(rf.RatingsWarning, match="left out 1 row"):
            assert rf.Ratings(table).users.tolist() == [1]
