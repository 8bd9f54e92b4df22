"""Visitors, explanations, neighbours and vectors, for every model and against plain NumPy."""

import numpy as np
import pandas as pd
import pytest
from helpers import EVENT_MODELS, MODELS, VECTOR_MODELS, make, parameters, taking
from numpy.testing import assert_allclose, assert_array_equal
from reference import ridge_rows

import rankfold as rf


@pytest.fixture(scope="module")
def columns(columns):
    """With no gaps in the ids, which are then positions too."""
    return columns | {
        role: np.unique(columns[role], return_inverse=True)[1] for role in ("user", "item")
    }


@pytest.fixture(scope="module", params=MODELS)
def model(request, columns):
    return request.param().fit(columns)


def ratings_by(user, columns):
    own = columns["user"] == user
    return dict(zip(columns["item"][own], columns["rating"][own], strict=True))


def dense(model, ratings):
    """The ratings as a row over the model's items, and where there are any."""
    values = np.array([ratings.get(item, np.nan) for item in model.items_], float)
    return np.nan_to_num(values), ~np.isnan(values)


def scores_for(model, ratings):
    items, scores = model.recommend(ratings=ratings, n=10**6, include_seen=True)
    return scores[np.argsort(items)]


def assert_same_list(first, second):
    assert_array_equal(first[0], second[0])
    assert_array_equal(first[1], second[1])


class TestVisitors:
    @pytest.mark.parametrize("count", [1, 5, 60])  # Fewer and more than the rank.
    @pytest.mark.parametrize("kind", [rf.ALS, rf.GradientDescent, rf.Baseline])
    def test_of_a_model_of_ratings_are_solved_exactly(self, kind, columns, count):
        table = columns | {"rating": 20 * columns["rating"]}
        model = make(kind, rank=10, reg=30, reg_user_bias=4).fit(table)
        ratings = {item: 10 + 37 * item % 90 for item in model.items_[:count]}
        (values, rated), (_, q, _, item_bias) = dense(model, ratings), parameters(model)
        features, base = np.c_[q, np.ones(len(q))], model.mean_ + item_bias
        [x] = ridge_rows([values - base], [1.0 * rated], features, [30] * q.shape[1] + [4])
        assert_allclose(scores_for(model, ratings), base + features @ x, atol=2e-3)

    @pytest.mark.parametrize("count", [1, 5, 60])
    @pytest.mark.parametrize("confidence", ["log", "linear"])
    def test_of_implicit_als_are_solved_exactly(self, columns, confidence, count):
        model = rf.ImplicitALS(rank=10, reg=7, alpha=3, confidence=confidence).fit(columns)
        ratings = {item: (item + 1) % 4 for item in model.items_[:count]}
        (values, _), q = dense(model, ratings), model.item_factors_.astype(float)
        strength = np.log1p(values / columns["rating"].min()) if confidence == "log" else values
        [x] = ridge_rows([1.0 * (values > 0)], [1 + 3 * strength], q, [7] * 10)
        assert_allclose(scores_for(model, ratings), q @ x, atol=1e-4)

    def test_score_much_as_the_user_with_the_same_ratings(self, model, columns):
        agreement = [
            np.corrcoef(
                scores_for(model, ratings_by(user, columns)), model.predict(user, model.items_)
            )[0, 1]
            for user in model.users_[:40]
        ]
        assert np.mean(agreement) > 0.85

    def test_get_the_list_that_an_update_would_give_them(self, model, columns):
        common = np.argsort(np.bincount(columns["item"]))[-5:]  # One more will not move these.
        ratings = dict(zip(common, [5, 1, 4, 2, 5], strict=True))
        row = {"user": ["new"] * 5, "item": common, "rating": list(ratings.values())}
        items, scores = model.recommend(ratings=ratings)
        updated = type(model)().fit(columns).update(row)
        assert_array_equal(updated.recommend("new")[0], items)
        assert_allclose(updated.recommend("new")[1], scores, atol=0.005)  # BPR's biases creep.

    def test_follow_the_filters_and_leave_the_model_alone(self, model):
        before, ratings = model.recommend_all(), {3: 5, 4: 4, 5: 1}
        items, _ = model.recommend(ratings=ratings, among=range(8), exclude=[6])
        assert set(items) == {0, 1, 2, 7}
        assert len(model.recommend(ratings=ratings, among=range(8), include_seen=True)[0]) == 8
        assert model.recommend_all().equals(before)

    def test_may_be_given_in_any_form(self, model):
        expected = model.recommend(ratings={3: 5, 4: 1})
        for form in (
            {"4": 1.0, "3": np.float32(5)},
            {np.uint8(3): np.int8(5), "4": True, "not sold here": 2},
            {3.0: "5", 4.0: "1"},
            {3: 2, 4: 1, "3": 5},
            pd.Series([5, 1], [3, 4]),
            pd.DataFrame({"item": [3, 4], "stars": [5, 1]}).set_index("item").stars,
        ):
            assert_same_list(model.recommend(ratings=form), expected)
        with pytest.warns(rf.RatingsWarning, match="left out 2 rows"):
            assert_same_list(model.recommend(ratings={3: 5, 4: 1, 5: None, 6: np.nan}), expected)

    def test_with_no_known_item_get_the_popular_ones(self, model):
        for ratings in ({}, [], {"not sold here": 5}):
            assert_same_list(model.recommend(ratings=ratings), model.recommend("a stranger"))
        with pytest.raises(rf.UnknownIdError, match="unknown item 'new'"):
            model.recommend(ratings={3: 5, "new": 5}, unknown="error")

    @pytest.mark.parametrize("kind", EVENT_MODELS)
    def test_of_a_model_of_events_may_be_a_list(self, kind, columns):
        model = kind().fit(columns)
        assert_same_list(model.recommend(ratings=[4, 3, 4]), model.recommend(ratings={3: 1, 4: 2}))
        assert_same_list(model.recommend(ratings={3: 0}), model.recommend("new", exclude=3))
        with pytest.raises(ValueError, match="visitor has a negative value, -1, for item 3"):
            model.recommend(ratings={3: -1})

    @pytest.mark.parametrize(
        ("arguments", "message"),
        [
            ({"user": 1, "ratings": {3: 5}}, "either a user or"),
            ({"ratings": [3, 4]}, "learns from ratings"),
            ({"ratings": {3: np.inf}}, r"ratings\[3\].* must be finite"),
            ({"ratings": {3: 10**400}}, r"ratings\[3\].* must be finite"),
            ({"ratings": {3: 5, 4: "good"}}, r"ratings\[4\].* must be a number"),
            ({"ratings": {None: 5}}, "id is missing"),
            ({"ratings": pd.Series([3, 4])}, "unclear what this Series holds"),
            ({"ratings": pd.Series([3, 4], [8, 2], name="item")}, "unclear what this Series holds"),
            ({"ratings": {"": 5}}, "id is missing"),
            ({"ratings": {True: 5}}, "an id must be"),
            ({"ratings": {3: 3e38, 4: -3e38}}, "too far from the scale"),
            ({"ratings": pd.DataFrame({"item": [3], "rating": [5]})}, "ratings must be a mapping"),
        ],
    )
    def test_with_bad_ratings_are_refused(self, columns, arguments, message):
        with pytest.raises((ValueError, TypeError), match=message):
            rf.SGD().fit(columns).recommend(**arguments)

    @taking("rank")
    @pytest.mark.parametrize("options", [{"reg": 0, "rank": 3}, {"epochs": 0}, {"biases": False}])
    def test_have_finite_scores_with_any_options(self, kind, columns, options):
        assert np.isfinite(scores_for(make(kind, **options).fit(columns), {3: 5, 4: 1})).all()

    @pytest.mark.parametrize("scale", [1e-20, 1e20])
    def test_are_served_on_any_scale(self, columns, scale):
        model = rf.SGD().fit(columns | {"rating": scale * columns["rating"]})
        expected = scores_for(rf.SGD().fit(columns), {3: 5, 4: 1})
        assert_allclose(scores_for(model, {3: 5 * scale, 4: scale}) / scale, expected, atol=0.01)


