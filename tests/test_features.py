"""Users' and items' features, and who rated what as a feature."""

import copy
import pickle

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest
import reference
from helpers import MODELS, make, same_bits
from numpy.testing import assert_array_equal

import rankfold as rf

GENRES = np.array(["Action", "Drama", "Comedy", "Horror"])
USERS, ITEMS = 600, 300
CASES = [
    (rf.SVDpp, "user"),
    (rf.TimeSVDpp, "user"),
    (rf.BayesianMF, "user"),
    (rf.BayesianMF, "item"),
]


@pytest.fixture(scope="module")
def world():
    """Ratings that follow from a job and a hump over age, and from genres and a year."""
    rng = np.random.default_rng(0)
    job, age = rng.integers(0, 5, USERS), rng.uniform(15, 75, USERS).round(1)
    genres, year = rng.random((ITEMS, 4)) < 0.4, rng.integers(1950, 2020, ITEMS)
    p = rng.normal(0, 0.5, (5, 4))[job] + rng.normal(0, 0.15, (USERS, 4))
    user, item = np.nonzero(rng.random((USERS, ITEMS)) < 0.06)
    rating = 5 + (p[user] * (genres[item] - 0.4)).sum(1) * 1.5 + rng.normal(0, 0.4, len(user))
    rating += 0.6 - abs(age[user] - 45) / 25 + (year[item] - 1985) / 60
    return {
        "ratings": pd.DataFrame({"user": user, "item": item, "rating": rating}),
        "user": pd.DataFrame({"user": range(USERS), "job": [f"job {k}" for k in job], "age": age}),
        "item": pd.DataFrame(
            {
                "item": range(ITEMS),
                "genres": ["|".join(GENRES[row]) for row in genres],
                "year": year,
            }
        ),
    }


def fit(kind, ratings, side, features, **options):
    return kind(**options).fit(ratings, **{f"{side}_features": features})


def add(model, side, features):
    return model.add_users(features) if side == "user" else model.add_items(item_features=features)


def rmse(model, test):
    return rf.evaluate(model, test)["rmse"]


def old_and_new(table, side):
    return table[table[side] % 5 != 0], table[table[side] % 5 == 0]


@pytest.mark.parametrize(("kind", "side"), CASES)
class TestEachSide:
    def test_helps_those_with_few_ratings(self, world, kind, side):
        train, test = rf.split_random(world["ratings"], test=0.6)
        assert rmse(fit(kind, train, side, world[side]), test) < 0.95 * rmse(
            kind().fit(train), test
        )

    def test_scores_those_with_none(self, world, kind, side):
        train, test = old_and_new(world["ratings"], side)
        model = fit(kind, train, side, world[side])
        assert rf.evaluate(model, test)["cold"] == 0
        assert rmse(model, test) < 0.72 * rmse(kind().fit(train), test)

    def test_can_be_added_later(self, world, kind, side):
        (train, test), (old, _) = (
            old_and_new(world["ratings"], side),
            old_and_new(world[side], side),
        )
        model = fit(kind, train, side, old)
        before = model.predict(train)
        add(model, side, world[side])
        assert_array_equal(model.predict(train), before)
        assert rmse(model, test) < 1.02 * rmse(fit(kind, train, side, world[side]), test)
        assert len(model.recommend(0, 1000)[0]) == len(model.items_) - (train.user == 0).sum()
        assert model.explain(0, 0).score == pytest.approx(model.predict(0, 0)[0], abs=1e-5)

    def test_still_counts_after_a_first_rating(self, world, kind, side):
        train, test = old_and_new(world["ratings"], side)
        model = fit(kind, train, side, world[side])
        firsts = test.drop_duplicates(side)
        rest = test.drop(firsts.index)
        assert rmse(copy.copy(model).update(firsts), rest) < 1.01 * rmse(model, rest)

    def test_is_saved(self, world, kind, side):
        (train, test), (old, new) = (
            old_and_new(world["ratings"], side),
            old_and_new(world[side], side),
        )
        model = add(fit(kind, train, side, old, epochs=10), side, new[:20])
        loaded = pickle.loads(pickle.dumps(model))
        assert same_bits(*(add(each, side, new).update(test[::3]) for each in (model, loaded)))

    def test_that_says_nothing_does_little_harm(self, world, kind, side):
        train, test = rf.split_random(world["ratings"])
        shuffled = world[side].assign(
            **{side: np.random.default_rng(0).permutation(world[side][side])}
        )
        assert rmse(fit(kind, train, side, shuffled), test) < 1.02 * rmse(kind().fit(train), test)

    def test_ignores_threads_and_the_order_of_rows_and_columns(self, world, kind, side):
        table = world[side]
        first = fit(kind, world["ratings"], side, table, epochs=8, threads=1)
        assert same_bits(
            first,
            fit(kind, world["ratings"], side, table.iloc[::-1, [0, 2, 1]], epochs=8, threads=8),
        )


