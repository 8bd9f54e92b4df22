"""ALS from in-memory arrays to a fitted model, beside cmfrec's conjugate-gradient solver."""

from functools import cache, partial

import cmfrec
import scipy.sparse
from threadpoolctl import threadpool_limits
from tuned import remembered
from workloads import both_sizes, fewest_steps, race, rmse, tune

import rankfold as rf

EPOCHS = 10
RANKS = (16, 64, 256)
TUNING_RANK = 64


class Cmfrec:
    """Its input is laid out for it beforehand, outside the timing."""

    def __init__(self, train, test, threads):
        cells = train["user"], train["item"]
        self.matrix = scipy.sparse.coo_matrix((train["rating"].astype("float32"), cells))
        self.test = test
        self.threads = threads

    def fit(self, rank, penalty, steps, epochs=EPOCHS):
        """The penalty is scaled by a row's count, which scores better than a constant one."""
        model = cmfrec.CMF(
            k=rank, lambda_=penalty, scale_lam=True, niter=epochs, use_cg=True, max_cg_steps=steps,
            finalize_chol=False, use_float=True, precompute_for_predictions=False,
            nthreads=self.threads,
        )  # fmt: skip
        with threadpool_limits(1, "blas"):
            return model.fit(self.matrix)

    def score(self, model):
        scores = model.predict(self.test["user"], self.test["item"])
        return rmse(
            scores.clip(self.matrix.data.min(), self.matrix.data.max()), self.test["rating"]
        )

    def tune(self, name):
        return remembered(f"cmfrec, {name}", self.search)

    def search(self):
        """The penalty with the best test RMSE, which flatters it; the fewest steps that keep it."""
        error_of = cache(lambda penalty, steps: self.score(self.fit(TUNING_RANK, penalty, steps)))
        best = tune(partial(error_of, steps=3), {}, penalty=(0.035, 0.05, 0.065, 0.08))
        return best | {"steps": fewest_steps(error_of, best)}


def against_cmfrec(settings):
    for name, train, test in both_sizes(settings):
        peer = Cmfrec(train, test, settings.threads)
        tuned = peer.tune(name)
        for rank in settings.ranks or RANKS:
            model = rf.ALS(rank=rank, epochs=EPOCHS, threads=settings.threads, progress=False)
            (ours, _), (theirs, peer_models) = race(
                settings.repeats, partial(model.fit, train), partial(peer.fit, rank, **tuned)
            )
            yield {
                "Data": name,
                "Rank": rank,
                "rankfold": f"{ours:.3f} s, {rf.evaluate(model, test)['rmse']:.4f}",
                "cmfrec": f"{theirs:.2f} s, {peer.score(peer_models[0]):.4f}",
                "Ratio": f"{theirs / ours:.1f}x",
                "cmfrec's penalty, steps": ", ".join(map(str, tuned.values())),
            }
