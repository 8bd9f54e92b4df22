"""Fits and lists on a cluster of two worker processes, beside those of one machine."""

import copy
import os
import signal
import threading
import time
from concurrent.futures import ThreadPoolExecutor

import dask.dataframe as dd
import distributed
import numpy as np
import pandas as pd
import pytest
from helpers import posix_only, same_bits
from numpy.testing import assert_allclose, assert_array_equal

import rankfold as rf
import rankfold.dask
from rankfold.dask import network

every_kind = pytest.mark.parametrize("kind", [rf.SGD, rf.ALS, rf.ImplicitALS])


@pytest.fixture(scope="module")
def client():
    where = {"host": "127.0.0.1", "dashboard_address": "127.0.0.1:0", "silence_logs": 50}
    with (
        distributed.LocalCluster(n_workers=2, threads_per_worker=1, **where) as cluster,
        distributed.Client(cluster) as client,
    ):
        yield client


@pytest.fixture
def frame(columns):
    return pd.DataFrame(columns)


def spread(frame, partitions=3):
    return dd.from_pandas(frame.reset_index(drop=True), partitions)


def joined(*parts):
    return dd.from_map(lambda part: part, parts, meta=parts[0][:0])


def fit(model, frame, client, **options):
    frame = spread(frame) if isinstance(frame, pd.DataFrame) else frame
    return rankfold.dask.fit(model, frame, client=client, **options)


def assert_alike(model, alone):
    """Least squares differs from one machine's by rounding, and SGD by the order of its steps."""
    assert_array_equal(model.users_, alone.users_)
    assert_array_equal(model.items_, alone.items_)
    assert model.mean_ == pytest.approx(alone.mean_)
    pairs = alone.ratings_
    gap = np.sqrt(np.mean((model.predict(pairs) - alone.predict(pairs)) ** 2))
    assert gap < (0.05 if isinstance(model, rf.SGD) else 1e-3)
    for name, values in alone.history_.items():
        assert_allclose(model.history_[name], values, 0.06 if isinstance(model, rf.SGD) else 1e-3)


def open_fits():
    return len(network._offices)


