"""Where a map's units lie on the page. Neighbours are 1 apart, and row 0 is at the top."""

import math
from typing import Any

import numpy as np
from matplotlib.collections import EllipseCollection, PolyCollection
from numpy.typing import ArrayLike
from scipy.spatial import KDTree

from ..backend.bayes import Columns
from ..backend.core import Array
from ..competitive._map import Map
from ..core._labels import check_labels, encode_labels
from ._canvas import axes, check_model, enlarge, inches

BLANK_COLOUR = (0.94, 0.94, 0.94)
# A longer chain is broken into lines, like text.
MAX_UNBROKEN_CHAIN, CHAIN_LINE_SPACING = 40, 1.5
# In inches: the side of a square map, and the most that a map may grow to.
USUAL_MAP_SIDE, MAX_MAP_INCHES = 4.4, 15
UNIT_MARGIN = 0.65


def check_map(som: Any) -> None:
    """Say what to pass, unless this is a fitted map."""
    check_model(som, Map, "SOM, SOMClusterer or SOMClassifier")


def plain_values(values: Array) -> Array:
    """Return a vector's items as strings, numbers or booleans, with None for any missing one."""
    codes, distinct = Columns.of(values[:, None]).factorize(0, slice(None))
    return np.array(distinct, object)[codes]


def row_classes(y: Any, n_rows: int) -> tuple[Array, Array]:
    """Return the sorted classes, and each row's index among them, or -1 if it has no label."""
    values = np.asarray(y, object if isinstance(y, list | tuple) else None)
    if values.dtype.kind not in "fO" or values.shape != (n_rows,):
        return encode_labels(y, n_rows)
    values, labels = plain_values(values), np.full(n_rows, -1)
    if not (known := np.not_equal(values, np.array(None))).any():
        raise ValueError("y has only missing values")
    classes, labels[known] = encode_labels(values[known].tolist(), int(known.sum()))
    return classes, labels


