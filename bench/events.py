"""ImplicitALS and BPR from in-memory arrays to a fitted model, beside implicit's."""

import statistics
from functools import cache, partial

import numpy as np
import pandas as pd
import scipy.sparse
from implicit.cpu.als import AlternatingLeastSquares
from implicit.cpu.bpr import BayesianPersonalizedRanking
from threadpoolctl import threadpool_limits
from tuned import remembered
from workloads import both_sizes, fewest_steps, race, tune

import rankfold as rf

EPOCHS = 10
RANKS = (16, 64, 256)
TUNING_RANK = 64
DISCOUNTS = 1 / np.log2(np.arange(2, 12))


class Events:
    """One split for both libraries, with ids from 0. Without a rating, each row is one event.

    NDCG@10 is worked out here for both. It leaves out users with no training event, since implicit
    has no list for them.
    """

    def __init__(self, train, test):
        user, users = pd.factorize(train["user"])
        item, items = pd.factorize(train["item"])
        self.train = {"user": user, "item": item}
        counts = np.ones(len(user), np.float32)
        if "rating" in train:
            counts = self.train["rating"] = np.asarray(train["rating"], np.float32)
        self.matrix = scipy.sparse.csr_matrix((counts, (user, item)))

        user, item = (
            pd.Index(users).get_indexer(test["user"]),
            pd.Index(items).get_indexer(test["item"]),
        )
        self.users, self.relevant = np.unique(user[user >= 0], return_counts=True)
        self.cells = (user * len(items) + item)[(user >= 0) & (item >= 0)]

    def ndcg(self, lists):
        hits = np.isin(self.users[:, None] * self.matrix.shape[1] + lists, self.cells)
        return float(np.mean(hits @ DISCOUNTS / DISCOUNTS.cumsum()[self.relevant.clip(max=10) - 1]))

    def our_ndcg(self, model):
        return self.ndcg(model.recommend_all(self.users)["item"].to_numpy().reshape(-1, 10))

    def peer_ndcg(self, model):
        return self.ndcg(model.recommend(self.users, self.matrix[self.users])[0])


def workloads(settings):
    for name, train, test in both_sizes(settings):
        yield name, Events({role: train[role] for role in ("user", "item")}, test)


def fit_als(events, threads, rank, confidence, penalty, steps):
    with threadpool_limits(1, "blas"):
        model = AlternatingLeastSquares(
            rank, penalty, confidence, iterations=EPOCHS, num_threads=threads, random_state=0
        )
        model.cg_steps = steps
        model.fit(events.matrix, show_progress=False)
    return model


def fit_bpr(events, threads, rank, step, penalty):
    model = BayesianPersonalizedRanking(rank, step, penalty, iterations=EPOCHS, num_threads=threads)
    model.fit(events.matrix, show_progress=False)
    return model


def error_at_tuning_rank(events, fit):
    error_of = cache(lambda **options: -events.peer_ndcg(fit(TUNING_RANK, **options)))
    return lambda **options: error_of(**dict(sorted(options.items())))  # One key in any order.


def compare(events, model, fit_peer, repeats):
    (ours, _), (theirs, peer_models) = race(repeats, partial(model.fit, events.train), fit_peer)
    return {
        "Rank": model.rank,
        "rankfold": f"{ours:.3f} s, {events.our_ndcg(model):.4f}",
        "implicit": f"{theirs:.2f} s, {statistics.median(map(events.peer_ndcg, peer_models)):.4f}",
        "Ratio": f"{theirs / ours:.1f}x",
    }


def our_als(threads, rank, confidence, penalty, steps):
    return rf.ImplicitALS(
        rank=rank, epochs=EPOCHS, confidence="linear", alpha=confidence - 1, reg=penalty,
        steps=steps, threads=threads, progress=False,
    )  # fmt: skip


def als_rows(name, events, settings, ranks, **grids):
    """Both minimise the objective with which implicit has the best test NDCG. Each takes as few
    steps as keep its own NDCG."""
    fit, ours = partial(fit_als, events, settings.threads), partial(our_als, settings.threads)
    error_of = error_at_tuning_rank(events, fit)

    def search():
        best = tune(partial(error_of, steps=3), {"confidence": 3}, **grids)
        return best | {"steps": fewest_steps(error_of, best)}

    tuned = remembered(f"implicit's ALS, {name}", search)
    steps = tuned.pop("steps")
    our_steps = fewest_steps(
        lambda **options: -events.our_ndcg(ours(TUNING_RANK, **options).fit(events.train)), tuned
    )
    for rank in ranks:
        model, fit_peer = (
            ours(rank, **tuned, steps=our_steps),
            partial(fit, rank, **tuned, steps=steps),
        )
        yield compare(events, model, fit_peer, settings.repeats) | {
            "Confidence, penalty": ", ".join(map(str, tuned.values())),
            "Steps: ours, implicit's": f"{our_steps}, {steps}",
        }


def als_against_implicit(settings):
    for name, events in workloads(settings):
        grids = {"penalty": (20, 50, 120, 300, 1000), "confidence": (2, 3, 5)}
        for row in als_rows(name, events, settings, settings.ranks or RANKS, **grids):
            yield {"Data": name} | row


def bpr_against_implicit(settings):
    for name, events in workloads(settings):
        fit = partial(fit_bpr, events, settings.threads)
        search = partial(
            tune, error_at_tuning_rank(events, fit), {"step": 0.05, "penalty": 0.01},
            step=(0.01, 0.025, 0.05, 0.1), penalty=(0.001, 0.003, 0.01, 0.03),
        )  # fmt: skip
        tuned = remembered(f"implicit's BPR, {name}", search)
        for rank in settings.ranks or RANKS:
            model = rf.BPR(rank=rank, epochs=EPOCHS, threads=settings.threads, progress=False)
            row = compare(events, model, partial(fit, rank, **tuned), settings.repeats)
            chosen = ", ".join(map(str, tuned.values()))
            yield {"Data": name, **row, "implicit's step, penalty": chosen}