@pytest.fixture(scope="module", params=[kind for kind in MODELS if kind is not rf.UserKNN])
def explainer(request, columns):
    return request.param().fit(columns)


class TestExplanations:
    def test_add_up_to_the_score(self, explainer, columns):
        model = explainer
        for user in model.users_[:20]:
            [item], [score] = model.recommend(user, 1)
            why = model.explain(user, item)
            parts = why.mean + why.user_bias + why.item_bias + why.pulls.sum() + why.remainder
            assert_allclose([why.score, parts], score, atol=1e-5)
            assert dict(zip(why.items, why.ratings, strict=True)) == ratings_by(user, columns)
            assert (np.diff(np.abs(why.pulls)) <= 0).all()

    @pytest.mark.parametrize("user", [0, 1, 2])
    def test_give_each_rating_its_share_of_the_solution(self, columns, user):
        model = rf.ALS(rank=20, reg=3).fit(columns | {"weight": 1 + columns["item"] % 3})
        why, (_, q, _, item_bias) = model.explain(user, 7), parameters(model)
        rated, weights = q[why.items].astype(float), 1 + why.items % 3
        targets = why.ratings - why.mean - why.user_bias - item_bias[why.items]
        shares = rated @ np.linalg.solve(rated.T * weights @ rated + 3 * np.eye(20), q[7])
        assert_allclose(why.pulls, shares * weights * targets, atol=1e-4)

    @pytest.mark.parametrize(
        "fresh",
        [
            *(kind() for kind in MODELS if kind is not rf.UserKNN),
            rf.ALS(nonnegative=True),
            rf.SGD(biases=False),
        ],
        ids=repr,
    )
    def test_leave_no_remainder_for_a_user_who_was_just_solved(self, fresh, columns):
        common = np.argsort(np.bincount(columns["item"]))[-6:]
        fresh.fit(columns).update({"user": [-1] * 6, "item": common, "rating": [5, 1, 4, 2, 5, 3]})
        assert max(abs(fresh.explain(-1, item).remainder) for item in range(20)) < 2e-3

    @pytest.mark.parametrize("kind", [rf.SGD, rf.ALS, rf.GradientDescent, rf.ImplicitALS])
    def test_leave_a_small_remainder_after_a_fit(self, kind, columns):
        model = kind().fit(columns)
        found = [model.explain(user, user % 100) for user in range(200)]
        assert np.std([why.remainder for why in found]) < 0.5 * np.std(
            [why.pulls.sum() for why in found]
        )

    def test_of_unknown_ids_are_the_fallback(self, explainer):
        model = explainer
        why = model.explain("new", 3)
        assert (len(why.pulls), why.user_bias, why.remainder) == (0, 0, 0)
        assert why.score == pytest.approx(model.predict("new", 3)[0])
        with pytest.raises(rf.UnknownIdError, match="unknown item 'new'"):
            model.explain(3, "new", unknown="error")

    def test_print_as_a_table(self, columns):
        why = rf.SGD().fit(columns).explain(np.bincount(columns["user"]).argmax(), 7)
        rows = [line.rsplit(maxsplit=1) for line in repr(why).splitlines()]
        assert rows[3][0] == f"item {why.items[0]}, rated {why.ratings[0]:g}"
        assert sum(float(value) for _, value in rows[:-1]) == pytest.approx(why.score, abs=1e-3)


