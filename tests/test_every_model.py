"""The rules that hold for every model. A new model joins them through helpers.MODELS."""

import _thread
import dataclasses
import io
import os
import sys
import threading
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import numpy as np
import pandas as pd
import polars as pl
import pytest
from helpers import (
    MODELS,
    NEIGHBOUR_MODELS,
    RATING_MODELS,
    VECTOR_MODELS,
    arrays,
    make,
    parameters,
    run_python,
    same_bits,
    scores_on_training_pairs,
    taking,
)
from numpy.testing import assert_allclose, assert_array_equal

import rankfold as rf

factor_models = taking("rank")
epoch_models = taking("epochs")


@pytest.fixture(params=MODELS)
def kind(request):
    return request.param


class TestPredictions:
    @pytest.mark.parametrize("kind", VECTOR_MODELS)
    def test_are_the_sum_of_the_parameters(self, kind, split):
        model, pairs = make(kind, clip=False).fit(split[0]), arrays(split[0])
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
        model = make(kind, clip=False, damping=1e9).fit(table)
        assert set(model.users_.tolist()) == set(ids)
        expected = model.mean_ + model.user_biases_ + model.item_biases_[0]
        expected += model.user_factors_ @ model.item_factors_[0]
        assert_allclose(model.predict(model.users_, 1, unknown="error"), expected, atol=1e-5)

    def test_are_the_same_as_integers_and_as_text(self, kind, columns):
        spelled = columns | {"user": columns["user"].astype(str)}
        assert same_bits(kind().fit(columns), kind().fit(spelled))

    def test_that_are_unknown_get_the_mean_and_the_known_bias(self, kind, columns):
        model = make(kind, clip=False).fit(columns)
        user, item, mean = model.users_[3], model.items_[5], model.mean_
        assert mean == pytest.approx(columns["rating"].mean() * (kind in RATING_MODELS))
        expected = [mean + model.user_biases_[3], mean + model.item_biases_[5], mean]
        assert_allclose(
            model.predict([user, "new", -1], ["new", item, 10**40]), expected, rtol=1e-6
        )

    def test_that_are_unknown_raise_on_request(self, kind, columns):
        model = kind().fit(columns)
        with pytest.raises(rf.UnknownIdError, match="unknown item 'new'"):
            model.predict([0, 0], [0, "new"], unknown="error")
        with pytest.raises(rf.UnknownIdError, match="unknown user '-4'"):
            model.predict(rf.Ratings({"user": [-4], "item": [0]}), unknown="error")


class TestRatings:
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
        assert {Path(warning.filename).parent for warning in caught} == {Path(__file__).parent}
        assert same_bits(model, kind().fit(columns))

    @factor_models
    @pytest.mark.parametrize("reg", [None, 0])
    @pytest.mark.parametrize("matrix", [[[4]], np.full((3, 5), 2), [[1, 0, 5], [0, 3, 0]]])
    def test_too_few_for_the_rank_give_a_finite_model(self, kind, matrix, reg):
        for solver in ("cg", "exact"):
            model = make(kind, rank=20, reg=reg, solver=solver).fit(rf.Ratings.from_matrix(matrix))
            assert all(np.isfinite(values).all() for values in parameters(model))

    def test_that_are_infinite_are_refused(self, kind):
        with pytest.raises(ValueError, match="row 1, column 'stars': found inf"):
            kind().fit({"user": [1, 2], "item": [1, 2], "stars": [1, np.inf]})

    @pytest.mark.parametrize("weight", [1e-20, 1000, 1e30])
    def test_of_equal_weight_are_as_unweighted_ones(self, kind, split, weight):
        train, test = split
        weighted = arrays(train) | {"weight": np.full(len(train), weight)}
        assert_allclose(
            kind().fit(weighted).predict(test), kind().fit(train).predict(test), atol=0.01
        )


class TestRepeatability:
    @scores_on_training_pairs
    def test_threads_and_row_order_do_not_change_a_bit(self, kind, large):
        weighted = large | {"weight": 1 + large["item"] % 3}
        test = rf.Ratings(rf.datasets.generate(9000, 2000, 300_000, seed=1))
        for table in (large, weighted):
            first = make(kind, epochs=4, threads=1).fit(table)
            backwards = {name: column[::-1] for name, column in table.items()}
            for threads, rows in ((2, table), (8, backwards)):
                model = make(kind, epochs=4, threads=threads).fit(rows)
                assert same_bits(model, first)
                assert_array_equal(model.history_["loss"], first.history_["loss"])
                assert rf.evaluate(model, test) == rf.evaluate(first, test)

    @factor_models
    def test_the_seed_matters(self, kind, columns):
        assert not same_bits(kind(seed=2**64 - 1).fit(columns), kind().fit(columns))

    def test_a_refit_on_larger_data_forgets_the_last(self, kind, columns):
        model, fresh = kind().fit(rf.datasets.generate(20, 10, 100)), kind().fit(columns)
        assert len(model.recommend_all(n=1)) <= 20
        assert same_bits(model.fit(columns), fresh)
        assert model.recommend_all() == fresh.recommend_all()


