"""The rules that hold for every model of ratings."""

import numpy as np
import pytest
from helpers import RATING_MODELS, arrays, same_bits, scores_on_training_pairs, taking
from numpy.testing import assert_allclose, assert_array_equal

import rankfold as rf

factor_models = taking("init")
epoch_models = taking("reg_user_bias")


@pytest.fixture(params=RATING_MODELS)
def kind(request):
    return request.param


def rmse(model, test):
    return rf.evaluate(model, test)["rmse"]


class TestPredictions:
    def test_beat_the_mean(self, kind, split):
        train, test = split
        assert rmse(kind().fit(train), test) < 0.85 * arrays(test)["rating"].std()

    @factor_models
    @pytest.mark.parametrize("options", [{}, {"init": "svd"}, {"init": "uniform"}])
    def test_with_factors_beat_the_baseline(self, kind, options, split):
        train, test = split
        assert rmse(kind(**options).fit(train), test) < 0.95 * rmse(rf.Baseline().fit(train), test)

    @factor_models
    def test_without_biases_beat_the_mean(self, kind, split):
        train, test = split
        model = kind(biases=False).fit(train)
        assert rmse(model, test) < 0.85 * arrays(test)["rating"].std()
        assert not model.user_biases_.any()
        assert not model.item_biases_.any()

    def test_are_clipped_to_the_range_of_the_ratings(self, kind, split):
        train, test = split
        free = kind(clip=False).fit(train).predict(test)
        assert_array_equal(kind().fit(train).predict(test), free.clip(0.5, 5))


class TestIds:
    @factor_models
    def test_that_are_unknown_get_the_mean_without_biases(self, kind, columns):
        model = kind(biases=False).fit(columns)
        assert_allclose(model.predict([0, "new"], ["new", 0]), columns["rating"].mean(), rtol=1e-6)

    @scores_on_training_pairs
    def test_that_are_unknown_are_scored_and_counted(self, kind, columns):
        model = kind().fit(columns)
        test = {"user": [0, 1, -1, -2], "item": [0, -1, 0, -1], "rating": np.array([1, 2, 4, 5])}
        errors = model.predict(test) - test["rating"]
        expected = {
            "rmse": np.sqrt(np.mean(errors**2)),
            "mae": abs(errors).mean(),
            "count": 4,
            "cold": 3,
        }
        assert rf.evaluate(model, test) == pytest.approx(expected)
        assert list(rf.evaluate(model, test, metrics=["mae"])) == ["mae", "count", "cold"]


class TestRatings:
    @pytest.mark.parametrize(
        ("scale", "shift"), [(20, 0), (4, -12), (1e-30, 0), (1e30, 0), (1, 1e4)]
    )
    def test_may_be_on_any_scale(self, kind, split, scale, shift):
        moved = [a | {"rating": a["rating"] * scale + shift} for a in map(arrays, split)]
        expected = scale * rmse(kind().fit(split[0]), split[1])
        assert rmse(kind().fit(moved[0]), moved[1]) == pytest.approx(expected, rel=1e-3)

    def test_may_be_zero_or_one(self, kind, split):
        train, test = (a | {"rating": a["rating"] > 3.5} for a in map(arrays, split))
        assert rmse(kind().fit(train), test) < 0.9 * test["rating"].std()

    @pytest.mark.parametrize("values", [[4], [0], [3, 3, 3, 3], [0, 0, 0, 0]])
    def test_may_be_single_or_constant(self, kind, values):
        table = {
            "user": [0, 0, 1, 2][: len(values)],
            "item": [0, 1, 1, 0][: len(values)],
            "rating": values,
        }
        assert_allclose(
            kind(clip=False).fit(table).predict([0, 1, 9], [0, 0, 9]), values[0], atol=1e-4
        )

    def test_of_weight_zero_are_ignored(self, kind, split):
        train = arrays(split[0])
        spoiled = np.arange(len(split[0])) % 5 == 0
        weighted = train | {"rating": np.where(spoiled, 100, train["rating"]), "weight": ~spoiled}
        clean = {name: column[~spoiled] for name, column in train.items()}
        assert rmse(kind().fit(weighted), split[1]) == pytest.approx(
            rmse(kind().fit(clean), split[1]), rel=0.01
        )

    def test_of_great_weight_do_not_spoil_the_rest(self, kind, split):
        train, test = split
        weighted = arrays(train) | {"weight": np.where(np.arange(len(train)) == 4000, 100, 1)}
        assert rmse(kind().fit(weighted), test) < 1.02 * rmse(kind().fit(train), test)


class TestTraining:
    @factor_models
    def test_threads_do_not_change_a_start_from_an_svd(self, kind, large):
        models = [kind(rank=20, init="svd", epochs=1, threads=n).fit(large) for n in (1, 8)]
        assert same_bits(*models)

    @pytest.mark.parametrize("column", ["rating", "weight"])
    def test_default_steps_survive_heavy_tails(self, kind, columns, column):
        table = columns | {column: np.random.default_rng(0).lognormal(0, 4, len(columns["user"]))}
        model = kind(clip=False).fit(table)
        errors = model.predict(table) - table["rating"]
        spread = table["rating"] - model.mean_
        weights = table.get("weight")
        assert np.average(errors**2, weights=weights) <= np.average(spread**2, weights=weights)

    @factor_models
    @pytest.mark.parametrize("options", [{"reg": 0}, {"reg": 1e20}, {"rank": 500}, {"epochs": 1}])
    def test_default_steps_survive_extreme_options(self, kind, split, options):
        assert rmse(kind(**options).fit(split[0]), split[1]) < 1.5

    @epoch_models
    def test_validation_keeps_the_best_epoch(self, kind, split):
        kind = rf.TwoLevelMF if hasattr(kind, "method") else kind  # Text comes after the epochs.
        model = kind(reg=0, epochs=300, tol=0, patience=3).fit(split[0], validation=split[1])
        scores = model.history_["validation_rmse"]
        assert scores.argmin() + 4 <= len(scores) < 100
        assert rmse(model, split[1]) == scores.min()

    @factor_models
    def test_a_high_cap_on_epochs_does_not_stop_at_the_start(self, kind, split):
        usual = rmse(kind().fit(split[0]), split[1])
        assert rmse(kind(epochs=500, tol=1e-4).fit(split[0]), split[1]) < 1.02 * usual
        validated = kind(epochs=5000).fit(*split)
        assert rmse(validated, split[1]) < 1.02 * usual
        assert len(validated.history_["loss"]) < 500

    @epoch_models
    @scores_on_training_pairs
    def test_history_has_the_training_error(self, kind, split):
        model = kind(epochs=7, tol=0, clip=False).fit(split[0])
        assert model.history_["train_rmse"][-1] == pytest.approx(
            rmse(model, model.ratings_), rel=0.05
        )

    @factor_models
    def test_a_start_of_the_wrong_size_is_refused(self, kind, columns):
        with pytest.raises(ValueError, match="init"):
            kind(init=(np.ones((3, 2)), np.ones((3, 2))), rank=2).fit(columns)
