"""Test RMSE against the time of a fit, for our models and the peers, on MovieLens 1M."""

from functools import partial

import matplotlib.pyplot as plt
import pandas as pd
import sgd
import surprise
from accuracy import surprise_rmse, surprise_trainset
from als import Cmfrec
from bayesian import myfm_curve
from page import PAGE
from workloads import DATA, movielens_1m, race, rmse

import rankfold as rf

RANK = 64
PICTURE = PAGE.with_name("rmse-against-time.svg")
OURS = {
    rf.SGD: (3, 5, 8, 12, 20),
    rf.SVDpp: (5, 8, 12, 20),
    rf.BayesianMF: (10, 20, 40, 120),
}


def curve(fit, score, epochs, repeats):
    timed = race(repeats, *(partial(fit, count) for count in epochs))
    return [(n, seconds, score(made[0])) for n, (seconds, made) in zip(epochs, timed, strict=True)]


def curves(settings):
    """Each point is a fit of its own, but for myFM's."""
    name, train, test = movielens_1m()
    threads, repeats = settings.threads, settings.repeats
    for kind, epochs in OURS.items():
        yield f"rankfold {kind.__name__}", curve(
            lambda n, kind=kind: kind(epochs=n, threads=threads, progress=False).fit(train),
            lambda model: rmse(model.predict(test), test["rating"]), epochs, repeats,
        )  # fmt: skip

    libmf = sgd.Libmf(train, test, RANK, threads)
    libmf.tune(name)
    yield "LIBMF", curve(lambda n: libmf.fit(nr_iters=n), libmf.score, (5, 10, 20, 40), repeats)

    cmfrec = Cmfrec(train, test, threads)
    fit = partial(cmfrec.fit, RANK, **cmfrec.tune(name))
    yield "cmfrec", curve(lambda n: fit(epochs=n), cmfrec.score, (3, 5, 10, 20), repeats)

    trainset = surprise_trainset(pd.DataFrame(train))
    yield "Surprise SVD", curve(
        lambda n: surprise.SVD(RANK, n, reg_all=0.05, lr_all=0.01, random_state=0).fit(trainset),
        lambda model: surprise_rmse(model, None, pd.DataFrame(test)), (10, 20, 40), 1,
    )  # fmt: skip
    yield "myFM", myfm_curve()


def draw(found):
    plt.rcParams |= {"svg.hashsalt": "rankfold", "font.size": 10}
    figure, axes = plt.subplots(figsize=(7.5, 3.9), layout="constrained")
    ours, others = (
        iter(["#0b5cad", "#1b8a8f", "#5b3fb5"]),
        iter(["#c2571a", "#8a6d1b", "#777", "#b23a5b"]),
    )
    for name, points in found.items():
        _, seconds, errors = zip(*points, strict=True)
        is_ours = name.startswith("rankfold")
        colour = next(ours if is_ours else others)
        axes.plot(seconds, errors, "o-" if is_ours else "s--", color=colour, markersize=4)
        axes.annotate(
            name, (seconds[-1], errors[-1]), (6, 0), textcoords="offset points", va="center",
            color=colour, weight="bold" if is_ours else None,
        )  # fmt: skip
    axes.set(xscale="log", xlabel="Seconds to fit MovieLens 1M", ylabel="Test RMSE")
    axes.set_ylim(axes.get_ylim()[0] - 0.004, 0.88)
    axes.set_xlim(right=2 * axes.get_xlim()[1])
    axes.xaxis.set_major_formatter("{x:g}")
    axes.spines[["top", "right"]].set_visible(False)
    axes.grid(alpha=0.25)
    figure.savefig(PICTURE, metadata={"Date": None, "Creator": None})


def error_against_time(settings):
    if not DATA.is_dir():
        return
    found = dict(curves(settings))
    if settings.write:
        draw(found)
    for name, points in found.items():
        shown = (f"{epochs}: {seconds:.3g} s, {error:.4f}" for epochs, seconds, error in points)
        yield {"Model": name, "Epochs: time, test RMSE": "; ".join(shown)}
