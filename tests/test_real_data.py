"""Counts and accuracy on public data. No default was chosen on these test sets."""

import gzip
import itertools
import statistics
from datetime import date

import numpy as np
import pandas as pd
import pytest
from helpers import arrays

import rankfold as rf

pytestmark = pytest.mark.filterwarnings("ignore::rankfold.RatingsWarning")


def rmse(model, test):
    return rf.evaluate(model, test)["rmse"]


@pytest.mark.parametrize(
    ("path", "separator", "has_header"),
    [
        ("ml-100k/u.data", b"\t", False),
        ("ml-100k/u1.base", b"\t", False),
        ("ml-100k/u1.test", b"\t", False),
        ("ml-1m/test.csv.gz", b",", True),
        ("ml-latest-small/ratings.csv", b",", True),
        ("lastfm-2k/train.csv", b",", True),
        ("lastfm-2k/test.csv", b",", True),
        ("as-published/movietweetings.dat", b"::", False),
        ("as-published/filmtrust.txt", b" ", False),
        ("as-published/book-crossing.csv", b'";"', False),
        ("as-published/amazon-office.txt", b" ", False),
        ("as-published/lastfm-user_artists.dat", b"\t", True),
    ],
)
def test_published_files_load_with_no_options(data, path, separator, has_header):
    content = (data / path).read_bytes()
    lines = (gzip.decompress(content) if path.endswith(".gz") else content).splitlines()[
        has_header:
    ]
    cells = (line.strip(b'"').replace(b'\\"', b'"').split(separator) for line in lines)
    expected = {
        (user.decode(), item.decode(errors="backslashreplace").strip()): float(rating)
        for user, item, rating, *_ in cells
    }
    found = rf.read_ratings(data / path).to_arrow().to_pydict()
    pairs = zip(map(str, found["user"]), map(str, found["item"]), strict=True)
    assert dict(zip(pairs, found["rating"], strict=True)) == expected


@pytest.mark.parametrize(
    ("rank", "train_rmse", "test_rmse"),
    [(1, 0.9253, 0.9537), (3, 0.8678, 0.9348), (5, 0.8209, 0.9388)],
)
def test_the_recipe_reproduces_its_published_table(data, rank, train_rmse, test_rmse):
    train, test = (rf.read_ratings(data / "movie_data.mat", variable=v) for v in ("train", "test"))
    recipe = {"learning_rate": 1e-4, "reg": 1e-2, "biases": False, "init": "uniform", "tol": 1e-4}
    models = [
        rf.GradientDescent(rank=rank, epochs=5000, clip=False, seed=seed, **recipe).fit(train)
        for seed in range(5)
    ]
    assert statistics.median(rmse(m, train) for m in models) == pytest.approx(train_rmse, abs=0.006)
    assert statistics.median(rmse(m, test) for m in models) <= test_rmse + 0.006


@pytest.mark.parametrize(
    (
        "paths",
        "to_beat",
    ),  # Surprise's default SVD, from `bench/run accuracy`; 0.848 is our own bar.
    [
        (["ml-1m/train.csv.gz", "ml-1m/test.csv.gz"], 0.848),
        (["ml-100k/u1.base", "ml-100k/u1.test"], 0.9513),
        (["ml-latest-small/ratings.csv"], 0.8731),
        (["as-published/movietweetings.dat"], 1.5840),
        (["as-published/filmtrust.txt"], 0.8065),
        (["as-published/book-crossing.csv"], 3.4974),
        (["as-published/amazon-office.txt"], 0.8708),
        (["as-published/ml-train.mtx.gz"], 0.9452),
    ],
)
def test_defaults_are_accurate(data, paths, to_beat):
    parts = [rf.read_ratings(data / path) for path in paths]
    train, test = parts if len(parts) == 2 else rf.split_random(parts[0], test=0.2, seed=0)
    score = rmse(rf.SGD().fit(train), test)
    assert score < to_beat
    assert score <= 1.002 * rmse(rf.Baseline().fit(train), test)

    others = [rmse(kind().fit(train), test) for kind in (rf.ALS, rf.TimeSVDpp, rf.ItemKNN)]
    model = rf.BayesianMF().fit(train)
    assert rmse(model, test) <= 1.003 * min(score, *others)
    if "1m" in paths[0]:
        assert rmse(model, test) <= 0.8230  # myFM's.
        assert rmse(rf.SVDpp().fit(train), test) < min(score, 0.840)
    if paths[0].startswith("ml-"):
        assert_intervals_hold(model, arrays(train), arrays(test))


