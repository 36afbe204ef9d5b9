"""A value for each unit of a map, as a colour or an area; and the course of its training."""

import math
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from ..backend.core import Array
from ._canvas import PALETTE, axes, chosen_columns, enlarge, inches, literal, shorten
from ._labels import colour_by_class
from ._units import BLANK_COLOUR, Units, check_map, plain_values

MAX_PLANES = 64


def unit_values(
    som: Any,
    values: ArrayLike,
    *,
    title: object = None,
    cmap: Any = "viridis",
    vmin: float | None = None,
    vmax: float | None = None,
    ax: Any = None,
) -> Any:
    """Shade each unit by any value, with a colour bar.

    Parameters
    ----------
    som : SOM, SOMClusterer or SOMClassifier
        A fitted map.
    values : array_like, in the shape of the map or of shape (n_units,)
        Such as `som.unit_means(X, income)`. Units with NaN or None stay blank. Strings
        and booleans are drawn as in `label_map`.
    title : str, optional
        By default the name of `values`, if it is a Series.
    cmap : str or matplotlib.colors.Colormap, default="viridis"
        The colour map.
    vmin, vmax : float, optional
        The ends of the colour bar. By default those of the values.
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
    >>> som = SOM().fit(X)
    >>> plot.unit_values(som, som.hits(X), title="flowers").get_title()
    'flowers'
    """
    units = Units(som)
    title = getattr(values, "name", None) if title is None else title
    values = units.per_unit("values", values)
    if values.dtype == object:
        values = plain_values(values)
        if not any(isinstance(value, str | bool) for value in values):
            values = values.astype(float)
    if values.dtype.kind in "fiu":
        ax = units.axes(ax)
        _shade(units, ax, values, cmap=cmap, clim=(vmin, vmax))
    else:
        known = np.array([isinstance(one, str | bool) for one in values.tolist()])
        if not known.any():
            raise TypeError(f"values must hold numbers, strings or booleans, not {values.dtype}")
        labels = np.full(units.count, -1)
        classes, labels[known] = np.unique(values[known].astype(str), return_inverse=True)
        ax = colour_by_class(units, classes, labels, ax)
    if title is not None:
        width = inches(ax)[0]
        ax.set_title(_two_lines(title, max(int(11 * width), 8)), size=10 if width < 3 else None)
    return ax


