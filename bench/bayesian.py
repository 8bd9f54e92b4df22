"""BayesianMF beside myFM, SVDpp beside Surprise, and what times and features add."""

import statistics
import time
from functools import partial

import myfm
import numpy as np
import pandas as pd
import scipy.sparse
import surprise
from accuracy import FIXED_SPLITS, RANDOM_SPLITS, read, surprise_trainset
from workloads import DATA, movielens_1m, race, rmse

import rankfold as rf

MYFM_SWEEPS, MYFM_BURN_IN = (12, 25, 50, 100, 200), 5
SIDE_FILES = {
    "MovieLens 1M": ("ml-1m/users.dat", "ml-1m/movies.dat", "ml-1m/text.csv.gz"),
    "MovieLens 100K u1": ("ml-100k/u.user", "ml-100k/u.item", "ml-100k/text.csv"),
}


def relation(own, other, rows, columns):
    """myFM's features for one side: the id, and who rated what in the training set."""
    rated = scipy.sparse.csr_matrix((np.ones(len(own)), (own, other)), (rows, columns))
    scales = scipy.sparse.diags(np.maximum(rated.getnnz(1), 1) ** -0.5)
    return scipy.sparse.hstack([scipy.sparse.identity(rows), scales @ rated], "csr")


def myfm_curve():
    """Sweeps, their seconds, and the RMSE of the samples so far, from one fit on MovieLens 1M."""
    _, train, test = movielens_1m()
    users, items = (max(train[role].max(), test[role].max()) + 1 for role in ("user", "item"))
    sides = {
        "user": relation(train["user"], train["item"], users, items),
        "item": relation(train["item"], train["user"], items, users),
    }
    blocks, test_blocks = (
        [myfm.RelationBlock(part[role], sides[role]) for role in sides] for part in (train, test)
    )
    ends = [time.perf_counter()]
    model = myfm.MyFMRegressor(rank=32).fit(
        None,
        train["rating"],
        blocks,
        n_iter=MYFM_SWEEPS[-1],
        n_kept_samples=MYFM_SWEEPS[-1] - MYFM_BURN_IN,
        group_shapes=[users, items, items, users],
        callback=lambda *_: (ends.append(time.perf_counter()) or False, None),
    )
    nothing = scipy.sparse.csr_matrix((len(test["rating"]), 0))
    scores = [sample.predict_score(nothing, test_blocks) for sample in model.predictor_.samples]
    means = {n: np.mean(scores[: n - MYFM_BURN_IN], 0).clip(1, 5) for n in MYFM_SWEEPS}
    return [(n, ends[n] - ends[0], rmse(means[n], test["rating"])) for n in MYFM_SWEEPS]


def our_rmse(model, train, test):
    return rmse(model.fit(train).predict(test), test["rating"])


def against_peers(settings):
    """The peers take minutes, so they run once."""
    if not DATA.is_dir():
        return
    _, train, test = movielens_1m()

    def rows(peer, theirs, their_score, *models):
        timings = race(
            settings.repeats, *(partial(our_rmse, model, train, test) for model in models)
        )
        for model, (ours, scores) in zip(models, timings, strict=True):
            yield {
                "Model": f"`{str(model).replace('progress=False, ', '')}`",
                "rankfold": f"{ours:.2f} s, {scores[0]:.4f}",
                "Peer": f"{peer}: {theirs:.0f} s, {their_score:.4f}",
                "Ratio": f"{theirs / ours:,.0f}x",
            }

    choices = [{"threads": 1}, {"threads": settings.threads}]
    short = {"threads": settings.threads, "epochs": 40}
    yield from rows(
        "myFM",
        *myfm_curve()[-1][1:],
        *(rf.BayesianMF(**options, progress=False) for options in [*choices, short]),
    )

    trainset = surprise_trainset(pd.DataFrame(train))
    start = time.perf_counter()
    peer = surprise.SVDpp(cache_ratings=True, random_state=0).fit(trainset)
    seconds = time.perf_counter() - start
    pairs = zip(test["user"], test["item"], strict=True)
    score = rmse([peer.predict(user, item).est for user, item in pairs], test["rating"])
    yield from rows(
        "Surprise", seconds, score, *(rf.SVDpp(**options, progress=False) for options in choices)
    )