def assert_intervals_hold(model, train, test):
    low, high = model.predict_interval(test, level=0.9)
    assert 0.88 <= np.mean((low <= test["rating"]) & (test["rating"] <= high)) <= 0.94
    counts, widths = np.bincount(train["user"])[test["user"]], high - low
    assert widths[counts < 30].mean() > widths[counts > 200].mean()


@pytest.mark.parametrize(
    ("folder", "names", "seeds", "to_beat"),
    [
        ("ml-100k", ["u1.base", "u1.test", "u.user", "u.item", "text.csv"], 5, 0.880),
        (
            "ml-1m",
            ["train.csv.gz", "test.csv.gz", "users.dat", "movies.dat", "text.csv.gz"],
            1,
            0.820,
        ),
    ],
)
def test_features_and_text_beat_the_published_figures(data, folder, names, seeds, to_beat):
    train, test = (rf.read_ratings(data / folder / name) for name in names[:2])
    tables = (rf.read_table(data / folder / name, encoding="latin-1") for name in names[2:])
    side = dict(zip(["user_features", "item_features", "item_text"], tables, strict=True))
    assert (
        statistics.mean(
            rmse(rf.BayesianMF(seed=seed).fit(train, **side), test) for seed in range(seeds)
        )
        <= to_beat
    )


def test_times_help_and_do_no_harm_in_the_future(data):
    def ratio(train, test):
        return rmse(rf.TimeSVDpp().fit(train), test) / rmse(rf.SVDpp().fit(train), test)

    small = rf.read_ratings(data / "ml-latest-small/ratings.csv")
    assert ratio(*(rf.read_ratings(data / f"ml-100k/u1.{part}") for part in ("base", "test"))) < 1
    assert ratio(*rf.split_random(small)) < 1
    for ratings in (small, rf.read_ratings(data / "ml-100k/u.data")):
        assert ratio(*rf.split_by_time(ratings)) <= 1.003


@pytest.mark.parametrize("kind", [rf.SGD, rf.GradientDescent, rf.ALS, rf.SVDpp, rf.BayesianMF])
def test_raw_play_counts_do_not_diverge(data, kind):
    train, test = (
        rf.read_ratings(data / "lastfm-2k" / f"{part}.csv") for part in ("train", "test")
    )
    assert rmse(kind().fit(train), test) < 1.1 * rmse(rf.Baseline().fit(train), test)


@pytest.mark.parametrize(
    ("kind", "to_beat"),  # Our own bar; implicit's default BPR, from `bench/run ranking`.
    [(rf.ImplicitALS, 0.24), (rf.BPR, 0.170)],
)
def test_defaults_rank_raw_play_counts_well(data, kind, to_beat):
    train, test = (
        rf.read_ratings(data / "lastfm-2k" / f"{part}.csv") for part in ("train", "test")
    )
    assert rf.evaluate(kind().fit(train), test)["ndcg@10"] > to_beat
    assert rf.evaluate(rf.Popular().fit(train), test)["ndcg@10"] == pytest.approx(0.082, abs=0.001)


def frame(path):
    return rf.read_ratings(path).to_arrow().to_pandas()


