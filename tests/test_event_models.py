"""The rules that hold for every model of events."""

import numpy as np
import pytest
import reference
from helpers import EVENT_MODELS, arrays, make, parameters, same_bits, scores_on_training_pairs
from numpy.testing import assert_allclose, assert_array_equal
from reference import Problem

import rankfold as rf

learners = pytest.mark.parametrize("kind", [rf.ImplicitALS, rf.BPR])


@pytest.fixture(params=EVENT_MODELS)
def kind(request):
    return request.param


@pytest.fixture(scope="module")
def clicks():
    """Six tastes, each with its own thirty items, and some stray clicks."""
    rng = np.random.default_rng(0)
    user = rng.integers(600, size=9000)
    taste = np.where(rng.random(9000) < 0.85, user % 6, rng.integers(6, size=9000))
    return {"user": user, "item": taste + 6 * (30 * rng.random(9000) ** 2).astype(int)}


@pytest.fixture(scope="module")
def parts(clicks):
    return rf.split_random(clicks)


def ndcg(model, test):
    return rf.evaluate(model, test)["ndcg@10"]


@learners
@pytest.mark.parametrize(
    "options", [{}, {"rank": 8}, {"biases": False}, {"blocks": 5}, {"epochs": 300}]
)
def test_tastes_are_learned(kind, options, parts):
    train, test = parts
    assert ndcg(make(kind, **options).fit(train), test) > 2 * ndcg(rf.Popular().fit(train), test)


def test_rows_without_a_rating_add_up(kind, clicks, parts):
    counted = rf.Ratings(clicks | {"plays": np.ones(9000)}, duplicates="sum")
    assert same_bits(kind().fit(clicks), kind().fit(counted))
    assert parts[0].are_events
    assert not counted.are_events


@pytest.mark.parametrize("scale", [2.0**-100, 64, 2.0**100])
def test_counts_may_be_on_any_scale(kind, parts, scale):
    train = arrays(parts[0])
    assert same_bits(kind().fit(train | {"rating": train["rating"] * scale}), kind().fit(train))


@pytest.mark.parametrize("column", ["rating", "weight"])
@scores_on_training_pairs
def test_a_zero_is_no_event_but_is_seen(kind, parts, column):
    train, test = map(arrays, parts)
    plain = kind().fit(train)
    known = np.isin(test["user"], plain.users_) & np.isin(test["item"], plain.items_)
    both = {name: np.r_[train[name], test[name][known]] for name in train}
    both[column] = both.get(column, 1) * (np.arange(len(both["user"])) < len(train["user"]))
    model = kind().fit(both)
    assert same_bits(model, plain)
    assert ndcg(model, {name: values[known] for name, values in test.items()}) == 0


@pytest.mark.parametrize(
    ("values", "message"),
    [([1, -2], "user bob has a negative value, -2, for item 8"), ([0, 0], "every value is 0")],
)
def test_values_that_are_no_counts_are_refused(kind, values, message):
    with pytest.raises(ValueError, match=message):
        kind().fit({"user": ["ann", "bob"], "item": [7, 8], "rating": values})


def test_errors_of_rating_are_refused(kind, parts):
    with pytest.raises(ValueError, match="use a ranking metric"):
        rf.evaluate(kind().fit(parts[0]), parts[1], ["rmse"])


@learners
@pytest.mark.parametrize("column", ["rating", "weight"])
def test_defaults_survive_heavy_tails(kind, parts, column):
    train, test = parts
    skewed = arrays(train) | {column: np.random.default_rng(0).lognormal(0, 2, len(train))}
    assert ndcg(kind().fit(skewed), test) > 1.5 * ndcg(rf.Popular().fit(train), test)


def test_one_huge_weight_does_not_stop_bpr(parts):
    train, test = parts
    weighted = arrays(train) | {"weight": np.where(np.arange(len(train)) == 40, 1e9, 1)}
    assert ndcg(rf.BPR().fit(weighted), test) > 0.95 * ndcg(rf.BPR().fit(train), test)


@learners
def test_a_robot_does_not_spoil_the_rest(kind, parts):
    train, test = arrays(parts[0]), parts[1]
    robot = {"user": np.full(5000, -1), "item": np.arange(5000), "rating": np.ones(5000)}
    spoiled = {name: np.r_[train[name], robot[name]] for name in train}
    assert ndcg(kind().fit(spoiled), test) > 0.8 * ndcg(kind().fit(train), test)


@learners
def test_validation_keeps_the_best_epoch(kind, parts):
    model = kind(reg=0, epochs=300, patience=3).fit(parts[0], validation=parts[1])
    scores = model.history_["validation_ndcg"]
    assert scores.argmax() + 4 <= len(scores) < 300
    assert ndcg(model, parts[1]) == scores.max()


def test_popular_counts_users_not_plays():
    table = {"user": [1, 2, 3, 1, 2], "item": [7, 7, 7, 8, 9], "plays": [1, 1, 0, 500, 1]}
    assert_array_equal(rf.Popular().fit(table).predict(1, [7, 8, 9, 10]), [2, 1, 1, 0])


@pytest.mark.parametrize("rank", [3, 16, 50])
@pytest.mark.parametrize("weighted", [False, True])
def test_bpr_drifts_down_its_gradient(rank, weighted):
    """Over many tiny steps the random draws average out."""
    problem, epochs, rate = Problem.random(weighted=weighted), 2000, 1e-5
    start = parameters(rf.BPR(rank=rank, epochs=0).fit(problem.ratings()))
    model = rf.BPR(rank=rank, epochs=epochs, learning_rate=rate, reg=0.1).fit(problem.ratings())
    drifts, loss = reference.bpr_drift(problem.weights, start, reg=0.1)
    moves = [after - before for after, before in zip(parameters(model), start, strict=True)]
    for move, drift in zip((moves[0], moves[1], moves[3]), drifts, strict=True):
        expected = drift * rate * (epochs + 1) / 2
        assert np.linalg.norm(move - expected) < 0.1 * np.linalg.norm(expected)
    assert_allclose(model.history_["loss"].mean(), loss, rtol=0.01)


def test_the_default_penalty_beats_popularity_with_two_events_a_user():
    rng = np.random.default_rng(1)
    tastes = 0.75 * rng.standard_normal((4000, 4)) @ rng.standard_normal((4, 100))
    appeal = tastes + rng.standard_normal(100) + rng.gumbel(size=tastes.shape)
    chosen, users = rng.permuted(np.argsort(-appeal)[:, :3], axis=1), np.arange(4000)
    train = {"user": users.repeat(2), "item": chosen[:, :2].ravel()}
    test = {"user": users, "item": chosen[:, 2]}
    ours, popular = (rf.evaluate(k().fit(train), test) for k in (rf.ImplicitALS, rf.Popular))
    assert ours["ndcg@10"] > popular["ndcg@10"]