def side_data(name):
    users, items, texts = (DATA / path for path in SIDE_FILES[name])
    return {
        "user_features": rf.read_table(users),
        "item_features": rf.read_table(items, encoding="latin-1"),
        "item_text": rf.read_table(texts),
    }


def features(settings):
    for name, paths in FIXED_SPLITS.items() if DATA.is_dir() else ():
        train, test = (read(path).to_arrow().to_pandas() for path in paths)
        both = pd.concat([train, test], ignore_index=True)
        for title, given in (("Without", {}), ("With features and text", side_data(name))):

            def score(train, test, seed=0, given=given):
                model = rf.BayesianMF(seed=seed, threads=settings.threads, progress=False)
                return rf.evaluate(model.fit(train, **given), test)["rmse"]

            start = time.perf_counter()
            usual = statistics.mean(score(train, test, seed) for seed in range(5))
            row = {
                "Data": name,
                "Side data": title,
                "Fit": f"{(time.perf_counter() - start) / 5:.1f} s",
                "All": f"{usual:.4f}",
            }
            for side in ("user", "item"):
                is_new = both[side] % 5 == 0
                row[f"New {side}s"] = f"{score(both[~is_new], both[is_new]):.4f}"
            yield row


def timed_splits():
    yield "MovieLens 100K u1", *map(read, FIXED_SPLITS["MovieLens 100K u1"])
    yield "MovieLens 100K, by time", *rf.split_by_time(read("ml-100k/u.data"), 0.2)
    for name in ("ml-latest-small", "MovieTweetings"):
        ratings = read(RANDOM_SPLITS[name])
        yield f"{name}, at random", *rf.split_random(ratings, 0.2)
        yield f"{name}, by time", *rf.split_by_time(ratings, 0.2)


def times(settings):
    models = {
        "`SVDpp`": rf.SVDpp,
        "`TimeSVDpp`": rf.TimeSVDpp,
        "`BayesianMF`, no times": partial(rf.BayesianMF, time_effects=False),
        "`BayesianMF`": rf.BayesianMF,
    }
    for name, train, test in timed_splits() if DATA.is_dir() else ():
        fitted = {
            title: kind(threads=settings.threads, progress=False).fit(train)
            for title, kind in models.items()
        }
        yield {"Split": name} | {
            title: f"{rf.evaluate(model, test)['rmse']:.4f}" for title, model in fitted.items()
        }


def intervals(settings):
    names = ["ml-latest-small", "Amazon Office", "Book-Crossing"]
    splits = {name: map(read, paths) for name, paths in FIXED_SPLITS.items()}
    for name in [*splits, *names] if DATA.is_dir() else ():
        train, test = splits.get(name) or rf.split_random(read(RANDOM_SPLITS[name]), 0.2)
        model = rf.BayesianMF(threads=settings.threads, progress=False).fit(train)
        low, high = model.predict_interval(test)
        pairs = test.to_arrow().to_pandas().assign(width=high - low)
        counts = pairs.user.map(train.to_arrow().to_pandas().user.value_counts()).fillna(0)
        few, many = counts <= counts.quantile(0.1), counts >= counts.quantile(0.9)
        covered = (low <= pairs.rating) & (pairs.rating <= high)
        yield {
            "Data": name,
            "Likelihood": model.likelihood_,
            "Covered": f"{covered.mean():.1%}",
        } | {
            title: f"{pairs.width[part].mean():.2f}, {covered[part].mean():.1%}"
            for title, part in (("Fewest ratings", few), ("Most ratings", many))
        }
