"""Pictures of a self-organising map. Row 0 is at the top."""

import math
from typing import Any

import numpy as np
from matplotlib import patheffects
from matplotlib.collections import PolyCollection
from numpy.typing import ArrayLike
from sklearn.utils.validation import check_is_fitted

from ..backend.core import Array, check_integer
from ..core._labels import encode_labels
from ._canvas import axes, class_colours, literal

MAX_PLANES = 64
# Text in more units than this is too small to read.
MAX_LETTERED_UNITS = 450


def _centres(som: Any) -> Array:
    """Return each unit's (x, y)."""
    check_is_fitted(som)
    places = som.positions_
    return places[:, ::-1] if places.shape[1] == 2 else np.pad(places, ((0, 0), (0, 1)))


def _cells(som: Any, ax: Any, *, sizes: ArrayLike = 1, **style: Any) -> Any:
    """Draw every unit as a hexagon or a square, and return the collection."""
    centres = _centres(som)
    n_corners = 6 if som._grid.hexagonal else 4
    angles = (np.arange(n_corners) + 0.5) * 2 * math.pi / n_corners
    outline = np.column_stack([np.cos(angles), np.sin(angles)]) / (
        2 * math.cos(math.pi / n_corners)
    )
    corners = centres[:, None] + np.reshape(sizes, (-1, 1, 1)) * outline
    style.setdefault("edgecolors", "face")
    style.setdefault("linewidths", 0.3)
    cells = ax.add_collection(PolyCollection(list(corners), **style))
    low, high = centres.min(axis=0) - 0.65, centres.max(axis=0) + 0.65
    ax.set(xlim=(low[0], high[0]), ylim=(high[1], low[1]), aspect="equal")
    ax.set_axis_off()
    return cells


def _heat(som: Any, values: Array, title: str, cmap: str, ax: Any) -> Any:
    ax = axes(ax)
    ax.figure.colorbar(
        _cells(som, ax, array=values.ravel(), cmap=cmap), cax=ax.inset_axes((1.02, 0, 0.035, 1))
    )
    ax.set_title(title)
    return ax


def u_matrix(som: Any, *, cmap: str = "bone_r", ax: Any = None) -> Any:
    """Shade each unit by its distance from its neighbours. Dark ridges separate clusters.

    Parameters
    ----------
    som : SOM or SOMClassifier
        A fitted map.
    cmap : str, default="bone_r"
        A Matplotlib colour map.
    ax : matplotlib.axes.Axes, optional
        Where to draw.

    Returns
    -------
    matplotlib.axes.Axes
        The axes drawn on.

    Examples
    --------
    >>> from sklearn.datasets import load_iris
    >>> from fastpr import SOM, plot
    >>> plot.u_matrix(SOM().fit(load_iris().data)).get_title()
    'U-matrix'
    """
    return _heat(som, som.u_matrix(), "U-matrix", cmap, ax)


def component_planes(
    som: Any, features: Any = None, *, cmap: str = "viridis", ax: Any = None
) -> Any:
    """Shade each unit by its value of a feature, with one plane for each feature.

    Parameters
    ----------
    som : SOM or SOMClassifier
        A fitted map.
    features : int, str or a sequence of them, optional
        Columns by number or name. By default all, if there are no more than 64.
    cmap : str, default="viridis"
        A Matplotlib colour map.
    ax : matplotlib.axes.Axes or a sequence of them, optional
        One for each feature, or one that is divided among them.

    Returns
    -------
    matplotlib.axes.Axes or a list of them
        The axes drawn on: a list unless `features` is a single one.

    Examples
    --------
    >>> from sklearn.datasets import load_iris
    >>> from fastpr import SOM, plot
    >>> len(plot.component_planes(SOM().fit(load_iris().data)))
    4
    """
    check_is_fitted(som)
    names = list(
        getattr(som, "feature_names_in_", [f"feature {k}" for k in range(som.n_features_in_)])
    )
    single = features is not None and np.ndim(features) == 0
    chosen = range(len(names)) if features is None else [features] if single else features
    if not 0 < len(chosen) <= MAX_PLANES:
        raise ValueError(f"features must name 1 to {MAX_PLANES} columns, not {len(chosen)}")
    if unknown := [one for one in chosen if isinstance(one, str) and one not in names]:
        raise ValueError(f"features has names that the map does not know: {unknown}")
    columns = [
        names.index(one)
        if isinstance(one, str)
        else check_integer("features", one, 0, len(names) - 1)
        for one in chosen
    ]
    panes = _panes(ax, len(columns))
    for column, pane in zip(columns, panes, strict=True):
        _heat(som, som.prototypes_[:, column], literal(names[column]), cmap, pane)
    return panes[0] if single else panes


