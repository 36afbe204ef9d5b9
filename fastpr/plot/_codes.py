"""A map's prototypes as small figures: on the grid, or on their spanning tree."""

import math
from typing import Any

import numpy as np
from matplotlib.collections import LineCollection, PolyCollection
from matplotlib.lines import Line2D
from numpy.typing import ArrayLike

from ..backend.core import Array, check_choice
from ..core._labels import encode_labels
from ._canvas import PALETTE, axes, chosen_columns, class_colours, commonest, legend, swatches
from ._labels import class_votes, draw_pies
from ._tree_layout import lay_out, spanning_tree
from ._units import MAX_MAP_INCHES, Units, discs, wedges

# With more features than this, `codes` prefers lines.
MAX_USUAL_FAN = 12
MAX_LINE_POINTS = 200
MAX_CODE_UNITS = 20_000
# The tree needs the distances between all units.
MAX_TREE_UNITS = 5000


def codes(som: Any, features: Any = None, *, kind: str = "auto", ax: Any = None) -> Any:
    """Draw each unit's prototype in it, as a fan or as a line.

    A fan has a sector for each feature, clockwise from the top. It reaches the rim in the
    unit where that feature is highest, and vanishes where it is lowest. Lines suit
    spectra and series. They share one scale, or on a standardised map are scaled like fans.

    Parameters
    ----------
    som : SOM, SOMClusterer or SOMClassifier
        A fitted map of up to 20,000 units.
    features : int, str or a sequence of them, optional
        Columns by number or name. By default all, but for fans the 30 that vary most.
    kind : {"auto", "fans", "lines"}, default="auto"
        "auto" is fans for up to 12 features.
    ax : matplotlib.axes.Axes, optional
        Where to draw. An empty one gets the grid.

    Returns
    -------
    matplotlib.axes.Axes
        The axes drawn on.

    Examples
    --------
    >>> from sklearn.datasets import load_iris
    >>> from fastpr import SOM, plot
    >>> ax = plot.codes(SOM((4, 5)).fit(load_iris(as_frame=True).data))
    >>> ax.get_legend().get_texts()[0].get_text()
    'sepal length (cm)'
    """
    units = Units(som)
    if units.count > MAX_CODE_UNITS:
        raise ValueError(f"codes draws up to {MAX_CODE_UNITS:,} units, not {units.count:,}")
    columns = chosen_columns(features, som.column_names_)
    few = len(columns) <= MAX_USUAL_FAN
    if check_choice("kind", kind, {"auto": few, "fans": True, "lines": False}):
        columns, ax = _fan_columns(som, features), units.backdrop(ax, 0.4)
        radii = np.full(units.count, 0.46)
        discs(ax, units.centres, radii, facecolors="white", linewidths=0)
        _fans(som, columns, ax, units.centres, radii)
        return ax
    if len(columns) < 2:
        raise ValueError("kind='lines' needs at least 2 features")
    values = som.prototypes_[:, columns]
    values = _spread(values, 0) if som.standardize else values
    starts = np.arange(0, len(columns), math.ceil(len(columns) / MAX_LINE_POINTS))
    means = np.add.reduceat(values, starts, axis=1) / np.diff(starts, append=len(columns))
    across = np.broadcast_to(np.linspace(-0.43, 0.43, len(starts)), means.shape)
    lines = units.centres[:, None] + np.stack([across, 0.3 - 0.6 * _spread(means, None)], axis=-1)
    ax = units.backdrop(ax, 0.5)
    width = units.line(ax, 1 if len(starts) < 50 else 0.6)
    ax.add_collection(LineCollection(list(lines), colors="black", linewidths=width, zorder=2))
    return ax


def _spread(values: Array, axis: int | None) -> Array:
    """Scale values to run from 0 to 1. Where they differ only by rounding, all get a half."""
    low, span = values.min(axis=axis), np.ptp(values, axis=axis)
    varies = span > 100 * np.finfo(values.dtype).eps * np.abs(low)
    return np.divide(values - low, span, out=np.full(values.shape, 0.5), where=varies)


def _fan_columns(som: Any, features: Any) -> Any:
    if features is not None:
        return chosen_columns(features, som.column_names_, len(PALETTE))
    return np.sort(np.argsort(-som._units.std(axis=0), kind="stable")[: len(PALETTE)])


