"""Top-10 lists from the same factors, beside implicit's and the bare product in OpenBLAS."""

from functools import partial

import numpy as np
from events import RANKS, workloads
from implicit.cpu.als import AlternatingLeastSquares
from threadpoolctl import threadpool_limits
from workloads import race

import rankfold as rf

SINGLE_CALLS = 1000


def models(events, rank, threads):
    """A trained model's search can stop early. With random factors it must score every item."""
    options = {"rank": rank, "threads": threads, "progress": False}
    yield "ImplicitALS", rf.ImplicitALS(**options).fit(events.train)
    rng = np.random.default_rng(0)
    start = [rng.standard_normal((rows, rank)) for rows in events.matrix.shape]
    yield "Random", rf.SGD(init=start, biases=False, epochs=0, **options).fit(events.train)


def fastest(jobs):
    return min(jobs, key=lambda job: race(1, job)[0][0])


def our_lists(model):
    model._last_lists = None  # So that laying out the items is timed too.
    return model.recommend_all()


def peer_lists(peer, seen, blas_threads):
    with threadpool_limits(blas_threads, "blas"):
        return peer.recommend(np.arange(seen.shape[0]), seen)


def bare_product(peer, buffer, blas_threads):
    with threadpool_limits(blas_threads, "blas"):
        for first in range(0, len(peer.user_factors), len(buffer)):
            users = peer.user_factors[first : first + len(buffer)]
            np.matmul(users, peer.item_factors.T, out=buffer[: len(users)])


def single_calls(recommend, seen):
    return lambda: [recommend(user) for user in range(min(SINGLE_CALLS, seen.shape[0]))]


def compare(model, seen, settings):
    with threadpool_limits(1, "blas"):  # It warns of any other setting.
        peer = AlternatingLeastSquares(model.rank, num_threads=settings.threads)
    peer.user_factors, peer.item_factors = model.user_factors_.copy(), model.item_factors_.copy()
    buffers = [np.empty((rows, seen.shape[1]), np.float32) for rows in (128, 512, 2048)]
    (ours, tables), (theirs, lists), (bare, _), (our_calls, calls), (their_calls, _) = race(
        settings.repeats,
        partial(our_lists, model),
        fastest(partial(peer_lists, peer, seen, n) for n in (1, settings.threads)),
        fastest(partial(bare_product, peer, buffer, settings.threads) for buffer in buffers),
        single_calls(model.recommend, seen),
        single_calls(lambda user: peer.recommend(user, seen[user]), seen),
    )
    np.testing.assert_allclose(tables[0]["score"], lists[0][1].ravel(), rtol=1e-4, atol=1e-5)
    micros = 1e6 / len(calls[0])
    return {
        "`recommend_all`": f"{ours * 1e3:,.1f} ms",
        "implicit": f"{theirs * 1e3:,.0f} ms, {theirs / ours:.1f}x",
        "Bare product": f"{bare * 1e3:,.1f} ms, {bare / ours:.1f}x",
        "`recommend`": f"{our_calls * micros:.0f} µs",
        "implicit, one user": f"{their_calls * micros:.0f} µs, {their_calls / our_calls:.1f}x",
    }


def against_implicit(settings):
    for name, events in workloads(settings):
        for rank in settings.ranks or RANKS:
            for factors, model in models(events, rank, settings.threads):
                row = compare(model, events.matrix, settings)
                yield {"Data": name, "Rank": rank, "Factors": factors, **row}
