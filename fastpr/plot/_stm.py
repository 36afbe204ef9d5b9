"""A support tensor machine's layouts and weights."""

import functools
from typing import Any

import numpy as np

from ..backend.margin import Layout, check_shape, layout_path
from ..margin._stm import STM
from ._canvas import axes, check_model, literal

# With more cells than this, their numbers would overlap.
MAX_NUMBERED = 100


def _label_cells(ax: Any, rows: str, columns: str) -> None:
    ax.set(ylabel=rows, xlabel=columns)
    ax.locator_params(integer=True, min_n_ticks=1)


def stm_layout(
    layout: Layout = "vertical", shape: tuple[int, int] = (8, 8), *, ax: Any = None
) -> Any:
    """Draw the order in which a layout fills a matrix with the sorted features.

    Parameters
    ----------
    layout : {"vertical", "diagonal", "hilbert", "none"}, default="vertical"
        As in `STM`.
    shape : (int, int), default=(8, 8)
        The matrix, such as a fitted model's `shape_`.
    ax : matplotlib.axes.Axes, optional
        Where to draw.

    Returns
    -------
    matplotlib.axes.Axes
        The axes.

    Examples
    --------
    >>> from fastpr import plot
    >>> plot.stm_layout("diagonal", (3, 3)).images[0].get_array().tolist()
    [[1, 3, 6], [2, 5, 8], [4, 7, 9]]
    """
    sizes = check_shape(shape, 1)
    if len(sizes) != 2:
        raise ValueError(f"shape must be that of a matrix, not {shape}")
    path = layout_path(sizes, layout)
    ranks = (np.argsort(path) + 1).reshape(sizes)
    ax = axes(ax, (4.6, 4))
    image = ax.imshow(ranks, cmap="viridis_r")
    if ranks.size > MAX_NUMBERED:
        ax.figure.colorbar(image, ax=ax, label="place in the order")
    else:
        for (row, column), rank in np.ndenumerate(ranks):
            colour = "white" if rank > 0.45 * ranks.size and rank > 1 else "black"
            ax.text(column, row, rank, ha="center", va="center", color=colour, size="small")
    ax.set_title(f"{'unsorted' if layout == 'none' else layout} layout")
    _label_cells(ax, "row", "column")
    return ax


def stm_weights(model: Any, classes: tuple[Any, Any] | None = None, *, ax: Any = None) -> Any:
    """Draw the weights that tell two classes apart: the outer product of their factors.

    Parameters
    ----------
    model : STM
        A fitted model. Modes after the first are laid side by side.
    classes : pair of labels, optional
        Red favours the first and blue the second. By default the model's first two.
    ax : matplotlib.axes.Axes, optional
        Where to draw.

    Returns
    -------
    matplotlib.axes.Axes
        The axes.

    Examples
    --------
    >>> from fastpr import STM, plot
    >>> model = STM().fit([[[1, 1], [0, 0]], [[0, 0], [1, 1]]], ["top", "bottom"])
    >>> plot.stm_weights(model, ("top", "bottom")).get_title()
    'top (red) against bottom (blue)'
    """
    check_model(model, STM, "STM")
    known = model.classes_.tolist()
    pair = known[:2] if classes is None else list(classes)
    if len(pair) != 2 or pair[0] == pair[1] or any(label not in known for label in pair):
        raise ValueError(f"classes must be two of the model's classes, not {classes!r}")
    red, blue = map(known.index, pair)
    first, *others = model.factors_[model._machine_of(red, blue)]
    favours_red = red > blue if len(known) == 2 else red < blue
    weights = functools.reduce(np.multiply.outer, others, first).reshape(len(first), -1, order="F")
    weights = weights if favours_red else -weights
    ax = axes(ax, (4.8, 4))
    limit = np.abs(weights).max() or 1.0
    aspect = "equal" if max(weights.shape) <= 4 * min(weights.shape) else "auto"
    image = ax.imshow(weights, cmap="RdBu_r", vmin=-limit, vmax=limit, aspect=aspect)
    ax.figure.colorbar(image, ax=ax, label="weight", shrink=0.8)
    ax.set_title(f"{literal(pair[0])} (red) against {literal(pair[1])} (blue)")
    _label_cells(ax, "row", "column" if len(others) == 1 else "other modes")
    return ax
