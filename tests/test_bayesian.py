"""The Gibbs sampler, on data drawn from its own model."""

from types import SimpleNamespace

import numpy as np
import pandas as pd
import pytest
import reference
from helpers import arrays, same_bits
from numpy.testing import assert_allclose, assert_array_equal

import rankfold as rf

NOISE = 0.5


def draw(users=500, items=200, seed=0, busiest=120):
    """Users of 3 to `busiest` ratings. The test set is other pairs, alike for all users."""
    rng = np.random.default_rng(seed)
    p, q = rng.normal(0, 0.6, (users, 3)), rng.normal(0, 0.6, (items, 3))
    user_biases, item_biases = rng.normal(0, 0.4, users), rng.normal(0, 0.4, items)
    scores = 3 + user_biases[:, None] + item_biases + p @ q.T
    noises = NOISE / np.sqrt(rng.gamma(8, 1 / 7, users))  # Their mean square is NOISE's square.
    counts = np.geomspace(3, busiest, users).astype(int)
    places = rng.random((users, items)).argsort(1)

    def table(chosen):
        user, item = np.nonzero(chosen)
        rating = scores[user, item] + noises[user] * rng.normal(size=len(user))
        return {"user": user, "item": item, "rating": rating}

    train, test = table(places < counts[:, None]), table(places >= items - 20)
    return SimpleNamespace(**locals())


def error(found, expected):
    return np.sqrt(np.mean((found - expected) ** 2))


def coverage(model, test, level):
    low, high = model.predict_interval(test, level=level)
    return np.mean((low <= test["rating"]) & (test["rating"] <= high))


@pytest.fixture(scope="module")
def world():
    return draw()


@pytest.fixture(scope="module")
def model(world):
    return rf.BayesianMF(clip=False).fit(world.train)


class TestRecovery:
    def test_of_the_noise(self, model, world):
        assert rf.BayesianMF(rank=3).fit(world.train).noise_ == pytest.approx(NOISE, rel=0.02)
        assert 0.85 * NOISE < model.noise_ < NOISE  # Its 27 spare factors take a little.

    def test_of_each_users_noise(self, model, world):
        busy = np.flatnonzero(world.counts > 60)
        low, high = model.predict_interval(busy, 0)
        assert np.corrcoef(high - low, world.noises[busy])[0, 1] > 0.8

    def test_of_the_biases(self, model, world):
        busy = world.counts > 40
        assert np.std((model.user_biases_ - world.scores.mean(1))[busy]) < 0.08
        assert np.std(model.item_biases_ - world.scores.mean(0)) < 0.08

    def test_of_the_rank_and_the_factors(self, model, world):
        strengths = np.linalg.svd(model.user_factors_ @ model.item_factors_.T, compute_uv=False)
        assert strengths[3] < 0.1 * strengths[2]
        found = np.c_[model.item_factors_[:, :3], np.ones(world.items)]
        assert error(found @ np.linalg.lstsq(found, world.q, rcond=None)[0], world.q) < 0.2 * 0.6

    def test_of_the_levels_of_an_ordinal_scale(self, world):
        cuts, levels = [1.5, 2.0, 3.2], np.array([1, 2, 3, 10])
        train, test = (
            part | {"rating": levels[np.digitize(part["rating"], cuts)]}
            for part in (world.train, world.test)
        )
        model, normal = rf.BayesianMF().fit(train), rf.BayesianMF(likelihood="normal").fit(train)
        assert (model.likelihood_, normal.likelihood_) == ("ordinal", "normal")
        assert rf.evaluate(model, test)["rmse"] < 0.98 * rf.evaluate(normal, test)["rmse"]
        found = reference.tensors_of(model)["ordinal.cuts"]
        assert (found[1] - found[0]) / (found[2] - found[0]) == pytest.approx(0.5 / 1.7, abs=0.02)
        predictions = model.predict(test)
        for group in np.array_split(predictions.argsort(), 5):
            assert predictions[group].mean() == pytest.approx(test["rating"][group].mean(), abs=0.3)