class TestFit:
    @every_kind
    @pytest.mark.parametrize("shares", [None, 3])
    def test_gives_the_model_of_one_machine(self, client, frame, kind, shares):
        frame["weight"] = frame["item"] % 3
        model = fit(kind(rank=10), frame, client, shares=shares)
        assert_alike(model, kind(rank=10).fit(frame))

    @every_kind
    def test_one_share_gives_the_same_bits(self, client, frame, kind):
        assert same_bits(fit(kind(), frame, client, shares=1), kind().fit(frame))

    def test_sgd_is_as_accurate(self, client, large):
        train, test = rf.split_random(large, 0.1)
        model = fit(rf.SGD(), train.to_arrow().to_pandas(), client)
        expected = rf.evaluate(rf.SGD().fit(train), test)["rmse"]
        assert rf.evaluate(model, test)["rmse"] == pytest.approx(expected, abs=0.001)

    @every_kind
    def test_partitions_row_order_and_threads_do_not_change_a_bit(self, client, frame, kind):
        first = fit(kind(epochs=3), spread(frame, 1), client)
        assert same_bits(fit(kind(epochs=3, threads=2), spread(frame[::-1], 19), client), first)

    def test_the_result_is_an_ordinary_model_without_ratings(self, client, frame, tmp_path):
        model = rf.ALS()
        assert rankfold.dask.fit(model, spread(frame)) is model
        assert model.ratings_ is None
        model.save(tmp_path / "model")
        loaded, alone = rf.load(tmp_path / "model"), rf.ALS().fit(frame)
        assert same_bits(loaded, model)
        for asked in (
            {"user": 3, "include_seen": True},
            {"user": -1, "exclude": [1]},
            {"ratings": {7: 5}},
        ):
            assert_array_equal(loaded.recommend(**asked)[0], alone.recommend(**asked)[0])
        with pytest.warns(rf.RatingsWarning, match="has seen"):
            model.recommend(3)
        assert set(client.run(open_fits).values()) == {0}

    @every_kind
    def test_string_ids_and_empty_partitions(self, client, frame, kind):
        frame["user"] = np.where(frame["user"] < 40, "", "00") + frame["user"].astype(str)
        frame["item"] = "é" + frame["item"].astype(str)
        parts = [frame[:0], frame[:5000], frame[:0], frame[5000:], frame[:0]]
        model = fit(kind(), joined(*parts), client)
        assert_alike(model, kind().fit(frame))

    def test_numerals_stay_strings_after_an_empty_partition(self, client, frame):
        frame = frame.astype({"user": str})
        model = fit(rf.ALS(epochs=1), joined(frame[:0], frame), client)
        assert_array_equal(model.users_, rf.Ratings(frame).users)

    @pytest.mark.parametrize(
        ("role", "first", "second"),
        [
            ("time", ["01/03/2020", "25/02/2020"], ["02/02/2020", "03/03/2020"]),
            ("time", [5e10, 2e12], [1e12, 6e10]),
            ("time", [5e10, 6e10], [1e12, 1e12]),
            ("rating", ["1,5", "3,25"], ["1,250", "2,500"]),
        ],
    )
    def test_one_partition_settles_how_another_is_spelled(self, client, role, first, second):
        pairs = pd.DataFrame({"user": [1, 2], "item": 5})
        parts = [
            pairs.assign(**{"rating": [k, 4 * k]} | {role: cells})
            for k, cells in enumerate((first, second))
        ]
        model = fit(rf.ALS(epochs=1), joined(*parts), client, duplicates="latest")
        assert (
            model.mean_
            == rf.ALS(epochs=1).fit(rf.Ratings(pd.concat(parts), duplicates="latest")).mean_
        )

    @every_kind
    def test_more_shares_than_users_or_items(self, client, kind):
        frame = pd.DataFrame({"user": [1, 1, 2], "item": [5, 6, 5], "rating": [4, 2, 0]})
        frame["weight"] = [1, 2, 3]
        model, alone = fit(kind(rank=2), frame, client, shares=5), kind(rank=2).fit(frame)
        assert_allclose(model.predict(frame), alone.predict(frame), atol=0.1)

    def test_events_add_up_across_partitions(self, client, frame):
        events = pd.concat([frame, frame[:999]])[["user", "item"]]
        assert_alike(fit(rf.ImplicitALS(), events, client), rf.ImplicitALS().fit(events))

    @pytest.mark.parametrize("rule", ["latest", "mean", "sum"])
    @pytest.mark.parametrize("timed", [False, True])
    def test_repeated_pairs_in_different_partitions(self, client, frame, rule, timed):
        frame = pd.concat([frame, frame[:4000].assign(rating=1), frame[:2000].assign(rating=2)])
        if timed:
            frame["time"] = np.random.default_rng(0).integers(3, size=len(frame))
        model = fit(rf.ALS(epochs=2), spread(frame, 20), client, duplicates=rule)
        assert_alike(model, rf.ALS(epochs=2).fit(rf.Ratings(frame, duplicates=rule)))

    def test_warns_once_of_unrated_rows_and_of_repeats(self, client, frame):
        gaps = pd.DataFrame({"user": [999, 0], "item": [0, 999], "rating": np.float32("nan")})
        with pytest.warns(rf.RatingsWarning) as caught:
            model = fit(rf.ALS(), pd.concat([gaps, frame, frame[:7]]), client)
        assert [str(w.message)[:22] for w in caught] == [
            "left out 2 rows with n",
            "left out 7 rows for a ",
        ]
        assert_alike(model, rf.ALS().fit(frame))

    def test_columns_are_chosen_as_on_one_machine(self, client, frame, tmp_path):
        odd = frame.set_axis(["who", "what", "how"], axis=1).assign(review="text")
        spread(odd).to_parquet(tmp_path)
        roles = {"user": "who", "item": "what"}
        with pytest.raises(ValueError, match="'how' may be it"):
            fit(rf.ALS(), dd.read_parquet(tmp_path), client, **roles)
        model = fit(rf.ALS(), dd.read_parquet(tmp_path), client, **roles, rating="how")
        assert_alike(model, rf.ALS().fit(frame))

    @every_kind
    def test_validation_scores_and_stops(self, client, split, kind):
        train, test = split
        held_out = pd.concat(
            [test.to_arrow().to_pandas(), pd.DataFrame({"user": [-1], "item": [1], "rating": [3]})]
        )
        options = {"epochs": 8, "patience": 2}
        model = fit(kind(**options), train.to_arrow().to_pandas(), client, validation=held_out)
        alone = kind(**options).fit(train, held_out)
        assert len(model.history_) == len(alone.history_)
        assert_alike(model, alone)

    def test_shows_progress(self, client, frame, capsys):
        fit(rf.ALS(progress=True, epochs=4), frame, client)
        assert "4/4" in capsys.readouterr().err

    def test_two_at_once_do_not_wait_for_each_other(self, client, frame):
        with ThreadPoolExecutor(2) as pool:
            first, second = pool.map(lambda _: fit(rf.ALS(), frame, client), range(2))
        assert same_bits(first, second)


