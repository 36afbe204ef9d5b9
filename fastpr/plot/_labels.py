"""The rows of a map and their labels: as the colours of units, as pies, as points or as names."""

import math
from typing import Any

import numpy as np
from matplotlib.collections import LineCollection, PolyCollection
from numpy.typing import ArrayLike
from scipy import sparse
from scipy.sparse.csgraph import connected_components

from ..backend.core import Array
from ..core._labels import encode_labels
from ._canvas import (
    MAX_DRAWN_ROWS,
    OTHER_COLOUR,
    PALETTE,
    class_colours,
    commonest,
    ink,
    legend,
    sample_of,
    swatches,
)
from ._names import MAX_NAMES, Name, UnitText, note, write_names
from ._units import BLANK_COLOUR, Units, directions, discs, row_classes, wedges

# Text in more units than this is too small to read.
MAX_LETTERED_UNITS = 450
# More classes than this are easier to find by their names than by their colours.
MAX_UNNAMED_CLASSES = 12
GOLDEN_ANGLE = math.pi * (3 - math.sqrt(5))


def class_votes(units: Units, X: Any, y: ArrayLike | None) -> tuple[Array, Any]:
    """Return the classes, and a sparse table of their weights in each unit."""
    som = units.som
    if X is None and y is None and hasattr(som, "unit_shares_"):
        return som.classes_, sparse.csr_array(som.unit_shares_)
    if X is None or y is None:
        raise ValueError("This plot needs X and y, unless the map is a SOMClassifier")
    winners, known = units.winners(X)
    classes, labels = row_classes(y, len(winners))
    known &= labels >= 0
    cells = np.ones(known.sum()), (winners[known], labels[known])
    return classes, sparse.csr_array(cells, shape=(units.count, len(classes)))


def label_map(som: Any, X: Any = None, y: ArrayLike | None = None, *, ax: Any = None) -> Any:
    """Colour each unit by the most frequent label among its rows.

    Labels of one or two letters are written in the units. Others get a legend if there are up
    to 30, and past 12 are written on their patches. If no two rows share a label, all are
    written, as by `rows`.

    Parameters
    ----------
    som : SOM, SOMClusterer or SOMClassifier
        A fitted map.
    X : array_like of shape (n_rows, n_features), optional
        The rows. A classifier or clusterer can do without, and shows its `unit_labels_`.
    y : array_like of shape (n_rows,), optional
        Their labels.
    ax : matplotlib.axes.Axes, optional
        Where to draw.

    Returns
    -------
    matplotlib.axes.Axes
        The axes drawn on.

    Examples
    --------
    >>> from fastpr import SOM, plot
    >>> X = [[0.0], [5.0]]
    >>> sorted(text.get_text() for text in plot.label_map(SOM(2).fit(X), X, ["a", "b"]).texts)
    ['a', 'b']
    """
    units = Units(som)
    if y is None and hasattr(som, "n_clusters_"):
        return colour_by_class(units, *encode_labels(som.unit_labels_, units.count), ax)
    classes, votes = class_votes(units, X, y)
    if y is not None and MAX_UNNAMED_CLASSES < len(classes) == np.size(y):
        return rows(som, X, names=np.ravel(y), ax=ax)
    return colour_by_class(
        units, classes, np.where(votes.sum(axis=1), votes.argmax(axis=1), -1), ax
    )


def colour_by_class(units: Units, classes: Array, labels: Array, ax: Any) -> Any:
    """Colour units by their numbers among the classes, or leave them blank for -1."""
    present, colours = np.unique(labels[labels >= 0]), class_colours(len(classes))
    short = all(len(str(label)) <= 2 for label in classes[present])
    lettered = short and units.count <= MAX_LETTERED_UNITS
    many = len(present) > MAX_UNNAMED_CLASSES or len(classes) > len(PALETTE)
    ax = units.axes(ax, 0.9 if many and not short and units.count < 200 else 0.2 * many)
    faces = np.where(labels[:, None] >= 0, colours[labels], BLANK_COLOUR)
    units.fill(ax, facecolors=faces, edgecolors="white", linewidths=units.line(ax, 0.4))
    if lettered:
        for unit in np.flatnonzero(labels >= 0):
            text = str(classes[labels[unit]])
            ax.add_artist(UnitText(units.centres[unit], text, 0.5, ha="center", c=ink(faces[unit])))
        return ax
    if len(classes) <= len(PALETTE):
        legend(ax, swatches(colours[present]), classes[present])
    if many:
        ax.add_collection(LineCollection(list(units.borders(labels)), colors="white", lw=1.2))
        middles = _middles_of_patches(units, labels)
        write_names(units, ax, {unit: [Name(classes[labels[unit]])] for unit in middles})
    return ax


