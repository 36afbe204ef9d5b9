"""A few principal components of a large table, by Lanczos's iteration on the table itself."""

import functools
import itertools
import math
from typing import Any, NamedTuple

import numpy as np

from ..core.blas import serial_blas
from ..core.checks import MAX_CELLS, Array, is_sparse
from ..core.chunks import Chunks
from ..core.layout import ceil_div
from ..core.moments import Moments
from .centred import SparseRows, times_scatter
from .eigen import EIGENVALUE_ROUNDING, MAX_SUBSET_FRACTION, WEAK_EIGENVALUE
from .hebbian import suits_float32
from .lanczos import Lanczos
from .pca import MIN_FLOAT32_VARIANCE_RATIO, PrincipalComponents, count_for_share, described
from .scatter import can_hold_scatter, is_wide
from .units import MIN_RELATIVE_RESIDUAL, random_weights, total_scatter

# The longest residual, as a share of its eigenvalue, with products in float64 and in float32.
TOLERANCE, FLOAT32_TOLERANCE = 1e-8, 1e-5
# Eigenvalues within this many tolerances of each other may pass for one.
CLUSTER_TOLERANCES = 100

# Narrow blocks need the fewest products in all, and these are just wide enough to hide the reading
# of X. Dask may have to compute X again for each pass.
DENSE_WIDTH, SPARSE_WIDTH, DASK_WIDTH = 12, 8, 36
# With more components than this, the blocks are wider in proportion.
COMPONENTS_PER_BLOCK = 150
# A basis longer than it must be stays within this many values.
MAX_SPARE_BASIS_VALUES = 2**25
# The matrix within the basis is decomposed again and again.
MAX_ITERATED_COMPONENTS = 2000
# With no decomposition to fall back on.
MAX_PASSES = 1000
# The components that are tried first for a share of the variance.
FIRST_COUNT = 20

# Work is counted in multiply-adds of a float64 matrix product. A stored value of a sparse X
# counts as this many, and a cell of the basis, and the cube of an eigenproblem's side.
SPARSE_WORK, BASIS_WORK, EIGEN_WORK = 25, 10, 10
# A decomposition of less work than this takes about a tenth of a second, and is always made.
MIN_DECOMPOSITION_WORK = 5e9
# So is that of dense rows with a side this short, for the scatter that `partial_fit` goes on from.
MAX_SIDE_NEVER_ITERATED = 1000
# Iteration must promise to be this many times faster: for a count, and for a share.
MIN_GAIN, MIN_SHARE_GAIN = 2, 8


class Plan(NamedTuple):
    """What the iteration would cost on a table."""

    length: int  # of the vectors of the basis
    on_rows: bool  # whether they have a number for each row, not for each feature
    width: int  # of a block
    product_work: float  # for one vector
    budget: float  # the work of a full decomposition, or infinity if there can be none


def plan_iteration(X: Any, n_components: float | None, *, is_dask: bool) -> Plan | None:
    """Return a plan if iteration suits X, of which only the shape and type are read."""
    if n_components is None:
        return None
    (n_rows, n_features), side = X.shape, min(X.shape)
    count = n_components if isinstance(n_components, int) else min(FIRST_COUNT, side)
    single, wide = X.dtype.char == "f", is_wide(*X.shape)
    budget = n_rows * n_features * side / (4 if single and not wide else 2)
    is_few = isinstance(n_components, int) and count <= MAX_SUBSET_FRACTION / 2 * side
    budget += (0.7 if is_few else 3) * side**3
    if not can_hold_scatter(X.shape, in_place=not is_dask and not is_sparse(X)):
        budget = math.inf
    if is_sparse(X):
        # Wide rows would have to be made dense, which only many components justify.
        budget = math.inf if wide and 4 * count <= side and n_components >= 1 else budget
        plan = Plan(side, n_rows < n_features, SPARSE_WIDTH, 2 * SPARSE_WORK * X.nnz, budget)
    elif side <= MAX_SIDE_NEVER_ITERATED and budget < math.inf:
        return None
    else:
        work = n_rows * n_features * (1 if single else 2)
        plan = Plan(n_features, False, DASK_WIDTH if is_dask else DENSE_WIDTH, work, budget)
    gain = MIN_GAIN if isinstance(n_components, int) else MIN_SHARE_GAIN
    return (
        plan if budget >= MIN_DECOMPOSITION_WORK and _pays(plan, count, n_features, gain) else None
    )


