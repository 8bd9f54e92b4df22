import datetime
import decimal
import pickle
from collections import defaultdict

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest
import scipy.sparse
from helpers import arrays, rows
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_array_equal

import rankfold as rf

TABLE = {"userId": ["bob", "ann", "bob"], "movie_id": [20, 10, 10], "Stars": [0.0, 4.5, -2.0]}
ROWS = [("ann", 10, 4.5), ("bob", 10, -2.0), ("bob", 20, 0.0)]


@pytest.mark.parametrize(
    "form",
    [
        dict,
        pd.DataFrame,
        pl.DataFrame,
        pa.table,
        pa.record_batch,
        rf.Ratings,
        lambda t: pd.DataFrame(t, dtype=object, index=[5, 3, 9]),
        lambda t: pd.DataFrame(t).astype("category"),
        lambda t: pd.DataFrame(t).convert_dtypes(),
        lambda t: pd.DataFrame(t).iloc[:, ::-1].assign(note=[{}, None, 3]),
        lambda t: pl.DataFrame(t).cast({"userId": pl.Categorical, "movie_id": pl.UInt64}),
        lambda t: pa.concat_tables([pa.table(t)] * 2).slice(1, 3),
        lambda t: pa.table({name: column * 2 for name, column in t.items()}).slice(3),
        lambda t: {name: np.array(column) for name, column in t.items()},
        lambda t: list(zip(*t.values(), strict=True)),
    ],
)
def test_every_kind_of_table_gives_the_same_ratings(form):
    assert rows(rf.Ratings(form(TABLE))) == ROWS


def test_columns_can_be_chosen():
    table = {"a": [1], "b": [2], "rating": [3], "score": [4], "weight": [5]}
    assert rows(rf.Ratings(table, user="b", item=0, rating="score")) == [(2, 1, 4, 5)]
    assert rows(rf.Ratings(table, user="a", item="b", rating=False, weight=False)) == [(1, 2, 1)]


def test_an_id_column_is_preferred_to_a_name():
    table = {"title": ["Up"], "username": ["ann"], "movieId": [2], "user_id": [1], "rating": [3]}
    assert rows(rf.Ratings(table)) == [(1, 2, 3)]


@pytest.mark.parametrize(
    ("changes", "options", "message"),
    [
        ({"score": [1, 2]}, {}, "could be any of 'rating', 'score': choose with rating="),
        ({"user": None, "who": [1, 2]}, {}, "no user column among .* name it with user="),
        ({"rating": None, "mark": [None, "2"]}, {}, "'mark' may be it"),
        ({}, {"time": "when"}, "time='when' does not pick one"),
        ({}, {"user": "item", "item": 1}, "must be different columns"),
        ({}, {"duplicates": "first"}, "duplicates must be one of latest, mean, sum, error"),
        ({"item": [1]}, {}, "differ in length"),
        ({"user": [], "item": [], "rating": []}, {}, "there are no ratings"),
        ({"rating": [None, np.nan]}, {}, "there are no ratings"),
        ({"rating": [1, "five"]}, {}, "row 1, column 'rating': found 'five', but a rating must"),
        ({"rating": [1, 1e300]}, {}, r"row 1, column 'rating': found 1e\+300"),
        ({"user": ["a", None]}, {}, "row 1, column 'user': found None, but the id is missing"),
        ({"user": ["a", ""]}, {}, "the id is missing"),
        ({"user": [1, np.nan]}, {}, "the id is missing"),
        ({"user": [1, 1.5]}, {}, "row 1, column 'user': found 1.5"),
        ({"user": np.array([1, 2.0**53])}, {}, "lost digits"),
        ({"user": np.array([1, 2.0**24], np.float32)}, {}, "lost digits"),
        ({"user": [True, False]}, {}, "an id must be an integer or a string"),
        ({"user": ["a", b"b"]}, {}, "row 1, column 'user'"),
        ({"user": ["a", "x" * 4097]}, {}, "at most 4096 bytes"),
        ({"weight": [1, -1]}, {}, "row 1, column 'weight': found -1"),
        ({"time": [1, None]}, {}, "row 1, column 'time'"),
    ],
)
def test_bad_tables_get_a_message_that_names_the_cause(changes, options, message):
    table = {"user": [1, 2], "item": [3, 4], "rating": [5, 6]} | changes
    with pytest.raises(ValueError, match=message):
        rf.Ratings(
            {name: column for name, column in table.items() if column is not None}, **options
        )