def _panes(ax: Any, count: int) -> list[Any]:
    if np.ndim(ax) > 0:
        if np.size(ax) < count:
            raise ValueError(f"ax has {np.size(ax)} axes, but there are {count} features")
        return list(np.ravel(ax)[:count])
    across = math.ceil(math.sqrt(count))
    down = math.ceil(count / across)
    whole = axes(ax, (3.6 * across, 2.8 * down))
    if count == 1:
        return [whole]
    whole.set_axis_off()
    corners = [(k % across / across, 1 - (k // across + 1) / down) for k in range(count)]
    return [whole.inset_axes((x, y, 0.78 / across, 0.85 / down)) for x, y in corners]


def hits(som: Any, X: Any, *, color: Any = "C0", ax: Any = None) -> Any:
    """Fill each unit to an area in proportion to the rows that it wins.

    Parameters
    ----------
    som : SOM or SOMClassifier
        A fitted map.
    X : array_like of shape (n_rows, n_features)
        The rows.
    color : Matplotlib colour, default="C0"
        Of the filling.
    ax : matplotlib.axes.Axes, optional
        Where to draw.

    Returns
    -------
    matplotlib.axes.Axes
        The axes drawn on.

    Examples
    --------
    >>> from fastpr import SOM, plot
    >>> X = [[0.0], [0.1], [5.0]]
    >>> plot.hits(SOM(2).fit(X), X).get_title()
    'Hits (a full unit has 2)'
    """
    counts, ax = som.hits(X), axes(ax)
    _cells(som, ax, facecolors="none", edgecolors="0.8")
    _cells(som, ax, sizes=np.sqrt(counts / max(counts.max(), 1)), facecolors=color, linewidths=0)
    ax.set_title(f"Hits (a full unit has {counts.max():,})")
    return ax


def label_map(som: Any, X: Any = None, y: ArrayLike | None = None, *, ax: Any = None) -> Any:
    """Colour each unit by the most frequent label among its rows.

    Parameters
    ----------
    som : SOM or SOMClassifier
        A fitted map.
    X : array_like of shape (n_rows, n_features), optional
        The rows. A classifier can do without, and shows its `unit_labels_`.
    y : array_like of shape (n_rows,), optional
        Their labels.
    ax : matplotlib.axes.Axes, optional
        Where to draw.

    Returns
    -------
    matplotlib.axes.Axes
        The axes drawn on. Short labels are written in the units, and others in a legend.

    Examples
    --------
    >>> from fastpr import SOM, plot
    >>> X = [[0.0], [5.0]]
    >>> sorted(text.get_text() for text in plot.label_map(SOM(2).fit(X), X, ["a", "b"]).texts)
    ['a', 'b']
    """
    centres = _centres(som)
    if X is None and hasattr(som, "unit_shares_"):
        classes, votes = som.classes_, som.unit_shares_
    elif X is None or y is None:
        raise ValueError("label_map needs X and y, unless the map is a SOMClassifier")
    else:
        winners = np.asarray(som.winners(X))
        classes, labels = encode_labels(y, len(winners))
        votes = np.zeros((len(centres), len(classes)))
        np.add.at(votes, (winners, labels), ~np.asarray(som._empty_rows(X)))
    won, best, colours = votes.any(axis=1), votes.argmax(axis=1), class_colours(len(classes))
    ax = axes(ax)
    _cells(
        som,
        ax,
        facecolors=np.where(won[:, None], (colours[best] + 1) / 2, 0.97),
        edgecolors="white",
    )
    if max(len(str(label)) for label in classes) <= 2 and len(centres) <= MAX_LETTERED_UNITS:
        for unit in np.flatnonzero(won):
            ax.text(
                *centres[unit],
                literal(classes[best[unit]]),
                ha="center",
                va="center",
                size="x-small",
            )
    else:
        marks = [ax.scatter([], [], marker="s", color=(colour + 1) / 2) for colour in colours]
        ax.legend(
            marks, map(literal, classes), loc="upper left", bbox_to_anchor=(1, 1), frameon=False
        )
    return ax


def path(som: Any, sequence: Any, *, color: Any = "black", ax: Any = None) -> Any:
    """Draw the path of a sequence's winners, from a dot to an arrowhead.

    Parameters
    ----------
    som : SOM or SOMClassifier
        A fitted map.
    sequence : array_like of shape (n_steps, n_features)
        The rows, in order.
    color : Matplotlib colour, default="black"
        Of the line.
    ax : matplotlib.axes.Axes, optional
        Where to draw, for example over a `label_map`. An empty one gets the grid.

    Returns
    -------
    matplotlib.axes.Axes
        The axes drawn on.

    Examples
    --------
    >>> from fastpr import SOM, plot
    >>> X = [[0.0], [1.0], [2.0]]
    >>> len(plot.path(SOM(3, radius=0.1).fit(X), X).lines[0].get_xdata())
    3
    """
    winners = np.asarray(som.winners(sequence))[~np.asarray(som._empty_rows(sequence))]
    ax = axes(ax)
    points = _centres(som)[winners[np.diff(winners, prepend=-1) != 0]]
    if not ax.collections:
        _cells(som, ax, facecolors="0.95", edgecolors="white")
    halo = [patheffects.withStroke(linewidth=3.5, foreground="white")]
    ax.plot(*points.T, color=color, marker="o", markevery=[0], path_effects=halo)
    if len(points) > 1:
        ax.annotate(
            "",
            points[-1],
            points[-2],
            arrowprops={"arrowstyle": "-|>", "color": color, "mutation_scale": 18, "shrinkB": 0},
        )
    return ax
