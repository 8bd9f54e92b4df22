"""The rules that hold for every model. A new model joins them through MODELS."""

import _thread
import dataclasses
import io
import os
import sys
import threading
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pandas as pd
import polars as pl
import pytest
from helpers import arrays, parameters, run_python, same_bits
from numpy.testing import assert_allclose, assert_array_equal

import rankfold as rf

MODELS = [rf.Baseline, rf.SGD, rf.GradientDescent]
FACTOR_MODELS = [rf.SGD, rf.GradientDescent]

factor_models = pytest.mark.parametrize("kind", FACTOR_MODELS)


@pytest.fixture(params=MODELS)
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

    def test_are_the_sum_of_the_parameters(self, kind, split):
        train, test = split
        model, pairs = kind(clip=False).fit(train), arrays(train)
        u, i = (
            np.searchsorted(model.users_, pairs["user"]),
            np.searchsorted(model.items_, pairs["item"]),
        )
        p, q, user_bias, item_bias = parameters(model)
        found = model.predict(pairs["user"], pairs["item"])
        assert found.dtype == np.float32
        assert_allclose(
            found, model.mean_ + user_bias[u] + item_bias[i] + (p[u] * q[i]).sum(1), atol=1e-5
        )
        assert_array_equal(kind().fit(train).predict(test), model.predict(test).clip(0.5, 5))

    def test_take_pairs_in_any_form(self, kind, split):
        train, test = split
        model, pairs = kind().fit(train), arrays(test)
        user, item = pairs["user"], pairs["item"]
        expected = model.predict(user, item)
        frames = [test, pairs, pd.DataFrame(pairs), pl.DataFrame(pairs), test.to_arrow()]
        for form in [
            *frames,
            np.c_[user, item],
            np.c_[user, item] * 1.0,
            list(zip(user, item, strict=True)),
        ]:
            assert_array_equal(model.predict(form), expected)
        assert_array_equal(
            model.predict(user[::-2].astype(">u2"), list(item[::-2])), expected[::-2]
        )
        assert_array_equal(model.predict(user[0], item[0]), expected[:1])
        assert_array_equal(
            model.predict(str(user[0]), item[:2]), model.predict(user[[0, 0]], item[:2])
        )
        assert model.predict([], []).shape == (0,)
        with pytest.raises(ValueError, match="differ in length"):
            model.predict([1, 2], [1, 2, 3])

    def test_need_a_fit(self, kind):
        with pytest.raises(rf.NotFittedError, match="call fit"):
            kind().predict([1], [1])


class TestIds:
    @pytest.mark.parametrize(
        "ids",
        [
            ["ann", "007", "7", "영화"],
            [2**53, 2**53 + 1, -(2**63), 2**63 - 1],
            [2**63, 2**64 - 1, 2**64 - 2, 0],
            [10**30, 10**30 + 1, -(10**90), 5],
        ],
    )
    def test_stay_distinct_and_as_given(self, kind, ids):
        table = {"user": ids * 3, "item": np.repeat([1, 2, 3], 4), "rating": [1, 2, 4, 5] * 3}
        model = kind().fit(table)
        assert set(model.users_.tolist()) == set(ids)
        assert (np.diff(model.predict(ids, 1, unknown="error")) > 0).all()

    def test_are_the_same_as_integers_and_as_text(self, kind, columns):
        spelled = columns | {"user": columns["user"].astype(str)}
        assert same_bits(kind().fit(columns), kind().fit(spelled))

    def test_that_are_unknown_get_the_mean_and_the_known_bias(self, kind, columns):
        model = kind(clip=False).fit(columns)
        user, item, mean = model.users_[3], model.items_[5], columns["rating"].mean()
        expected = [mean + model.user_biases_[3], mean + model.item_biases_[5], mean]
        assert_allclose(
            model.predict([user, "new", -1], ["new", item, 10**40]), expected, rtol=1e-6
        )

    @factor_models
    def test_that_are_unknown_get_the_mean_without_biases(self, kind, columns):
        model = kind(biases=False).fit(columns)
        assert_allclose(model.predict([0, "new"], ["new", 0]), columns["rating"].mean(), rtol=1e-6)

    def test_that_are_unknown_raise_on_request(self, kind, columns):
        model = kind().fit(columns)
        with pytest.raises(rf.UnknownIdError, match="unknown item 'new'"):
            model.predict([0, 0], [0, "new"], unknown="error")
        with pytest.raises(rf.UnknownIdError, match="unknown user '-4'"):
            model.predict(rf.Ratings({"user": [-4], "item": [0]}), unknown="error")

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

    def test_that_are_missing_or_repeated_warn_once_each(self, kind, columns):
        extra = {
            "user": [-1, -2, columns["user"][0]],
            "item": [0, 0, columns["item"][0]],
            "rating": [np.nan, np.nan, 99],
        }
        messy = {name: np.concatenate([extra[name], columns[name]]) for name in columns}
        with pytest.warns(rf.RatingsWarning) as caught:
            model = kind().fit(messy)
        assert [str(warning.message)[:15] for warning in caught] == [
            "left out 2 rows",
            "left out 1 row ",
        ]
        assert {warning.filename for warning in caught} == {__file__}
        assert same_bits(model, kind().fit(columns))

    def test_that_are_infinite_are_refused(self, kind):
        with pytest.raises(ValueError, match="row 1, column 'stars': found inf"):
            kind().fit({"user": [1, 2], "item": [1, 2], "stars": [1, np.inf]})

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

    @pytest.mark.parametrize("weight", [1e-20, 1000, 1e30])
    def test_of_equal_weight_are_as_unweighted_ones(self, kind, split, weight):
        train, test = split
        weighted = arrays(train) | {"weight": np.full(len(train), weight)}
        assert_allclose(
            kind().fit(weighted).predict(test), kind().fit(train).predict(test), atol=0.01
        )


