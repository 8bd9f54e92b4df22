"""cross_validate, compare, and the warning of leaks."""

import numpy as np
import pandas as pd
import pytest
from helpers import MODELS, arrays, make

import rankfold as rf


@pytest.fixture(scope="module")
def cold_split():
    """With users, and items, that only the test set has."""
    frame = pd.DataFrame(rf.datasets.generate(400, 300, 12_000, noise=0.4))
    is_test = (frame.user % 20 == 0) | (frame.item % 30 == 0) | (frame.index % 6 == 0)
    return rf.Ratings(frame[~is_test]), rf.Ratings(frame[is_test])


@pytest.fixture(scope="module")
def table(cold_split):
    return rf.compare([rf.ALS(rank=2), rf.SGD()], *cold_split, ["rmse", "mae", "ndcg@5"])


@pytest.mark.parametrize("kind", MODELS)
def test_cross_validation_is_a_fit_on_each_fold(kind, split):
    model = make(kind, epochs=3)
    scores = rf.cross_validate(model, split[1], folds=2, seed=4)
    folds = [rf.evaluate(make(kind, epochs=3).fit(a), b) for a, b in rf.kfold(split[1], 2, 4)]
    assert (scores.pop("fit_seconds") > 0).all()
    assert pd.DataFrame(scores).to_dict("records") == folds
    assert not hasattr(model, "mean_")


def test_leaked_pairs_are_counted(split):
    train, test = (pd.DataFrame(arrays(part)) for part in split)
    model = rf.Baseline().fit(train)
    strangers = pd.DataFrame({"user": ["x", 0], "item": [0, "y"], "rating": 3})
    leaky = pd.concat([test, train[::100], strangers])
    with pytest.warns(rf.LeakWarning, match=f"^96 of {len(leaky):,} test pairs") as caught:
        rf.evaluate(model, leaky)
    assert caught[0].filename == __file__
    with pytest.warns(rf.LeakWarning, match="^96 of"):
        rf.compare([model], train, leaky)
    assert rf.evaluate(model, leaky, "recall@5", include_seen=True)["count"] == len(leaky)


def test_a_comparison_agrees_with_evaluate(table, cold_split):
    assert list(table) == ["SGD", "ALS(rank=2)", "Baseline", "Mean", "Popular"]
    assert table.best is table.models["SGD"]
    for name, metrics in (("SGD", table.metrics), ("Popular", ["ndcg@5"])):
        scores = rf.evaluate(table.models[name], cold_split[1], metrics)
        assert [table[name][m] for m in metrics] == pytest.approx([scores[m] for m in metrics])
    assert table["Popular"]["rmse"] is table["Mean"]["ndcg@5"] is None
    train, test = (arrays(part)["rating"] for part in cold_split)
    assert table["Mean"]["mae"] == pytest.approx(np.abs(test - train.mean()).mean(), abs=1e-5)


def test_warm_and_cold_rows(table, cold_split):
    train, test = cold_split[0], pd.DataFrame(arrays(cold_split[1]))
    has_user = test.user.isin(train.users)
    for metric, is_warm in (("rmse", has_user & test.item.isin(train.items)), ("ndcg@5", has_user)):
        for part, chosen in (("warm", is_warm), ("cold", ~is_warm)):
            expected = rf.evaluate(table.best, test[chosen], metric)[metric]
            assert table["SGD"][f"{metric}_{part}"] == pytest.approx(expected)


def test_intervals_agree_with_a_bootstrap_over_users(table, cold_split):
    test = pd.DataFrame(arrays(cold_split[1]))
    counts = test.groupby("user").size().to_numpy()
    draws = np.random.default_rng(0).integers(len(counts), size=(2000, len(counts)))

    def resampled(name):
        squares = (test.rating - table.models[name].predict(test)) ** 2
        sums = squares.groupby(test.user).sum().to_numpy()
        return np.sqrt(sums[draws].sum(axis=1) / counts[draws].sum(axis=1))

    best, other, row = resampled("SGD"), resampled("Baseline"), table["Baseline"]
    assert row["rmse_high"] - row["rmse"] == pytest.approx(1.96 * other.std(), rel=0.08)
    assert row["rmse_behind"] == pytest.approx(row["rmse"] - table["SGD"]["rmse"])
    assert row["rmse_behind_margin"] == pytest.approx(1.96 * (other - best).std(), rel=0.08)


def test_it_shows_as_text_html_and_arrow(split):
    table = rf.compare({"<b>영화\n": rf.SGD()}, *split, baselines=False)
    header, line, _ = repr(table).splitlines()
    assert header.split()[:2] == ["Model", "RMSE"]
    assert line.startswith(f"<b>영화\\n  {table['<b>영화' + chr(10)]['rmse']:.4f} ± 0.0")
    assert "&lt;b&gt;영화" in table._repr_html_()
    assert table.to_arrow().to_pylist() == list(table.values())


def test_models_of_ratings_and_of_events_meet_on_lists(split):
    table = rf.compare([rf.SGD(), rf.ImplicitALS()], *split)
    assert table.metrics == ["ndcg@10", "rmse"]
    assert next(iter(table)) in ("ImplicitALS", "Popular")
    signed = [arrays(part) | {"rating": arrays(part)["rating"] - 3} for part in split]
    assert rf.compare([rf.SGD()], *signed, ["coverage@3", "map@3"])["Popular"]["map@3"] > 0
    with pytest.raises(ValueError, match="model of events"):
        rf.compare([rf.BPR()], *split, ["rmse"])


def test_side_data_goes_to_the_models_that_take_it():
    columns, texts = rf.datasets.generate_with_text(200, 100, 6000)
    parts = rf.split_by_item(columns)
    table = rf.compare([rf.SGD(), rf.TwoLevelMF()], *parts, item_text=texts)
    assert table["TwoLevelMF"]["rmse_cold"] < table["SGD"]["rmse_cold"]
    with pytest.raises(TypeError, match="takes item_text="):
        rf.compare([rf.SGD()], *parts, item_text=texts)
