"""Each model's fit, for a few epochs, from a `Ratings`. Peers get their own input ready made."""

import contextlib
import io
from functools import partial

import cmfrec
import myfm
import numpy as np
import scipy.sparse
import surprise
from accuracy import surprise_trainset
from implicit.cpu.als import AlternatingLeastSquares
from implicit.cpu.bpr import BayesianPersonalizedRanking
from implicit.nearest_neighbours import CosineRecommender
from sgd import Libmf
from sklearn.decomposition import TruncatedSVD
from sklearn.feature_extraction.text import TfidfVectorizer
from threadpoolctl import ThreadpoolController

import rankfold as rf
from operations.trial import Operation, Trial, giving_up, patience

MOST_MEETINGS = 1e10  # Pairs of ratings that share a row, which a search for neighbours visits.
BLAS = ThreadpoolController().select(user_api="blas")


def with_one_blas_thread(call):
    def limited(*arguments, **keywords):
        with BLAS.limit(limits=1):
            return call(*arguments, **keywords)

    return limited


def numpy_biases(w, epochs):
    cells = w.matrix.tocoo()
    user, item = cells.row.astype(np.intp), cells.col.astype(np.intp)

    def fit():
        left, items = cells.data - cells.data.mean(), np.zeros(cells.shape[1])
        per_user, per_item = np.bincount(user) + 5, np.bincount(item) + 5
        for _ in range(epochs):
            users = np.bincount(user, left - items[item]) / per_user
            items = np.bincount(item, left - users[user]) / per_item

    return fit


def libmf(w, epochs):
    user, item = w.positions(w.frame)
    peer = Libmf({"u": user, "i": item, "r": w.frame["rating"]}, None, w.rank, w.threads)
    peer.options["nr_iters"] = epochs
    return partial(giving_up, patience(w), partial(peer.fit, nr_bins=8))


def scipy_descent(w, epochs):
    def fit():
        errors, counts = w.matrix.copy(), np.diff(w.matrix.indptr)
        p, q = (np.full((rows, w.rank), 0.1, np.float32) for rows in w.matrix.shape)
        for step in range(2 * epochs):
            scores = np.einsum("nk,nk->n", p.repeat(counts, 0), q.take(errors.indices, 0))
            errors.data = w.matrix.data - scores
            own, pull = (q, errors.T @ p) if step % 2 else (p, errors @ q)
            own += 1e-6 * (pull - own)

    return fit


def cmfrec_als(w, epochs, solver="cg"):
    peer = cmfrec.CMF(
        k=w.rank, lambda_=0.05, scale_lam=True, niter=epochs, use_cg=solver == "cg", max_cg_steps=2,
        finalize_chol=False, use_float=True, precompute_for_predictions=False, nthreads=w.threads,
    )  # fmt: skip
    return with_one_blas_thread(partial(peer.fit, w.matrix.tocoo()))


def implicit_als(w, epochs):
    @with_one_blas_thread
    def fit():
        peer = AlternatingLeastSquares(w.rank, 50, iterations=epochs, num_threads=w.threads)
        peer.cg_steps = 2
        peer.fit(w.matrix, show_progress=False)

    return fit


def implicit_bpr(w, epochs):
    make = partial(BayesianPersonalizedRanking, w.rank, iterations=epochs, num_threads=w.threads)
    return lambda: make().fit(w.matrix, show_progress=False)


def surprise_svdpp(w, epochs):
    peer = surprise.SVDpp(n_factors=w.rank, n_epochs=epochs, cache_ratings=True)
    return partial(peer.fit, surprise_trainset(w.frame[["user", "item", "rating"]]))


def myfm_sampler(w, epochs):
    """Without who rated what, which would take it twice as long."""
    blocks = [
        myfm.RelationBlock(positions, scipy.sparse.identity(rows, format="csr"))
        for positions, rows in zip(w.positions(w.frame), w.matrix.shape, strict=True)
    ]

    def fit():
        with contextlib.redirect_stderr(io.StringIO()):
            myfm.MyFMRegressor(rank=w.rank).fit(
                None, w.frame["rating"].to_numpy(), blocks, n_iter=epochs, n_kept_samples=1,
                callback=lambda *_: (False, None),
            )  # fmt: skip

    return fit


def fitting(kind, peer, passes, w, *, peer_up_to=np.inf, **options):
    """An epoch makes `passes` products of a rank's length for each rating."""
    model = w.model(kind, **options)
    epochs, rank = options.get("epochs", 1), getattr(model, "rank", 1)
    rows = len(w.users) + len(w.items)
    return Trial(
        partial(model.fit, w.timed if kind is rf.TimeSVDpp else w.train),
        peer(w, **options) if w.size <= peer_up_to else None,
        bytes=epochs * 8 * (w.size + rows * rank),
        flops=epochs * 2 * w.size * rank * passes(rank),
        cpp=lambda: model,
    )


