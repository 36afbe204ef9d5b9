"""The batch form of the self-organising map: neighbourhood-weighted means of each unit's rows."""

from typing import Any, NamedTuple

from .. import simd
from ..compiler.jit import Array, inline, jit
from ..simd.tiles import GROUP_SIZE, PANEL_REGISTERS
from .som import Grid, shares, update_at


class MeansWorkspace(NamedTuple):
    """Scratch space for a block of units, padded to whole groups."""

    h: Array  # (padded units, padded sources): the neighbourhood function
    denominators: Array  # (padded units, lanes)


@inline
def _weighted_sums(h: Array, sources: Array, values: Array, at: int, out: Any) -> None:
    """Weigh some columns of the sources' `values` by each of a group's rows of `h`."""
    zero = simd.zeros(values, PANEL_REGISTERS)
    for member in range(GROUP_SIZE):
        out[member] = zero
    for source in range(len(sources)):
        terms = simd.load(values, (sources[source], at), zero, values.shape[1] - at)
        for member in range(GROUP_SIZE):
            out[member] = simd.fma(terms, h[member, source], out[member])


@jit
def neighbourhood_means(
    grid: Grid,
    positions: Array,
    first: int,
    radius: float,
    sources: Array,
    sums: Array,
    counts: Array,
    workspace: MeansWorkspace,
    out: Array,
) -> None:
    """Set `out` to the means of the units from `first` on, where any of `sources` reaches them.

    `sources` lists the units that have rows. `positions` is (n_units, n_axes), `sums`
    (n_units, n_features), `counts` that or (n_units, 1), and `out` (block's units, n_features).
    The grid's own positions are written too: they get a column for each source.
    """
    (h, denominators), gathered, n_features = workspace, grid.positions, out.shape[1]
    for axis in range(len(gathered)):
        for column in range(gathered.shape[1]):
            gathered[axis, column] = positions[sources[min(column, len(sources) - 1)], axis]
    like = simd.zeros(sums, PANEL_REGISTERS)
    for unit in range(len(h)):
        update = update_at(grid, positions[first + min(unit, len(out) - 1)], radius, 1.0)
        for source in range(0, h.shape[1], simd.lanes(like)):
            simd.store(h, (unit, source), shares(grid, update, source, like))
    products = simd.registers(GROUP_SIZE, like)
    for at in range(0, n_features, simd.lanes(like)):
        for group in range(0, len(out), GROUP_SIZE):
            if at < counts.shape[1]:
                _weighted_sums(h[group:], sources, counts, at, products)
                for member in range(GROUP_SIZE):
                    total = products[member]
                    total = total if counts.shape[1] > 1 else simd.splat(simd.total(total), like)
                    simd.store(denominators, (group + member, 0), total)
            _weighted_sums(h[group:], sources, sums, at, products)
            for member in range(GROUP_SIZE):
                unit = group + member
                if unit < len(out):
                    total = simd.load(denominators, (unit, 0), like)
                    old = simd.load(out, (unit, at), like, n_features - at)
                    mean = simd.where(total > 0, products[member] / total, old)
                    simd.store(out, (unit, at), mean, n_features - at)
