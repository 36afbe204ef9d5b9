"""Hebbian learning at a rate that is solved for, not scheduled.

Hebb's rule says in which directions the units should move. The step along them that
captures the most variance is the answer to an eigenproblem only a few times as large
as the number of units, whatever the number of features. It has no scale to tune, and
leaves the units orthonormal, uncorrelated and in order.

Scatter is counted in shares of the total, so that nothing here overflows.
"""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from ..backend.core import (
    SQUARES_OVERFLOW,
    SQUARES_UNDERFLOW,
    UNWEIGHTED,
    Array,
    Moments,
    column_moments,
)
from ..backend.features import hebbian_sums, whole_tiles

# A step of the fewest units mixes this many directions anyway, and a unit for each needs only one.
FEW_FEATURES = 36
# With more, each spare unit is dear in memory.
MANY_FEATURES = 10_000
# Rows of a block that act as extra units, to notice what the others are blind to.
N_PROBES = 12
LONGEST_BLOCK = 4096
# Eigenvalues that differ by less than this part of themselves may mix.
MIN_GAP = 1e-3
# The part of the largest eigenvalue that rounding hides.
ROUNDING = 1e-14
# Columns that are recombined at once, in place.
COLUMNS_AT_ONCE = 2048


class Units(NamedTuple):
    """Weights, and the share of the total scatter that each row of them captures."""

    weights: Array
    shares: Array