def test_a_path_is_not_a_frame():
    with pytest.raises(TypeError, match="use read_ratings"):
        rf.Ratings("ratings.csv")


def test_a_mapping_is_not_a_column():
    with pytest.raises(TypeError, match="one-dimensional sequence"):
        rf.Ratings(pd.DataFrame(TABLE).to_dict())


def test_unrated_rows_take_their_ids_and_gaps_with_them():
    table = {
        "user": [1, 2, None],
        "item": ["a", "b", None],
        "rating": [5, None, np.nan],
        "time": [1, 2, None],
    }
    with pytest.warns(rf.RatingsWarning, match="2 rows with no rating"):
        ratings = rf.Ratings(table)
    assert (rows(ratings), list(ratings.users), list(ratings.items)) == (
        [(1, "a", 5, 1)],
        [1],
        ["a"],
    )


@pytest.mark.parametrize(
    ("given_ids", "returned"),
    [
        ([7, "7", "007", "+7", "-0"], ["7", "+7", "-0", "007"]),
        (np.array([2**64 - 1, 3], np.uint64), [3, 2**64 - 1]),
        ([10**30, 3], [3, 10**30]),
        ([10**60, -3], [-3, 10**60]),
        (pa.array([decimal.Decimal(12)]), [12]),
    ],
)
def test_ids_come_back_as_given(given_ids, returned):
    ratings = rf.Ratings({"user": given_ids, "item": np.arange(len(given_ids))})
    assert ratings.users.tolist() == returned
    assert ratings.to_arrow()["user"].unique().to_pylist() == returned


@pytest.mark.parametrize(
    "times",
    [
        [86400],
        ["86400"],
        ["1970-01-02"],
        ["1970-01-02T01:00:00+01:00"],
        [datetime.date(1970, 1, 2)],
        np.array(["1970-01-02"], "datetime64[ns]"),
        pd.Series(pd.to_datetime(["1970-01-02 09:00"]).tz_localize("Asia/Seoul")),
    ],
)
def test_dates_become_seconds(times):
    assert rows(rf.Ratings({"user": [1], "item": [2], "time": times})) == [(1, 2, 1, 86400)]


def test_repeated_pairs():
    table = {"user": [1, 1, 1], "item": [2, 2, 2], "rating": [1, 6, 2]}
    with pytest.warns(rf.RatingsWarning, match="left out 2 rows for a later rating"):
        assert rows(rf.Ratings(table)) == [(1, 2, 2)]
    with pytest.raises(ValueError, match="user 1 and item 2 is repeated in 3 rows"):
        rf.Ratings(table, duplicates="error")
    with pytest.raises(ValueError, match="add up to more"):
        rf.Ratings(table | {"rating": [3e38] * 3}, duplicates="sum")
    assert rows(rf.Ratings(table | {"weight": [1, 1, 2]}, duplicates="mean")) == [(1, 2, 2.75, 4)]
    assert rows(rf.Ratings(table, rating=False)) == [(1, 2, 3)]


ids = st.integers(0, 3) | st.sampled_from(["1", "01", "a", "é", -(2**63), 2**63 - 1, 2**63, 10**25])


@given(
    st.lists(st.tuples(ids, ids, st.integers(-5, 5), st.integers(0, 3)), min_size=1, max_size=40),
    st.sampled_from(["latest", "mean", "sum"]),
)
def test_any_rows_match_a_dictionary(given_rows, rule):
    groups = defaultdict(list)
    for user, item, rating, time in sorted(given_rows, key=lambda row: row[3]):
        groups[str(user), str(item)].append((rating, time))
    merge = {"latest": lambda values: values[-1], "mean": np.mean, "sum": sum}[rule]
    expected = {
        pair: (np.float32(merge([r for r, _ in group])), group[-1][1])
        for pair, group in groups.items()
    }
    found = rows(rf.Ratings(given_rows, duplicates=rule))
    assert len(found) == len(expected)
    assert {
        (str(user), str(item)): (rating, time) for user, item, rating, time in found
    } == expected


