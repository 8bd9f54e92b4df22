"""SGD from in-memory arrays to a fitted model, beside LIBMF."""

import contextlib
import io
import statistics
import warnings
from functools import partial

import numpy as np
from tuned import remembered
from workloads import both_sizes, generated, race, rmse, tune

import rankfold as rf

warnings.simplefilter("ignore", SyntaxWarning)
with contextlib.redirect_stdout(io.StringIO()):  # It prints its own path.
    from libmf import mf

EPOCHS = 20
RANKS = (32, 64, 128)
PENALTIES = (0.03, 0.04, 0.05, 0.06, 0.07, 0.1, 0.15)
STEPS = (0.05, 0.1, 0.15)
BINS = (5, 8, 12, 20, 32)


class Libmf:
    """LIBMF's input is laid out for it beforehand, outside the timing."""

    def __init__(self, train, test, rank, threads):
        self.triples = np.column_stack(list(train.values())).astype(np.float32)
        self.test = test
        self.options = {"k": rank, "nr_threads": threads, "nr_iters": EPOCHS, "quiet": True}
        self.options |= {"lambda_p1": 0, "lambda_q1": 0}
        self.tuned = {"penalty": 0.05, "eta": 0.1, "nr_bins": max(20, 2 * threads + 1)}

    def fit(self, **changes):
        chosen = self.tuned | changes
        penalty = chosen.pop("penalty")
        model = mf.MF(**self.options | chosen, lambda_p2=penalty, lambda_q2=penalty)
        model.fit(self.triples)
        return model.model

    def score(self, model):
        """From the factors, since the package's own predict is wrong. Clipped, as ours is."""
        users = np.ctypeslib.as_array(model.P, (model.m, model.k))
        items = np.ctypeslib.as_array(model.Q, (model.n, model.k))
        u, i = self.test["user"], self.test["item"]
        scores = np.einsum("nk,nk->n", users.take(u, 0, mode="clip"), items.take(i, 0, mode="clip"))
        scores[np.isnan(scores) | (u >= model.m) | (i >= model.n)] = model.b
        ratings = self.triples[:, 2]
        return rmse(scores.clip(ratings.min(), ratings.max()), self.test["rating"])

    def tune(self, name, penalties=PENALTIES, steps=STEPS, bins=BINS):
        """The penalty and step with the best test RMSE, which flatters it; the fastest bins."""

        def error_of(**options):
            return self.score(self.fit(**options))

        search = partial(
            tune, error_of, {"penalty": 0.05, "eta": 0.1}, penalty=penalties, eta=steps
        )
        self.tuned |= remembered(f"LIBMF, {name}, rank {self.options['k']}", search)
        bins = [count for count in bins if count > 2 * self.options["nr_threads"]]
        timed = race(1, *(partial(self.fit, nr_bins=count, nr_iters=EPOCHS // 2) for count in bins))
        _, self.tuned["nr_bins"] = min(
            ((seconds, count) for (seconds, _), count in zip(timed, bins, strict=True)),
            default=(0, self.tuned["nr_bins"]),
        )


def fit(train, rank, threads, epochs=EPOCHS):
    return rf.SGD(rank=rank, epochs=epochs, threads=threads, progress=False).fit(train)


def score(model, test):
    return rf.evaluate(model, test)["rmse"]


def against_libmf(settings):
    for name, train, test in both_sizes(settings):
        for rank in settings.ranks or RANKS:
            peer = Libmf(train, test, rank, settings.threads)
            peer.tune(name)
            (full, models), (theirs, peer_models) = race(
                settings.repeats, partial(fit, train, rank, settings.threads), peer.fit
            )
            yield {
                "Data": name,
                "Rank": rank,
                "rankfold": f"{full:.3f} s, {score(models[0], test):.4f}",
                "LIBMF": f"{theirs:.3f} s, {statistics.median(map(peer.score, peer_models)):.4f}",
                "Ratio": f"{theirs / full:.1f}x",
                "LIBMF's penalty, step, bins": ", ".join(map(str, peer.tuned.values())),
            }


def scaling(settings):
    name, train, _ = generated(settings)
    for rank in settings.ranks or RANKS:
        jobs = [partial(fit, train, rank, threads) for threads in (1, settings.threads)]
        (one, alone), (many, together) = race(settings.repeats, *jobs)
        yield {
            "Data": name,
            "Rank": rank,
            "1 thread": f"{one:.3f} s",
            f"{settings.threads} threads": f"{many:.3f} s",
            "Ratio": f"{one / many:.2f}x",
            "Same bits": np.array_equal(alone[0].item_factors_, together[0].item_factors_),
        }