@pytest.mark.parametrize("implicit", [False, True])
def test_it_agrees_with_a_plain_sampler(implicit):
    small = draw(users=80, items=60, busiest=40)
    user, item, rating = small.train.values()
    means, variances = reference.gibbs(user, item, rating, rank=4, implicit=implicit, sweeps=1500)
    model = rf.BayesianMF(rank=4, epochs=3000, kept_rank=40, implicit=implicit, clip=False)
    pairs = small.test["user"], small.test["item"]
    assert error(model.fit(small.train).predict(*pairs), means[pairs]) < 0.05
    low, high = model.predict_interval(*pairs, level=0.6827)
    assert np.mean(((high - low) / 2) ** 2) == pytest.approx(variances[pairs].mean(), rel=0.08)


@pytest.mark.parametrize("seed", range(4))
def test_a_low_rank_keeps_its_factors_on_little_data(seed):
    small = draw(users=80, items=60, busiest=40)
    low, usual = (
        rf.evaluate(rf.BayesianMF(rank=rank, seed=seed).fit(small.train), small.test)["rmse"]
        for rank in (4, 30)
    )
    assert low < 1.01 * usual


class TestIntervals:
    @pytest.mark.parametrize("level", [0.5, 0.9, 0.99])
    def test_cover_their_share_of_the_ratings(self, model, world, level):
        assert coverage(model, world.test, level) == pytest.approx(level, abs=0.02)

    def test_are_wider_for_few_ratings_and_as_often_right(self, model, world):
        counts, widths = world.counts[world.test["user"]], []
        for chosen in (counts < 6, counts > 60):
            part = {name: column[chosen] for name, column in world.test.items()}
            assert coverage(model, part, 0.9) == pytest.approx(0.9, abs=0.03)
            widths.append(np.diff(model.predict_interval(part), axis=0).mean())
        assert widths[0] > 1.25 * widths[1]

    @pytest.mark.parametrize("side", ["user", "item"])
    def test_hold_for_unknown_ids(self, model, world, side):
        strangers = world.test | {side: world.test[side] + 10**6}
        assert coverage(model, strangers, 0.9) == pytest.approx(0.9, abs=0.03)
        with pytest.raises(rf.UnknownIdError):
            model.predict_interval(strangers, unknown="error")

    @pytest.mark.parametrize("side", ["user", "item"])
    def test_hold_for_those_who_came_by_update(self, world, side):
        train, test = (pd.DataFrame(part) for part in (world.train, world.test))
        is_new = train[side] % 5 == 0
        model = rf.BayesianMF(clip=False).fit(train[~is_new]).update(train[is_new])
        assert coverage(model, test[test[side] % 5 == 0], 0.9) == pytest.approx(0.9, abs=0.04)

    def test_hold_under_weights_that_are_not_precisions(self, world):
        weights = np.random.default_rng(0).lognormal(0, 1.5, len(world.train["user"]))
        model = rf.BayesianMF(clip=False).fit(world.train | {"weight": weights})
        assert coverage(model, world.test, 0.9) == pytest.approx(0.9, abs=0.04)

    def test_narrow_as_a_new_user_rates(self, world):
        model = rf.BayesianMF(epochs=40, clip=False).fit(world.train)
        widths = []
        for first, end in ((0, 0), (0, 3), (3, 60)):
            items = np.arange(first, end)
            model.update(
                {"user": [-1] * len(items), "item": items, "rating": world.scores[0, items]}
            )
            low, high = model.predict_interval(-1, 100)
            widths.append(high[0] - low[0])
        assert widths[0] > widths[1] > widths[2] > 2 * 1.64 * model.noise_ * 0.8

    @pytest.mark.parametrize("likelihood", ["normal", "ordinal"])
    def test_hold_the_prediction_and_stay_on_the_scale(self, split, likelihood):
        model = rf.BayesianMF(epochs=30, likelihood=likelihood).fit(split[0])
        (low, high), middle = model.predict_interval(split[1], level=0.2), model.predict(split[1])
        assert low.dtype == high.dtype == np.float32
        assert (
            np.diff([np.full(len(low), 0.5), low, middle, high, np.full(len(low), 5)], axis=0) >= 0
        ).all()
        assert_array_equal(model.predict_interval(arrays(split[1]), level=0.2), (low, high))

    @pytest.mark.parametrize("level", [0, 1, 90, -0.1, np.nan, "0.9"])
    def test_need_a_chance_for_a_level(self, model, level):
        with pytest.raises((ValueError, TypeError), match="level"):
            model.predict_interval(0, 0, level=level)


