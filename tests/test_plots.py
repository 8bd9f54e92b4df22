import io
import itertools

import numpy as np
import pytest
from helpers import arrays
from numpy.testing import assert_allclose, assert_array_equal

import rankfold as rf


@pytest.fixture
def ax():
    from matplotlib.figure import Figure

    ax = Figure().subplots()
    yield ax
    ax.figure.savefig(io.BytesIO())


@pytest.fixture(scope="module")
def model(split):
    return rf.SGD().fit(*split)


def test_learning_curves(model, split, ax):
    rf.plots.learning_curves({"$a^{$": model}, ax=ax)
    for line, name in zip(ax.lines, ("train_rmse", "validation_rmse"), strict=True):
        assert_array_equal(line.get_ydata(), model.history_[name])
    assert rf.plots.learning_curves(rf.BPR(epochs=2).fit(*split)).get_ylabel() == "NDCG@10"
    with pytest.raises(ValueError, match="no curve"):
        rf.plots.learning_curves(rf.Popular().fit(split[0]))


def test_a_comparison_has_the_best_on_top(split, ax):
    table = rf.compare([rf.SGD()], *split)
    rf.plots.comparison(table, "mae", ax=ax)
    assert [label.get_text() for label in ax.get_yticklabels()] == ["Mean", "Baseline", "SGD"]
    assert ax.lines[-1].get_xdata() == table["SGD"]["mae"]


def test_error_by_count(model, split, ax):
    train, test = map(arrays, split)
    counts = np.bincount(train["user"], minlength=300)[test["user"]]
    errors = (test["rating"] - model.predict(split[1]))[(counts >= 16) & (counts < 32)]
    rf.plots.error_by_count([model, rf.Popular().fit(train)], split[1], ax=ax)
    place = [label.get_text() for label in ax.get_xticklabels()].index("16+")
    assert ax.lines[0].get_ydata()[place] == pytest.approx(np.sqrt(np.mean(errors**2)))


def test_an_item_map_has_principal_components_and_labels_that_fit(model, split, ax):
    titles = {"id": range(120), "year": range(120), "title": [f"${k}^{{$" for k in range(120)]}
    rf.plots.item_map(model, titles, ax=ax)
    factors = model.item_factors_ - model.item_factors_.mean(axis=0)
    lengths = np.linalg.norm(ax.collections[0].get_offsets(), axis=0)
    assert_allclose(lengths, np.linalg.svd(factors)[1][:2], rtol=1e-4)
    assert ax.texts[0].get_text() == rf"\${np.bincount(arrays(split[0])['item']).argmax()}^{{\$"
    boxes = [text.get_window_extent() for text in ax.texts]
    assert not any(a.overlaps(b) for a, b in itertools.combinations(boxes, 2))
    with pytest.raises(ValueError, match="needs two factors"):
        rf.plots.item_map(rf.Baseline().fit(split[0]))
