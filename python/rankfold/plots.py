"""Pictures, on matplotlib. Each draws on ``ax``, or else on a new figure, and returns the axes:
``rf.plots.comparison(table).figure.savefig("models.png")``.
"""

from collections.abc import Iterable, Mapping
from typing import Any

import numpy as np
from numpy.typing import NDArray

from rankfold import _extras, _options
from rankfold._content import labels_of
from rankfold._metrics import ERRORS, Metrics, as_loss
from rankfold._scores import DEVIATIONS, TestSet, mean_of
from rankfold.comparison import Comparison, by_name
from rankfold.estimator import Estimator
from rankfold.evaluation import checked
from rankfold.ratings import data_of

type _Models = Estimator | Iterable[Estimator] | Mapping[str, Estimator]

_CURVES = {
    "train_rmse": ("training", "RMSE"),
    "validation_rmse": ("validation", "RMSE"),
    "validation_ndcg": ("validation", "NDCG@10"),
    "loss": ("training", "loss"),
}


def learning_curves(models: _Models, *, ax: Any = None) -> Any:
    """Each epoch's RMSE in training and, after a fit with ``validation=``, on that. A model of
    events shows its validation NDCG@10, or else its loss.

    Examples
    --------
    >>> train, validation = rf.split_random(rf.datasets.generate(300, 100, 10_000))
    >>> rf.plots.learning_curves(rf.SGD().fit(train, validation)).get_ylabel()
    'RMSE'
    """
    histories = {name: model.history_ for name, model in by_name(models).items()}
    histories = {name: history for name, history in histories.items() if len(history["loss"])}
    if not histories:
        raise ValueError("there is no curve to draw: these models do not learn in epochs")
    shared = [curve for curve in _CURVES if all(curve in past for past in histories.values())]
    unit = _CURVES[shared[0]][1]

    ax = _axes(ax, "Learning curves", "Epoch", unit)
    for colour, (name, history) in enumerate(histories.items()):
        for curve in (curve for curve in history if _CURVES[curve][1] == unit):
            part, values = _CURVES[curve][0], history[curve]
            is_validated = any(_CURVES[other][0] == "validation" for other in history)
            style = ("--" if part == "training" and is_validated else "-") + "." * (
                len(values) == 1
            )
            epochs = np.arange(1, len(values) + 1)
            ax.plot(epochs, values, style, color=f"C{colour}", label=_literal(f"{name}, {part}"))
    ax.locator_params(axis="x", integer=True)
    _legend(ax)
    return ax


def comparison(table: Comparison, metric: str | None = None, *, ax: Any = None) -> Any:
    """Each model of a `compare`, with its 95% interval and its time. By default the first metric.

    Examples
    --------
    >>> table = rf.compare([rf.SGD()], *rf.split_random(rf.datasets.generate(300, 100, 10_000)))
    >>> rf.plots.comparison(table).get_xlabel()
    'RMSE (lower is better)'
    """
    if not isinstance(table, Comparison):
        raise TypeError(f"expected what compare returns, not {table!r:.60}")
    key = _options.choice("metric", metric or table.metrics[0], {m: m for m in table.metrics})
    rows = [row for row in table.values() if row[key] is not None]
    rows.sort(key=lambda row: -as_loss(key, row[key]))
    better = "lower" if as_loss(key, 1) > 0 else "higher"
    label, height = f"{key.upper()} ({better} is better)", 1.4 + 0.38 * len(rows)
    ax = _axes(ax, "Models, with 95% intervals", label, "", height)
    for place, row in enumerate(rows):
        colour = "C1" if row is rows[-1] else "C0"
        if row[f"{key}_low"] is not None:
            ax.hlines(place, row[f"{key}_low"], row[f"{key}_high"], colour, linewidth=2)
        ax.plot(row[key], place, "o", color=colour)
    ax.set_yticks(range(len(rows)), [_literal(row["model"]) for row in rows])
    ax.set_ylim(-0.6, len(rows) - 0.4)
    figures = ax.secondary_yaxis("right")
    figures.set_yticks(range(len(rows)), [f"{r[key]:.4f}   {r['fit_seconds']:.2f} s" for r in rows])
    figures.tick_params(length=0)
    figures.spines[:].set_visible(False)
    return ax