def _pays(plan: Plan, count: int, n_features: int, gain: float) -> bool:
    if count > MAX_ITERATED_COMPONENTS or count * n_features > MAX_CELLS:
        return False
    n_vectors = 4 * count + 7 * plan.width  # as is usual where the spectrum falls
    work = n_vectors * _vector_work(plan, n_vectors // 2) + EIGEN_WORK * n_vectors**3
    return gain * work <= plan.budget


def _vector_work(plan: Plan, size: int) -> float:
    return plan.product_work + BASIS_WORK * plan.length * size


def iterated_components(
    chunks: Chunks, moments: Moments, n_components: float, plan: Plan
) -> tuple[PrincipalComponents, bool] | None:
    """Return the components, and whether they converged. None asks for a full decomposition."""
    (n_rows, n_features), total = chunks.shape, total_scatter(moments)
    rank = min(n_rows, n_features)
    count = n_components if isinstance(n_components, int) else min(FIRST_COUNT, rank)
    with serial_blas():
        search = _Search(chunks, moments, total, plan)
        while True:
            if (found := search.leading(count)) is None:
                return None
            ratios, vectors = found
            missing = n_components - float(ratios.sum())
            if isinstance(n_components, int) or missing < 0 or ratios[-1] == 0 or count == rank:
                break
            # No later component has more variance than the last one found.
            fewest = int(min(count + max(missing / ratios[-1], count), rank))
            if not _pays(search.plan, fewest, n_features, MIN_GAIN):
                return None
            count = min(fewest, 4 * count)
        if isinstance(n_components, float):
            count = count_for_share(ratios[: max(np.count_nonzero(ratios), 1)], n_components)
        axes = search.axes(ratios[:count], vectors[:count])
    return described(ratios[:count] * total, axes, moments.scatter, n_rows), search.converged


class _Search:
    """Runs of the iteration on one table, which share a budget. Eigenvalues are over `total`."""

    def __init__(self, chunks: Chunks, moments: Moments, total: float, plan: Plan) -> None:
        self.plan, self.converged, self._total = plan, True, total
        self._rng = np.random.default_rng(0)
        self._product = functools.partial(times_scatter, chunks, moments, total)
        self._rows = SparseRows(chunks.take()[0], moments) if plan.on_rows else None
        self._drawn = np.ones(plan.length, bool) if plan.on_rows else moments.scatter > 0
        dense = not is_sparse(getattr(chunks.X, "_meta", chunks.X))
        self._single = dense and chunks.X.dtype.char == "f" and suits_float32(moments)

    def leading(self, count: int) -> tuple[Array, Array] | None:
        """Return `count` eigenvalues and vectors, or None if the budget runs out.

        Rounding hides those that are far below the largest. They are found again, in float64
        and then orthogonal to the strong ones.
        """
        values, vectors, floor = np.empty(0), np.empty((0, self.plan.length)), 0.0
        width = self.plan.width * ceil_div(count, COMPONENTS_PER_BLOCK)
        while len(values) < count:
            if (found := self._run(count - len(values), width, vectors, floor)) is None:
                return None
            new_values, new_vectors = found
            if self._single and new_values[-1] < MIN_FLOAT32_VARIANCE_RATIO * new_values[0]:
                self._single = False
                continue
            if new_values[0] <= floor:
                new_values[:] = 0
            elif self._fills_a_block(new_values, width):
                width = min(4 * width, len(new_values))
                continue
            else:
                new_values = new_values[new_values > WEAK_EIGENVALUE * new_values[0]]
                # What the errors of these vectors leave to the next run.
                leak = new_values[0] ** 2 / new_values[-1]
                floor += EIGENVALUE_ROUNDING**2 * self.plan.length * leak
            values, new_vectors = np.append(values, new_values), new_vectors[: len(new_values)]
            vectors = np.vstack([vectors, new_vectors]) if len(vectors) else new_vectors
        return values, vectors

    def axes(self, values: Array, vectors: Array) -> Array:
        """Return the components that belong to some results of `leading`."""
        if self._rows is None:
            return vectors
        # Left by columns, they are as products with sparse rows need them.
        axes = self._rows.times_z(vectors)
        if values[-1] > MIN_FLOAT32_VARIANCE_RATIO * values[0]:
            axes /= np.sqrt(values * self._total)[:, None]
            return axes
        # The product magnifies what a weak vector holds of the strong ones.
        return np.asfortranarray(np.linalg.qr(axes.T)[0].T)

    def _tolerance(self) -> float:
        return FLOAT32_TOLERANCE if self._single else TOLERANCE

    def _multiply(self, vectors: Array) -> Array:
        if self._rows is None:
            return self._product(self._single, vectors)
        return self._rows.times_gram(vectors) / self._total

    def _fills_a_block(self, values: Array, width: int) -> bool:
        """Tell whether an eigenvalue has all the vectors that a block finds, and may have more."""
        close = (1 - CLUSTER_TOLERANCES * self._tolerance()) * values[: max(len(values) - width, 0)]
        strong = close > WEAK_EIGENVALUE * values[0]
        return bool((strong & (values[width - 1 : -1] >= close) & (values[-1] < close)).any())

    def _run(
        self, count: int, width: int, locked: Array, floor: float
    ) -> tuple[Array, Array] | None:
        plan, tolerance = self.plan, self._tolerance()
        hidden = tolerance * MIN_FLOAT32_VARIANCE_RATIO if self._single else MIN_RELATIVE_RESIDUAL
        roomy = min(4 * count + 20 * width, MAX_SPARE_BASIS_VALUES // plan.length)
        max_size = max(roomy, 2 * count + 4 * width)
        start = random_weights(min(width, plan.length), self._drawn, self._rng)
        solver = Lanczos(self._multiply, start, count + (max_size - count) // 3, max_size, locked)
        untested = 0.0
        for n_passes in itertools.count(1):
            solver.step()
            work = width * _vector_work(plan, solver.size)
            untested, test_work = untested + work, EIGEN_WORK * solver.size**3
            self.plan = self.plan._replace(budget=self.plan.budget - work)
            # A test may cost more than a step. A restart makes one anyway.
            due = untested >= 2 * test_work or solver.size + width > max_size
            if solver.size >= count and (due or solver.is_complete):
                untested = 0
                values, residuals = (part[:count] for part in solver.ritz_values())
                limits = np.maximum(tolerance * values, max(hidden * values[0], floor))
                if (residuals <= limits).all():
                    break
                if n_passes >= MAX_PASSES and plan.budget == math.inf:
                    self.converged = False
                    break
                if self.plan.budget < 0:
                    return None
        return values, solver.ritz_vectors(count)