class Units:
    """The hexagons or squares of a fitted map.

    Attributes
    ----------
    centres : ndarray of shape (n_units, 2)
        Each unit's (x, y).
    outline : ndarray of shape (n_sides, 2)
        The corners round a centre. Side k runs from corner k - 1 to corner k.
    """

    def __init__(self, som: Any) -> None:
        check_map(som)
        self.som, self.count = som, len(som.positions_)
        self._places = np.pad(som.positions_[:, ::-1], ((0, 0), (0, 2 - len(som.shape_))))
        self._period = np.append(som._grid.period()[::-1], np.inf)[:2]
        self.centres = self._places
        if len(som.shape_) == 1 and self.count > MAX_UNBROKEN_CHAIN:
            across = 10 * math.ceil(math.sqrt(2 * self.count) / 10)
            lines, columns = np.divmod(np.arange(self.count), across)
            self.centres = np.column_stack([columns, lines * CHAIN_LINE_SPACING])
        n_sides = 6 if som._grid.hexagonal else 4
        angles = np.arange(n_sides) * 2 * math.pi / n_sides
        self._normals = directions(angles)
        self.outline = directions(angles + math.pi / n_sides) / (2 * math.cos(math.pi / n_sides))
        self.span = np.ptp(self.centres, axis=0) + 2 * UNIT_MARGIN

    def beyond(self) -> Array:
        """Return the unit beyond each side of each unit. At an edge it is the unit itself."""
        tree = KDTree(self._places, boxsize=np.nan_to_num(self._period, posinf=0))
        gaps, found = tree.query(self._places[:, None] + self._normals)
        return np.where(gaps < 0.1, found, np.arange(self.count)[:, None])

    def wraps(self, first: Array, second: Array) -> Array:
        """Return what a torus adds to the steps between units, to take the shorter way."""
        turns = np.round((self._places[first] - self._places[second]) / self._period)
        return turns * np.nan_to_num(self._period, posinf=0)

    def borders(self, labels: Array) -> Array:
        """Return the sides between units of different labels. One on a seam shows at both ends."""
        beyond = self.beyond()
        apart = np.abs(self.centres[beyond] - self.centres[:, None] - self._normals).sum(axis=2)
        once = (beyond > np.arange(self.count)[:, None]) | (apart > 0.1)
        units, sides = np.nonzero((labels[beyond] != labels[:, None]) & once)
        return self.centres[units, None] + self.outline[np.column_stack([sides - 1, sides])]

    def per_unit(self, name: str, values: ArrayLike) -> Array:
        """Return one value for each unit as a flat array."""
        array = np.asanyarray(values)
        if array.shape not in ((self.count,), (self.count, 1), self.som.shape_):
            raise ValueError(
                f"{name} must have one item for each unit, in shape ({self.count},) or "
                f"{self.som.shape_}, not {array.shape}. Numbers that belong to rows "
                "go through som.unit_means(X, values), and labels through plot.label_map"
            )
        return array.ravel()

    def labels(self, given: ArrayLike | None) -> Array | None:
        """Return the units' labels: those given, or else the map's own, if it has any."""
        given = getattr(self.som, "unit_labels_", None) if given is None else given
        return None if given is None else check_labels(self.per_unit("labels", given), self.count)

    def winners(self, X: Any) -> tuple[Array, Array]:
        """Return each row's unit, and which rows are not empty."""
        return np.asarray(self.som.winners(X)), ~np.asarray(self.som._empty_rows(X))

    def axes(self, ax: Any, unit_inches: float = 0) -> Any:
        """Return axes that frame the map, with units of at least this size if we may resize."""
        usual = min(USUAL_MAP_SIDE / math.sqrt(self.span.prod()), 9 / self.span.max(), 1.2)
        size = self.span * min(max(usual, unit_inches), MAX_MAP_INCHES / self.span.max())
        if ax is None:
            ax = axes(None, (max(size[0], 3) + 0.2, size[1] + 0.5))
        elif unit_inches > usual:
            enlarge(ax, *(size - inches(ax)))
        if any(drawn.get_gid() == "tree" for drawn in ax.collections):
            raise ValueError("ax holds a star_tree, whose units have left the grid")
        (left, top), (width, height) = self.centres.min(axis=0) - UNIT_MARGIN, self.span
        ax.set(xlim=(left, left + width), ylim=(top + height, top), aspect="equal")
        ax.set_axis_off()
        return ax

    def backdrop(self, ax: Any, unit_inches: float = 0) -> Any:
        """Return `axes`, with a blank grid unless they already hold a picture."""
        ax = self.axes(ax, unit_inches)
        if not ax.collections:
            self.fill(ax, facecolors=BLANK_COLOUR, edgecolors="white", linewidths=self.line(ax, 1))
        return ax

    def fill(self, ax: Any, sizes: ArrayLike = 1, **style: Any) -> Any:
        """Draw every unit, and return the collection."""
        corners = self.centres[:, None] + np.reshape(sizes, (-1, 1, 1)) * self.outline
        style.setdefault("edgecolors", "face")
        style.setdefault("linewidths", 0.3)
        return ax.add_collection(PolyCollection(corners, **style), autolim=False)

    def points(self, ax: Any) -> float:
        """Return about how wide a unit is, in points."""
        return float(72 * (inches(ax) / self.span).min())

    def line(self, ax: Any, width: float) -> float:
        """Return the width of a line, made thinner where units are small."""
        return width * float(np.clip(self.points(ax) / 16, 0.5, 1))


def directions(angles: Array) -> Array:
    """Return unit vectors (x, y)."""
    return np.stack([np.cos(angles), np.sin(angles)], axis=-1)


def discs(ax: Any, centres: Array, radii: Array, **style: Any) -> None:
    """Draw circles whose radii are in the axes' coordinates."""
    where = {"units": "xy", "offsets": centres, "offset_transform": ax.transData, "zorder": 2}
    ax.add_collection(EllipseCollection(2 * radii, 2 * radii, 0, **where, **style), autolim=False)


def wedges(centres: Array, radii: Array, starts: Array, stops: Array) -> Any:
    """Return polygons for sectors, whose ends are shares of a turn, clockwise from the top."""
    n_points = 2 + int(48 * np.max(stops - starts, initial=0))
    arcs = directions(2 * math.pi * (np.linspace(starts, stops, n_points, axis=1) - 0.25))
    return centres[:, None] + radii[:, None, None] * np.pad(arcs, ((0, 0), (1, 0), (0, 0)))
