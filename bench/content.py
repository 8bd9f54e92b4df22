"""What item texts add to accuracy, and what they cost."""

import resource
import statistics
import time
from functools import partial

import numpy as np
import pandas as pd
from als import Cmfrec
from workloads import DATA, apart, movielens_1m, race

import rankfold as rf

SETS = {
    "100K u1": ("ml-100k/u1.base", "ml-100k/u1.test", "ml-100k/text.csv"),
    "1M": ("ml-1m/train.csv.gz", "ml-1m/test.csv.gz", "ml-1m/text.csv.gz"),
}
PAPER = {"method": "neighbours", "rank": 50, "text_rank": 175, "biases": False}


def load(name):
    train, test, texts = (DATA / path for path in SETS[name])
    frames = (rf.read_ratings(path).to_arrow().to_pandas() for path in (train, test))
    return *frames, rf.read_table(texts).to_pandas()


def contenders(texts):
    shuffled = texts.assign(text=np.random.default_rng(0).permutation(texts.text))
    yield "`TwoLevelMF()`, no text", rf.TwoLevelMF, None
    yield "`TwoLevelMF()`", rf.TwoLevelMF, texts
    yield "`TwoLevelMF()`, texts shuffled", rf.TwoLevelMF, shuffled
    yield '`TwoLevelMF(method="neighbours")`', partial(rf.TwoLevelMF, method="neighbours"), texts
    yield "`ContentBased()`", rf.ContentBased, texts


def accuracy(settings):
    rows = {}
    for name in SETS if DATA.is_dir() else ():
        train, test, all_texts = load(name)
        both = pd.concat([train, test])
        is_new = both.item % 5 == 0
        few = test[test.item.map(train.item.value_counts()).fillna(0) < 50]
        for title, kind, texts in contenders(all_texts):
            cold, usual = (
                kind(threads=settings.threads, progress=False).fit(part, item_text=texts)
                for part in (both[~is_new], train)
            )
            scored = {"new": (cold, both[is_new]), "few": (usual, few), "all": (usual, test)}
            rows.setdefault(title, {"Model": title}).update(
                {
                    f"{name}: {part}": f"{rf.evaluate(*pair)['rmse']:.4f}"
                    for part, pair in scored.items()
                }
            )
    return rows.values()


def five_folds(settings):
    if not DATA.is_dir():
        return
    train, test, texts = load("1M")
    for options in ({}, PAPER | {"biases": True}, PAPER):
        model = rf.TwoLevelMF(threads=settings.threads, progress=False, **options)
        folds = rf.kfold(pd.concat([train, test]))
        scores = [rf.evaluate(model.fit(part, item_text=texts), rest) for part, rest in folds]
        means = {
            name.upper(): f"{statistics.mean(s[name] for s in scores):.4f}"
            for name in ("rmse", "mae")
        }
        yield {"Model": f"`{rf.TwoLevelMF(**options)}`", **means}


def fit_generated(kind, options, items):
    """In a process of its own. Texts have 100 words of a Zipf vocabulary, and items 10 ratings."""
    rng, vocabulary = np.random.default_rng(0), np.array([f"w{k}" for k in range(200_000)], object)
    drawn = (len(vocabulary) ** rng.random((items, 100))).astype(np.int32) - 1
    texts = {item: " ".join(vocabulary[words]) for item, words in enumerate(drawn)}
    ratings = rf.datasets.generate(items // 5, items, 10 * items)
    start = time.perf_counter()
    kind(**options).fit(ratings, item_text=texts)
    seconds = time.perf_counter() - start
    return f"{seconds:.1f} s, {resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 2**20:.2f} GB"


def speed(settings):
    if DATA.is_dir():
        (_, train, test), texts = movielens_1m(), load("1M")[2]
        fit_peer = partial(Cmfrec(train, test, settings.threads).fit, 64, 0.065, 3)
    for kind, options in (
        (rf.TwoLevelMF, {}),
        (rf.TwoLevelMF, {"method": "neighbours"}),
        (rf.ContentBased, {}),
    ):
        row = {"Model": f"`{kind(**options)}`"}
        options = options | {"threads": settings.threads, "progress": False}
        if DATA.is_dir():
            fit = partial(kind(**options).fit, train, item_text=texts)
            (ours, _), (theirs, _) = race(settings.repeats, fit, fit_peer)
            row |= {"MovieLens 1M": f"{ours:.2f} s", "Of cmfrec's time": f"{ours / theirs:.1f}x"}
        for items in (25_000, 100_000):
            row[f"{items:,} items"] = apart(fit_generated, kind, options, items)
        yield row