def random_units(n_components: int, n_features: int, rng: np.random.Generator) -> Units:
    """Return orthonormal units, with spare ones that let the last wanted one converge fast."""
    n_spare = max(n_components // 3, 2)
    if n_features > MANY_FEATURES:
        n_units = n_components + n_spare
    else:
        n_units = whole_tiles(n_components + max(n_spare, 6))
    if n_features <= max(n_units, FEW_FEATURES):
        weights = np.eye(n_features)
    else:
        weights = np.linalg.qr(rng.standard_normal((n_features, n_units)))[0].T.copy()
    return Units(weights, np.zeros(len(weights)))


def total_scatter(moments: Moments) -> float:
    """Return the sum of squared deviations, or 1 if no feature varies."""
    with np.errstate(over="ignore"):
        total = float(moments.scatter.sum())
    if not total < 1e300:
        raise ValueError(SQUARES_OVERFLOW)
    if total < 1e-280 and (moments.lowest < moments.highest).any():
        raise ValueError(SQUARES_UNDERFLOW)
    return total or 1.0


def take_in(moments: Moments | None, X: Array) -> tuple[Moments, Array, float]:
    """Return the moments with X added, a centre for X, and the old rows' share of the scatter.

    About that centre, the scatter of X is just what it adds to the scatter of all rows.
    """
    new = column_moments(X, UNWEIGHTED)
    if moments is None:
        return new, new.mean, 0.0
    merged = moments.merge(new)
    before = float(moments.scatter.sum()) / total_scatter(merged)
    centre = new.mean + (moments.mean - new.mean) * (moments.weight / merged.weight) ** 0.5
    return merged, centre, before


def lengths(vectors: Array) -> Array:
    """Return the length of each row."""
    return np.sqrt(np.einsum("ij,ij->i", vectors, vectors))


def _new_directions(directions: Array, basis: Array) -> Array:
    """Return orthonormal rows for what `directions`, which are overwritten, add to `basis`."""
    if len(basis) >= basis.shape[1]:
        return directions[:0]
    directions /= np.maximum(lengths(directions), 1e-150)[:, None]
    # The second round removes the rounding errors that the first magnifies.
    for least in (1e-13, 0.1):
        directions -= (directions @ basis.T) @ basis
        squares, axes = np.linalg.eigh(directions @ directions.T)
        kept = squares > least
        directions = (axes[:, kept] / np.sqrt(squares[kept])).T @ directions
    return directions


def _best_mix(scatter: Array, n_units: int) -> tuple[Array, Array]:
    """Return the leading eigenvectors, as rows, and eigenvalues. The lower triangle is read."""
    values, vectors = np.linalg.eigh(scatter)
    return vectors.T[::-1][:n_units].copy(), np.maximum(values[::-1][:n_units], 0)


def learn_stream(units: Units, moments: Moments | None, X: Array) -> tuple[Units, Moments]:
    """Learn from rows that are seen once, in blocks that grow with the rows before them."""
    first = 0
    while first < len(X):
        n_seen = int(moments.weight) if moments else 0
        block = X[first : first + max(min(n_seen // 2, LONGEST_BLOCK), len(units.weights))]
        moments, centre, before = take_in(moments, block)
        units = _learn_block(units, block, centre, before, total_scatter(moments))
        first += len(block)
    assert moments is not None
    return units, moments


def _learn_block(units: Units, X: Array, centre: Array, before: float, total: float) -> Units:
    weights = units.weights
    n_units, n_features = weights.shape
    if len(X) <= n_units:
        # So few rows span all the directions that Hebb's rule could give.
        rows = (X - centre) / total**0.5
        directions = _new_directions(rows.copy(), weights)
        outputs = np.hstack([rows @ weights.T, rows @ directions.T])
        scatter = outputs.T @ outputs
    else:
        probes = (X[:: -(-len(X) // min(N_PROBES, n_units))] - centre) / total**0.5
        sums = hebbian_sums(X, np.vstack([weights, probes]), mean=centre) / total
        among_units = sums[:n_units] @ weights.T
        directions = _new_directions(sums, weights)
        scatter = np.zeros((n_units + len(directions),) * 2)
        scatter[:n_units, :n_units] = among_units
        if len(directions):
            sums = hebbian_sums(X, directions, mean=centre) / total
            scatter[n_units:] = np.hstack([sums @ weights.T, sums @ directions.T])
    # The earlier rows are gone. What the units missed of them is taken to be spread evenly.
    missed = max(1 - units.shares.sum(), 0) / max(n_features - n_units, 1)
    earlier = np.concatenate([units.shares, np.full(len(directions), missed)])
    mix, shares = _best_mix(scatter + np.diag(before * earlier), n_units)
    return Units(mix @ np.vstack([weights, directions]), shares)


def unsettled(shares: Array, residuals: Array, floor: float, tol: float) -> Array:
    """Tell which units may lie more than `tol` radians from an eigenvector.

    The angle is at most about the residual over the gap to the eigenvalues outside the
    units' span, for which `floor` stands.
    """
    gaps = np.maximum(shares - floor, MIN_GAP * shares)
    return residuals > np.maximum(tol * gaps, ROUNDING * shares.max())


def learn_batch(
    start: Array, X: Array, moments: Moments, n_components: int, tol: float
) -> Iterator[tuple[Units, bool]]:
    """Yield the units after each pass, and whether they have converged. The next overwrites them.

    A step mixes the units, their Hebbian updates and the step before, which is
    Knyazev's locally optimal block iteration (LOBPCG).
    """
    n_units, n_features = start.shape
    total = total_scatter(moments)
    basis, sums = np.empty((2, min(3 * n_units, n_features), n_features))
    n_known, directions = 0, start
    del start
    while True:
        size = n_known + len(directions)
        basis[n_known:size] = directions
        del directions
        if size > n_known:
            sums[n_known:size] = hebbian_sums(X, basis[n_known:size], mean=moments.mean)
            sums[n_known:size] /= total
        mix, shares = _best_mix(sums[:size] @ basis[:size].T, n_units)
        step = mix.copy()
        step[:, :n_units] = 0
        mix = np.vstack([mix, _new_directions(step, mix)])
        for first in range(0, n_features, COLUMNS_AT_ONCE):
            for rows in (basis, sums):
                columns = rows[:, first : first + COLUMNS_AT_ONCE]
                columns[: len(mix)] = mix @ columns[:size]
        n_known = len(mix)

        # Sanger's update for uncorrelated outputs.
        directions = basis[:n_units] * -shares[:, None]
        directions += sums[:n_units]
        moving = unsettled(shares, lengths(directions), shares[-1], tol)
        yield Units(basis[:n_units], shares), not moving[:n_components].any()
        directions = directions[moving]
        directions = _new_directions(directions, basis[:n_known])