class TestNeighbours:
    @taking("rank")
    @pytest.mark.parametrize("side", ["item", "user"])
    def test_are_the_nearest_by_cosine(self, kind, columns, side):
        model = kind().fit(columns | {side: [f"id{k:03}" for k in columns[side]]})
        ids, factors = getattr(model, f"{side}s_"), getattr(model, f"{side}_factors_").astype(float)
        directions = factors / np.linalg.norm(factors, axis=1, keepdims=True)
        similar = getattr(model, f"similar_{side}s")
        for row in (0, 17, len(ids) - 1):
            cosines = pd.Series(directions @ directions[row], ids).drop(ids[row])
            for options, eligible in (
                ({}, cosines),
                (
                    {"among": ids[:30], "exclude": ids[5]},
                    cosines[cosines.index.isin(ids[:30])].drop(ids[5]),
                ),
            ):
                found, scores = similar(ids[row], 12, **options)
                assert_allclose(scores, eligible.nlargest(12), atol=1e-5)
                assert_allclose(scores, eligible[found], atol=1e-5)
        assert len(similar(ids[0], 10**12)[0]) == len(ids) - 1
        with pytest.raises(rf.UnknownIdError, match=f"unknown {side} 'new'"):
            similar("new")

    def test_of_a_row_of_zeros_score_zero(self, columns):
        model = rf.SGD().fit(columns | {"weight": columns["item"] != 3})
        assert_array_equal(model.similar_items(3)[1], np.zeros(10))

    @pytest.mark.parametrize("kind", [rf.Baseline, rf.Popular])
    def test_need_factors(self, kind, columns):
        with pytest.raises(ValueError, match="this model has none"):
            kind().fit(columns).similar_items(3)


@pytest.mark.parametrize("kind", VECTOR_MODELS)
def test_the_vectors_inner_product_is_the_score(kind, columns):
    model = kind().fit(columns)
    (users, p), (items, q) = model.user_vectors(), model.item_vectors()
    assert (q.dtype, q.flags.c_contiguous, q.shape[1]) == (
        np.float32,
        True,
        model.item_factors_.shape[1] + 2,
    )
    listed = model.recommend_all(n=len(items), include_seen=True)
    rows, places = np.searchsorted(users, listed["user"]), np.searchsorted(items, listed["item"])
    assert_allclose((p @ q.T)[rows, places], listed["score"], atol=1e-5)


def test_a_model_hands_back_its_ratings(model, columns):
    assert model.ratings_.to_arrow().select(list(columns)).equals(rf.Ratings(columns).to_arrow())


@pytest.mark.parametrize("n", [0, 10, 8000, 10**6])
def test_threads_share_a_long_search_for_similar_users(large, n):
    model = rf.SGD(rank=320, epochs=1, threads=3).fit(large)  # Fewer factors get one thread.
    factors = model.user_factors_ / np.linalg.norm(model.user_factors_, axis=1, keepdims=True)
    users, cosines = model.similar_users(model.users_[0], n)
    np.testing.assert_allclose(cosines, np.sort(factors[1:] @ factors[0])[::-1][:n], atol=1e-5)
    model.threads = 1
    np.testing.assert_array_equal(model.similar_users(model.users_[0], n)[0], users)
