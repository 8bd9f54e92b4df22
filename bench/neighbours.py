"""UserKNN and ItemKNN beside Surprise's KNNBaseline: a fit, then predictions for the test set."""

from functools import partial

import surprise
from accuracy import FIXED_SPLITS, as_frame, read, surprise_rmse, surprise_trainset
from workloads import DATA, race, rmse

import rankfold as rf


def our_rmse(model, train, test):
    return rmse(model.fit(train).predict(test), test.rating)


def against_surprise(settings):
    for name, paths in FIXED_SPLITS.items() if DATA.is_dir() else ():
        train, test = (as_frame(read(path)) for path in paths)
        trainset = surprise_trainset(train)  # Outside its timing.
        for kind in (rf.UserKNN, rf.ItemKNN):
            similarity = {"name": "pearson_baseline", "user_based": kind is rf.UserKNN}
            peer = surprise.KNNBaseline(sim_options=similarity, verbose=False)
            (ours, our_scores), (theirs, their_scores) = race(
                settings.repeats,
                partial(our_rmse, kind(threads=settings.threads), train, test),
                partial(surprise_rmse, peer, trainset, test),
            )
            yield {
                "Data": name,
                "Model": f"`{kind.__name__}`",
                "rankfold": f"{ours:.3f} s, {our_scores[0]:.4f}",
                "Surprise": f"{theirs:.1f} s, {their_scores[0]:.4f}",
                "Ratio": f"{theirs / ours:.0f}x",
            }
