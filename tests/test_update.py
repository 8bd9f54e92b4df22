"""update, for every model."""

import _thread
import copy
import threading
import time
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pandas as pd
import pytest
from helpers import EVENT_MODELS, MODELS, RATING_MODELS, make, parameters, rows, same_bits, taking
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_allclose, assert_array_equal
from reference import Problem, ridge_rows

import rankfold as rf

quietly = pytest.mark.filterwarnings("ignore::rankfold.RatingsWarning")


@pytest.fixture(params=MODELS)
def kind(request):
    return request.param


def one_row(user, item, rating=5):
    return {"user": [user], "item": [item], "rating": [rating]}


def moved(before, after, side):
    """The ids, among those of `before`, whose parameters differ."""
    old, new = (dict(zip(*getattr(m, f"{side}_vectors")(), strict=True)) for m in (before, after))
    return {key for key in old if not np.array_equal(old[key], new[key])}


class TestRatings:
    some_ids = st.sampled_from([-3, 0, 1, 2, 50, "2", "007", "ann", "zoë", 10**30])
    tables = st.lists(
        st.tuples(some_ids, some_ids, st.integers(1, 5), st.integers(0, 3), st.integers(1, 3)),
        min_size=1,
        max_size=25,
        unique_by=lambda row: (str(row[0]), str(row[1])),
    ).map(
        lambda rows: pd.DataFrame(
            rows, columns=["user", "item", "rating", "time", "weight"], dtype=object
        )
    )

    @quietly
    @given(
        tables,
        tables,
        st.sets(st.sampled_from(["rating", "time", "weight"])),
        st.sampled_from([None, "latest", "mean", "sum"]),
    )
    def test_become_those_of_the_joined_table(self, old, new, dropped, rule):
        old, new = (table.drop(columns=list(dropped)) for table in (old, new))
        model = rf.ALS(rank=2, epochs=1).fit(rf.Ratings(old, duplicates=rule)).update(new)
        joined = rf.Ratings(pd.concat([old, new]), duplicates=rule)
        assert [(str(u), str(i), *rest) for u, i, *rest in rows(model.ratings_)] == [
            (str(u), str(i), *rest) for u, i, *rest in rows(joined)
        ]
        assert_array_equal(
            model.recommend("nobody")[1], rf.Baseline().fit(joined).recommend("nobody")[1]
        )

    def test_are_joined_in_parts_on_large_data(self, large):
        table = pd.DataFrame(large).assign(time=1, weight=2)
        is_new = (table.user % 7 == 0) | (table.item % 11 == 0) | (table.index % 13 == 0)
        model = rf.Baseline().fit(table[~is_new]).update(table[is_new])
        assert model.ratings_.to_arrow().equals(rf.Ratings(table).to_arrow())

    def test_that_repeat_a_pair_replace_it_with_one_warning(self, kind):
        model = kind().fit(
            {"user": [1, 1, 2], "item": [7, 8, 7], "rating": [1, 2, 3], "time": [5, 5, 5]}
        )
        with pytest.warns(rf.RatingsWarning, match="left out 2 rows") as caught:
            model.update({"user": [1, 1], "item": [7, 8], "rating": [4, 4], "time": [4, 6]})
        assert [warning.filename for warning in caught] == [__file__]
        model.update(rf.Ratings(one_row(2, 7), duplicates="latest"))
        assert rows(model.ratings_) == [(1, 7, 1, 5), (1, 8, 4, 6), (2, 7, 5, 6)]
        with pytest.raises(ValueError, match="user 2 and item 7 is repeated"):
            model.update(rf.Ratings(one_row(2, 7), duplicates="error"))

    @pytest.mark.parametrize("kind", EVENT_MODELS)
    def test_without_values_add_to_the_counts(self, kind):
        model = kind().fit(one_row(1, 7, 100)).update({"user": [1, 1], "item": [7, 7]})
        assert rows(model.ratings_) == [(1, 7, 102)]

    def test_without_weights_have_the_usual_one(self):
        weighted = {"user": [1, 2], "item": [7, 7], "rating": [1, 2], "weight": [10, 30]}
        assert rows(rf.SGD().fit(weighted).update(one_row(3, 7)).ratings_)[2] == (3, 7, 5, 20)
        assert rows(rf.SGD().fit(one_row(3, 7)).update(weighted, weight="weight").ratings_)[2] == (
            3,
            7,
            5,
            1,
        )

    @quietly
    def test_that_are_none_or_nothing_new_change_nothing(self, kind, columns):
        model = kind().fit(columns).update(pd.DataFrame(columns)[:0]).update(columns)
        assert same_bits(model, kind().fit(columns))

    def test_in_a_frame_are_read_as_the_training_set_was(self):
        parcel = {"who": [1], "item": [7], "rating": [5], "weight": [900], "time": ["soon"]}
        events = rf.Ratings(parcel, user="who", rating=False, weight=False, time=False)
        model = rf.Popular().fit(events).update(parcel, user="who")
        assert rows(model.ratings_) == [(1, 7, 2)]
        with pytest.raises(TypeError, match="no option 'rank'"):
            model.update(parcel, rank=3)

    def test_that_are_all_missing_warn_and_change_nothing(self, columns):
        model = rf.SGD().fit(columns).update({}).update([]).update(pd.DataFrame())
        with pytest.warns(rf.RatingsWarning, match="left out 1 row with no rating"):
            model.update(one_row("new", 1, None))
        assert same_bits(model, rf.SGD().fit(columns))

    def test_keep_their_ids_as_given(self):
        model = rf.SGD().fit(one_row(5, "5")).update(one_row("4", 4))
        assert (model.users_.tolist(), model.items_.tolist()) == ([4, 5], ["4", "5"])
        assert model.update(one_row("ann", 4)).users_.tolist() == ["4", "5", "ann"]

    @pytest.mark.parametrize("kind", RATING_MODELS)
    def test_widen_the_range_of_predictions(self, kind, columns):
        high = {"user": ["fan"] * 50, "item": range(50), "rating": [9] * 50}
        assert 5 < kind().fit(columns).update(high).predict("fan", 60)[0] <= 9


