"""UserKNN and ItemKNN, against dense NumPy."""

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from reference import Problem

import rankfold as rf

PROBLEM = Problem.random(users=60, items=45)
HAS = PROBLEM.weights
PAIRS = np.indices(HAS.shape).reshape(2, -1).T

both = pytest.mark.parametrize("kind", [rf.UserKNN, rf.ItemKNN])


def biases(model):
    return model.mean_ + model.user_biases_.astype(float)[:, None] + model.item_biases_


def correlations(residuals, has, shrinkage):
    common, squares = has @ has.T, residuals**2 @ has.T
    plain = residuals @ residuals.T / np.sqrt(squares * squares.T + 1e-300)
    return (plain * (common - 1).clip(0) / (common - 1 + shrinkage)).clip(0)


def nearest(similarities, count):
    others = similarities * (1 - np.eye(len(similarities)))
    return others * (others >= np.sort(others)[:, [-count]])


@both
@pytest.mark.parametrize("count", [3, 40])
def test_predictions_are_the_biases_and_the_damped_mean_of_the_neighbours(kind, count):
    model = kind(neighbours=count, shrinkage=7, damping=0.3, clip=False).fit(PROBLEM.ratings())
    turn = np.transpose if kind is rf.ItemKNN else np.asarray
    residuals, has = turn((PROBLEM.values - biases(model)) * HAS), turn(HAS)
    weights = nearest(correlations(residuals, has, 7), count)
    expected = biases(model) + turn(weights @ residuals / (weights @ has + 0.3))
    assert_allclose(model.predict(PAIRS), expected.ravel(), atol=1e-4)


@both
def test_scores_of_events_are_sums_of_shrunk_cosines(kind):
    model = kind(neighbours=99, shrinkage=2).fit(np.argwhere(HAS))
    turn = np.transpose if kind is rf.ItemKNN else np.asarray
    has = turn(HAS)
    cosines = has @ has.T / (np.sqrt(np.outer(has.sum(1), has.sum(1))) + 2)
    assert_allclose(model.predict(PAIRS), turn(nearest(cosines, len(has)) @ has).ravel(), atol=1e-4)
    items, scores = model.recommend(3)
    assert_allclose(scores, model.predict(3, items), atol=1e-5)


@both
def test_similar_items_and_users_go_by_the_same_measure(kind):
    model = kind(neighbours=2, shrinkage=7).fit(PROBLEM.ratings())
    residuals = (PROBLEM.values - biases(model)) * HAS
    for similar, turn in ((model.similar_users, np.asarray), (model.similar_items, np.transpose)):
        expected = correlations(turn(residuals), turn(HAS), 7)[4]
        found, scores = similar(4, n=99, exclude=[0])
        assert sorted(found) == [k for k in range(len(expected)) if k not in (0, 4)]
        assert_allclose(scores, expected[found], atol=1e-5)
        assert (np.diff(scores) <= 0).all()


@both
def test_beats_the_baseline(kind, split):
    ours, baseline = (rf.evaluate(each().fit(split[0]), split[1]) for each in (kind, rf.Baseline))
    assert ours["rmse"] < 0.95 * baseline["rmse"]


@both
def test_few_ratings_among_many_rows_cost_little(kind):
    ids = np.arange(300_000)
    model = kind().fit({"user": ids // 2, "item": (ids + 1) // 2})
    assert_array_equal(np.sort(model.recommend(7, 2)[0]), [6, 9])


def test_what_makes_no_sense_is_refused(columns, tmp_path):
    model = rf.UserKNN().fit(columns)
    for call, message in (
        (model.item_vectors, "not inner products"),
        (lambda: model.explain(0, 1), "see similar_users"),
        (lambda: model.save(tmp_path / "m", ratings=False), "cannot be saved without them"),
    ):
        with pytest.raises(ValueError, match=message):
            call()
    assert not list(tmp_path.iterdir())
