import math
from collections import Counter

import numpy as np
import pytest
from helpers import arrays, rows
from hypothesis import given
from hypothesis import strategies as st

import rankfold as rf

SPLITS = [rf.split_random, rf.split_by_time, rf.split_latest]


@pytest.fixture(scope="module")
def timed(columns):
    rng = np.random.default_rng(0)
    return columns | {"time": rng.integers(3000, size=12_000), "weight": rng.random(12_000)}


@pytest.mark.parametrize("split", SPLITS)
def test_every_row_lands_whole_on_one_side(split, timed):
    train, test = split(timed, test=0.25)
    assert sorted(rows(train) + rows(test)) == rows(rf.Ratings(timed))
    assert len(test) == pytest.approx(3000, abs=60)
    assert rows(
        split({name: column[::-1] for name, column in timed.items()}, test=0.25)[1]
    ) == rows(test)


@pytest.mark.parametrize("split", SPLITS)
def test_a_side_knows_only_its_own_ids(split, timed):
    for part in split(timed, test=1):
        assert part.users.tolist() == sorted(set(arrays(part)["user"]))
        assert part.items.tolist() == sorted(set(arrays(part)["item"]))


@pytest.mark.parametrize("split", SPLITS)
@pytest.mark.parametrize("test", [0, 0.0, 1.0, -1, 20.0, float("nan"), "half", True])
def test_a_bad_size_is_named(split, timed, test):
    with pytest.raises((ValueError, TypeError), match="test"):
        split(timed, test=test)


@pytest.mark.parametrize("split", SPLITS)
def test_an_empty_side_is_refused(split):
    with pytest.raises(ValueError, match="leaves none"):
        split({"user": [1], "item": [1], "time": [1]})


@pytest.mark.parametrize("split", SPLITS[1:])
def test_times_are_needed(split, columns):
    with pytest.raises(ValueError, match="needs a time column"):
        split(columns)


def test_a_random_split_gives_every_rating_the_same_chance():
    ratings = rf.Ratings({"user": range(50), "item": [0] * 50})
    picks = Counter(
        user for seed in range(2000) for user in rf.split_random(ratings, 10, seed)[1].users
    )
    assert len(picks) == 50
    assert all(330 < count < 470 for count in picks.values())


def test_a_split_by_time_has_the_future_on_one_side(timed):
    train, test = rf.split_by_time(timed)
    assert arrays(train)["time"].max() < arrays(test)["time"].min()


@pytest.mark.parametrize(
    ("times", "tested"), [([1] * 9 + [2], 1), ([1] + [2] * 9, 9), ([1, 2, 2, 2, 3], 1)]
)
def test_equal_times_stay_together(times, tested):
    table = {"user": range(len(times)), "item": [0] * len(times), "time": times}
    assert len(rf.split_by_time(table, test=0.3)[1]) == tested


@given(st.lists(st.tuples(st.integers(0, 4), st.integers(0, 5)), min_size=6), st.integers(1, 4))
def test_each_users_latest_are_held_out(events, count):
    users, times = zip(*events, strict=True)
    train, test = rf.split_latest({"user": users, "item": range(len(users)), "time": times}, count)
    for user, total in Counter(users).items():
        early, late = ([row[3] for row in rows(part) if row[0] == user] for part in (train, test))
        assert len(late) == min(count, total - 1)
        assert all(max(early) <= time for time in late)


@given(
    st.sampled_from([rf.split_random, rf.split_by_user, rf.split_by_item]),
    st.lists(st.tuples(st.integers(0, 9), st.integers(0, 9)), min_size=25, unique=True),
    st.integers(1, 2),
    st.integers(0, 2**64 - 1),
)
def test_a_split_is_a_partition_that_ignores_row_order(split, pairs, count, seed):
    train, test = map(rows, split(pairs, count, seed))
    assert sorted(train + test) == rows(rf.Ratings(pairs))
    assert rows(split(pairs[::-1], count, seed)[1]) == test
    unit = {rf.split_by_user: slice(1), rf.split_by_item: slice(1, 2)}.get(split, slice(2))
    tested = {row[unit] for row in test}
    assert len(tested) == count
    assert tested.isdisjoint(row[unit] for row in train)


@given(st.integers(2, 60), st.integers(2, 7), st.integers(0, 2**64 - 1))
def test_folds_test_each_rating_once(extra, folds, seed):
    ratings = rf.Ratings({"user": np.arange(folds + extra) % 5, "item": range(folds + extra)})
    parts = list(rf.kfold(ratings, folds, seed))
    assert sorted(row for _, test in parts for row in rows(test)) == rows(ratings)
    assert all(sorted(rows(train) + rows(test)) == rows(ratings) for train, test in parts)
    assert np.ptp([len(test) for _, test in parts]) <= 1


@pytest.mark.parametrize("folds", [0, 1, 12_001])
def test_a_bad_number_of_folds_is_refused_at_once(columns, folds):
    with pytest.raises(ValueError, match="folds"):
        rf.kfold(columns, folds)


@pytest.mark.parametrize("side", ["user", "item"])
def test_whole_users_or_items_are_held_out(columns, side):
    split, ratings = getattr(rf, f"split_by_{side}"), rf.Ratings(columns)
    train, test = split(ratings, test=0.25)
    kept, held, every = (set(getattr(part, f"{side}s")) for part in (train, test, ratings))
    assert (kept | held, kept & held, len(held)) == (every, set(), math.floor(len(every) / 4 + 0.5))
    assert sorted(rows(train) + rows(test)) == rows(ratings)
    assert rows(split(ratings, 0.25)[1]) == rows(test) != rows(split(ratings, 0.25, seed=1)[1])
    with pytest.raises(ValueError, match="leaves none for training"):
        split(ratings, 10**6)


@pytest.mark.parametrize("distinct", [3, 1000, 10**9])
@pytest.mark.parametrize("count", [1, 5000, 200_000, 399_999])
def test_many_times_are_cut_nearest_to_the_count(large, distinct, count):
    times = np.random.default_rng(0).integers(distinct, size=400_000)
    _, test = rf.split_by_time(large | {"time": times}, count)
    values, repeats = np.unique(times, return_counts=True)
    from_each = repeats[::-1].cumsum()[::-1][1:]
    assert abs(len(test) - count) == np.abs(from_each - count).min()
    assert test.to_arrow()["time"].to_numpy().min() == values[1:][from_each == len(test)]
