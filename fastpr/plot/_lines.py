"""Lines to draw over any picture of a map."""

from typing import Any

import numpy as np
from matplotlib import patheffects
from matplotlib.collections import LineCollection
from numpy.typing import ArrayLike

from ._units import Units


def boundaries(
    som: Any,
    labels: ArrayLike | None = None,
    *,
    color: Any = "black",
    linewidth: float | None = None,
    ax: Any = None,
) -> Any:
    """Draw the borders between clusters of units. On a torus, those on a seam show at both ends.

    Parameters
    ----------
    som : SOM, SOMClusterer or SOMClassifier
        A fitted map.
    labels : array_like, in the shape of the map or of shape (n_units,), optional
        Each unit's cluster. By default the map's `unit_labels_`.
    color : Matplotlib colour, default="black"
        Of the lines.
    linewidth : float, optional
        In points. By default up to 2, and less round small units.
    ax : matplotlib.axes.Axes or a sequence of them, optional
        Where to draw: what another plot of this map returned. An empty one gets the grid.

    Returns
    -------
    matplotlib.axes.Axes or a sequence of them
        The axes drawn on.

    Examples
    --------
    >>> from fastpr import SOM, plot
    >>> som = SOM(3).fit([[0.0], [1.0], [5.0]])
    >>> ax = plot.boundaries(som, ["a", "a", "b"], ax=plot.u_matrix(som))
    >>> len(ax.collections[-1].get_segments())
    1
    """
    units = Units(som)
    if (labels := units.labels(labels)) is None:
        raise ValueError("boundaries needs labels, unless the map has unit_labels_")
    borders = units.borders(labels)
    panes = [units.backdrop(pane) for pane in np.ravel(ax)]
    for pane in panes:
        width = units.line(pane, 2) if linewidth is None else linewidth
        # White beneath keeps the line in sight on dark units.
        for colour, rim in (("white", 0.9), (color, 0)):
            style = {"colors": colour, "linewidths": width + rim, "capstyle": "round"}
            pane.add_collection(LineCollection(list(borders), zorder=3, **style), autolim=False)
    return panes[0] if ax is None else ax


def path(som: Any, sequence: Any, *, color: Any = "black", ax: Any = None) -> Any:
    """Draw the path of a sequence's winners, from a dot to an arrowhead.

    On a torus it takes the shorter way, out at one edge and in at the other.

    Parameters
    ----------
    som : SOM, SOMClusterer or SOMClassifier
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
    units = Units(som)
    winners, known = units.winners(sequence)
    visited = winners[known][np.diff(winners[known], prepend=-1) != 0]
    points = units.centres[visited]
    wraps = units.wraps(visited[:-1], visited[1:])
    steps, seams = np.diff(points, axis=0) + wraps, np.flatnonzero(wraps.any(axis=1))
    out, back = points[seams] + steps[seams], points[seams + 1] - steps[seams]
    detours = np.stack([out, np.full_like(out, np.nan), back], axis=1).reshape(-1, 2)
    line = np.insert(points, np.repeat(seams + 1, 3), detours, axis=0)

    ax = units.backdrop(ax)
    halo = [patheffects.withStroke(linewidth=3.5, foreground="white")]
    ax.plot(*line.T, color=color, marker="o", markevery=[0], path_effects=halo, zorder=6)
    if len(points) > 1:
        arrow = {"arrowstyle": "-|>", "color": color, "mutation_scale": 18, "shrinkB": 0}
        tail = points[-1] - steps[-1] / np.hypot(*steps[-1]) / 2
        ax.annotate("", points[-1], tail, arrowprops=arrow, zorder=6)
    return ax