def _middles_of_patches(units: Units, labels: Array) -> list[int]:
    """Return a unit in the middle of each patch of one label, each label's largest first."""
    beyond = units.beyond()
    first, sides = np.nonzero(labels[beyond] == labels[:, None])
    links = np.ones(len(first)), (first, beyond[first, sides])
    patches = connected_components(sparse.coo_array(links, shape=(units.count,) * 2))[1]
    sizes = np.bincount(patches)
    means = np.column_stack([np.bincount(patches, axis) / sizes for axis in units.centres.T])
    off_centre = np.hypot(*(units.centres - means[patches]).T)
    order = np.lexsort((off_centre, -sizes[patches]))
    middles = order[np.sort(np.unique(patches[order], return_index=True)[1])]
    middles = middles[labels[middles] >= 0]
    largest = np.isin(np.arange(len(middles)), np.unique(labels[middles], return_index=True)[1])
    # On a large map, a name for every speck would hide the patches.
    others = ~largest & (sizes[patches[middles]] > units.count // 500)
    return [*middles[largest], *middles[others]]


def pies(som: Any, X: Any = None, y: ArrayLike | None = None, *, ax: Any = None) -> Any:
    """Draw in each unit a pie of its rows' classes. Fuller units get larger pies.

    Parameters
    ----------
    som : SOM, SOMClusterer or SOMClassifier
        A fitted map.
    X : array_like of shape (n_rows, n_features), optional
        The rows. A classifier can do without, and shows its `unit_shares_`.
    y : array_like of shape (n_rows,), optional
        Their labels. Past 30 classes, the rarest share a grey slice.
    ax : matplotlib.axes.Axes, optional
        Where to draw. An empty one gets the grid.

    Returns
    -------
    matplotlib.axes.Axes
        The axes drawn on.

    Examples
    --------
    >>> from fastpr import SOM, plot
    >>> X = [[0.0], [0.1], [5.0]]
    >>> slices = plot.pies(SOM(2).fit(X), X, ["a", "b", "b"]).collections[-1]
    >>> len(slices.get_paths())
    3
    """
    units = Units(som)
    classes, votes = class_votes(units, X, y)
    totals, ax = votes.sum(axis=1), units.backdrop(ax, 0.25)
    draw_pies(ax, units.centres, 0.2 + 0.27 * np.sqrt(totals / (totals.max() or 1)), classes, votes)
    return ax


def draw_pies(ax: Any, centres: Array, radii: Array, classes: Array, votes: Any) -> None:
    """Draw a pie for each row of `class_votes`, and the legend."""
    entries, names, colours = commonest(classes, votes.sum(axis=0))
    votes = (votes @ sparse.eye_array(len(names), format="csr")[entries]).toarray()
    totals, (unit, entry) = votes.sum(axis=1), votes.nonzero()
    stops = votes.cumsum(axis=1)[unit, entry] / totals[unit]
    slices = wedges(centres[unit], radii[unit], stops - votes[unit, entry] / totals[unit], stops)
    ax.add_collection(PolyCollection(slices, facecolors=colours[entry], linewidths=0, zorder=2))
    legend(ax, swatches(colours), names)


def rows(som: Any, X: Any, y: ArrayLike | None = None, *, names: Any = None, ax: Any = None) -> Any:
    """Draw each row in its unit, as a point or as its name.

    Past 20,000 rows the points are a sample, in which each unit keeps all its classes. Names
    never overlap: a full unit ends with the count of the rest, and a name that is crowded
    out of a small unit is tied to it by a line.

    Parameters
    ----------
    som : SOM, SOMClusterer or SOMClassifier
        A fitted map.
    X : array_like of shape (n_rows, n_features)
        The rows. Empty ones are left out.
    y : array_like of shape (n_rows,), optional
        Labels, which give the rows colours. Past 30 classes, the rarest share grey.
    names : array_like of shape (n_rows,), optional
        To write instead of points, such as a DataFrame's index.
    ax : matplotlib.axes.Axes, optional
        Where to draw, for example over a `u_matrix`. An empty one gets the grid.

    Returns
    -------
    matplotlib.axes.Axes
        The axes drawn on.

    Examples
    --------
    >>> from fastpr import SOM, plot
    >>> X = [[0.0], [0.1], [5.0]]
    >>> ax = plot.rows(SOM(2).fit(X), X, names=["Oslo", "Bergen", "Rome"])
    >>> sorted(text.get_text() for text in ax.texts)
    ['Bergen', 'Oslo', 'Rome']
    """
    units = Units(som)
    winners, known = units.winners(X)
    labels, colours = np.zeros(len(winners), int), np.full((1, 3), 0.15)
    if y is not None:
        classes, labels = row_classes(y, len(winners))
        entries, entry_names, colours = commonest(classes, np.bincount(labels[labels >= 0]))
        if (labels < 0).any():
            entries, entry_names = np.append(entries, len(colours)), [*entry_names, "no label"]
            colours = np.vstack([colours, np.multiply(OTHER_COLOUR, 0.6)])
        labels = entries[labels]
    if names is not None and (names := np.asarray(names, object)).shape != winners.shape:
        raise ValueError(f"names must have one item for each of the {len(winners):,} rows")
    winners, labels = winners[known], labels[known]
    if names is None:
        crowd = min(len(winners), MAX_DRAWN_ROWS) / units.count
        ax = units.backdrop(ax, max(0.2, 0.05 * math.sqrt(crowd)))
    else:
        most = np.bincount(winners, minlength=1).max()
        roomy = min(0.14 * most, 0.5 + 0.5 * math.sqrt(most), max(1.5, 10 / units.span.max()))
        ax = units.backdrop(ax, max(roomy, 1))
    if y is not None:
        legend(ax, swatches(colours, "o"), entry_names)
    if names is None:
        _scatter(units, ax, winners, labels, colours)
    else:
        listed: dict[int, list[Name]] = {}
        names, counts = names[known], np.bincount(winners)
        for row in np.flatnonzero(
            _ranks(winners, labels) <= MAX_NAMES // (np.count_nonzero(counts) or 1)
        ):
            colour = None if y is None else colours[labels[row]]
            listed.setdefault(winners[row], []).append(Name(names[row], colour))
        write_names(units, ax, listed, counts)
    return ax


def _ranks(winners: Array, labels: Array) -> Array:
    """Return each row's place among those of its unit, which stand class by class."""
    order, ranks = np.lexsort((labels, winners)), np.empty_like(winners)
    ranks[order] = np.arange(len(order)) - np.searchsorted(winners[order], winners[order])
    return ranks


def _scatter(units: Units, ax: Any, winners: Array, labels: Array, colours: Array) -> None:
    """Set rows round their units' centres like the seeds of a sunflower, which never overlap."""
    if not (kept := sample_of(winners * len(colours) + labels)).all():
        note(ax, f"{kept.sum():,} of {len(winners):,} rows shown")
        winners, labels = winners[kept], labels[kept]
    ranks, counts = _ranks(winners, labels), np.bincount(winners)[winners]
    # Points have one size, but for those of the fullest units, which shrink to fit.
    roomy = max(np.median(counts) if len(counts) else 0, 4, (units.points(ax) / 16) ** 2)
    scales = 0.46 / (np.sqrt(np.maximum(counts, roomy)) + 0.6)
    radii = scales * np.sqrt(ranks + 0.5) * (counts > 1)
    places = units.centres[winners] + radii[:, None] * directions(ranks * GOLDEN_ANGLE)
    # A rim keeps a point in sight on any colour.
    rims = np.where(scales * units.points(ax) > 2, 0.4, 0)
    discs(
        ax, places, 0.76 * scales, facecolors=colours[labels], edgecolors="white", linewidths=rims
    )
