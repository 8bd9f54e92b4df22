"""tune, and scikit-learn's own searches."""

import numpy as np
import pandas as pd
import pytest
from helpers import MODELS, arrays, make, same_bits, taking
from numpy.testing import assert_array_equal
from sklearn.base import clone, is_regressor
from sklearn.metrics import r2_score
from sklearn.model_selection import GridSearchCV, KFold, cross_val_score

import rankfold as rf
from rankfold import _progress, tuning


@pytest.mark.parametrize("kind", MODELS)
class TestEveryModel:
    def test_has_a_space_that_can_be_searched(self, kind, split):
        model = make(kind, epochs=3, threads=1)
        tuned = rf.tune(model, split[1], trials=2)
        assert tuned.tuning_.trials == (0 if kind is rf.Popular else 2)
        assert same_bits(tuned, clone(model).set_params(**tuned.tuning_.options).fit(split[1]))
        assert not hasattr(model, "mean_")

    def test_is_cloned_without_what_it_learned(self, kind, split):
        model = make(kind, epochs=2, seed=3).fit(split[1])
        copy = clone(model)
        assert (copy.get_params(), is_regressor(copy)) == (model.get_params(), True)
        assert not hasattr(copy, "mean_")


@taking("reg_scale")
def test_reg_scale_multiplies_the_default_penalty(kind, split):
    plain, same, heavy = (kind(reg_scale=scale).fit(split[0]) for scale in (None, 1, 4))
    assert same_bits(plain, same)
    assert heavy.history_["loss"][-1] > 1.05 * plain.history_["loss"][-1]
    with pytest.raises(ValueError, match="give it or reg"):
        kind(reg=1, reg_scale=2)


class TestTune:
    def test_repairs_a_bad_setting_and_repeats_itself(self, split, capfd):
        bad, search = rf.SGD(reg=3.0), {"space": {"reg": (0.01, 3)}, "trials": 10}
        first, second = (rf.tune(bad, split[0], **search) for _ in range(2))
        assert first.reg == second.reg < 0.3
        assert len(first.ratings_) == len(split[0])
        scores = [rf.evaluate(model, split[1])["rmse"] for model in (first, bad.fit(split[0]))]
        assert scores[0] < 0.95 * scores[1]
        assert capfd.readouterr() == ("", "")

    def test_scores_on_the_validation_set_and_tries_lists_once(self, split):
        space = {"rank": [1, 8], "reg_scale": [1, 50]}
        model = rf.tune(rf.ImplicitALS(reg_scale=1e3), *split, space=space, metric="recall@5")
        found = model.tuning_
        assert (found.trials, found.options["reg_scale"]) == (4, 1)
        assert found.score == pytest.approx(rf.evaluate(model, split[1], "recall@5")["recall@5"])
        assert found.score == found.study.best_value > found.start_score

    def test_keeps_the_start_against_luck_and_divergence(self, split):
        with pytest.warns(UserWarning, match="no trial finished"):
            model = rf.tune(rf.SGD(), *split, space={"learning_rate": [99.0]})
        assert (model.tuning_.options, model.tuning_.trials) == ({}, 0)
        model = rf.tune(rf.Baseline(), *split, space={"seed": [1, 2]})
        assert (model.tuning_.options, model.tuning_.trials) == ({}, 2)

    def test_drops_a_trial_when_time_is_up(self, split, monkeypatch):
        ticks = iter(range(10**6))
        clock = type("Clock", (), {"monotonic": lambda: next(ticks)})
        for module in (tuning, _progress):
            monkeypatch.setattr(module, "time", clock)
        with pytest.warns(UserWarning, match="no trial finished"):
            model = rf.tune(rf.SGD(), *split, space={"epochs": (10**8, 10**9)}, seconds=20)
        assert [trial.state.name for trial in model.tuning_.study.trials] == ["PRUNED"]

    def test_leaves_set_options_alone(self):
        assert list(rf.search_space(rf.ALS(reg=3, epochs=4))) == ["rank"]

    @pytest.mark.parametrize(
        ("options", "message"),
        [
            ({"space": {"rnak": [1]}}, "rnak"),
            ({"space": {"rank": (0, 4)}}, "rank must be"),
            ({"space": {"rank": 4}}, "list of values"),
            ({"seconds": 0}, "seconds"),
            ({"metric": "auc"}, "metrics must be"),
        ],
    )
    def test_names_a_bad_argument(self, split, options, message):
        with pytest.raises((ValueError, TypeError), match=message):
            rf.tune(rf.SGD(), split[1], **options)


class TestScikitLearn:
    @pytest.fixture
    def frame(self, split):
        return pd.DataFrame(arrays(split[0])).sample(frac=1, random_state=0)

    def test_fit_takes_pairs_and_ratings_in_any_form(self, frame):
        pairs, y, expected = frame[["item", "user"]], frame["rating"], rf.SGD(epochs=2).fit(frame)
        array = frame[["user", "item"]].to_numpy()
        for given in ((pairs, y), (pairs, y.to_frame()), (array, list(y)), (array * 1.0, y.values)):
            assert same_bits(rf.SGD(epochs=2).fit(*given), expected)
        with pytest.raises(ValueError, match="differ in length"):
            rf.SGD().fit(pairs, y[1:])

    def test_fit_drops_no_column_of_x(self, frame):
        whole = frame.assign(time=frame["item"] * 7, weight=frame["rating"])
        model = rf.TimeSVDpp(epochs=2).fit(whole.drop(columns="rating"), whole["rating"])
        assert same_bits(model, rf.TimeSVDpp(epochs=2).fit(whole))
        with pytest.raises(ValueError, match="two columns, or names"):
            model.fit(whole[["user", "item", "time"]].to_numpy(), whole["rating"])

    def test_cross_val_score_is_r2_or_ndcg(self, frame):
        pairs, y, folds = frame[["user", "item"]].astype(str), frame["rating"], KFold(2)
        expected = [
            r2_score(y.iloc[b], rf.ALS().fit(frame.iloc[a]).predict(frame.iloc[b]))
            for a, b in folds.split(frame)
        ]
        assert cross_val_score(rf.ALS(), pairs, y, cv=folds) == pytest.approx(expected, abs=1e-5)
        assert np.all(cross_val_score(rf.Popular(), pairs, cv=folds) > 0.1)

    def test_grid_search(self, frame):
        pairs, grid = frame[["user", "item"]], {"reg": [5.0, 0.05]}
        search = GridSearchCV(rf.SGD(), grid, cv=2, scoring="neg_root_mean_squared_error")
        search.fit(pairs, frame["rating"])
        assert_array_equal(search.predict(pairs), rf.SGD(reg=0.05).fit(frame).predict(pairs))
        with pytest.raises(ValueError, match="no option 'rnak'"):
            rf.SGD().set_params(rnak=1)
