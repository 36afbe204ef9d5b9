"""Hebbian learning at a rate that is solved for: over many passes, and in one for streams.

Hebb's rule says in which directions the units should move. The step along them that
captures the most variance is the answer to an eigenproblem only a few times as large
as the number of units, whatever the number of features (Rayleigh and Ritz). It has no
scale to tune, and leaves the units orthonormal, uncorrelated and in order.
"""

import functools
from collections.abc import Iterator

import numpy as np

from ..core.checks import MIN_SCALE, Array
from ..core.chunks import Chunks
from ..core.layout import ceil_div
from ..core.moments import Moments
from .centred import times_scatter
from .eigen import all_eigenpairs
from .hebbian import hebbian_sums, padded_units
from .lanczos import Lanczos
from .units import Units, random_weights, row_norms, total_scatter, unconverged, update_moments

# A step of the fewest units spans this many directions anyway, and a unit for each needs one step.
MAX_FULL_BASIS = 36
# With more features, each spare unit is dear in memory.
MAX_FEATURES_FOR_SPARES = 10_000
# Rows of a block that act as extra units, to notice what the others are blind to.
MAX_PROBE_ROWS = 12
# A stream gets a step at least this often.
MAX_RITZ_BLOCK_ROWS = 4096
# The blocks of Lanczos's basis: at most, and after a restart.
MAX_BLOCKS, KEPT_BLOCKS = 6, 3
# A pass for fewer units takes as long, since it waits for X.
MIN_BLOCK_UNITS = 12


def ritz_start(n_components: int, varying: Array, rng: np.random.Generator) -> Units:
    """Return orthonormal units, with spare ones that let the last wanted one converge fast."""
    n_features, n_spare = len(varying), max(n_components // 3, 2)
    if n_features > MAX_FEATURES_FOR_SPARES:
        n_units = n_components + n_spare
    else:
        # Where they are cheap, take a tile of spares at least, and fill the last tile.
        n_units = padded_units(n_components + max(n_spare, 6))
    if n_features <= max(n_units, MAX_FULL_BASIS):
        weights = np.eye(n_features)
    else:
        weights = _orthonormalise(random_weights(n_units, varying, rng), np.empty((0, n_features)))
    return Units(weights, np.zeros(len(weights)))


def ritz_epochs(
    start: Units, chunks: Chunks, moments: Moments, n_components: int, tol: float
) -> Iterator[tuple[Units, bool]]:
    """Yield the units after each pass, and whether they have converged.

    A step searches the span of the start and of the Hebbian updates so far, which is
    Lanczos's block iteration.
    """
    n_units, n_features = start.weights.shape
    # Narrow blocks are less work, and the spare units come from the basis anyway. Random weights
    # are not worth keeping unless they span everything.
    is_random = n_units < n_features and not start.variance_ratio.any()
    width = padded_units(max(n_components, MIN_BLOCK_UNITS)) if is_random else n_units
    multiply = functools.partial(times_scatter, chunks, moments, total_scatter(moments), False)
    solver = Lanczos(multiply, start.weights[:width], KEPT_BLOCKS * n_units, MAX_BLOCKS * n_units)
    del start  # with many features, each such array is dear
    while True:
        solver.step()
        # The residuals are Sanger's update for uncorrelated outputs.
        values, residuals = (part[:n_units] for part in solver.ritz_values())
        active = unconverged(values, residuals, values[-1], tol)[:n_components]
        yield (
            Units(solver.ritz_vectors(n_units), values),
            solver.size >= n_units and not active.any(),
        )


def rayleigh_ritz_update(units: Units, moments: Moments | None, X: Array) -> tuple[Units, Moments]:
    """Learn from rows that are seen once, in blocks that grow with the rows before them."""
    first = 0
    while first < len(X):
        n_seen, earlier = (int(moments.weight), moments.scatter.sum()) if moments else (0, 0.0)
        block = X[first : first + max(min(n_seen // 2, MAX_RITZ_BLOCK_ROWS), len(units.weights))]
        moments, centre = update_moments(moments, block)
        total = total_scatter(moments)
        n_varying = int(np.count_nonzero(moments.scatter))
        units = _step(units, block, centre, float(earlier) / total, total, n_varying)
        first += len(block)
    assert moments is not None
    return units, moments


def _step(
    units: Units, X: Array, centre: Array, earlier_ratio: float, total: float, n_varying: int
) -> Units:
    """Learn from one block. The rows before it have `earlier_ratio` of the `total` scatter."""
    weights, n_units = units.weights, len(units.weights)
    if len(X) <= n_units:
        # So few rows span all the directions that Hebb's rule could give.
        rows = (X - centre) / total**0.5
        directions = _orthonormalise(rows.copy(), weights)
        outputs = np.hstack([rows @ weights.T, rows @ directions.T])
        scatter = outputs.T @ outputs
    else:
        probes = (X[:: ceil_div(len(X), min(MAX_PROBE_ROWS, n_units))] - centre) / total**0.5
        sums = hebbian_sums(X, np.vstack([weights, probes]), mean=centre) / total
        among_units = sums[:n_units] @ weights.T
        directions = _orthonormalise(sums, weights)
        scatter = np.zeros((n_units + len(directions),) * 2)
        scatter[:n_units, :n_units] = among_units
        if len(directions):
            sums = hebbian_sums(X, directions, mean=centre) / total
            scatter[n_units:] = np.hstack([sums @ weights.T, sums @ directions.T])
    # The earlier rows are gone. What the units missed of them is taken to be spread evenly.
    noise = max(1 - units.variance_ratio.sum(), 0) / max(n_varying - n_units, 1)
    earlier = np.concatenate([units.variance_ratio, np.full(len(directions), noise)])
    values, rotation = _ritz_pairs(scatter + np.diag(earlier_ratio * earlier), n_units)
    return Units(rotation @ np.vstack([weights, directions]), values)


def _ritz_pairs(scatter: Array, n_units: int) -> tuple[Array, Array]:
    """Return the leading eigenvalues of the scatter within a basis, and vectors as rows."""
    values, vectors = all_eigenpairs(scatter)
    return values[:n_units], vectors[:n_units].copy()


def _orthonormalise(directions: Array, basis: Array) -> Array:
    """Return orthonormal rows for what `directions`, which are overwritten, add to `basis`."""
    if len(basis) >= basis.shape[1]:
        return directions[:0]
    directions /= np.maximum(row_norms(directions), MIN_SCALE)[:, None]
    # The second round removes the rounding errors that the first magnifies.
    for min_square in (1e-13, 0.1):
        directions -= (directions @ basis.T) @ basis
        squares, axes = np.linalg.eigh(directions @ directions.T)
        kept = squares > min_square
        directions = (axes[:, kept] / np.sqrt(squares[kept])).T @ directions
    return directions
