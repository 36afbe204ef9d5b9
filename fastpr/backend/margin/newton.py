"""Newton's method for a linear machine, on its primal.

The objective is a sum of `Terms`: one for each row's residual y - score, and one for each weight.
With the squared hinge and the L2 penalty they are piecewise quadratic, so Newton's method ends
on the optimum once a step leaves every term on its side (Keerthi and DeCoste, 2005).

The hinge and the L1 penalty have a kink. The method of multipliers rounds it off over a band,
minimises, centres the band on the multipliers that it found, and narrows it.
"""

import math
from typing import NamedTuple

import numpy as np

from ..._kernels.margin.line_search import Terms, line_minimum, move_terms
from ..core.checks import Array
from ..core.threads import check_cancelled
from .centring import weighted_moments
from .decomposition import Progress
from .design import Design
from .hessian import MAX_FACTORED_COLUMNS, PRODUCTS_OVERFLOW, FactoredHessian, ImplicitHessian

# The curvature in the band grows by this factor, up to a limit that keeps rounding small.
SHARPENING, MAX_SHARPNESS = 3.0, 1e7
# The multipliers are renewed once a step gains less than this share of what they would.
INNER_SHARE = 0.3
# A gain below this share of the objective, or a violation below this, is rounding.
ROUNDED_GAIN, ROUNDED_VIOLATION = 1e-22, 1e-12
# Stands in for the curvature of a free bias if no row is active, as a share of one row's.
BIAS_RIDGE = 1e-9
# The pull of an L1 machine's weights towards their last values, which keeps its Hessian regular.
PROXIMAL_SHARE = 0.1


class Objective(NamedTuple):
    """Which linear machine is meant."""

    is_squared: bool  # the hinge
    is_l1: bool  # the penalty
    intercept_scaling: float  # 0 for no bias, and infinity for a free one

    @property
    def is_bias_free(self) -> bool:
        """Whether there is a bias without a penalty."""
        return self.intercept_scaling == math.inf

    @property
    def constant(self) -> float:
        """The last column of the design matrix."""
        return 1.0 if self.is_bias_free else self.intercept_scaling