class TestRepeatability:
    def test_threads_and_row_order_do_not_change_a_bit(self, kind, large):
        weighted = large | {"weight": 1 + large["item"] % 3}
        for table in (large, weighted):
            first = kind(epochs=4, threads=1).fit(table)
            backwards = {name: column[::-1] for name, column in table.items()}
            for threads, rows in ((2, table), (8, backwards)):
                model = kind(epochs=4, threads=threads).fit(rows)
                assert same_bits(model, first)
                assert_array_equal(model.history_["loss"], first.history_["loss"])
                assert rf.evaluate(model, large) == rf.evaluate(first, large)

    @factor_models
    def test_nor_from_an_svd(self, kind, large):
        models = [kind(rank=20, init="svd", epochs=1, threads=n).fit(large) for n in (1, 8)]
        assert same_bits(*models)

    @factor_models
    def test_the_seed_matters(self, kind, columns):
        assert not same_bits(kind(seed=2**64 - 1).fit(columns), kind().fit(columns))

    def test_a_refit_forgets_the_last(self, kind, split, columns):
        assert same_bits(kind().fit(split[1]).fit(columns), kind().fit(columns))


class TestDivergence:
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

    @factor_models
    @pytest.mark.parametrize("option", ["learning_rate", "learning_rate_item"])
    def test_a_chosen_step_raises_and_keeps_the_old_model(self, kind, split, option):
        model = kind().fit(split[0])
        before = model.predict(split[1])
        setattr(model, option, 100.0)
        with pytest.raises(rf.DivergenceError, match=r"epoch \d+: lower learning_rate"):
            model.fit(split[1])
        assert_array_equal(model.predict(split[1]), before)


class TestStopping:
    def test_history_has_every_epoch(self, kind, split):
        model = kind(epochs=7, tol=0, clip=False).fit(split[0])
        assert {name: len(values) for name, values in model.history_.items()} == {
            "loss": 7,
            "train_rmse": 7,
        }
        assert model.history_["train_rmse"][-1] == pytest.approx(rmse(model, split[0]), rel=0.05)

    def test_validation_keeps_the_best_epoch(self, kind, split):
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

    def test_ctrl_c_stops_a_fit_and_keeps_the_old_model(self, kind, split, large):
        model = kind().fit(split[0])
        before, ratings = model.predict(split[1]), rf.Ratings(large)
        model.epochs, model.tol = 10**9, 0
        threading.Timer(0.2, _thread.interrupt_main).start()  # It runs only if the GIL is free.
        with pytest.raises(KeyboardInterrupt):
            model.fit(ratings)
        assert_array_equal(model.predict(split[1]), before)

    @pytest.mark.parametrize(
        ("progress", "terminal", "slow", "shown"),
        [
            (True, False, False, True),
            (None, True, True, True),
            (None, True, False, False),
            (None, False, True, False),
            (False, True, True, False),
        ],
    )
    def test_the_progress_bar(self, kind, split, monkeypatch, progress, terminal, slow, shown):
        screen = io.StringIO()
        screen.isatty = lambda: terminal
        monkeypatch.setattr(sys, "stderr", screen)
        monkeypatch.setattr("rankfold._progress._QUIET_SECONDS", 0 if slow else 1e9)
        kind(epochs=3, tol=0, progress=progress).fit(*split)
        assert "3/3" in screen.getvalue() if shown else screen.getvalue() == ""