class TestFailures:
    def test_a_bad_cell_is_placed(self, client, frame):
        frame.loc[[4001, 4005], "rating"] = np.nan, np.inf
        with pytest.raises(ValueError, match="partition 1, row 5, column 'rating': found inf"):
            fit(rf.ALS(), frame, client)

    @pytest.mark.parametrize(
        ("first", "second", "text"),
        [("25/02/2020", "03/25/2020", "partition 1, row 0"), (1.0, np.nan, "have no times")],
    )
    def test_times_must_agree_across_partitions(self, client, frame, first, second, text):
        with pytest.raises(ValueError, match=text):
            fit(
                rf.ALS(),
                joined(frame[:5].assign(time=first), frame[5:9].assign(time=second)),
                client,
            )

    def test_are_named_and_leave_the_model_as_it_was(self, client, frame):
        repeated = pd.concat([frame, frame[:1]]).astype({"user": str})
        disliked = frame.assign(rating=np.where(frame["user"] == 299, -1, 1))
        for model, table, options, error, text in [
            (rf.BPR(), frame, {}, TypeError, "fits SGD, ALS and ImplicitALS"),
            (rf.ALS(), frame, {"sep": ","}, TypeError, "'sep'"),
            (rf.ALS(), frame, {"shares": 0}, ValueError, "shares"),
            (rf.ALS(), frame, {"validation": spread(frame)}, TypeError, "compute it first"),
            (rf.ALS(), frame[:0], {}, ValueError, "no ratings"),
            (rf.ALS(), repeated, {"duplicates": "error"}, ValueError, f"user {frame['user'][0]} "),
            (rf.ALS(init="svd"), frame, {}, ValueError, "one machine"),
            (rf.ImplicitALS(), disliked, {}, ValueError, "user 299 has a negative value"),
            (rf.SGD(learning_rate=5), frame, {}, rf.DivergenceError, "epoch 1"),
        ]:
            with pytest.raises(error, match=text):
                fit(model, table, client, **options)
            with pytest.raises(rf.NotFittedError):
                model.predict(0, 0)
        with pytest.raises(TypeError, match="expected a Dask frame"):
            rankfold.dask.fit(rf.ALS(), frame)

    @staticmethod
    def once_training(client, act):
        def has_begun():
            return any(office.boxes for office in network._offices.values())

        def watch():
            while not any(client.run(has_begun).values()):
                time.sleep(0.01)
            act()

        watcher = threading.Thread(target=watch, daemon=True)
        watcher.start()
        return watcher

    @posix_only
    def test_ctrl_c_stops_the_workers_too(self, client, frame):
        self.once_training(client, lambda: os.kill(os.getpid(), signal.SIGINT))
        with pytest.raises(KeyboardInterrupt):
            fit(rf.ALS(epochs=10_000), frame, client)
        while any(client.run(lambda dask_worker: len(dask_worker.state.long_running)).values()):
            time.sleep(0.05)
        assert set(client.run(open_fits).values()) == {0}

    @posix_only
    @pytest.mark.parametrize(("kind", "victim"), [(rf.SGD, 0), (rf.ALS, 1)])
    def test_a_killed_worker_does_not_change_a_bit(self, client, frame, kind, victim):
        client.wait_for_workers(2)
        model = kind(epochs=80, patience=80, progress=True)
        expected = fit(copy.copy(model), frame, client, validation=frame[:50])
        pid = sorted(client.run(os.getpid).items())[victim][1]
        watcher = self.once_training(client, lambda: os.kill(pid, signal.SIGKILL))
        fit(model, frame, client, validation=frame[:50])
        assert not watcher.is_alive()
        assert same_bits(model, expected)
        client.wait_for_workers(2)
        assert pid not in client.run(os.getpid).values()


class TestLists:
    @staticmethod
    def assert_same(lists, table):
        found = lists.compute().reset_index(drop=True)
        pd.testing.assert_frame_equal(found, table.to_pandas(), check_dtype=False)

    @pytest.mark.parametrize("ids", [int, str])
    def test_leave_out_what_the_frame_has(self, client, frame, tmp_path, ids):
        frame = frame.astype({"user": ids, "item": ids})
        model = rf.ALS().fit(frame)
        model.save(tmp_path / "model", ratings=False)
        strangers = pd.DataFrame(
            {"user": [999, 0, 1], "item": [0, 999, 119], "rating": [1, 1, np.nan]}
        )
        seen = spread(pd.concat([frame, strangers.astype({"user": ids, "item": ids})]))
        asked = {"n": 7, "among": range(100), "exclude": [3, 4]}
        lists = rankfold.dask.recommend_all(rf.load(tmp_path / "model"), seen, **asked)
        self.assert_same(lists, model.recommend_all(**asked))

    @pytest.mark.parametrize("kind", [rf.ItemKNN, rf.Popular])
    def test_or_what_the_model_has(self, client, frame, kind):
        model = kind().fit(frame[frame["user"] < 5])
        for include_seen in (False, True):
            lists = rankfold.dask.recommend_all(model, include_seen=include_seen)
            self.assert_same(lists, model.recommend_all(include_seen=include_seen))

    def test_keep_huge_ids(self, client):
        model = rf.Popular().fit({"user": [1, 2**70], "item": [1, 2]})
        assert rankfold.dask.recommend_all(model).compute()["user"].tolist() == [1, 2**70]

    def test_are_refused_if_they_would_be_wrong(self, client, frame):
        with pytest.raises(ValueError, match="give them as seen="):
            rankfold.dask.recommend_all(fit(rf.ALS(epochs=1), frame, client))
        with pytest.raises(ValueError, match="its own ratings"):
            rankfold.dask.recommend_all(rf.ItemKNN().fit(frame), spread(frame))
