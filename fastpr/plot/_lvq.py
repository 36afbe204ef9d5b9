"""What an LVQ has learned: the features that count, and the plane that shows its classes."""

from typing import Any

import numpy as np
from matplotlib.lines import Line2D
from numpy.typing import ArrayLike

from ..backend.core import Array, check_integer
from ..competitive._lvq import LVQ
from ..core._labels import encode_labels
from ._canvas import (
    PALETTE,
    axes,
    brief,
    check_model,
    commonest,
    legend,
    sample_of,
    swatches,
)

# A second cue for the classes, beside their colours.
CLASS_MARKERS = "os^Dv<>"
# With more prototypes than this, `relevances` has a column for each class.
MAX_RELEVANCE_COLUMNS = 40


def _check_metric(model: Any) -> None:
    check_model(model, LVQ, "LVQ")
    if not hasattr(model, "omega_"):
        raise ValueError("This plot needs an LVQ that was fitted with rule='gmlvq' or 'lgmlvq'")


def relevances(model: Any, *, max_features: int = 30, ax: Any = None) -> Any:
    """Draw each feature's share of an LVQ's learned distance, the greatest first.

    One matrix gives bars. Local matrices give a table of colours, with a column for each
    prototype, or past 40 of them for each class's mean. Relevances can be compared only if
    the features were standardised.

    Parameters
    ----------
    model : LVQ
        Fitted with `rule="gmlvq"` or `"lgmlvq"`.
    max_features : int, default=30
        Show only this many. At most 500.
    ax : matplotlib.axes.Axes, optional
        Where to draw.

    Returns
    -------
    matplotlib.axes.Axes
        The axes drawn on.

    Examples
    --------
    >>> from sklearn.datasets import load_iris
    >>> from fastpr import LVQ, plot
    >>> model = LVQ(rule="gmlvq", random_state=0).fit(*load_iris(return_X_y=True, as_frame=True))
    >>> plot.relevances(model).get_yticklabels()[0].get_text()[:5]
    'petal'
    """
    _check_metric(model)
    check_integer("max_features", max_features, 1, 500)
    shares = model.relevances_
    names = getattr(model, "feature_names_in_", [f"feature {k}" for k in range(shares.shape[-1])])
    shown = np.argsort(-np.atleast_2d(shares).mean(axis=0), kind="stable")[:max_features]
    height = 1.2 + 0.2 * len(shown)
    if shares.ndim == 1:
        ax = axes(ax, (6.4, height))
        ax.barh(range(len(shown)), shares[shown], color=PALETTE[0])
        ax.set(xlabel="relevance", ylim=(len(shown) - 0.4, -0.6))
        ax.spines[["right", "top"]].set_visible(False)
    else:
        ax = _local_relevances(model, shares[:, shown], ax, height)
    ax.set_yticks(range(len(shown)), [brief(names[column]) for column in shown], size=9)
    if len(shown) < len(names):
        ax.set_title(f"{len(shown)} of {len(names):,} features")
    return ax


def _local_relevances(model: Any, shares: Array, ax: Any, height: float) -> Any:
    classes, labels = np.unique(model.prototype_labels_, return_inverse=True)
    groups = [shares[labels == k] for k in range(len(classes))]
    averaged = len(shares) > MAX_RELEVANCE_COLUMNS
    if averaged:
        groups = [group.mean(axis=0, keepdims=True) for group in groups]
    ends = np.cumsum([0, *map(len, groups)]) - 0.5
    names = list(map(brief, classes))
    upright = max(map(len, names)) * len(names) > 40 + ends[-1]
    extra = upright * 0.07 * max(map(len, names))
    ax = axes(ax, (min(5.5 + 0.16 * ends[-1], 16), height + extra))
    image = ax.imshow(np.vstack(groups).T, aspect="auto", interpolation="nearest")
    ax.figure.colorbar(image, ax=ax, label="relevance")
    if not averaged:
        ax.vlines(ends[1:-1], -0.5, shares.shape[1] - 0.5, colors="white")
    step = 1 + len(names) // 80
    middles = (ends[1:] + ends[:-1]) / 2
    ax.set_xticks(middles[::step], names[::step], size=9, rotation=90 * upright)
    ax.set_xlabel("mean of each class's prototypes" if averaged else "prototypes, by class")
    return ax


def learned_plane(
    model: Any,
    X: Any = None,
    y: ArrayLike | None = None,
    *,
    prototype: int | None = None,
    ax: Any = None,
) -> Any:
    """Draw an LVQ's prototypes among the rows, on the two most relevant axes of its metric.

    Parameters
    ----------
    model : LVQ
        Fitted with `rule="gmlvq"` or `"lgmlvq"`. If its metric has one axis, the rows are
        spread at random along the other.
    X : array_like of shape (n_rows, n_features), optional
        The rows. Past 20,000, a sample that keeps every class is drawn.
    y : array_like of shape (n_rows,), optional
        Their true labels. By default they take the predicted ones.
    prototype : int, optional
        For "lgmlvq": use this prototype's own metric, and not the mean of all.
    ax : matplotlib.axes.Axes, optional
        Where to draw.

    Returns
    -------
    matplotlib.axes.Axes
        The axes drawn on.

    Examples
    --------
    >>> from sklearn.datasets import load_iris
    >>> from fastpr import LVQ, plot
    >>> X, y = load_iris(return_X_y=True)
    >>> plot.learned_plane(LVQ(rule="gmlvq").fit(X, y), X, y).get_xlabel()
    'most relevant axis'
    """
    _check_metric(model)
    if X is None and y is not None:
        raise ValueError("y needs the rows X that it labels")
    n_axes, classes = min(model.omega_.shape[-2], 2), model.classes_
    centres = model.project(None, n_axes, prototype=prototype)
    own = np.searchsorted(classes, model.prototype_labels_)
    points, labels = centres[:0], own[:0]
    if X is not None:
        points = np.asarray(model.project(X, n_axes, prototype=prototype))
        labels = encode_labels(model.predict(X) if y is None else y, len(points), classes)[1]
    entries, names, colours = commonest(classes, np.bincount(labels, minlength=len(classes)))
    kept = sample_of(labels)
    points, labels, own = points[kept], entries[labels[kept]], entries[own]
    ax = axes(ax, (5.6, 4.6))
    ax.set(xlabel="most relevant axis", ylabel="second axis")
    if n_axes == 1:
        points = np.column_stack([points, np.random.default_rng(0).uniform(-1, 1, len(points))])
        centres = np.pad(centres, ((0, 0), (0, 1)))
        ax.set(ylabel="", yticks=[])
    size, marks = np.clip(12_000 / max(len(points), 1), 2, 18), []
    for k, colour in enumerate(colours):
        style = {"color": colour, "marker": CLASS_MARKERS[k % len(CLASS_MARKERS)]}
        # Rare classes lie on top.
        height = 2 - np.count_nonzero(labels == k) / max(len(labels), 1)
        ax.scatter(*points[labels == k].T, s=size, linewidths=0, alpha=0.7, zorder=height, **style)
        ax.scatter(*centres[own == k].T, s=110, edgecolors="black", lw=1.5, zorder=3, **style)
        marks += swatches([colour], marker=style["marker"])
    marks.append(Line2D([], [], ls="", marker="o", ms=9, mfc="white", mec="black", mew=1.5))
    legend(ax, marks, [*names, "prototype"])
    return ax