class TestRows:
    def test_are_solved_for_users_then_items_then_the_raters_of_new_items(self):
        problem = Problem.random(weighted=True)
        table = problem.ratings().to_arrow().to_pandas()
        model = rf.ALS(rank=6, reg_user=2, reg_item=5, reg_user_bias=4, reg_item_bias=3)
        is_new = (table.user >= 35) | (table.item == 21)
        p, q, user_bias, item_bias = parameters(model.fit(table[~is_new]))
        users, items = np.zeros((37, 7)), np.zeros((22, 7))
        users[:35], items[:21] = np.c_[p, user_bias], np.c_[q, item_bias]

        def solve(own, other, due, values, weights, penalties):
            features = np.c_[other[:, :-1], np.ones(len(other))]
            targets = values - model.mean_ - other[:, -1]
            own[due] = ridge_rows(targets[due], weights[due], features, penalties)

        by_user = problem.values, problem.weights, [2] * 6 + [4]
        solve(users, items, table.user[is_new].unique(), *by_user)
        by_item = problem.values.T, problem.weights.T, [5] * 6 + [3]
        solve(items, users, table.item[is_new].unique(), *by_item)
        solve(users, items, table.user[table.item == 21], *by_user)
        p, q, user_bias, item_bias = parameters(model.update(table[is_new]))
        assert_allclose(np.c_[p, user_bias], users, atol=2e-3)
        assert_allclose(np.c_[q, item_bias], items, atol=2e-3)

    @taking("rank")
    def test_move_only_if_they_need_to(self, kind, large):
        before = make(kind, epochs=2, biases=kind is not rf.BPR).fit(large)
        counts = np.bincount(large["item"])
        hit, obscure = counts.argmax(), np.flatnonzero(counts == 20)[0]
        user = np.setdiff1d(large["user"], large["user"][np.isin(large["item"], [hit, obscure])])[0]
        after = copy.copy(before).update(
            {"user": [user] * 2, "item": [hit, obscure], "rating": [5, 5]}
        )
        assert counts[hit] > 2000
        assert (moved(before, after, "user"), moved(before, after, "item")) == ({user}, {obscure})

    def test_of_busy_items_move_once_small_updates_have_added_up(self, columns):
        before, counts = rf.ALS().fit(columns), np.bincount(columns["item"])
        after, needed = copy.copy(before), int(np.ceil(counts.max() / 99))
        assert needed > 2
        for day in range(1, needed + 1):
            after = copy.deepcopy(after).update(one_row(-day, counts.argmax()))
            assert bool(moved(before, after, "item")) == (day == needed)

    @pytest.mark.parametrize("kind", RATING_MODELS)
    def test_of_busy_items_end_up_alike_row_by_row_or_in_one_batch(self, kind, large):
        hit = np.bincount(large["item"]).argsort()[-30]
        critics = np.setdiff1d(large["user"], large["user"][large["item"] == hit])[:150]
        first = kind().fit(large)
        batched = copy.copy(first).update(
            {"user": critics, "item": [hit] * 150, "rating": [0.5] * 150}
        )
        streamed = copy.copy(first)
        for user in critics:
            streamed.update(one_row(user, hit, 0.5))
        was, *others = (m.predict(m.users_, hit).mean() for m in (first, batched, streamed))
        assert was - others[1] == pytest.approx(was - others[0], rel=0.15)

    def test_stay_nonnegative(self, split):
        model = rf.ALS(nonnegative=True).fit(split[0]).update(split[1])
        assert min(model.user_factors_.min(), model.item_factors_.min()) == 0

    def test_of_popular_are_a_fresh_count(self, split, columns):
        assert same_bits(rf.Popular().fit(split[0]).update(split[1]), rf.Popular().fit(columns))

    def test_of_strangers_to_all_others_are_finite(self, kind, columns):
        model = kind().fit(columns).update(one_row("new", "new"))
        assert all(np.isfinite(values).all() for values in parameters(model))
        assert "new" not in model.recommend("new", 500)[0]
        assert "new" in model.recommend(0, 500)[0]

    @pytest.mark.parametrize("side", ["user", "item"])
    def test_that_are_new_serve_nearly_as_a_new_fit_does(self, kind, split, side):
        train, test = (part.to_arrow().to_pandas() for part in split)
        is_new = train[side] % 5 == 0
        models = kind().fit(train[~is_new]).update(train[is_new]), kind().fit(train)
        if kind in RATING_MODELS:
            ours, refit = (rf.evaluate(m, test[test[side] % 5 == 0])["rmse"] for m in models)
            assert ours < 1.04 * refit
        else:
            ours, refit = (rf.evaluate(m, test)["ndcg@10"] for m in models)
            assert ours > (0.85 if kind is rf.BPR else 0.95) * refit  # Its fold-in is a stand-in.

    @pytest.mark.parametrize("kind", [rf.SGD, rf.GradientDescent, rf.ALS])
    def test_that_are_old_gain_from_more_ratings(self, kind, large):
        train, test = rf.split_random(large, test=0.1)
        first, later = rf.split_random(train, test=0.1)
        model = kind().fit(first)
        assert rf.evaluate(model, test)["rmse"] > rf.evaluate(model.update(later), test)["rmse"]


