"""Every model's top-N lists, against a brute force in NumPy."""

import _thread
import functools
import threading

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest
from helpers import MODELS, NEIGHBOUR_MODELS, make, parameters
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_allclose, assert_array_equal

import rankfold as rf

ITEMS = 700


@pytest.fixture(scope="module")
def table():
    return rf.datasets.generate(users=150, items=ITEMS, ratings=9000)


@pytest.fixture(scope="module", params=MODELS)
def model(request, table):
    return make(request.param, clip=False).fit(table)


@functools.cache
def all_scores(model):
    if type(model) in NEIGHBOUR_MODELS:  # Whose predictions have a reference of their own.
        return np.array([model.predict(user, model.items_) for user in model.users_])
    p, q, user_bias, item_bias = (part.astype(float) for part in parameters(model))
    return model.mean_ + p @ q.T + user_bias[:, None] + item_bias


def assert_is_best(model, user, n, eligible, items, scores):
    """Scores that differ by rounding may swap, so it is the scores that must match."""
    exact = all_scores(model)[np.searchsorted(model.users_, user)]
    best = np.sort(exact[eligible])[::-1][:n]
    places = np.searchsorted(model.items_, items)
    assert len(set(items)) == len(best)
    assert eligible[places].all()
    assert_allclose(exact[places], best, atol=1e-5)
    assert_allclose(scores, best, atol=1e-5)
    assert (np.diff(scores) <= 0).all()


def unseen(model, table, user):
    return ~np.isin(model.items_, table["item"][table["user"] == user])


some_items = (
    st.none() | st.lists(st.integers(-5, ITEMS + 5), max_size=40) | st.just(range(0, ITEMS, 2))
)


@given(
    st.integers(0, 140),
    st.sampled_from([0, 1, 2, 10, 64, 65, 500, 10**15]),
    some_items,
    some_items,
    st.booleans(),
)
def test_a_list_is_the_best_of_the_eligible_items(
    model, table, row, n, among, exclude, include_seen
):
    user = model.users_[row]
    eligible = unseen(model, table, user) | include_seen
    if among is not None:
        eligible &= np.isin(model.items_, among)
    if exclude is not None:
        eligible &= ~np.isin(model.items_, exclude)
    found = model.recommend(user, n, among=among, exclude=exclude, include_seen=include_seen)
    assert_is_best(model, user, n, eligible, *found)


@pytest.mark.parametrize("rank", [1, 5, 17, 64, 300])
def test_stopping_early_loses_nothing(table, rank):
    """Lengths and biases that vary widely, and apart from each other, try the bound."""
    rng, ratings = np.random.default_rng(rank), rf.Ratings(table)
    sizes = len(ratings.users), len(ratings.items)
    init = [rng.normal(0, 0.2 / rank**0.25, (n, rank)) * rng.lognormal(0, 1, (n, 1)) for n in sizes]
    model = rf.SGD(rank=rank, init=init, epochs=0).fit(ratings)
    seen = np.zeros(sizes, bool)
    seen[
        np.searchsorted(model.users_, table["user"]), np.searchsorted(model.items_, table["item"])
    ] = True
    best = np.argsort(np.where(seen, np.inf, -all_scores(model)))[:, :5]
    assert_array_equal(model.recommend_all(n=5)["item"], model.items_[best].ravel())


@pytest.mark.parametrize("options", [{}, {"n": 600}, {"among": range(20), "exclude": [3]}])
def test_all_lists_are_the_single_ones_to_the_bit(model, options):
    for users in (None, [7, -1, 3, 7, *range(100, 0, -1), -2]):
        expected = [
            {"user": user, "item": item, "score": score, "rank": rank}
            for user in users or model.users_
            for rank, (item, score) in enumerate(
                zip(*model.recommend(user, **options), strict=True), 1
            )
        ]
        assert model.recommend_all(users, **options).to_pylist() == expected


@pytest.mark.parametrize("kind", MODELS)
def test_threads_do_not_change_a_list(kind, large):
    one, many = (make(kind, epochs=2, threads=threads).fit(large) for threads in (1, 5))
    assert one.recommend_all().equals(many.recommend_all())


def test_a_short_list_starts_a_long_one(model):
    for user in [*model.users_[:20], "new"]:
        whole = model.recommend(user, ITEMS)[0]
        for n in (1, 5, 10, 100):
            assert_array_equal(model.recommend(user, n)[0], whole[:n])


