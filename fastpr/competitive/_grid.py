"""The geometry of a map."""

import itertools
import math
import numbers
from typing import Any, NamedTuple

import numpy as np

from ..backend.core import Array, check_choice, check_flag, check_integer

# Beyond these, a map or an LVQ codebook would take gigabytes.
MAX_MAP_UNITS = 2**22
MAX_PROTOTYPE_VALUES = 2**28
# An automatic map has about 5 √rows units, and no more than this.
MAX_AUTOMATIC_UNITS = 2500
MAX_ASPECT_RATIO = 3
# Points to interpolate between. A wide neighbourhood would flatten a small map.
LAST_RADIUS_BY_ROWS_PER_UNIT = (0.5, 2, 5, 10, 15), (1.0, 0.7, 0.52, 0.48, 0.38)
MAX_LAST_RADIUS_BY_UNITS = (4, 16, 100), (0.38, 0.5, 1.0)


class Grid(NamedTuple):
    """Units in rows and columns, numbered row by row. Odd hexagonal rows are shifted right."""

    shape: tuple[int, ...]
    hexagonal: bool
    toroidal: bool

    @classmethod
    def checked(cls, shape: Any, topology: object, toroidal: object, n_features: int) -> "Grid":
        """Return the grid that a map's parameters describe."""
        hexagonal = check_choice("topology", topology, {"hexagonal": True, "rectangular": False})
        sides = (shape,) if isinstance(shape, numbers.Integral) else shape
        if not isinstance(sides, tuple | list | np.ndarray) or len(sides) not in (1, 2):
            raise ValueError(f"shape must be a length or (rows, columns), not {shape!r}")
        sides = tuple(check_integer("shape", side, 1) for side in sides)
        if math.prod(sides) > min(MAX_MAP_UNITS, MAX_PROTOTYPE_VALUES // n_features):
            raise ValueError(
                f"shape={sides} is too large: "
                f"the limit is {MAX_MAP_UNITS:,} units and {MAX_PROTOTYPE_VALUES:,} weights"
            )
        grid = cls(sides, hexagonal and len(sides) == 2, check_flag("toroidal", toroidal))
        if grid.hexagonal and grid.toroidal and sides[0] % 2 and sides[0] > 1:
            raise ValueError(f"a hexagonal torus needs an even number of rows, but shape={sides}")
        return grid

    @property
    def n_units(self) -> int:
        """The number of units."""
        return math.prod(self.shape)

    def _spacing(self) -> tuple[float, ...]:
        return (math.sqrt(3) / 2, 1.0) if self.hexagonal else (1.0,) * len(self.shape)

    def positions(self) -> Array:
        """Return each unit's (row, column) coordinates, in which neighbours are 1 apart."""
        cells = np.indices(self.shape).reshape(len(self.shape), -1).T
        places: Array = cells * self._spacing()
        if self.hexagonal:
            places[:, 1] += cells[:, 0] % 2 / 2
        return places

    def period(self) -> Array:
        """Return the length at which each axis wraps round."""
        if self.toroidal:
            return np.multiply(self._spacing(), self.shape)
        return np.array([math.inf] * len(self.shape))

    def adjacent(self, first: Array, second: Array) -> Array:
        """Tell which pairs of units touch: 6 round a hexagon, 8 round a square, 2 in a chain."""
        n_rows, n_columns = (1, *self.shape)[-2:]
        (row, other_row), (column, other_column) = np.divmod([first, second], n_columns)
        shift = row % 2 - other_row % 2 if self.hexagonal else 0
        down, halves_across = abs(row - other_row), abs(2 * (column - other_column) + shift)
        if self.toroidal:
            down = np.minimum(down, n_rows - down)
            halves_across = np.minimum(halves_across, 2 * n_columns - halves_across)
        return (down <= 1) & (halves_across <= 2) & (first != second)

    def neighbours(self) -> tuple[Array, Array]:
        """Return the units round each unit, which has a column, and which of them touch it."""
        cells = np.indices(self.shape).reshape(len(self.shape), -1)
        steps = itertools.product((-1, 0, 1), repeat=len(self.shape))
        near = [
            np.ravel_multi_index(cells + np.array(step)[:, None], self.shape, mode="wrap")
            for step in steps
        ]
        around = np.sort(near, axis=0)
        units = np.tile(np.arange(self.n_units), len(around))
        touching = self.adjacent(units, around.ravel()).reshape(around.shape)
        # On a small map, two steps may wrap round to one unit.
        touching[1:] &= around[1:] != around[:-1]
        return around, touching

    def edges(self) -> tuple[Array, Array]:
        """Return every ordered pair of adjacent units."""
        around, touching = self.neighbours()
        return touching.nonzero()[1], around[touching]


def automatic_shape(n_rows: int, deviations: Array) -> tuple[int, int]:
    """Return sides in the ratio of the two principal deviations, with an even number of rows."""
    n_units = min(5 * math.sqrt(n_rows), MAX_AUTOMATIC_UNITS)
    ratio = (
        min(deviations[0] / deviations[1], MAX_ASPECT_RATIO)
        if deviations[1] > 0
        else MAX_ASPECT_RATIO
    )
    rows = 2 * max(round(math.sqrt(n_units / ratio) / 2), 1)
    return rows, max(round(n_units / rows), 2)


def automatic_last_radius(n_rows: int, n_units: int) -> float:
    """Return a Gaussian's last σ: small where each unit has rows enough to place it alone.

    With few, a unit must borrow its neighbours' rows, or a large map would be speckled.
    """
    for_rows = np.interp(n_rows / n_units, *LAST_RADIUS_BY_ROWS_PER_UNIT)
    return float(min(for_rows, np.interp(n_units, *MAX_LAST_RADIUS_BY_UNITS)))
