"""Fisher's linear discriminants, from the scatter within classes."""

import math
from typing import Literal, NamedTuple

import numpy as np

from ..core.checks import Array
from ..core.moments import ClassMoments
from .eigen import EIGENVALUE_ROUNDING, all_eigenpairs, flip_signs, root_or_infinity
from .lanczos import EPSILON
from .scatter import Scatter

# Among features of unit variance, a direction with less than this is taken to have none.
MIN_WITHIN_VARIANCE = 1e-10
# The variance, in standardised units, of a direction in which no class varies. If the
# classes differ along it, that then all but decides.
NULL_SPACE_VARIANCE = 1e-4
# With fewer rows for each dimension, the small eigenvalues of the covariance are mostly error.
ROWS_PER_DIMENSION = 5


class Discriminants(NamedTuple):
    """The result of `linear_discriminants`."""

    mean: Array  # (n_features,): the class means, averaged by the priors
    components: Array  # (n_components, n_features)
    explained_variance_ratio: Array  # (n_components,)
    coef: Array  # (n_classes, n_features)
    intercept: Array  # (n_classes,): -inf for a class of prior 0
    shrinkage: float
    toward_diagonal: bool  # or else toward a multiple of the identity


def linear_discriminants(
    scatter: Scatter, priors: Array, shrinkage: float | Literal["auto"] | None, n_components: int
) -> Discriminants:
    """Return LDA's directions and linear scores, for priors that add up to 1."""
    scatter, moments = scatter.joined(), scatter.moments
    # Measured from one class, a constant feature has no differences at all.
    origin = moments.mean[priors.argmax()]
    mean = origin + np.einsum("k,kj->j", priors, moments.mean - origin)
    centred = np.where(priors[:, None] > 0, moments.mean - mean, 0)

    # `between.T @ between` is the scatter between classes, in the fewest rows.
    between = centred * np.sqrt(priors)[:, None]
    if len(between) > between.shape[1]:
        between = np.asarray(np.linalg.qr(between, mode="r"))
    toward_diagonal = shrinkage is None or shrinkage == "auto"
    given = _oas_shrinkage(scatter) if shrinkage == "auto" else shrinkage
    vectors = np.vstack([centred, between])
    solved, amount = _solve_covariance(scatter, vectors, given, toward_diagonal)
    coef, solved = solved[: len(centred)], solved[len(centred) :]

    values, vectors = all_eigenpairs(solved @ between.T)
    values[values <= EIGENVALUE_ROUNDING * values[0]] = 0
    norms = root_or_infinity(values[:n_components, None])
    components = flip_signs((vectors[:n_components] / norms) @ solved)
    ratio = values[:n_components] / (values.sum() or 1)

    log_priors = np.log(priors, out=np.full(len(priors), -np.inf), where=priors > 0)
    intercept = log_priors - np.einsum("kj,kj->k", coef, mean + centred / 2)
    return Discriminants(mean, components, ratio, coef, intercept, amount, toward_diagonal)


def shrunk_covariance(scatter: Scatter, shrinkage: float, toward_diagonal: bool) -> Array:
    """Return the pooled covariance, shrunk as `linear_discriminants` shrinks it."""
    moments = scatter.moments
    covariance = scatter.as_matrix().gram() * ((1 - shrinkage) / moments.weight.sum())
    covariance[np.diag_indices(len(covariance))] += shrinkage * _target(moments, toward_diagonal)
    return covariance


def _target(moments: ClassMoments, toward_diagonal: bool) -> Array:
    """Return the variances within classes, or their mean for each feature that varies."""
    within = moments.scatter.sum(axis=0) / moments.weight.sum()
    if toward_diagonal:
        return within
    varies = moments.overall()[1] > 0
    return varies * (within.sum() / max(np.count_nonzero(varies), 1))


