"""ALS and ImplicitALS against dense solves in NumPy and SciPy."""

import numpy as np
import pytest
import reference
import scipy.optimize
from helpers import parameters
from numpy.testing import assert_allclose
from reference import Problem

import rankfold as rf

ranks = pytest.mark.parametrize("rank", [1, 3, 8, 15, 16, 50, 64, 200])
solvers = pytest.mark.parametrize(
    "solver", [{"solver": "exact"}, {"steps": 100}], ids=["exact", "cg"]
)
with_and_without_weights = pytest.mark.parametrize("weighted", [False, True])


def assert_matches(model, expected, losses):
    for found, wanted in zip(parameters(model), expected, strict=True):
        assert_allclose(found, wanted, atol=5e-4)
    assert_allclose(model.history_["loss"], losses, rtol=1e-4)


@ranks
@solvers
@with_and_without_weights
@pytest.mark.parametrize("biases", [False, True])
def test_als_matches_numpy(rank, solver, weighted, biases):
    problem = Problem.random(weighted=weighted)
    rng = np.random.default_rng(1)
    init = tuple(rng.normal(0, rank**-0.5, (n, rank)) for n in problem.values.shape)
    options = {"rank": rank, "init": init, "biases": biases, "reg_user": 3, "reg_item": 5, **solver}
    options |= {"reg_user_bias": 2, "reg_item_bias": 7}
    start = parameters(rf.ALS(**options, epochs=0).fit(problem.ratings()))
    targets = problem.values - problem.mean * biases
    expected = reference.alternate(
        targets, problem.weights, start, 2, (3, 5), (2, 7) if biases else None
    )
    assert_matches(rf.ALS(**options, epochs=2).fit(problem.ratings()), *expected)


@ranks
@solvers
@with_and_without_weights
@pytest.mark.parametrize("confidence", ["log", "linear"])
def test_implicit_als_matches_numpy(rank, solver, weighted, confidence):
    problem = Problem.random(weighted=weighted)
    problem.values += 1
    happened = problem.weights > 0
    strengths = np.log1p(problem.values / 2) if confidence == "log" else problem.values
    confidences = 1 + 0.7 * strengths * problem.weights / problem.weights[happened].mean()
    options = {"rank": rank, "alpha": 0.7, "confidence": confidence, "reg": 4, **solver}
    start = parameters(rf.ImplicitALS(**options, epochs=0).fit(problem.ratings()))
    expected = reference.alternate(1.0 * happened, confidences, start, 2, (4, 4))
    assert_matches(rf.ImplicitALS(**options, epochs=2).fit(problem.ratings()), *expected)


@pytest.mark.parametrize("rank", [2, 8, 20])
@with_and_without_weights
def test_nonnegative_rows_match_scipy(rank, weighted):
    problem = Problem.random(weighted=weighted)
    options = {"rank": rank, "reg": 3, "reg_item_bias": 2, "nonnegative": True}
    p, q, user_bias, item_bias = parameters(rf.ALS(**options, epochs=30).fit(problem.ratings()))
    assert min(p.min(), q.min()) == 0
    assert item_bias.min() < 0
    for item, weights in enumerate(np.sqrt(problem.weights.T)):
        rows = np.r_[
            np.c_[p, np.ones(len(p))] * weights[:, None], np.diag(np.sqrt([3] * rank + [2]))
        ]
        targets = np.r_[
            (problem.values[:, item] - problem.mean - user_bias) * weights, np.zeros(rank + 1)
        ]
        best = scipy.optimize.lsq_linear(rows, targets, ([0] * rank + [-np.inf], np.inf), "bvls").x
        assert_allclose(np.r_[q[item], item_bias[item]], best, atol=2e-3)


@pytest.mark.parametrize("kind", [rf.ALS, rf.ImplicitALS])
def test_the_default_steps_come_close_to_exact_solves(kind, columns):
    losses = kind().fit(columns).history_["loss"]
    assert (np.diff(losses) < 0).all()
    assert losses[-1] == pytest.approx(
        kind(solver="exact").fit(columns).history_["loss"][-1], rel=0.01
    )


def test_one_long_row_among_short_ones():
    items = np.r_[np.arange(100_000), np.arange(5000)]
    table = {
        "user": np.r_[np.zeros(100_000, int), 1 + np.arange(5000)],
        "item": items,
        "rating": items % 5,
    }
    options = {"rank": 4, "reg": 2, "biases": False, "solver": "exact", "init": "uniform"}
    q = rf.ALS(**options, epochs=0).fit(table).item_factors_.astype(float)
    expected = np.linalg.solve(q.T @ q + 2 * np.eye(4), q.T @ (np.arange(100_000) % 5))
    assert_allclose(rf.ALS(**options, epochs=1).fit(table).user_factors_[0], expected, rtol=1e-3)


@pytest.mark.parametrize(("heavy", "error"), [(1, 1e-4), (1e3, 2e-3), (1e5, 2e-2)])
def test_one_heavy_rating_does_not_end_an_exact_solve_early(heavy, error):
    rng, weights, errors = np.random.default_rng(0), np.r_[heavy, np.ones(8)], []
    for _ in range(20):
        items, ratings = rng.normal(0, 0.3, (9, 16)), rng.integers(1, 6, 9)
        start = np.zeros((1, 16)), items
        model = rf.ALS(rank=16, reg=5, biases=False, solver="exact", epochs=1, init=start)
        model.fit({"user": [0] * 9, "item": range(9), "rating": ratings, "weight": weights})
        weighted = items.T * weights
        best = np.linalg.solve(weighted @ items + 5 * np.eye(16), weighted @ ratings)
        errors.append(np.linalg.norm(model.user_factors_[0] - best) / np.linalg.norm(best))
    assert np.median(errors) < error