@pytest.fixture(scope="module")
def stars(world):
    return world.train | {"rating": np.round(world.train["rating"] + 1.5).clip(1, 5)}


class TestOrdinalRatings:
    def test_are_listed_in_the_order_of_their_predictions(self, stars):
        model = rf.BayesianMF(epochs=30).fit(stars)
        assert model.likelihood_ == "ordinal"
        assert (np.diff(model.predict(400, model.recommend(400, 100)[0])) <= 1e-5).all()
        assert model.predict("new", "new") == pytest.approx(stars["rating"].mean())

    def test_of_new_users_are_folded_in(self, stars, world):
        is_new = stars["user"] % 10 == 0
        old, new = (
            {k: column[chosen] for k, column in stars.items()} for chosen in (~is_new, is_new)
        )
        test = {k: column[world.test["user"] % 10 == 0] for k, column in world.test.items()}
        test["rating"] = np.round(test["rating"] + 1.5).clip(1, 5)
        updated, refit = rf.BayesianMF().fit(old).update(new), rf.BayesianMF().fit(stars)
        assert rf.evaluate(updated, test)["rmse"] < 1.03 * rf.evaluate(refit, test)["rmse"]

    def test_give_the_same_bits_at_any_thread_count(self, large):
        timed = large | {"time": large["item"] * 7 % 1000, "weight": large["item"] % 3}
        one, many = (
            rf.BayesianMF(epochs=8, likelihood="ordinal", threads=n).fit(timed) for n in (1, 8)
        )
        assert same_bits(one, many)
        assert_array_equal(one.predict_interval(timed), many.predict_interval(timed))

    def test_must_be_near_the_scale_in_an_update(self, stars):
        model = (
            rf.BayesianMF(epochs=6).fit(stars).update({"user": [0], "item": ["a"], "rating": [0]})
        )
        with pytest.raises(
            ValueError, match="rating 10 is far off this model's ordinal scale of 1 to 5"
        ):
            model.update({"user": [0], "item": ["b"], "rating": [10]})

    def test_must_have_few_levels(self, world):
        with pytest.raises(ValueError, match="at most 256 distinct"):
            rf.BayesianMF(likelihood="ordinal").fit(world.train)


def test_the_size_does_not_grow_with_the_sweeps(world, tmp_path):
    sizes = []
    for epochs in (30, 300):
        rf.BayesianMF(rank=6, epochs=epochs).fit(world.train).save(tmp_path / "model")
        sizes.append((tmp_path / "model").stat().st_size - 16 * epochs)  # Less the history.
    assert sizes[1] == pytest.approx(sizes[0], abs=64)


def test_a_lower_kept_rank_is_the_best_of_that_rank(world):
    full, cut = (rf.BayesianMF(epochs=40, kept_rank=rank).fit(world.train) for rank in (200, 3))
    left, strengths, right = np.linalg.svd(
        full.user_factors_ @ full.item_factors_.T, full_matrices=False
    )
    assert (
        error(cut.user_factors_ @ cut.item_factors_.T, left[:, :3] * strengths[:3] @ right[:3])
        < 0.005
    )
    assert_allclose(cut.user_biases_, full.user_biases_)


def test_validation_waits_for_the_mean_and_keeps_the_best(model, world):
    validated = rf.BayesianMF(epochs=1200, patience=5, clip=False).fit(world.train, world.test)
    scores = validated.history_["validation_rmse"]
    assert 200 < len(scores) < 600
    assert rf.evaluate(validated, world.test)["rmse"] == scores[239:].min()
    assert scores[239:].min() < 1.01 * rf.evaluate(model, world.test)["rmse"]