def _fans(som: Any, columns: Any, ax: Any, centres: Array, radii: Array) -> None:
    """Draw a fan at each centre, and a legend that shows each feature's place in it."""
    count, colours = len(columns), class_colours(len(columns))
    lengths, starts = radii[:, None] * _spread(som.prototypes_[:, columns], 0), np.arange(count)
    shapes = wedges(np.zeros((count, 2)), np.ones(count), starts / count, (starts + 1) / count)
    sectors = centres[:, None, None] + lengths[..., None, None] * shapes
    sectors = sectors.reshape(-1, *shapes.shape[1:])
    ax.add_collection(PolyCollection(sectors, facecolors=colours, linewidths=0, zorder=2))
    rim = Line2D([], [], ls="", marker="o", ms=12, mfc="none", mec="0.7", mew=0.5)
    marks = []
    for shape, colour in zip(shapes, colours, strict=True):
        # Matplotlib stretches a marker until its greatest coordinate fills the size.
        style = {"marker": shape * (1, -1), "ms": 12 * np.abs(shape).max(), "color": colour}
        marks.append((rim, Line2D([], [], ls="", **style)))
    names = som.column_names_
    title = f"{count} of {len(names):,} features" if count < len(names) else ""
    legend(ax, marks, [names[column] for column in columns], title)


def star_tree(
    som: Any,
    X: Any = None,
    y: ArrayLike | None = None,
    *,
    features: Any = None,
    labels: ArrayLike | None = None,
    ax: Any = None,
) -> Any:
    """Draw the units as stars on their minimum spanning tree, as FlowSOM does.

    A star is a fan as in `codes`. It grows with its unit's rows, and has a ring in the colour
    of its cluster. Unlike units are joined by longer edges.

    Parameters
    ----------
    som : SOM, SOMClusterer or SOMClassifier
        A fitted map of 2 to 5,000 units.
    X : array_like of shape (n_rows, n_features), optional
        The rows, which give the stars their sizes. A clusterer knows those that it was fitted on.
    y : array_like of shape (n_rows,), optional
        Their labels, to draw pies of in place of the stars.
    features : int, str or a sequence of them, optional
        Columns by number or name. By default all, or the 30 that vary most.
    labels : array_like, in the shape of the map or of shape (n_units,), optional
        Each unit's cluster. By default the map's `unit_labels_`, if it has any.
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
    >>> X = load_iris().data
    >>> len(plot.star_tree(SOM((4, 5)).fit(X), X).collections[0].get_segments())
    19
    """
    units = Units(som)
    if not 2 <= units.count <= MAX_TREE_UNITS:
        raise ValueError(f"star_tree draws 2 to {MAX_TREE_UNITS:,} units, not {units.count:,}")
    columns, labels = _fan_columns(som, features), units.labels(labels)
    votes = None if y is None else class_votes(units, X, y)
    counts = getattr(som, "hits_", np.ones(units.count)) if X is None else som.hits(X).ravel()
    # A few very full units must not dwarf the others.
    full = np.quantile(counts, 0.9) or counts.max() or 1
    radii = 0.2 + 0.3 * np.sqrt(np.minimum(counts / full, 2))
    rings = radii + (0 if labels is None else 0.13)
    tree = spanning_tree(som._units, som._metric)
    places = lay_out(tree, rings)

    low, high = places.min(axis=0) - 1, places.max(axis=0) + 1
    size = (high - low) * min(
        max(0.33, 5 / (high - low).max()), MAX_MAP_INCHES / (high - low).max()
    )
    ax = axes(ax, tuple(np.maximum(size, (3, 1))))
    ax.set(xlim=(low[0], high[0]), ylim=(high[1], low[1]), aspect="equal")
    ax.set_axis_off()
    edges = np.stack([places[tree.row], places[tree.col]], axis=1)
    ax.add_collection(LineCollection(list(edges), colors="0.3", lw=0.8, zorder=0, gid="tree"))
    if labels is not None:
        clusters, labels = encode_labels(labels, units.count)
        entries, names, colours = commonest(clusters, np.bincount(labels))
        discs(ax, places, rings, facecolors=colours[entries[labels]], linewidths=0)
    discs(
        ax, places, radii, facecolors="white", edgecolors="0.3", linewidths=0.4 * (labels is None)
    )
    if votes is None:
        _fans(som, columns, ax, places, radii)
    else:
        draw_pies(ax, places, radii, *votes)
    if labels is not None:
        hollow = swatches(colours, marker="o", mfc="white", mew=2.5)
        legend(ax, hollow, names, "cluster")
    return ax