def neighbours(kind, w):
    matrix = w.matrix.T.tocsr() if kind is rf.UserKNN else w.matrix
    meetings = np.square(np.diff(matrix.indptr), dtype=float).sum()
    if meetings > MOST_MEETINGS:
        return None
    model, peer = w.model(kind), CosineRecommender(100, num_threads=w.threads)
    fit_peer = partial(peer.fit, matrix.astype(float), show_progress=False)
    return Trial(partial(model.fit, w.train), fit_peer, 16 * w.size, 8 * meetings, lambda: model)


def text_vectors(w):
    return TruncatedSVD(100, n_iter=8).fit_transform(
        TfidfVectorizer().fit_transform(w.texts.values())
    )


def from_texts(kind, w):
    """Eight epochs on the words, at rank 100."""
    flops = 8 * 2 * 30 * len(w.texts) * 100 * 10
    if kind is rf.WTMF:
        return Trial(
            partial(kind(threads=w.threads).fit, w.texts), partial(text_vectors, w), 0, flops
        )
    model = w.model(kind, **{"epochs": 2} if kind is rf.TwoLevelMF else {})
    upper = cmfrec_als(w, 2)
    ours = partial(model.fit, w.train, item_text=w.texts)
    return Trial(ours, lambda: (text_vectors(w), upper()), 16 * w.size, flops)


def judging(call, fits, w):
    """Beside that many fits by LIBMF, each on four fifths of the ratings."""
    model, fit_peer = w.model(rf.SGD, epochs=10), libmf(w, 8)
    flops = fits * 8 * 6 * w.size * w.rank
    return Trial(partial(call, model, w), lambda: [fit_peer() for _ in range(fits)], 0, flops)


def fit_of(kind, peer_name, peer, passes, **options):
    shown = ", ".join(f"{k}={v!r}" for k, v in options.items() if k != "peer_up_to")
    prepare = partial(fitting, kind, peer, passes, **options)
    return Operation(f"`{kind.__name__}({shown}).fit`", peer_name, prepare, cpp="fit")


OPERATIONS = [
    fit_of(rf.Popular, "NumPy", lambda w: partial(np.bincount, w.matrix.indices), lambda _: 0),
    fit_of(rf.Baseline, "NumPy", numpy_biases, lambda _: 2, epochs=5),
    fit_of(rf.SGD, "LIBMF", libmf, lambda _: 3, epochs=10),
    fit_of(rf.GradientDescent, "SciPy", scipy_descent, lambda _: 4, epochs=3, peer_up_to=1e6),
    fit_of(rf.ALS, "cmfrec", cmfrec_als, lambda _: 10, epochs=2),
    fit_of(rf.ALS, "cmfrec", cmfrec_als, lambda k: k, epochs=1, solver="exact", peer_up_to=1e6),
    fit_of(rf.ImplicitALS, "implicit", implicit_als, lambda _: 10, epochs=2),
    fit_of(rf.BPR, "implicit", implicit_bpr, lambda _: 5, epochs=3),
    fit_of(rf.SVDpp, "Surprise", surprise_svdpp, lambda _: 5, epochs=3, peer_up_to=1e4),
    fit_of(rf.TimeSVDpp, "Surprise", surprise_svdpp, lambda _: 7, epochs=3, peer_up_to=1e4),
    fit_of(rf.BayesianMF, "myFM", myfm_sampler, lambda rank: rank, epochs=2, peer_up_to=1e6),
    *(
        Operation(f"`{kind.__name__}().fit`", "implicit", partial(neighbours, kind), cpp="fit")
        for kind in (rf.ItemKNN, rf.UserKNN)
    ),
    *(
        Operation(name, peer, partial(from_texts, kind), shapes=["by time", "many items"])
        for name, peer, kind in (
            ("`TwoLevelMF(epochs=2).fit`", "scikit-learn, cmfrec", rf.TwoLevelMF),
            ("`ContentBased().fit`", "scikit-learn, cmfrec", rf.ContentBased),
            ("`WTMF().fit`", "scikit-learn", rf.WTMF),
        )
    ),
    *(
        Operation(name, "LIBMF", partial(judging, call, fits), shapes=["by time"])
        for name, fits, call in (
            ("`cross_validate`", 5, lambda model, w: rf.cross_validate(model, w.train)),
            ("`compare`", 1, lambda model, w: rf.compare([model], w.train, w.test)),
            ("`tune(trials=3)`", 4, lambda model, w: rf.tune(model, w.train, trials=3)),
        )
    ),
]  # fmt: skip