def test_equal_items_come_in_the_order_of_their_ids():
    model = rf.Popular().fit({"user": range(300), "item": range(299, -1, -1)})
    assert_array_equal(model.recommend(298, 100)[0], [0, *range(2, 101)])


def test_an_unknown_user_gets_the_popular_items(model, table):
    counts = np.bincount(table["item"])
    order = np.argsort(-counts, kind="stable")
    items, scores = model.recommend("new", 20, exclude=order[0])
    assert_array_equal(items, order[1:21])
    assert_array_equal(scores, counts[items])
    with pytest.raises(rf.UnknownIdError, match="unknown user 'new'"):
        model.recommend("new", unknown="error")
    with pytest.raises(rf.UnknownIdError, match="unknown user '-4'"):
        model.recommend_all([0, -4], unknown="error")


def test_scores_are_not_clipped():
    ratings = {"user": [1, 1, 2, 3], "item": [7, 8, 7, 9], "rating": [1, 5, 4, 3]}
    model = rf.Baseline(reg=0, epochs=100).fit(ratings)
    assert model.recommend(2, 1)[1][0] > model.predict(2, 8)[0] == 5


@pytest.mark.parametrize(
    "ids",
    [
        ["007", "7", "영화"],
        [2**53, 2**53 + 1, -(2**63)],
        [2**64 - 1, 2**63, 0],
        [10**30, 10**30 + 1, 5],
    ],
)
def test_ids_come_back_as_given(ids):
    first, second, third = ids
    model = rf.Popular().fit(
        {"user": [first, second, second, third], "item": [first, first, second, third]}
    )
    assert model.recommend(third)[0].tolist() == [first, second]
    assert model.recommend(first, among={third})[0].tolist() == [third]
    for users in (None, ids):
        rows = model.recommend_all(users, 1).to_pydict()
        assert dict(zip(rows["user"], rows["item"], strict=True))[second] == third


def test_users_and_items_may_be_given_in_any_form(table):
    model, wanted = rf.SGD().fit(table), [3, 4, 5, 6]
    expected = model.recommend(7, among=wanted)[0]
    for user in ("7", np.int8(7), np.uint64(7), 7.0, np.array(7), np.str_("7")):
        assert_array_equal(model.recommend(user, among=wanted)[0], expected)
    for form in (
        set,
        tuple,
        iter,
        np.array,
        pd.Series,
        pd.Index,
        pl.Series,
        pa.array,
        dict.fromkeys,
    ):
        assert_array_equal(model.recommend(7, among=form(wanted))[0], expected)
        assert len(model.recommend_all(form(wanted))) == 40
    assert_array_equal(model.recommend(7, among=["3", 4, "5", 6, 6])[0], expected)
    assert len(model.recommend(7, among=[])[0]) == 0
    assert model.recommend_all([]).schema == model.recommend_all().schema


@pytest.mark.parametrize(
    ("user", "options", "message"),
    [
        ([1, 2], {}, "use recommend_all"),
        (None, {}, "either a user or"),
        ("", {}, "id is missing"),
        (1.5, {}, "an id must be"),
        (True, {}, "an id must be"),
        (1, {"n": -1}, "n is out of range"),
        (1, {"n": 2.5}, "n must be a whole number"),
        (1, {"among": [1, None]}, "row 1, column 'among'"),
        (1, {"exclude": np.array([True, False])}, "column 'exclude'"),
        (1, {"among": pd.DataFrame({"a": [1], "b": [1]})}, "among must be one id or one column"),
        (1, {"unknown": "skip"}, "unknown must be"),
    ],
)
def test_bad_arguments_are_named(table, user, options, message):
    with pytest.raises((ValueError, TypeError), match=message):
        rf.Baseline().fit(table).recommend(user, **options)


def test_lists_need_a_fit_and_follow_a_refit():
    model = rf.Popular()
    with pytest.raises(rf.NotFittedError):
        model.recommend(1)
    for item in (7, 8):
        assert model.fit({"user": [1], "item": [item]}).recommend(2)[0].tolist() == [item]


def test_ctrl_c_stops_a_long_search():
    ids = np.arange(400_000)
    model = rf.SGD(epochs=0, biases=False).fit({"user": ids, "item": ids, "rating": ids % 3 - 1})
    threading.Timer(0.5, _thread.interrupt_main).start()
    with pytest.raises(KeyboardInterrupt):
        model.recommend_all()