def _solve_covariance(
    scatter: Scatter, vectors: Array, shrinkage: float | None, toward_diagonal: bool
) -> tuple[Array, float]:
    """Return `vectors` times the inverse of the pooled covariance, and the shrinkage.

    That is first shrunk toward its own diagonal, or else toward a multiple of the identity.
    """
    moments, dof = scatter.moments, _degrees_of_freedom(scatter)
    weight, total = float(moments.weight.sum()), moments.overall()[1]
    target = _target(moments, toward_diagonal or (shrinkage or 0) <= MIN_WITHIN_VARIANCE)
    has_scale = target > EPSILON * total
    scale = has_scale / root_or_infinity(target)
    values, axes = np.linalg.eigh(scatter.gram(scale / math.sqrt(weight)))
    amount = _least_shrinkage(values, dof) if shrinkage is None else float(shrinkage)
    shift = amount if amount > MIN_WITHIN_VARIANCE else 0
    # `null` is the eigenvalue of a direction in which no class varies. With too few rows, most
    # show no variance only for lack of data, and get the average of those that do show some.
    n_varying = np.count_nonzero(moments.scatter.sum(axis=0))
    null = shift or (n_varying / max(dof, 1) if dof < n_varying else NULL_SPACE_VARIANCE)
    scale = np.where(has_scale, scale, 1 / root_or_infinity(total * (NULL_SPACE_VARIANCE / null)))

    # With the features times `scale`, the shrunk covariance is factor ZᵀZ + shift I.
    factor, values = (1 - shift) / weight, (1 - shift) * values
    varies = _varies(values)
    inverses = 1 / np.where(varies, values + shift, null)
    if not scatter.is_wide:
        return (((vectors * scale) @ axes * inverses) @ axes.T) * scale, amount
    # Woodbury's identity: treat all directions as null, then correct the few that the rows span.
    corrections = factor * (inverses - 1 / null) / np.where(varies, values, 1)
    projected = scatter.times_z_transposed(vectors * scale * scale)
    correction = scatter.times_z((projected @ axes * corrections) @ axes.T)
    return (vectors / null + correction) * scale * scale, amount


def _varies(values: Array) -> Array:
    """Return which of the ascending eigenvalues of standardised features are more than rounding."""
    return values > max(MIN_WITHIN_VARIANCE, EIGENVALUE_ROUNDING * values[-1])


def _least_shrinkage(eigenvalues: Array, dof: float) -> float:
    """Return the least shrinkage of the correlations that leaves enough rows for each dimension.

    Dimensions are counted as ridge regression's effective degrees of freedom. Unlike OAS, this
    follows the small eigenvalues, so it keeps a difference between classes that lies among them.
    """
    # Two dimensions are free, so that examples worked in the plane come out as in the books.
    values, allowed = eigenvalues[_varies(eigenvalues)], 2 + dof / ROWS_PER_DIMENSION
    if len(values) <= allowed:
        return 0.0
    from scipy.optimize import brentq  # too slow to import for those who use only the backend

    def excess(shrinkage: float) -> float:
        kept = (1 - shrinkage) * values
        return np.sum(kept / (kept + shrinkage)) - allowed

    return brentq(excess, 0, 1)


def _oas_shrinkage(scatter: Scatter) -> float:
    """Return the OAS estimate (Chen, Wiesel, Eldar and Hero) for the correlation matrix."""
    diagonal = scatter.moments.scatter.sum(axis=0)
    correlations = scatter.gram(1 / root_or_infinity(diagonal))
    squares, n_varying = np.vdot(correlations, correlations), np.count_nonzero(diagonal)
    excess = (_degrees_of_freedom(scatter) + 1) * (squares - n_varying)
    return min(float((squares + n_varying**2) / excess), 1.0) if excess > 0 else 1.0


def _degrees_of_freedom(scatter: Scatter) -> float:
    """Weights count rows. Those that average less than 1 cannot, and are taken as relative."""
    weight = scatter.moments.weight
    return max(max(float(weight.sum()), scatter.n_rows) - int(np.count_nonzero(weight)), 0)