class TestDivergence:
    @pytest.mark.parametrize(
        ("kind", "option"),
        [
            (kind, name)
            for kind in MODELS
            for name in ("learning_rate", "learning_rate_item")
            if hasattr(kind, name)
        ],
    )
    def test_a_chosen_step_raises_and_keeps_the_old_model(self, kind, split, option):
        model = kind().fit(split[0])
        before = model.predict(split[1])
        setattr(model, option, 100.0)
        with pytest.raises(rf.DivergenceError, match=r"epoch \d+: lower learning_rate"):
            model.fit(split[1])
        assert_array_equal(model.predict(split[1]), before)


@epoch_models
class TestStopping:
    def test_history_has_every_epoch(self, kind, split):
        history = make(kind, epochs=7, tol=0).fit(*split).history_
        scores = ["train_rmse", "validation_rmse"] if kind in RATING_MODELS else ["validation_ndcg"]
        assert {name: len(values) for name, values in history.items()} == dict.fromkeys(
            ["loss", *scores], 7
        )
        assert history["loss"][-1] < history["loss"][0]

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
        make(kind, epochs=3, tol=0, progress=progress).fit(*split)
        assert "3/3" in screen.getvalue() if shown else screen.getvalue() == ""


class TestThreads:
    def test_many_may_read_one_model(self, kind, large):
        if kind in NEIGHBOUR_MODELS:  # Their answers take far longer, and need fewer to overlap.
            large = {name: column[:100_000] for name, column in large.items()}
        model = make(kind, epochs=1).fit(large)
        expected = model.predict(large)
        with ThreadPoolExecutor(6) as pool:
            for found in pool.map(model.predict, [large] * 12):
                assert_array_equal(found, expected)
            lists = list(pool.map(model.recommend_all, [None] * 6))
        assert all(table.equals(model.recommend_all()) for table in lists)

    @pytest.mark.skipif(not hasattr(os, "fork"), reason="no fork here")
    def test_a_forked_child_fits_the_same_model(self, kind):
        code = f"""
            import os, signal, rankfold as rf
            from helpers import MODELS, make, same_bits
            table = rf.datasets.generate(9000, 2000, 300_000)
            model = make(MODELS[{MODELS.index(kind)}], epochs=2, threads=2).fit(table)
            if os.fork() == 0:
                signal.alarm(60)
                again = make(MODELS[{MODELS.index(kind)}], epochs=2, threads=2).fit(table)
                os._exit(7 if same_bits(model, again) and len(again.recommend_all()) else 1)
            print(os.waitstatus_to_exitcode(os.wait()[1]))
        """
        assert run_python(code) == "7"


class TestSizes:
    def test_nothing_is_users_by_items(self, kind):
        ids = np.arange(150_000) * 10**12
        model = make(kind, epochs=1).fit({"user": ids, "item": ids[::-1], "rating": ids % 7})
        assert np.isfinite(model.predict(ids, ids)).all()
        assert len(model.recommend_all(ids[:200])) == 2000

    @factor_models
    @pytest.mark.skipif(sys.platform != "linux", reason="needs an address-space limit")
    def test_a_failed_allocation_is_a_memory_error(self, kind):
        code = f"""
            import resource, numpy as np, rankfold as rf
            from helpers import address_space
            ratings = rf.Ratings({{"user": np.arange(10**6), "item": np.arange(10**6)}})
            resource.setrlimit(resource.RLIMIT_AS, (address_space() + (1 << 30),) * 2)
            try:
                rf.{kind.__name__}(rank={256 if kind is rf.BayesianMF else 4000}).fit(ratings)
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
            {"steps": 0},
            {"blocks": 0},
        ],
    )
    def test_limits_are_checked(self, kind, columns, options):
        with pytest.raises((ValueError, TypeError), match=next(iter(options))):
            kind(**options).fit(columns)

    @epoch_models
    def test_numpy_scalars_are_accepted(self, kind, columns):
        model = make(
            kind, epochs=np.int64(3), reg=np.float32(0.5), progress=np.False_, threads=np.int8(1)
        )
        assert same_bits(model.fit(columns), make(kind, epochs=3, reg=0.5).fit(columns))

    def test_defaults_are_those_of_the_cpp_library(self, kind):
        ours, theirs = kind()._core_options(), rf._core.Options(kind._NAME)
        for name in {field.name for field in dataclasses.fields(kind)} - {"threads", "progress"}:
            assert ours.get(name) == theirs.get(name), name

    def test_repr_shows_those_that_were_set(self, kind):
        assert repr(kind(seed=3)) == f"{kind.__name__}(seed=3)"
