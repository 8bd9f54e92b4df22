"""What more cores would give, from the costs on these and the schedule's critical path."""

import heapq
from functools import partial

import numpy as np
from workloads import columns_of, parquet_of, race

import rankfold as rf

CORES = (16, 64)


def slowest_tiles(columns, blocks):
    """The ratings in each diagonal's largest tile, over those in an even one, as tiles.cpp cuts."""
    user, item = columns["user"], columns["item"]
    per_user, per_item = np.bincount(user), np.bincount(item)
    user_block = (per_user.cumsum() - per_user) * blocks // len(user)
    item_block, loads = np.zeros_like(per_item), [(0, block) for block in range(blocks)]
    for k in np.argsort(-per_item, kind="stable"):
        load, item_block[k] = loads[0]
        heapq.heapreplace(loads, (load + per_item[k], item_block[k]))
    diagonal = (item_block[item] - user_block[user]) % blocks
    tiles = np.bincount(diagonal * blocks + user_block[user]).reshape(blocks, blocks)
    return tiles.max(axis=1).sum() * blocks / len(user)


def slowest_rows(columns, cores):
    """Rows are handed out from the longest down, so only one above a core's share holds it up."""
    share = len(columns["user"]) / cores
    return np.mean([max(np.bincount(columns[role]).max() / share, 1) for role in ("user", "item")])


def more_cores(settings):
    columns = columns_of(parquet_of("Netflix")[0])
    ratings = rf.Ratings(columns)

    def costs(kind, epochs, **options):
        """The seconds before and after the epochs, and a core's for one rating in one epoch."""
        fit = partial(kind, threads=settings.threads, progress=False, **options)
        jobs = (partial(fit(epochs=n).fit, ratings) for n in (0, epochs))
        (setup, _), (whole, _) = race(settings.repeats, *jobs)
        return setup, (whole - setup) / epochs * settings.threads / len(ratings)

    als = costs(rf.ALS, 2)
    for cores in CORES:
        for model, (setup, cost), path in (
            (rf.SGD(blocks=cores), costs(rf.SGD, 5, blocks=cores), slowest_tiles(columns, cores)),
            (rf.ALS(), als, slowest_rows(columns, cores)),
        ):
            epoch = len(ratings) * cost / cores * path
            yield {
                "Model": f"`{model}`",
                "Cores": cores,
                "Set-up": f"{setup:.1f} s",
                "A rating, each epoch": f"{cost * 1e9:.1f} ns",
                "Critical path": f"{path:.2f}",
                "Estimated fit": f"{setup + model.epochs * epoch:.1f} s",
            }
