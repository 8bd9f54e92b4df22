"""The rules that hold for every model with time effects."""

import numpy as np
import pandas as pd
import pytest
import reference
from helpers import arrays, same_bits
from numpy.testing import assert_allclose, assert_array_equal

import rankfold as rf

DAY = 86_400
START = 1_600_000_000


@pytest.fixture(params=[rf.TimeSVDpp, rf.BayesianMF])
def kind(request):
    return request.param


def timed(columns, moods=0.0, fashions=0.0, tastes=0.0):
    """Each user rates on four days out of 1,000."""
    rng = np.random.default_rng(0)
    user, item = columns["user"], columns["item"]
    session = rng.integers(0, 4, len(user))
    day = rng.integers(0, 1000, (300, 4))[user, session]
    trend = day / 500 - 1
    effects = moods * rng.normal(size=(300, 4))[user, session]
    effects += fashions * rng.normal(size=120)[item] * trend
    effects += tastes * rng.choice([-1, 1], 120)[item] * rng.normal(size=300)[user] * (1 + trend)
    time = START + day * DAY + rng.integers(0, 1200, len(user))
    return columns | {"rating": columns["rating"] + effects, "time": time}


def without_times(ratings):
    return {name: column for name, column in arrays(ratings).items() if name != "time"}


def rmse(model, test):
    return rf.evaluate(model, test)["rmse"]


@pytest.fixture(scope="module")
def moody(columns):
    return rf.split_random(timed(columns, moods=0.5, fashions=0.2))


@pytest.mark.parametrize("effects", [{"moods": 0.5}, {"fashions": 0.7}])
def test_effects_are_found(kind, columns, effects):
    train, test = rf.split_random(timed(columns, **effects))
    assert rmse(kind().fit(train), test) < 0.95 * rmse(kind().fit(without_times(train)), test)


def test_drifting_tastes_are_found(columns):
    train, test = rf.split_random(timed(columns, tastes=0.8))
    assert rmse(rf.TimeSVDpp().fit(train), test) < 0.98 * rmse(
        rf.TimeSVDpp(reg_drift=1e9).fit(train), test
    )


def test_times_that_say_nothing_do_little_harm(kind, columns):
    train, test = rf.split_random(timed(columns))
    assert rmse(kind().fit(train), test) < 1.02 * rmse(kind().fit(without_times(train)), test)


def test_predictions_are_the_formula_of_the_manual(kind, moody):
    model, pairs = kind(clip=False).fit(moody[0]), arrays(moody[0])
    pairs["time"] = pairs["time"] + np.random.default_rng(0).choice(
        [0, 100, 9 * DAY, 10**9], len(moody[0])
    )
    gains = reference.time_gains(model, pairs["user"], pairs["item"], pairs["time"])
    assert gains.std() > 0.2
    assert_allclose(
        model.predict(pairs), model.predict(pairs["user"], pairs["item"]) + gains, atol=1e-4
    )


def test_pairs_without_times_score_as_in_a_model_without_them(kind, moody):
    train, test = moody[0], without_times(moody[1])
    assert rmse(kind().fit(train), test) < 1.01 * rmse(kind().fit(without_times(train)), test)


def test_times_come_in_any_form(kind, moody):
    model, pairs = kind(epochs=10).fit(moody[0]), arrays(moody[1])
    user, item, rating, time = pairs.values()
    expected, dates = model.predict(moody[1]), pd.to_datetime(time, unit="s")
    for form in (pairs, pd.DataFrame(pairs | {"time": dates}), np.c_[user, item, rating, time]):
        assert_array_equal(model.predict(form), expected)
    for times in (time, dates, dates.astype(str), list(time)):
        assert_array_equal(model.predict(user, item, times=times), expected)
    assert_array_equal(model.predict(moody[1], times=time[0])[0], expected[0])
    untimed = model.predict(user, item)
    assert_array_equal(model.predict(np.c_[user, item, rating]), untimed)
    assert_array_equal(model.predict(pairs | {"time": time * np.nan}), untimed)
    with pytest.raises(ValueError, match="row 1, column 'times': found inf"):
        model.predict(0, [1, 2], times=[0, np.inf])
    with pytest.raises(ValueError, match="differ in length"):
        model.predict(0, [1, 2], times=[0])


@pytest.mark.parametrize(("unit", "origin"), [(1000, 0), (1 / DAY, -20_000), (1e9, 0)])
def test_the_unit_of_time_does_not_matter(kind, moody, unit, origin):
    train, test = (
        part | {"time": part["time"] * float(unit) + origin} for part in map(arrays, moody)
    )
    assert rmse(kind().fit(train), test) == pytest.approx(
        rmse(kind().fit(moody[0]), moody[1]), rel=0.005
    )


@pytest.mark.parametrize("wrong", [0, 1e18, -1e308, 1e308])
def test_a_few_wrong_times_do_not_spoil_the_rest(kind, moody, wrong):
    train = arrays(moody[0])
    spoiled = train | {"time": np.where(np.arange(len(moody[0])) % 500 == 0, wrong, train["time"])}
    assert rmse(kind().fit(spoiled), moody[1]) < 1.02 * rmse(kind().fit(train), moody[1])


def test_equal_times_are_as_none(kind, columns, split):
    model = kind().fit(columns | {"time": np.full(len(columns["user"]), START)})
    assert_allclose(
        model.predict(split[1], times=0), kind().fit(columns).predict(split[1]), atol=0.02
    )


def test_they_can_be_left_out(moody):
    untimed = without_times(moody[0])
    assert same_bits(rf.TimeSVDpp().fit(untimed), rf.SVDpp().fit(moody[0]))
    assert same_bits(
        rf.BayesianMF(epochs=9, time_effects=False).fit(moody[0]),
        rf.BayesianMF(epochs=9).fit(untimed),
    )


def test_an_update_learns_the_new_ratings_moods(kind, moody):
    table = moody[0].to_arrow().to_pandas()
    is_late = (table.time > START + 800 * DAY) | (table.user < 20)
    model = kind().fit(table[~is_late]).update(table[is_late])
    assert rmse(model, moody[1]) < 1.05 * rmse(kind().fit(table), moody[1])
    assert rmse(model, moody[1]) < 0.92 * rmse(model, without_times(moody[1]))


def test_an_update_does_not_count_a_trend_twice(kind, columns):
    table = pd.DataFrame(timed(columns))
    train, test = rf.split_random(
        table.assign(rating=table.rating + (table.time - START) / (400 * DAY))
    )
    table = train.to_arrow().to_pandas()
    is_new = ~table.user.duplicated()
    model = kind().fit(table[~is_new])
    assert rmse(model, test) > rmse(model.update(table[is_new]), test)


def test_they_are_saved(kind, moody, tmp_path):
    model = kind(epochs=10).fit(moody[0])
    model.save(tmp_path / "model", ratings=False)
    assert_array_equal(rf.load(tmp_path / "model").predict(moody[1]), model.predict(moody[1]))


def test_intervals_are_wider_without_a_time_and_as_often_right(moody):
    model, widths = rf.BayesianMF(clip=False).fit(moody[0]), []
    for test in (arrays(moody[1]), without_times(moody[1])):
        low, high = model.predict_interval(test)
        assert np.mean((low <= test["rating"]) & (test["rating"] <= high)) == pytest.approx(
            0.9, abs=0.035
        )
        widths.append(np.mean(high - low))
    assert widths[0] < 0.95 * widths[1]
