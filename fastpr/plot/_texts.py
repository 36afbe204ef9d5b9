"""Pictures of texts and their authors."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from numpy.typing import ArrayLike
from scipy.cluster import hierarchy

from ..backend.core import Array
from ._canvas import axes, class_colours, legend, literal
from ._labels import rows
from ._maps import u_matrix

# Windows go to so many authors at most before the rest turn grey.
MAX_NAMED_AUTHORS = 10
MAX_NAMED_POINTS = 30


def dendrogram(
    tree: ArrayLike,
    names: Sequence[object] | None = None,
    *,
    support: ArrayLike | None = None,
    groups: ArrayLike | None = None,
    ax: Any = None,
) -> Any:
    """Draw a tree of clusters, with its leaves down the right side.

    Parameters
    ----------
    tree : array_like of shape (n_leaves - 1, 4)
        A linkage matrix, as from `scipy.cluster.hierarchy.linkage`.
    names : sequence, optional
        A name for each leaf.
    support : array_like of shape (n_leaves - 1,), optional
        A share for each branch, which is written at its fork as a percentage.
    groups : array_like of shape (n_leaves,), optional
        A label for each leaf, such as its author, which gives it a colour.
    ax : matplotlib.axes.Axes, optional
        Where to draw.

    Returns
    -------
    matplotlib.axes.Axes
        The axes.

    Examples
    --------
    >>> from scipy.cluster.hierarchy import linkage
    >>> from fastpr import plot
    >>> tree = linkage([[0.0], [1.0], [5.0]], "ward")
    >>> ax = plot.dendrogram(tree, ["Emma", "Persuasion", "Kim"], support=[0.98, 1])
    """
    tree = np.asarray(tree, float)
    hierarchy.is_valid_linkage(tree, throw=True, name="tree")
    n_leaves = len(tree) + 1
    for name, values, size in (
        ("names", names, n_leaves),
        ("groups", groups, n_leaves),
        ("support", support, len(tree)),
    ):
        if values is not None and np.shape(np.asarray(values, object)) != (size,):
            raise ValueError(f"{name} must have {size} items")
    ax = axes(ax, (8, 1 + 0.2 * n_leaves))
    order = hierarchy.leaves_list(tree)
    places, heights = np.argsort(order).tolist(), [0.0] * n_leaves + tree[:, 2].tolist()
    for fork, (left, right) in enumerate(tree[:, :2].astype(int), n_leaves):
        places.append((places[left] + places[right]) / 2)
        ax.plot(
            np.take(heights, [left, fork, fork, right]),
            np.take(places, [left, left, right, right]),
            color="0.3",
            linewidth=1,
        )
    # The root is in every tree.
    for fork, share in enumerate([] if support is None else np.asarray(support)[:-1], n_leaves):
        ax.annotate(
            f"{100 * share:.0f}",
            (heights[fork], places[fork]),
            (-2, 1),
            textcoords="offset points",
            ha="right",
            va="bottom",
            size=7,
            color="0.1" if share >= 0.7 else "#d55e00",
        )
    if groups is not None:
        ax.scatter(
            np.zeros(n_leaves), places[:n_leaves], 25, _colours(groups), zorder=3, clip_on=False
        )
    labels = list(range(n_leaves) if names is None else names)
    ax.set_yticks(range(n_leaves), [literal(labels[leaf]) for leaf in order], size=9)
    ax.set(xlim=(1.03 * max(heights) or 1, 0), ylim=(n_leaves - 0.5, -0.8), xlabel="distance")
    ax.tick_params(left=False, labelleft=False, labelright=True)
    ax.spines[["left", "right", "top"]].set_visible(False)
    return ax


def rolling(windows: Any, *, ax: Any = None) -> Any:
    """Draw each author's standing along a text.

    Parameters
    ----------
    windows : named tuple
        What `AuthorshipAttributor.rolling` returned. The lines are its `verifications`, or
        for a method without them its `scores`. Authors who win no window are grey.
    ax : matplotlib.axes.Axes, optional
        Where to draw.

    Returns
    -------
    matplotlib.axes.Axes
        The axes.

    Examples
    --------
    >>> from fastpr import AuthorshipAttributor, plot
    >>> known = ["Whilst it rained, we read. ", "gonna rain, so we're gonna read "]
    >>> model = AuthorshipAttributor().fit(known, ["Ann", "Bo"])
    >>> ax = plot.rolling(model.rolling(known[0] * 100 + known[1] * 100))
    """
    ax = axes(ax, (8, 3))
    has_doubt = windows.verifications is not None
    values = windows.verifications if has_doubt else windows.scores
    middles, wins = (windows.starts + windows.stops) / 2, np.bincount(windows.scores.argmax(axis=1))
    named = np.argsort(-wins, kind="stable")[: min(np.count_nonzero(wins), MAX_NAMED_AUTHORS)]
    ax.plot(middles, np.delete(values, named, axis=1), color="0.8", linewidth=0.8)
    lines = [
        ax.plot(middles, values[:, k], color=colour, marker="." * (len(middles) < 100))[0]
        for k, colour in zip(named, class_colours(len(named)), strict=True)
    ]
    legend(ax, lines, windows.classes[named])
    ax.set(
        xlim=(0, windows.stops[-1]), xlabel="word", ylabel="probability" if has_doubt else "score"
    )
    if has_doubt:
        ax.set_ylim(-0.03, 1.03)
    return ax


def named_points(points: Array, names: Sequence[str], groups: Sequence[str]) -> Any:
    """Draw points in the colours of their groups, and name each, or if many, each group."""
    ax = axes(None, (8, 6.5))
    ax.scatter(*points.T, 25, _colours(groups))
    if len(points) > MAX_NAMED_POINTS and len(set(groups)) > 1:
        names = sorted(set(groups))
        points = np.array([points[np.asarray(groups) == name].mean(axis=0) for name in names])
    for name, point in zip(names, points, strict=True):
        ax.annotate(literal(name), point, (0, 4), textcoords="offset points", ha="center", size=8)
    ax.margins(0.12)
    return ax


def named_units(som: Any, X: Array, names: Sequence[str]) -> Any:
    """Write the names of rows in their units, on a map's U-matrix."""
    ax = u_matrix(som, cmap="Blues")
    ax.set_title("")
    return rows(som, X, names=names, ax=ax)


def _colours(groups: ArrayLike) -> Any:
    distinct, numbers = np.unique(groups, return_inverse=True)
    return class_colours(len(distinct))[numbers]