def _two_lines(title: object, letters: int) -> str:
    """Break a long title after a word, and shorten the rest."""
    text = " ".join(str(title).split())
    if len(text) <= letters:
        return literal(text)
    end = 1 + max(text.rfind(mark, letters // 3, letters) for mark in " _-=") or letters
    return literal(f"{text[:end].rstrip()}\n{shorten(text[end:], letters)}")


def _shade(units: Units, ax: Any, values: Array, **style: Any) -> None:
    cells = units.fill(ax, array=np.ma.masked_invalid(values), **style)
    cells.set_cmap(cells.get_cmap().with_extremes(bad=BLANK_COLOUR))
    # As shares of the axes. The bar of a flat map stands out above and below it.
    height = max(0.94, 0.12 / ax.get_data_ratio())
    width = height * ax.get_data_ratio() / 25
    bar = ax.inset_axes((1.01, (1 - height) / 2, max(width, 0.012), height))
    ax.figure.colorbar(cells, cax=bar).outline.set_visible(False)
    bar.tick_params(labelsize=8, length=2)
    bar.yaxis.get_offset_text().set(size=8, ha="left")
    enlarge(ax, 0.7, 0.6 * (height > 1))


def u_matrix(som: Any, *, cmap: Any = "bone_r", ax: Any = None) -> Any:
    """Shade each unit by its distance from its neighbours. Dark ridges separate clusters.

    Parameters
    ----------
    som : SOM, SOMClusterer or SOMClassifier
        A fitted map.
    cmap : str or matplotlib.colors.Colormap, default="bone_r"
        The colour map.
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
    units = Units(som)
    ax = unit_values(som, som.u_matrix(), title="U-matrix", cmap=cmap, ax=ax)
    # A rim, since the lightest units are as white as the page.
    units.fill(ax, facecolors="none", edgecolors="0.8", linewidths=1.2, zorder=0)
    return ax


def component_planes(
    som: Any, features: Any = None, *, cmap: Any = "viridis", ax: Any = None
) -> Any:
    """Shade each unit by its value of a feature, with one plane for each feature.

    The values are in the units of the table that the map was fitted on. A column of
    categories gets a plane for each, which shows its share.

    Parameters
    ----------
    som : SOM, SOMClusterer or SOMClassifier
        A fitted map.
    features : int, str or a sequence of them, optional
        Columns by number or name. By default all, if there are no more than 64.
    cmap : str or matplotlib.colors.Colormap, default="viridis"
        The colour map.
    ax : matplotlib.axes.Axes or a sequence of them, optional
        One for each feature, or one that is divided among them.

    Returns
    -------
    matplotlib.axes.Axes or a list of them
        The axes drawn on: a list unless `features` is a single column of numbers.

    Examples
    --------
    >>> from sklearn.datasets import load_iris
    >>> from fastpr import SOM, plot
    >>> len(plot.component_planes(SOM().fit(load_iris().data)))
    4
    """
    units, names = Units(som), som.column_names_
    columns = chosen_columns(features, names, MAX_PLANES)
    panes = [
        unit_values(som, som.prototypes_[:, column], title=names[column], cmap=cmap, ax=pane)
        for column, pane in zip(columns, _panes(units, ax, len(columns)), strict=True)
    ]
    single = features is not None and np.ndim(features) == 0 and len(panes) == 1
    return panes[0] if single else panes


def _panes(units: Units, ax: Any, count: int) -> list[Any]:
    if np.ndim(ax) > 0:
        if np.size(ax) < count:
            raise ValueError(f"ax has {np.size(ax)} axes, but there are {count} features")
        return list(np.ravel(ax)[:count])
    if count == 1:
        return [ax]
    # In inches: a plane, and the same with room for its title and colour bar.
    plane = units.span * min(2.2 / math.sqrt(units.span.prod()), 4.5 / units.span.max())
    plane = np.maximum(plane, (1.6, 0.6))
    pane = plane + np.array([0.9, 0.55])
    down = min(max(round(math.sqrt(0.7 * count * pane[0] / pane[1])), 1), count)
    across = math.ceil(count / down)
    down = math.ceil(count / across)
    whole = axes(ax, tuple(pane * (across, down)))
    whole.set_axis_off()
    corners = [(k % across / across, 1 - (k // across + 1) / down) for k in range(count)]
    # A figure of our own has the room already, and laying out many axes is slow.
    size = plane / pane / (across, down)
    return [whole.inset_axes((*corner, *size), in_layout=ax is not None) for corner in corners]


def hits(som: Any, X: Any, *, color: Any = "C0", ax: Any = None) -> Any:
    """Fill each unit to an area in proportion to the rows that it wins.

    Parameters
    ----------
    som : SOM, SOMClusterer or SOMClassifier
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
    units, counts = Units(som), som.hits(X)
    ax = units.axes(ax)
    units.fill(ax, facecolors="none", edgecolors="0.8")
    units.fill(ax, np.sqrt(counts / max(counts.max(), 1)), facecolors=color, linewidths=0)
    ax.set_title(f"Hits (a full unit has {counts.max():,})")
    return ax


def history(som: Any, *, ax: Any = None) -> Any:
    """Draw the error of each epoch of training: the mean distance from a row to its winner.

    Parameters
    ----------
    som : SOM, SOMClusterer or SOMClassifier
        A fitted map.
    ax : matplotlib.axes.Axes, optional
        Where to draw, for example over another map's history.

    Returns
    -------
    matplotlib.axes.Axes
        The axes drawn on.

    Examples
    --------
    >>> from sklearn.datasets import load_iris
    >>> from fastpr import SOM, plot
    >>> len(plot.history(SOM(n_epochs=12).fit(load_iris().data)).lines[0].get_ydata())
    12
    """
    check_map(som)
    if not len(errors := som.history_):
        raise ValueError("history_ is empty. Fit the map again, with n_epochs of 1 or more")
    ax = axes(ax, (5.6, 3.4))
    style = {"color": PALETTE[len(ax.lines) % len(PALETTE)], "marker": "." * (len(errors) < 100)}
    ax.plot(np.arange(1, len(errors) + 1), errors, **style)
    ax.set(xlabel="epoch", ylabel="mean distance to the winner")
    ax.locator_params("x", integer=True, min_n_ticks=1)
    ax.spines[["right", "top"]].set_visible(False)
    return ax
