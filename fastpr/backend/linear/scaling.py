"""The standardisation of the perceptron's features."""

import math
from typing import Any, NamedTuple

import numpy as np

from ..core.arrays import dense_rows
from ..core.checks import FLOAT64, Array, all_finite
from ..core.moments import Moments

# A feature that is rarely non-zero has a tiny deviation. Dividing by it would
# give those few rows huge values, so no feature spans more than this many units.
MAX_SCALED_RANGE = 8


class Scaling(NamedTuple):
    """The perceptron learns on ``(X - offset) * scale``."""

    offset: Array
    scale: Array
    fit_intercept: bool = True  # if not, the offset and the bias are 0

    @classmethod
    def identity(cls, n_features: int, fit_intercept: bool = True) -> "Scaling":
        """Return the scaling of the plain rule."""
        return cls(np.zeros(n_features), np.ones(n_features), fit_intercept)

    @classmethod
    @np.errstate(all="ignore")
    def standard(cls, moments: Moments, fit_intercept: bool = True) -> "Scaling":
        """Give each feature about unit spread around its mean or, without an intercept, 0."""
        if not fit_intercept:
            reach = np.maximum(moments.highest, -moments.lowest)
            scatter = moments.scatter + moments.weight * moments.mean**2
            moments = Moments(moments.weight, np.zeros(len(reach)), scatter, -reach, reach)
        span = moments.highest - moments.lowest
        deviation = np.sqrt(moments.scatter / moments.weight)
        # The bounds also stand in for a variance that under- or overflowed.
        scale = 1 / np.maximum(np.fmin(deviation, span / 2), span / MAX_SCALED_RANGE)
        varies = span > 8 * np.finfo(FLOAT64).eps * np.abs(moments.mean)
        # A feature that is always 0 keeps any weight that it starts with.
        is_absent = (span == 0) & (moments.mean == 0)
        scale = np.where(varies & np.isfinite(scale), scale, is_absent)
        return cls(moments.mean, scale, fit_intercept)

    def transform(self, X: Any, rows: Array) -> Array:
        """Return some rows of dense or sparse X, scaled."""
        return (dense_rows(X, rows) - self.offset) * self.scale

    @np.errstate(all="ignore")
    def radius(self, moments: Moments) -> float:
        """Return the root mean square length of a scaled row with its 1, once centred."""
        variances = np.fmin(moments.scatter / moments.weight * self.scale**2, 1)
        return math.sqrt(1 + variances.sum())

    @np.errstate(all="ignore")
    def rescale(self, coef: Array, intercept: Array) -> Array:
        """Return the weights that `unscale` turns into these, but on constant features."""
        weights = np.where(self.scale > 0, coef / self.scale, 0)
        return np.column_stack([weights, intercept + np.einsum("ij,j->i", coef, self.offset)])

    @np.errstate(all="ignore")
    def unscale(self, weights: Array) -> tuple[Array, Array]:
        """Return the coefficients and intercepts that score unscaled rows the same."""
        coef = weights[:, :-1] * self.scale
        intercept = weights[:, -1] - np.einsum("ij,j->i", coef, self.offset)
        if not all_finite(intercept):
            raise ValueError(
                "the weights overflowed: X is too small in scale, or learning_rate too large"
            )
        return coef.astype(weights.dtype, copy=False), intercept.astype(weights.dtype, copy=False)
