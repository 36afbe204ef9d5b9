"""Pictures of models of two features."""

import warnings
from typing import Any

import numpy as np
from matplotlib.collections import LineCollection
from numpy.typing import ArrayLike

from ..backend.core import Array, as_array
from ..core._labels import encode_labels
from ._canvas import PALETTE, axes, brief, check_model, class_colours, legend, swatches

RESOLUTION = 400


def _plane(name: str, values: Any) -> Array:
    points = as_array(name, values, 2)
    if points.shape[1] != 2:
        raise ValueError(f"{name} must have 2 features to be drawn, not {points.shape[1]}")
    return points


def prototypes(model: Any, X: Any = None, *, ax: Any = None) -> Any:
    """Draw a model's prototypes among the rows: in their classes' colours, or as a map's net.

    Parameters
    ----------
    model : estimator
        Fitted on two features, with `prototypes_` or `cluster_centers_`.
    X : array_like of shape (n_rows, 2), optional
        Rows to show in grey.
    ax : matplotlib.axes.Axes, optional
        Where to draw.

    Returns
    -------
    matplotlib.axes.Axes
        The axes drawn on.

    Examples
    --------
    >>> from fastpr import KMeans, plot
    >>> X = [[0, 0], [0, 1], [5, 5]]
    >>> len(plot.prototypes(KMeans(2).fit(X), X).collections[-1].get_offsets())
    2
    """
    check_model(model, object, "model with prototypes")
    found = getattr(model, "cluster_centers_", getattr(model, "prototypes_", None))
    if found is None:
        raise TypeError(f"{type(model).__name__} has no prototypes to draw")
    points, ax = _plane("model", found), axes(ax)
    if X is not None:
        ax.scatter(*_plane("X", X).T, s=5, color="0.7", linewidths=0)
    colours = class_colours(len(points))
    if hasattr(model, "positions_"):
        first, second = model._grid.edges()
        # Neither diagonals nor a torus's seams belong to the net.
        near = (first < second) & (
            np.square(model.positions_[first] - model.positions_[second]).sum(axis=1) < 1.5
        )
        ax.add_collection(
            LineCollection(
                list(np.stack([points[first[near]], points[second[near]]], axis=1)), linewidths=0.8
            )
        )
        ax.scatter(*points.T, s=10, color="C0", zorder=3)
        return ax
    if hasattr(model, "prototype_labels_"):
        colours = class_colours(len(model.classes_))[
            np.searchsorted(model.classes_, model.prototype_labels_)
        ]
    ax.scatter(*points.T, s=130, marker="D", c=colours, edgecolors="black", zorder=3)
    return ax


def decision_regions(model: Any, X: Any, y: ArrayLike | None = None, *, ax: Any = None) -> Any:
    """Colour the plane by what a model predicts, and draw rows and any prototypes on it.

    Parameters
    ----------
    model : estimator
        A classifier or clusterer, fitted on two features.
    X : array_like of shape (n_rows, 2)
        The rows, which set the extent.
    y : array_like of shape (n_rows,), optional
        Their true labels. By default they take the colour of their region.
    ax : matplotlib.axes.Axes, optional
        Where to draw.

    Returns
    -------
    matplotlib.axes.Axes
        The axes drawn on.

    Examples
    --------
    >>> from fastpr import LVQ, plot
    >>> X, y = [[0, 0], [0, 1], [5, 5]], ["a", "a", "b"]
    >>> len(plot.decision_regions(LVQ().fit(X, y), X, y).images)
    1
    """
    points = _plane("X", X)
    low, high = np.nanmin(points, axis=0), np.nanmax(points, axis=0)
    margin = np.where(high > low, (high - low) / 12, 0.5)
    extent = np.column_stack([low - margin, high + margin])
    mesh = np.stack(np.meshgrid(*(np.linspace(a, b, RESOLUTION) for a, b in extent)), axis=-1)
    with warnings.catch_warnings():
        warnings.filterwarnings("ignore", "X does not have valid feature names")
        regions = model.predict(mesh.reshape(-1, 2))
    classes = model.classes_ if hasattr(model, "classes_") else np.arange(regions.max() + 1)
    labels = encode_labels(model.predict(X) if y is None else y, len(points), classes)[1]
    colours, ax = class_colours(len(classes)), axes(ax)
    shades = 0.6 + 0.4 * colours[np.searchsorted(classes, regions)]
    ax.imshow(
        shades.reshape(RESOLUTION, RESOLUTION, 3),
        extent=extent.ravel(),
        origin="lower",
        aspect="auto",
    )
    ax.scatter(*points.T, s=14, c=colours[labels], edgecolors="white", linewidths=0.4)
    if hasattr(model, "prototypes_") or hasattr(model, "cluster_centers_"):
        prototypes(model, ax=ax)
    if hasattr(model, "classes_") and len(classes) <= len(PALETTE):
        legend(ax, swatches(colours, "o"), classes)
    for label_axis, name in zip(
        (ax.set_xlabel, ax.set_ylabel), getattr(model, "feature_names_in_", ()), strict=False
    ):
        label_axis(brief(name))
    return ax