class TestThreads:
    def test_many_may_read_one_model(self, kind, large):
        model = kind(epochs=1).fit(large)
        expected = model.predict(large)
        with ThreadPoolExecutor(6) as pool:
            for found in pool.map(model.predict, [large] * 12):
                assert_array_equal(found, expected)

    @pytest.mark.skipif(not hasattr(os, "fork"), reason="no fork here")
    def test_a_forked_child_fits_the_same_model(self, kind):
        code = f"""
            import os, signal, rankfold as rf
            from helpers import same_bits
            table = rf.datasets.generate(9000, 2000, 300_000)
            model = rf.{kind.__name__}(epochs=2, threads=2).fit(table)
            if os.fork() == 0:
                signal.alarm(60)
                again = rf.{kind.__name__}(epochs=2, threads=2).fit(table)
                os._exit(7 if same_bits(model, again) else 1)
            print(os.waitstatus_to_exitcode(os.wait()[1]))
        """
        assert run_python(code) == "7"


class TestSizes:
    def test_nothing_is_users_by_items(self, kind):
        ids = np.arange(150_000) * 10**12
        model = kind(epochs=1).fit({"user": ids, "item": ids[::-1], "rating": ids % 7})
        assert np.isfinite(model.predict(ids, ids)).all()

    @factor_models
    @pytest.mark.skipif(sys.platform != "linux", reason="needs an address-space limit")
    def test_a_failed_allocation_is_a_memory_error(self, kind):
        code = f"""
            import resource, numpy as np, rankfold as rf
            ratings = rf.Ratings({{"user": np.arange(10**6), "item": np.arange(10**6)}})
            resource.setrlimit(resource.RLIMIT_AS, (8 << 30, 8 << 30))
            try:
                rf.{kind.__name__}(rank=4096).fit(ratings)
            except MemoryError:
                print("refused")
        """
        assert run_python(code) == "refused"


class TestOptions:
    def test_an_unknown_one_is_named(self, kind):
        with pytest.raises(TypeError, match="n_factors"):
            kind(n_factors=5)

    def test_a_bad_value_is_named(self, kind):
        for field in dataclasses.fields(kind):
            for value in (-1, float("nan"), float("inf"), "many", 10**400):
                with pytest.raises((ValueError, TypeError), match=field.name):
                    kind(**{field.name: value})

    @factor_models
    @pytest.mark.parametrize(
        "options",
        [
            {"rank": 0},
            {"rank": 10**9},
            {"rank": 2.5},
            {"rank": None},
            {"learning_rate": 0},
            {"threads": 0},
            {"threads": 10**6},
            {"patience": 0},
            {"init": (np.ones((3, 2)), np.ones((3, 2))), "rank": 2},
        ],
    )
    def test_limits_are_checked(self, kind, columns, options):
        with pytest.raises((ValueError, TypeError), match=next(iter(options))):
            kind(**options).fit(columns)

    def test_numpy_scalars_are_accepted(self, kind, columns):
        model = kind(epochs=np.int64(3), reg=np.float32(0.5), clip=np.True_, threads=np.int8(1))
        assert same_bits(model.fit(columns), kind(epochs=3, reg=0.5).fit(columns))

    def test_defaults_are_those_of_the_cpp_library(self, kind):
        ours, theirs = kind()._core_options(), kind._Options()
        for name in {field.name for field in dataclasses.fields(kind)} - {"threads", "progress"}:
            assert getattr(ours, name) == getattr(theirs, name), name

    def test_repr_shows_those_that_were_set(self, kind):
        assert repr(kind(epochs=3)) == f"{kind.__name__}(epochs=3)"