@pytest.mark.parametrize(
    "spell", [lambda x: x, lambda x: x * 10**9, lambda x: np.char.add("id", x.astype(str))]
)
@pytest.mark.parametrize(("users", "items"), [(3, 200_000), (200_000, 3), (700, 700)])
def test_large_tables_match_pandas(spell, users, items):
    rng = np.random.default_rng(0)
    user, item = spell(rng.integers(users, size=300_000)), spell(rng.integers(items, size=300_000))
    frame = pd.DataFrame({"user": user, "item": item, "rating": np.arange(300_000)})
    expected = frame.drop_duplicates(["user", "item"], keep="last").sort_values(["user", "item"])
    for name, column in arrays(rf.Ratings(frame, duplicates="latest", threads=3)).items():
        assert_array_equal(column, expected[name])


def test_dense_matrices_have_gaps_at_zero_and_nan():
    matrix = np.array([[0, 5, np.nan], [0, 0, 0], [-1, 0, 2]])
    expected = [(0, 1, 5), (2, 0, -1), (2, 2, 2)]
    assert rows(rf.Ratings.from_matrix(matrix)) == expected
    assert rows(rf.Ratings.from_matrix(np.asfortranarray(matrix))) == expected
    assert rows(rf.Ratings.from_matrix(np.ma.masked_equal(matrix, 5))) == expected[1:]
    with pytest.raises(ValueError, match=r"matrix cell \(0, 1\).*found inf"):
        rf.Ratings.from_matrix([[0, np.inf]])
    with pytest.raises(ValueError, match="two dimensions of numbers"):
        rf.Ratings.from_matrix([1, 2])


@pytest.mark.parametrize("layout", ["coo", "csr", "csc"])
def test_sparse_matrices_keep_their_stored_zeros(layout):
    matrix = scipy.sparse.coo_array(([0, 3], ([1, 99_999], [2, 0])), shape=(100_000, 100_000))
    assert rows(rf.Ratings.from_matrix(matrix.asformat(layout))) == [(1, 2, 0), (99_999, 0, 3)]


def test_generated_ratings_are_repeatable_and_distinct():
    first, second = (rf.datasets.generate(50, 40, 1000, seed=3) for _ in range(2))
    assert rows(rf.Ratings(first, duplicates="error")) == rows(rf.Ratings(second))
    assert set(first["rating"]) <= set(np.arange(1, 11) / 2)


@pytest.mark.parametrize("kind", ["objects", "categories", "chunks", "polars"])
def test_strings_are_the_same_ids_however_they_are_held(kind):
    def held(users):
        if kind == "objects":
            return np.array(users[::-1], object)[::-1]
        if kind == "categories":
            return pd.Series(pd.Categorical(users, ["unused", "영화", "007", "7"]))
        if kind == "chunks":
            return pa.chunked_array(
                [pa.array(part).dictionary_encode() for part in (users[:1], users[1:])]
            )
        return pl.Series(users, dtype=pl.Categorical)

    users = ["007", "영화", "7", "007"]
    expected = rf.Ratings({"user": users, "item": range(4)})
    found = rf.Ratings({"user": held(users), "item": range(4)})
    assert (rows(found), list(found.users)) == (rows(expected), list(expected.users))
    with pytest.raises(ValueError, match=r"row 2.*missing"):
        rf.Ratings({"user": held(["7", "7", None]), "item": range(3)})


@pytest.mark.parametrize("names", ["user item", "user item rating time weight"])
@pytest.mark.parametrize("protocol", [0, None])
def test_ratings_can_be_pickled(names, protocol):
    table = {"user": ["ann", "7"], "item": [2**64 - 1, 3], "rating": [1.5, 4], "time": [5, 6]}
    table = {name: (table | {"weight": [1, 2]})[name] for name in names.split()}
    ratings = rf.Ratings(table, duplicates="mean")
    copy = pickle.loads(pickle.dumps(ratings, protocol))
    assert copy.to_arrow() == ratings.to_arrow()
    assert copy.are_events == ratings.are_events
    updated = (rf.Popular().fit(given).update(table).ratings_ for given in (copy, ratings))
    assert rows(next(updated)) == rows(next(updated))