class Newton:
    """The terms of one machine, from given weights and multipliers (alpha * y) on."""

    def __init__(
        self, design: Design, bounds: Array, objective: Objective, weights: Array, beta: Array
    ) -> None:
        self._design, self._objective, self._C = design, objective, np.abs(bounds)
        n_rows, n_columns = len(bounds), design.n_columns
        # An L1 machine has two terms for each weight: the penalty, and the proximal pull.
        self._n_copies = 1 + objective.is_l1
        arrays = np.zeros((len(Terms._fields), n_rows + self._n_copies * n_columns))
        self._terms, self._losses = Terms(*arrays), Terms(*arrays[:, :n_rows])
        self._penalties = Terms(*arrays[:, n_rows:].reshape(len(arrays), -1, n_columns))
        self._direction, self._y = np.zeros(arrays.shape[1]), np.sign(bounds)
        losses, penalties = self._losses, self._penalties

        losses.value[:] = self._y - design.times(weights) if weights.any() else self._y
        self._sharpness = 2.0 if objective.is_squared else 1.0
        losses.curvature[:] = self._sharpness * self._C
        limits = np.copysign(np.inf, bounds) if objective.is_squared else bounds
        losses.lower[:], losses.upper[:] = np.minimum(limits, 0), np.maximum(limits, 0)
        losses.offset[:] = 0 if objective.is_squared else beta
        penalties.value[:], penalties.curvature[:] = weights, 1
        penalties.lower[:], penalties.upper[:] = -np.inf, np.inf
        if objective.is_l1:
            penalties.lower[0], penalties.upper[0] = -1, 1
            penalties.curvature[:] = np.outer([1, PROXIMAL_SHARE], self._column_sizes())
            self._l1_sharpness = 1.0
        if objective.is_bias_free:
            penalties.curvature[:, -1] = 0
        move_terms(self._terms, self._direction, 0.0)
        is_factored = n_columns <= MAX_FACTORED_COLUMNS
        self._hessian = (FactoredHessian if is_factored else ImplicitHessian)(design, self._C)

    def _column_sizes(self) -> Array:
        design = self._design
        moments = weighted_moments(design.X, np.bincount(design.rows, None, design.X.shape[0]))
        centre = design.table.centre if len(design.table.dense) else 0
        sizes = np.maximum(moments.highest - centre, centre - moments.lowest)
        sizes = np.append(sizes, design.constant)
        return np.where(sizes > 0, sizes, 1)

    @property
    def beta(self) -> Array:
        """Each row's alpha * y."""
        return self._losses.multiplier

    @property
    def weights(self) -> Array:
        """A weight for each column of the design matrix."""
        value, side = self._penalties.value[0], self._penalties.side[0]
        if not self._objective.is_l1:
            return value
        return np.where((side != 0) | (self._penalties.curvature[0] == 0), value, 0)

    def _step(self, exactly: bool) -> tuple[float, bool, bool]:
        """Return twice the promised gain, if no term changed sides, and if this is the minimum."""
        losses, penalties, n_rows = self._losses, self._penalties, len(self._C)
        target = self._design.transposed_times(losses.multiplier) - penalties.multiplier.sum(axis=0)
        ridge = (penalties.curvature * (penalties.side == 0)).sum(axis=0)
        is_active = losses.side == 0
        if self._objective.is_bias_free:
            ridge[-1] = 0 if is_active.any() else BIAS_RIDGE * losses.curvature.max()
        step, is_exact = self._hessian.solve(is_active, self._sharpness, ridge, target, exactly)
        fall = float(target @ step)
        if not math.isfinite(fall):
            raise ValueError(PRODUCTS_OVERFLOW)
        if fall <= ROUNDED_GAIN * (losses.multiplier @ self._y):
            return 0.0, True, True
        np.negative(self._design.times(step), self._direction[:n_rows])
        self._direction[n_rows:].reshape(self._n_copies, -1)[:] = step
        length = line_minimum(self._terms, self._direction, fall)
        is_settled = move_terms(self._terms, self._direction, length) == 0
        return fall, is_settled, is_settled and is_exact

    def _violation(self, tol: float) -> tuple[float, float]:
        """Return how far the multipliers are from optimal, and twice what renewing them gains."""
        losses, penalties = self._losses, self._penalties
        if self._objective.is_l1:
            change, pull = penalties.multiplier[0] - penalties.offset[0], penalties.multiplier[1]
            changes, curved = np.array([change, pull]), penalties.curvature > 0
            gain = (np.square(changes[curved]) / penalties.curvature[curved]).sum()
            return float(np.abs(changes).max()), float(gain)
        change = losses.multiplier - losses.offset
        residuals = change / losses.curvature
        violation = float(np.abs(residuals).max())
        if ROUNDED_VIOLATION < violation <= tol:
            # With a large C even such small violations cost much, which the duality gap shows.
            loss = self._C @ np.maximum(self._y * losses.value, 0)
            gap = loss - losses.multiplier @ losses.value
            violation = max(violation, gap / (loss + penalties.multiplier[0] @ self.weights / 2))
        return violation, float(change @ residuals)

    def _renew_multipliers(self) -> None:
        losses, penalties = self._losses, self._penalties
        if self._objective.is_l1:
            factor = SHARPENING if self._l1_sharpness < MAX_SHARPNESS else 1
            self._l1_sharpness *= factor
            penalties.curvature[:] *= [[factor], [1 / factor]]
            penalties.offset[:] = (
                penalties.multiplier[0],
                -penalties.curvature[1] * penalties.value[1],
            )
        else:
            self._sharpness = min(SHARPENING * self._sharpness, MAX_SHARPNESS)
            losses.offset[:], losses.curvature[:] = losses.multiplier, self._sharpness * self._C
        move_terms(self._terms, self._direction, 0.0)

    def run(self, tol: float, max_iter: int, progress: Progress | None) -> tuple[int, bool]:
        """Return the number of steps, and whether they reached the optimum."""
        has_kink = self._objective.is_l1 or not self._objective.is_squared
        is_settled = False
        for n_iter in range(1, max_iter + 1):
            check_cancelled()
            gain, is_settled, is_solved = self._step(exactly=is_settled)
            violation, next_gain = self._violation(tol) if has_kink else (0.0, 0.0)
            if progress:
                progress(1, violation if has_kink else gain)
            if violation <= max(tol, ROUNDED_VIOLATION):
                if is_solved:
                    return n_iter, True
            elif is_solved or gain <= INNER_SHARE * next_gain:
                self._renew_multipliers()
                is_settled = False
        return max_iter, False
