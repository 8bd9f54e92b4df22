"""Updates, visitors and predictions, each beside what it would cost otherwise."""

import copy
import itertools
from functools import partial

import numpy as np
import pandas as pd
from workloads import DATA, both_sizes, movielens_1m, race

import rankfold as rf

CALLS = 1000
NEW_RATINGS = 1000
VISITORS_RATINGS = 20


def visitors(train):
    """Users' first ratings, so that the items are as popular as real visitors' are."""
    own = pd.DataFrame(train).groupby("user").head(VISITORS_RATINGS).groupby("user")
    full = (rows for _, rows in own if len(rows) == VISITORS_RATINGS)
    return {
        int(rows.user.iloc[0]): dict(zip(rows.item.tolist(), rows.rating.tolist(), strict=True))
        for rows in itertools.islice(full, CALLS)
    }


def gather_and_einsum(model, users, items):
    """NumPy is spared looking up the ids."""
    p, q = model.user_factors_.copy(), model.item_factors_.copy()
    u, i = np.searchsorted(model.users_, users), np.searchsorted(model.items_, items)
    return lambda: (
        model.mean_
        + model.user_biases_[u]
        + model.item_biases_[i]
        + np.einsum("nk,nk->n", p[u], q[i])
    )


def compare(model, train, test, repeats):
    ratings, people = rf.Ratings(train), visitors(train)
    new = {name: column[:NEW_RATINGS] for name, column in test.items()}
    pairs = [np.resize(train[role], 10**6) for role in ("user", "item")]
    model.fit(ratings)
    timed = race(
        repeats,
        lambda: copy.copy(model).fit(ratings) is None,
        lambda: copy.copy(model).update(new) is None,
        lambda: [model.recommend(user) for user in people],
        lambda: [model.recommend(ratings=own) for own in people.values()],
        partial(model.predict, *pairs),
        gather_and_einsum(model, *pairs),
    )
    fit, update, known, visitor, ours, numpy = (seconds for seconds, _ in timed)
    micros = 1e6 / len(people)
    return {
        "Fit": f"{fit:.2f} s",
        "`update`": f"{update * 1e3:.1f} ms, {update / fit:.1%}",
        "Known user": f"{known * micros:.0f} µs",
        "Visitor": f"{visitor * micros:.0f} µs, {visitor / known:.1f}x",
        "`predict`": f"{ours * 1e3:.1f} ms",
        "NumPy": f"{numpy * 1e3:.0f} ms, {numpy / ours:.1f}x",
    }


def costs(settings):
    for name, train, test in both_sizes(settings):
        for kind, rank in itertools.product(
            (rf.SGD, rf.ALS, rf.ImplicitALS), settings.ranks or [64]
        ):
            model = kind(rank=rank, threads=settings.threads, progress=False)
            row = compare(model, train, test, settings.repeats)
            yield {"Data": name, "Model": kind.__name__, "Rank": rank, **row}


def histories():
    """A name, the first ratings, the batches that follow, and the test ratings for RMSE and NDCG.

    New items must not crowd out the others, so their lists are scored on all items.
    """
    train, test = map(pd.DataFrame, movielens_1m()[1:])
    for side in ("user", "item"):
        is_new = train[side] % 10 == 0
        theirs = test[test[side] % 10 == 0]
        yield (
            f"MovieLens 1M, a tenth of the {side}s",
            train[~is_new],
            [train[is_new]],
            theirs,
            theirs if side == "user" else test,
        )

    train, test = rf.split_random(rf.read_ratings(DATA / "ml-latest-small/ratings.csv"), 0.1)
    table = train.to_arrow().to_pandas().sort_values("time")
    for share in (0.1, 0.5):
        cuts = np.linspace((1 - share) * len(table), len(table), 31).astype(int)
        days = [table[start:end] for start, end in itertools.pairwise(cuts)]
        yield (
            f"ml-latest-small, the last {share:.0%} in 30 steps",
            table[: cuts[0]],
            days,
            test,
            test,
        )


def against_a_new_fit(settings):
    if not DATA.is_dir():
        return
    for name, first, batches, theirs, listed in histories():
        row = {"Added by `update`": name}
        for kind in (rf.SGD, rf.ALS, rf.TimeSVDpp, rf.BayesianMF, rf.ImplicitALS, rf.BPR):
            model = kind(threads=settings.threads, progress=False).fit(first)
            for batch in batches:
                model.update(batch)
            test = listed if kind in (rf.ImplicitALS, rf.BPR) else theirs
            ours, refit = (
                next(iter(rf.evaluate(each, test).values()))
                for each in (model, copy.copy(model).fit(model.ratings_))
            )
            row[kind.__name__] = f"{ours:.4f}, {ours / refit - 1:+.1%}"
        yield row
