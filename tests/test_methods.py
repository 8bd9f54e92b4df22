"""Each method against an independent plain reference."""

import numpy as np
import pytest
import reference
from helpers import parameters, run_python
from numpy.testing import assert_allclose
from reference import Problem

import rankfold as rf

ranks = pytest.mark.parametrize("rank", [1, 3, 5, 16, 50, 200])
with_and_without = pytest.mark.parametrize(
    ("biases", "weighted"), [(False, False), (False, True), (True, False), (True, True)]
)


def side_options(rates, regs, bias_regs):
    options = {"learning_rate_user": rates[0], "learning_rate_item": rates[1]}
    options |= {"reg_user": regs[0], "reg_item": regs[1], "biases": bias_regs is not None}
    if bias_regs:
        options |= {"reg_user_bias": bias_regs[0], "reg_item_bias": bias_regs[1]}
    return options


def start_of(kind, problem, **options):
    return parameters(kind(**options, epochs=0).fit(problem.ratings()))


@ranks
@with_and_without
def test_descent_matches_dense_numpy(rank, biases, weighted):
    problem = Problem.random(weighted=weighted)
    settings = (1e-3, 4e-4), (0.5, 2.0), (3.0, 7.0) if biases else None
    options = side_options(*settings) | {"rank": rank, "init": "uniform", "tol": 0}
    start = start_of(rf.GradientDescent, problem, **options)
    model = rf.GradientDescent(**options, epochs=40).fit(problem.ratings())
    expected, losses = reference.descend(problem, start, 40, *settings)
    for found, wanted in zip(parameters(model), expected, strict=True):
        assert_allclose(found, wanted, atol=2e-5)
    assert_allclose(model.history_["loss"], losses, rtol=1e-5)


@ranks
@with_and_without
def test_sgd_moves_as_the_textbook_does(rank, biases, weighted):
    """With small steps the order of the ratings hardly matters, so the moves must agree."""
    problem = Problem.random(weighted=weighted)
    rng = np.random.default_rng(1)
    init = tuple(rng.normal(0, 1.5 * rank**-0.25, (n, rank)) for n in problem.values.shape)
    settings = (2e-5, 5e-5), (0.4, 0.1), (30.0, 9.0) if biases else None
    options = side_options(*settings) | {"rank": rank, "init": init, "blocks": 3}
    start = start_of(rf.SGD, problem, **options)
    found = parameters(rf.SGD(**options, epochs=4).fit(problem.ratings()))
    for before, ours, theirs in zip(
        start, found, reference.sgd(problem, start, 4, *settings), strict=True
    ):
        assert np.linalg.norm(ours - theirs) <= 0.02 * np.linalg.norm(theirs - before)


@pytest.mark.parametrize("name", rf.instruction_sets())
def test_every_instruction_set_matches_the_references(name):
    code = """
        import rankfold as rf, test_methods as t
        for rank in (1, 5, 16, 50, 200):
            t.test_descent_matches_dense_numpy(rank, True, True)
            t.test_sgd_moves_as_the_textbook_does(rank, True, True)
        t.test_svd_start_is_the_truncated_svd(True)
        print(rf.instruction_set())
    """
    assert run_python(code, RANKFOLD_ISA=name) == name


def test_an_instruction_set_that_is_not_there_is_refused():
    with pytest.raises(AssertionError, match="RANKFOLD_ISA is 'mmx', but this processor has only"):
        run_python("import rankfold as rf; rf.instruction_set()", RANKFOLD_ISA="mmx")


@pytest.mark.parametrize("weighted", [False, True])
def test_baseline_matches_the_exact_solve(weighted):
    problem = Problem.random(weighted=weighted)
    model = rf.Baseline(reg=9, reg_user_bias=4, epochs=300, tol=0).fit(problem.ratings())
    user_bias, item_bias = reference.best_biases(problem, 4, 9)
    assert_allclose(model.user_biases_, user_bias, atol=1e-5)
    assert_allclose(model.item_biases_, item_bias, atol=1e-5)
    errors = np.sum(problem.weights * problem.errors(*parameters(model)) ** 2)
    penalties = 4 * user_bias @ user_bias + 9 * item_bias @ item_bias
    assert model.history_["loss"][-1] == pytest.approx(errors + penalties)