class TestSafety:
    def test_threads_and_row_order_do_not_change_a_bit(self, kind, large):
        table = pd.DataFrame(large)
        first, second = (
            make(kind, epochs=2, threads=threads).fit(table[:300_000]).update(new)
            for threads, new in ((1, table[300_000:]), (8, table[300_000:][::-1]))
        )
        assert same_bits(first, second)

    def test_bad_rows_leave_the_model_as_it_was(self, kind, columns):
        model = kind().fit(columns)
        bad = {"found inf": one_row("new", 1, np.inf)}
        if kind in RATING_MODELS:
            bad["no rating column"] = {"user": ["new"], "item": [1]}
            bad["too far from the scale"] = one_row("new", 1, 3e38)
        else:
            bad["negative value"] = one_row("new", 1, -1)
        for message, table in bad.items():
            with pytest.raises(ValueError, match=message):
                model.update(table)
        assert same_bits(model, kind().fit(columns))
        with pytest.raises(rf.NotFittedError):
            kind().update(columns)

    def test_ctrl_c_stops_it_and_keeps_the_old_model(self, columns, large):
        model, new = (
            rf.ALS(rank=2048, epochs=0).fit(columns),
            rf.Ratings(large, duplicates="latest"),
        )
        threading.Timer(0.2, _thread.interrupt_main).start()
        with pytest.raises(KeyboardInterrupt):
            model.update(new)
        assert len(model.ratings_) == len(columns["user"])

    def test_readers_see_the_old_model_or_the_new(self, kind, columns):
        """Each day's ids sort first, so a mixture would also shift every position."""
        days = [{"user": [-day, 1], "item": [-day, -day], "rating": [5, 1]} for day in range(1, 60)]

        def answer(model):
            items, scores = model.recommend(0, 200)
            return items.tobytes() + scores.tobytes()

        twin, model, done = kind().fit(columns), kind().fit(columns), threading.Event()
        whole = {answer(twin), *(answer(twin.update(day)) for day in days)}

        def read():
            found = set()
            while not done.is_set():
                found.add(answer(model))
            return found

        with ThreadPoolExecutor(3) as pool:
            readers = [pool.submit(read) for _ in range(3)]
            try:
                for day in days:
                    model.update(day)
                    time.sleep(0.001)
            finally:
                done.set()
        found = set().union(*(reader.result() for reader in readers))
        assert len(found) > 1
        assert found <= whole

    def test_updates_from_several_threads_are_all_kept(self, large):
        model = rf.Baseline().fit(large)
        with ThreadPoolExecutor(4) as pool:
            list(pool.map(model.update, (one_row(-user, 0) for user in range(1, 41))))
        assert len(model.ratings_) == len(large["user"]) + 40