@pytest.mark.parametrize("kind", MODELS)
def test_ratings_with_unrated_users_can_be_learned_from(world, kind):
    train, test = old_and_new(world["ratings"], "user")
    ratings = fit(rf.SVDpp, train, "user", world["user"], epochs=1).ratings_
    for part in (ratings, rf.split_by_user(ratings, 0.2)[0]):
        model = make(kind, epochs=7).fit(part)
        assert len(model.predict(ratings)) == len(train)
        assert np.isfinite(model.predict(test)).all()


@pytest.mark.parametrize("side", ["user", "item"])
def test_intervals_hold_for_those_with_features_alone(world, side):
    train, test = old_and_new(world["ratings"], side)
    low, high = fit(rf.BayesianMF, train, side, world[side]).predict_interval(test)
    assert np.mean((low <= test.rating) & (test.rating <= high)) == pytest.approx(0.9, abs=0.06)


def test_text_and_features_add_up(world):
    train, test = old_and_new(world["ratings"], "item")
    years, texts = world["item"][["item", "year"]], world["item"][["item", "genres"]]
    both = rf.BayesianMF().fit(train, item_features=years, item_text=texts)
    assert rmse(both, test) < 0.9 * rmse(rf.BayesianMF().fit(train, item_text=texts), test)
    both.add_items({"new": "a horror"}).add_items(item_features={"old": {"year": 1950}})
    assert (
        both.predict(np.arange(USERS), "old").mean()
        < both.predict(np.arange(USERS), "new").mean() - 0.3
    )