@pytest.mark.parametrize("kind", [rf.SGD, rf.ALS, rf.ImplicitALS, rf.BPR])
def test_users_added_by_update_are_served_as_by_a_new_fit(data, kind):
    train, test = (frame(data / "ml-1m" / f"{part}.csv.gz") for part in ("train", "test"))
    is_new, theirs = train.user % 10 == 0, test[test.user % 10 == 0]
    models = kind().fit(train[~is_new]).update(train[is_new]), kind().fit(train)
    ours, refit = (rf.evaluate(model, theirs) for model in models)
    if "rmse" in ours:
        assert ours["rmse"] < 1.01 * refit["rmse"]
    else:
        assert ours["ndcg@10"] > 0.97 * refit["ndcg@10"]


@pytest.mark.parametrize("kind", [rf.SGD, rf.ALS])
@pytest.mark.parametrize("share_at_first", [0.5, 0.9])
def test_thirty_updates_in_time_order_stay_close_to_a_new_fit(data, kind, share_at_first):
    train, test = rf.split_random(rf.read_ratings(data / "ml-latest-small" / "ratings.csv"), 0.1)
    table = train.to_arrow().to_pandas().sort_values("time")
    cuts = np.linspace(share_at_first * len(table), len(table), 31).astype(int)
    model = kind().fit(table[: cuts[0]])
    for start, end in itertools.pairwise(cuts):
        model.update(table[start:end])
    assert rmse(model, test) < 1.02 * rmse(kind().fit(train), test)


@pytest.mark.parametrize(
    ("paths", "most_for_new", "most_for_all"),
    [
        (["ml-100k/u1.base", "ml-100k/u1.test", "ml-100k/text.csv"], 1.025, 0.918),
        (["ml-1m/train.csv.gz", "ml-1m/test.csv.gz", "ml-1m/text.csv.gz"], 1.022, 0.843),
    ],
)
def test_texts_help_new_and_rarely_rated_items(data, paths, most_for_new, most_for_all):
    train, test = (frame(data / path) for path in paths[:2])
    texts, both = rf.read_table(data / paths[2]).to_pandas(), pd.concat([train, test])
    shuffled = texts.assign(text=np.random.default_rng(0).permutation(texts.text))
    few = test[test.item.map(train.item.value_counts()).fillna(0) < 50]

    def scores(item_text):
        cold, usual = (
            rf.TwoLevelMF().fit(part, item_text=item_text)
            for part in (both[both.item % 5 != 0], train)
        )
        return np.array([rmse(cold, both[both.item % 5 == 0]), rmse(usual, few), rmse(usual, test)])

    plain = scores(None)
    assert (scores(texts) <= [most_for_new, 0.985 * plain[1], most_for_all]).all()
    assert (scores(shuffled) <= 1.005 * plain).all()


@pytest.mark.parametrize(("kind", "surprise"), [(rf.UserKNN, 0.9335), (rf.ItemKNN, 0.9359)])
def test_neighbours_match_surprises(data, kind, surprise):
    train, test = (rf.read_ratings(data / "ml-100k" / f"u1.{part}") for part in ("base", "test"))
    assert rmse(kind().fit(train), test) <= surprise + 0.003


@pytest.mark.parametrize(
    ("path", "shape", "first"),
    [
        ("ml-100k/u.user", (943, 5), [1, 24, "M", "technician", "85711"]),
        ("ml-100k/u.item", (1682, 23), [1, "Toy Story (1995)", date(1995, 1, 1)]),
        ("ml-1m/movies.dat", (3883, 3), [1, "Toy Story (1995)", "Animation|Children's|Comedy"]),
        ("ml-1m/users.dat", (6040, 5), [1, "F", 1, 10, "48067"]),
        ("ml-latest-small/movies.csv", (9742, 3), [1, "Toy Story (1995)"]),
    ],
)
def test_published_side_tables_load(data, path, shape, first):
    table = rf.read_table(data / path, encoding="utf-8" if path.endswith(".csv") else "latin-1")
    assert table.shape == shape
    assert [column[0].as_py() for column in table.columns[: len(first)]] == first