def error_by_count(models: _Models, test: Any, *, by: str = "user", ax: Any = None) -> Any:
    """Test RMSE against how many training ratings the user, or with ``by="item"`` the item, has.

    The bands are 95% intervals. Groups with fewer than five users are not drawn, and nor are
    models of events.

    Examples
    --------
    >>> train, test = rf.split_random(rf.datasets.generate(300, 100, 10_000))
    >>> rf.plots.error_by_count(rf.SGD().fit(train), test, by="item").get_xlabel()
    'Training ratings of the item'
    """
    side, data = _options.choice("by", by, {"user": "user", "item": "item"}), data_of(test)
    named, curves = by_name(models), {}
    of_ratings = {name: model for name, model in named.items() if model._fitted().predicts_ratings}
    for name, model in (of_ratings or named).items():
        test_set = TestSet(_training_set(model), data)
        squares = test_set.errors(model) ** 2
        groups = np.frexp(test_set.counts[side])[1]  # 0, 1, 2-3, 4-7 and so on.
        parts = {group: groups == group for group in np.unique(groups).tolist()}
        curves[name] = {
            group: mean_of(squares[part], test_set.users[part], test_set.is_cold[part], True)
            for group, part in parts.items()
            if len(np.unique(test_set.users[part])) >= 5
        }
    if not any(curves.values()):
        raise ValueError("there are too few test ratings to draw: no group has five users")
    Metrics(ERRORS).warn_of_leaks(_training_set(model), data, model.threads)

    ax = _axes(ax, "Error by number of ratings", f"Training ratings of the {side}", "Test RMSE")
    for name, scores in curves.items():
        values = np.array([score.value for score in scores.values()])
        margins = DEVIATIONS * np.array([score.standard_error() or 0 for score in scores.values()])
        [line] = ax.plot(list(scores), values, "o-", markersize=4, label=_literal(name))
        band = {"color": line.get_color(), "alpha": 0.12, "linewidth": 0}
        ax.fill_between(list(scores), values - margins, values + margins, **band)
    ticks = sorted(set().union(*curves.values()))
    labels = [str(g) if g < 2 else f"{2 ** (g - 1):,}+" for g in ticks]
    ax.set_xticks(ticks, labels, fontsize="small")
    _legend(ax)
    return ax


def item_map(
    model: Estimator, labels: Any = None, *, n: int = 1000, named: int = 30, ax: Any = None
) -> Any:
    """The ``n`` most rated items, by the two leading principal components of their factors.

    Parameters
    ----------
    model : Estimator
    labels : mapping or table, optional
        From item id to title. In a table, the column named so or else the first after the ids.
    n : int
    named : int
        How many to label, at most: the most rated, as far as their labels do not overlap.

    Examples
    --------
    >>> model = rf.SGD().fit(rf.datasets.generate(300, 100, 10_000))
    >>> len(rf.plots.item_map(model, named=3).texts)
    3
    """
    model = checked(model)
    ids, factors, train = model.items_, model.item_factors_, model._fitted().ratings
    if factors.shape[1] < 2 or not factors.any():
        raise ValueError(f"a map needs two factors, and this {type(model).__name__} has fewer")
    counts = np.ones(len(ids)) if train is None else np.bincount(train.indices, minlength=len(ids))
    shown = np.argsort(-counts, kind="stable")[: max(_options.whole("n", n), 2)]
    centred = factors[shown].astype(np.float64) - factors[shown].mean(axis=0)
    variances, directions = np.linalg.eigh(centred.T @ centred)
    points = centred @ directions[:, :-3:-1]
    x, y = (
        f"Component {k} ({variances[-k] / (variances.sum() or 1):.0%} of the variance)"
        for k in (1, 2)
    )

    ax = _axes(ax, f"The {len(shown):,} most rated items", x, y, height=6.5, width=9)
    sizes = 4 + 50 * np.sqrt(counts[shown] / max(counts.max(), 1))
    ax.scatter(*points.T, sizes, alpha=0.3, linewidths=0)
    ax.margins(0.1, 0.05)
    titles = {} if labels is None else labels_of(labels, "labels")
    names = [titles.get(str(item), str(item)) for item in ids[shown]]
    _label(ax, points, names, _options.whole("named", named))
    return ax


def _label(ax: Any, points: NDArray[np.float64], names: list[str], most: int) -> None:
    ax.figure.draw_without_rendering()  # Settles the limits and the layout.
    taken: list[Any] = []
    for point, name in zip(points[: 10 * most], names, strict=False):
        if len(taken) == most:
            break
        short = _literal(name if len(name) <= 28 else name[:27] + "\N{HORIZONTAL ELLIPSIS}")
        text = ax.annotate(short, point, (0, 4), textcoords="offset points", ha="center", size=8)
        box = text.get_window_extent().padded(4)
        if box.count_overlaps(taken):
            text.remove()
            continue
        taken.append(box)
        text.set_in_layout(False)
        ax.plot(*point, "o", color="C1", markersize=3.5)


def _training_set(model: Estimator) -> Any:
    if (train := model._fitted().ratings) is None:
        raise ValueError("this needs the model's ratings, and it was saved without them")
    return train


def _axes(ax: Any, title: str, x: str, y: str, height: float = 4.2, width: float = 7) -> Any:
    if ax is None:
        pyplot = _extras.load("matplotlib.pyplot", "plotting")
        _, ax = pyplot.subplots(figsize=(width, height), layout="constrained")
    ax.set(title=title, xlabel=x, ylabel=y, axisbelow=True)
    ax.spines[["top", "right"]].set_visible(False)
    ax.grid(alpha=0.25)
    return ax


def _legend(ax: Any) -> None:
    """Left to itself, matplotlib skips a name that starts with an underscore."""
    ax.legend(ax.lines, [" " + line.get_label() for line in ax.lines], frameon=False)


def _literal(text: str) -> str:
    """matplotlib takes what is between dollar signs for a formula."""
    return text.replace("$", r"\$")