class TestForms:
    def model(self, world, features):
        return fit(rf.BayesianMF, world["ratings"], "item", features, epochs=3, rank=4)

    def test_of_a_table_are_alike(self, world, tmp_path):
        table = world["item"]
        table.to_csv(tmp_path / "items.csv", index=False)
        lists = table.assign(genres=table.genres.str.split("|"))
        expected = self.model(world, table)
        for form in (
            table.set_index("item"),
            pl.DataFrame(table.to_dict("list")),
            pl.DataFrame(lists.to_dict("list")),
            pa.table(lists),
            lists.assign(genres=[set(row) if len(row) > 1 else row[0] for row in lists.genres]),
            table.to_dict("list"),
            table.set_index("item").to_dict("index"),
            table.astype({"genres": "category", "year": "Float64", "item": str}),
            table.assign(genres=table.genres.str.replace("|", " , ").str.upper(), empty=None),
            rf.read_table(tmp_path / "items.csv"),
        ):
            assert same_bits(self.model(world, form), expected)

    def test_of_one_column_are_alike(self, world):
        tags = world["item"].set_index("item").genres.str.split("|")
        rows = tags.explode().rename("value").reset_index()
        assert same_bits(self.model(world, tags.to_dict()), self.model(world, rows))

    def test_of_numbers_and_their_gaps_are_alike(self, world):
        years = world["item"].year.mask(world["item"].item == 3)
        dates = pd.to_datetime(years.astype("Int64").astype(str), errors="coerce")
        vectors = [None if year != year else [year, 0.5] for year in years]
        for first, *others in (
            [years, years.astype(object).fillna("?").astype(str), pd.to_timedelta(years, "s")],
            [dates, *map(dates.dt.strftime, ("%Y-%m-%d", "%d-%b-%Y", "%Y/%m/%d", "%d.%m.%Y"))],
            [years + 0.5, (years + 0.5).astype(object).fillna("#DIV/0!").astype(str)],
            [["Comédie", "war"] * 150, ["Come\u0301die", "\uff37ar"] * 150],
            [pa.array(vectors), vectors, [np.nan if row is None else row for row in vectors]],
        ):
            expected = self.model(world, {"item": range(ITEMS), "x": first})
            for form in others:
                assert same_bits(self.model(world, {"item": range(ITEMS), "x": form}), expected)

    def test_of_an_embedding_are_alike(self, world):
        matrix = np.random.default_rng(0).normal(size=(ITEMS, 70))
        wide = pd.DataFrame(matrix, columns=[f"x{k:02}" for k in range(70)]).rename_axis("item")
        expected = self.model(world, (np.arange(ITEMS), matrix))
        for form in (wide, dict(enumerate(matrix))):
            assert same_bits(self.model(world, form), expected)

    def test_with_gaps_dates_and_flags_are_used(self, world):
        train, test = old_and_new(world["ratings"], "item")
        table = world["item"]
        flags = table.genres.str.get_dummies("|").astype(bool)
        dates = pd.to_datetime(table.year.astype(str)).mask(table.item % 7 == 1)
        model = fit(rf.BayesianMF, train, "item", table[["item"]].assign(released=dates, **flags))
        assert rmse(model, test) < 1.06 * rmse(fit(rf.BayesianMF, train, "item", table), test)

    @pytest.mark.parametrize(
        ("features", "message"),
        [
            ({}, "item_features is empty"),
            ({"item": [1, 2], "year": [None, None]}, "item_features is empty"),
            ({"tt1": "drama"}, "no rated item has features.* tt1"),
            ({"item": [1, 2], "year": [1, np.inf]}, "item_features, row 1, column 'year'.*finite"),
            ({"item": [1, 1], "year": [1, 2]}, "only one number"),
            ({"item": [1, None], "year": [1, 2]}, "row 1.*id is missing"),
            ({"item": [1, 2], "year": [1]}, "differ in length"),
            ({"item": [1, 2], "x": [[0.5, 1], [0.5]]}, "vectors of 'x' differ in length"),
            (pd.DataFrame({"year": [9, 9], "genre": ["war", "war"]}), "'year', has repeats"),
            ({"item": [1, 2, 3], "x": ["1.5", "2.5", "about 3"]}, "row 2 has 'about 3'"),
            ({"item": [1], "x": ["01/02/2024"]}, "day or the month first"),
            (pd.DataFrame({"year": [1, 2], "item": [1, 2]}), "start with its 'item' column"),
            ({"user": [1, 2], "age": [1, 2]}, "must start with the item ids"),
            (
                {"item": [1], "cast": [{"lead": "ann"}], "year": [1]},
                "column 'cast'.*not a category",
            ),
            ({"item": [1]} | {str(k): ["x"] for k in range(300)}, "may be 256 features"),
            (["drama"], "must be a mapping"),
        ],
    )
    def test_that_are_wrong_are_refused(self, world, features, message):
        with pytest.raises((ValueError, TypeError), match=message):
            self.model(world, features)

    def test_of_later_rows_follow_the_fits(self, world):
        wide = pd.DataFrame(np.random.default_rng(0).normal(size=(ITEMS, 70))).rename_axis("item")
        table = wide.mask(wide > 2).assign(code=["A7", "12"] * 150, tags=[[1], [0, 5]] * 150)
        model = self.model(world, table)
        row = {0: 1.5, "code": "12", "tags": ["1"]} | table.iloc[:, 1:70].mean().to_dict()
        model.add_items(item_features={"whole": row})
        model.add_items(item_features={"part": {0: 1.5, "code": 12, "tags": [1]}})
        assert model.predict(3, "part") == pytest.approx(model.predict(3, "whole"), abs=1e-5)
        with pytest.raises(ValueError, match="without the feature 'x0'"):
            model.add_items(item_features=wide.add_prefix("x"))

    def test_that_differ_from_the_fits_are_refused(self, world):
        model = self.model(world, world["item"])
        with pytest.raises(ValueError, match="without the feature 'colour'"):
            model.add_items(item_features={"new": {"colour": "red"}})
        with pytest.raises(ValueError, match="'year' was fitted as numbers, not words"):
            model.add_items(item_features={"new": {"year": "late"}})
        with pytest.raises(ValueError, match="without user features"):
            model.add_users(world["user"])
        assert len(model.items_) == ITEMS


@pytest.fixture(scope="module")
def choosy():
    """People mostly rate what they like, so their choices give their tastes away."""
    rng = np.random.default_rng(0)
    scores = rng.normal(0, 0.7, (900, 2)) @ rng.normal(0, 0.7, (2, 100))
    user, item = np.nonzero(rng.random(scores.shape) < 0.06 * np.exp(2 * scores.clip(max=1)))
    ratings = {
        "user": user,
        "item": item,
        "rating": scores[user, item] + rng.normal(0, 0.6, len(user)),
    }
    return rf.split_random(ratings, test=0.4)


def test_who_rated_what_helps(choosy):
    train, test = choosy
    assert rmse(rf.SVDpp().fit(train), test) < 0.99 * rmse(rf.SGD().fit(train), test)
    assert rmse(rf.BayesianMF().fit(train), test) < 0.97 * rmse(
        rf.BayesianMF(implicit=False).fit(train), test
    )


def test_svdpp_is_as_good_as_korens_plain_algorithm(choosy):
    train, test = (part.to_arrow().to_pandas() for part in choosy)
    scores = reference.svdpp(train.user.values, train.item.values, train.rating.values, (900, 100))
    plain = np.sqrt(np.mean((scores[test.user, test.item] - test.rating) ** 2))
    assert rmse(rf.SVDpp().fit(train), test) < 1.01 * plain < 1.01 * rmse(rf.SGD().fit(train), test)
