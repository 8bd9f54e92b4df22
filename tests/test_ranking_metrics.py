"""The ranking metrics, against values worked out on paper and a plain loop over `recommend`."""

from collections import defaultdict
from math import log2

import numpy as np
import pytest
from helpers import MODELS, rows

import rankfold as rf

NAMES = ["precision", "recall", "ndcg", "map", "mrr", "hit_rate", "coverage"]


@pytest.fixture(scope="module")
def popular():
    """a has 5 users, b has 4, and so on. User 1 has seen a; user 2, a and b."""
    pairs = [(user, item) for user in range(1, 6) for item in "abcde"[:user]]
    return rf.Popular().fit(pairs)


def test_a_case_worked_out_on_paper(popular):
    # User 1 gets b c d, and wants c, d, e and the unknown z. User 2 gets c d e, and wants c.
    # The unknown user 9 gets a b c, and wants e. User 3 wants nothing.
    test = [
        (1, "c", 5),
        (1, "d", 1),
        (1, "e", 1),
        (1, "z", 1),
        (2, "c", 1),
        (9, "e", 1),
        (3, "d", 0),
    ]
    expected = {
        "precision@3": (2 / 3 + 1 / 3 + 0) / 3,
        "recall@3": (2 / 4 + 1 + 0) / 3,
        "ndcg@3": ((0.630930 + 0.5) / (1 + 0.630930 + 0.5) + 1 + 0) / 3,
        "map@3": ((1 / 2 + 2 / 3) / 3 + 1 + 0) / 3,
        "mrr@3": (1 / 2 + 1 + 0) / 3,
        "hit_rate@3": 2 / 3,
        "coverage@1": 3 / 5,
        "precision@100": (3 + 1 + 1) / 100 / 3,
    }
    counts = {"count": 7, "cold": 2, "users": 3}
    assert rf.evaluate(popular, test, expected) == pytest.approx(expected | counts)
    strict = {"mrr@3": 1 / 2, "count": 7, "cold": 2, "users": 1}
    assert rf.evaluate(popular, test, "mrr@3", min_rating=5) == strict


def plain_metrics(model, test, k, least, filters):
    wanted = defaultdict(set)
    for user, item, rating in rows(test):
        if rating >= least:
            wanted[user].add(item)
    scores, shown = [], set()
    for user, relevant in wanted.items():
        items = model.recommend(user, k, **filters)[0].tolist()
        shown.update(items)
        hits = [place for place, item in enumerate(items, 1) if item in relevant]
        possible = min(k, len(relevant))
        ideal = sum(1 / log2(place + 1) for place in range(1, possible + 1))
        scores.append([
            len(hits) / k,
            len(hits) / len(relevant),
            sum(1 / log2(place + 1) for place in hits) / ideal,
            sum(count / place for count, place in enumerate(hits, 1)) / possible,
            1 / hits[0] if hits else 0,
            bool(hits),
        ])  # fmt: skip
    values = [*np.mean(scores, axis=0), len(shown) / len(model.items_)]
    return {f"{name}@{k}": value for name, value in zip(NAMES, values, strict=True)}


@pytest.mark.parametrize("kind", MODELS)
@pytest.mark.parametrize(
    "filters", [{}, {"among": range(90), "exclude": [5, 6], "include_seen": True}]
)
def test_metrics_score_the_lists_that_are_served(kind, filters):
    train, test = rf.split_random(rf.datasets.generate(300, 150, 3000), test=0.4)
    model, expected = kind().fit(train), {}
    for k in (1, 10, 200):
        expected |= plain_metrics(model, test, k, 3.5, filters)
    found = rf.evaluate(model, test, expected, min_rating=3.5, **filters)
    assert {name: found[name] for name in expected} == pytest.approx(expected)
    assert found["cold"] == rf.evaluate(rf.Baseline().fit(train), test)["cold"] > 0


@pytest.mark.parametrize("name", ["ndcg", "ndcg@0", "ndcg@-1", "ndcg@2.5", "auc@10", "rmse@10", 10])
def test_an_unknown_metric_is_named(popular, name):
    with pytest.raises(ValueError, match=f"ndcg@k.*not '?{name}"):
        rf.evaluate(popular, [(1, "b")], [name])


def test_a_test_set_with_nothing_relevant_is_refused(popular):
    with pytest.raises(ValueError, match="no held-out rating is relevant"):
        rf.evaluate(popular, [(1, "b", 3)], min_rating=4)


def test_what_cannot_apply_to_rmse_is_refused():
    model = rf.Baseline().fit([(1, "a", 4), (2, "b", 2)])
    with pytest.raises(ValueError, match="apply only to ranking metrics"):
        rf.evaluate(model, [(1, "b", 3)], min_rating=4)
    with pytest.raises(ValueError, match="no rating column"):
        rf.evaluate(model, [(1, "b")])
