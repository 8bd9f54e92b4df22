"""How soon SGD reaches the best test RMSE that a tuned LIBMF reaches."""

import statistics
from functools import partial

import scale
import sgd
from tuned import remembered
from workloads import apart, both_sizes, race

RANK = 64
PEER_EPOCHS = (10, 15, 20, 30, 40)
NEAR = 0.0005


def workloads(settings):
    for name, train, test in both_sizes(settings):
        peer = sgd.Libmf(train, test, RANK, settings.threads)
        peer.tune(name)
        yield name, train, test, peer
    if settings.ratings >= 10_000_000:
        yield "100M generated", *scale.with_tuned_libmf("Netflix", settings.threads)


def fewest_epochs(is_enough, most=64):
    """By bisection. It is `most` if none is."""
    low, high = 0, 8
    while high < most and not is_enough(high):
        low, high = high, 2 * high
    while high - low > 1:
        middle = (low + high) // 2
        low, high = (low, middle) if is_enough(middle) else (middle, high)
    return high


def best_of(peer):
    """Its least error, and the fewest epochs that come near it."""
    errors = {epochs: peer.score(peer.fit(nr_iters=epochs)) for epochs in PEER_EPOCHS}
    best = min(errors.values())
    return {"rmse": best, "epochs": min(n for n, error in errors.items() if error <= best + NEAR)}


def compare(name, train, test, peer, settings):
    """LIBMF stops as soon as it is near its best, and we go on until we have reached it."""
    best, its_epochs = remembered(f"LIBMF's best, {name}", partial(apart, best_of, peer)).values()
    fit = partial(sgd.fit, train, RANK, settings.threads)
    epochs = fewest_epochs(lambda count: sgd.score(fit(count), test) <= best)
    (ours, models), (theirs, peer_models) = race(
        settings.repeats, partial(fit, epochs), partial(peer.fit, nr_iters=its_epochs)
    )
    its_error = statistics.median(map(peer.score, peer_models))
    return {
        "LIBMF's best RMSE": f"{best:.4f}",
        "rankfold": f"{epochs} epochs, {ours:.3g} s, {sgd.score(models[0], test):.4f}",
        "LIBMF": f"{its_epochs} epochs, {theirs:.3g} s, {its_error:.4f}",
        "Ratio": f"{theirs / ours:.1f}x",
        "LIBMF's penalty, step, bins": ", ".join(map(str, peer.tuned.values())),
    }


def to_libmfs_best(settings):
    for name, train, test, peer in workloads(settings):
        yield {"Data": name} | compare(name, train, test, peer, settings)