def test_baseline_learns_the_penalties_that_made_the_data():
    rng = np.random.default_rng(0)
    values = (
        rng.normal(0, 0.25, (3000, 1)) + rng.normal(0, 1, 1500) + rng.normal(3, 1, (3000, 1500))
    )
    ratings = rf.Ratings.from_matrix(values * (rng.random(values.shape) < 0.006))
    learned = rf.Baseline().fit(ratings)
    ideal = rf.Baseline(reg_user_bias=1 / 0.25**2, reg_item_bias=1).fit(ratings)
    assert learned.user_biases_.std() == pytest.approx(ideal.user_biases_.std(), rel=0.1)
    assert learned.item_biases_.std() == pytest.approx(ideal.item_biases_.std(), rel=0.02)


@pytest.mark.parametrize("biases", [False, True])
def test_svd_start_is_the_truncated_svd(biases):
    rng = np.random.default_rng(0)
    values = 5 + (rng.normal(size=(150, 4)) * [4, 3, 2, 1.5]) @ rng.normal(size=(4, 90))
    problem = Problem(values, 1.0 * (rng.random(values.shape) < 0.8))
    p, q, bu, bi = start_of(rf.GradientDescent, problem, rank=3, init="svd", biases=biases)
    u, s, vt = np.linalg.svd(problem.weights * problem.errors(0 * p, q, bu, bi, biases))
    assert_allclose(p @ q.T, u[:, :3] * s[:3] @ vt[:3], atol=0.01)
    assert_allclose(p.T @ p, np.diag(s[:3]), atol=1e-3 * s[0])


def test_svd_start_of_a_rank_beyond_the_matrix_reproduces_it():
    problem = Problem.random(users=9, items=6)
    p, q, _, _ = start_of(rf.SGD, problem, rank=20, init="svd", biases=False)
    assert_allclose(p @ q.T, problem.weights * problem.values, atol=1e-3)


def test_uniform_start_is_the_recipes(columns):
    model = rf.GradientDescent(rank=4, init="uniform", epochs=0).fit(columns)
    assert 0 <= model.user_factors_.min() < 0.01
    assert 0.24 < model.user_factors_.max() <= 0.25


def test_descent_stops_at_the_first_small_change(split):
    train, _ = split
    changes = -np.diff(rf.GradientDescent(tol=1e-4).fit(train).history_["loss"])
    assert changes[-1] < 1e-4 * len(train) <= changes[:-1].min()


@with_and_without
def test_default_descent_only_goes_down_and_reaches_a_minimum(biases, weighted):
    problem = Problem.random(weighted=weighted)
    options = {"reg": 6, "reg_user_bias": 2, "reg_item_bias": 2, "biases": biases}
    model = rf.GradientDescent(rank=3, epochs=3000, tol=0, **options).fit(problem.ratings())
    loss = model.history_["loss"]
    assert (np.diff(loss) < 1e-5 * loss[0]).all()
    p, q, bu, bi = parameters(model)
    pulls = problem.weights * problem.errors(p, q, bu, bi, biases)
    assert_allclose(pulls @ q, 6 * p, atol=0.01)
    assert_allclose(pulls.sum(0) * biases, 2 * bi, atol=0.01)


def test_default_sgd_finds_the_noise_floor_of_a_low_rank_matrix():
    rng = np.random.default_rng(0)
    values = rng.normal(size=(500, 3)) @ rng.normal(size=(3, 300)) + rng.normal(0, 0.1, (500, 300))
    train, test = rf.split_random(rf.Ratings.from_matrix(values * (rng.random(values.shape) < 0.3)))
    assert rf.evaluate(rf.SGD().fit(train), test)["rmse"] < 0.13


def test_more_epochs_do_not_make_default_sgd_overfit(split):
    train, test = split
    usual, long = (rf.evaluate(rf.SGD(epochs=n).fit(train), test)["rmse"] for n in (20, 400))
    assert long < 1.01 * usual
