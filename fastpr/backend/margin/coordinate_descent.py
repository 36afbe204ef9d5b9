"""Coordinate descent with shrinking, on the dual of linear machines or on an L1 primal."""

import abc
import math
from typing import Any

import numpy as np

from ..._kernels.margin import coordinate_descent as kernels
from ..core.blocks import split_steps
from ..core.checks import FLOAT64, Array, all_finite, readonly
from ..core.layout import CACHE_LINE_BYTES, aligned_empty, padded
from ..core.threads import check_cancelled
from .decomposition import Progress
from .design import Design
from .hessian import PRODUCTS_OVERFLOW
from .newton import Objective

# So many machines share a pass over the rows.
LINE_MACHINES = CACHE_LINE_BYTES // 8
# The bias moves like a feature that has at most this share of a row's squared length.
BIAS_SHARE = 0.01
# A coordinate is set aside if a bound holds it by this share of the steepest slope.
HELD_SHARE = 0.1
# It returns when the others' violation has fallen to this share.
VIOLATION_SHARE = 0.1
# Near duplicates take many steps. So coordinates with this share of the steepest slope are
# visited again and again, for up to this share of an epoch's steps.
STEEP_SHARE, REVISITED_SHARE, MAX_REVISITS = 0.1, 0.2, 100
# However few coordinates an epoch has, it counts as this share of a pass.
MIN_PASS_SHARE = 0.02
# Overshooting each coordinate's optimum by this factor saves a tenth of the passes.
RELAXATION = 1.25


class Descent(abc.ABC):
    """The loop over epochs, each of which visits the coordinates in a new random order."""

    _n_coordinates: int
    beta: Array  # (n_machines, n_rows), alpha * y
    coef: Array  # (n_machines, n_features)
    bias: Array  # (n_machines,)

    @abc.abstractmethod
    def _epoch(self, order: Array, step: float) -> tuple[Array, float]:
        """Return the slopes of these coordinates, and the violation. A `step` of 0 moves none."""

    def run(
        self, tol: float, max_passes: int, seed: int, progress: Progress | None
    ) -> tuple[int, bool]:
        """Return the work in passes over all coordinates, and whether it reached the optimum."""
        size, rng = self._n_coordinates, np.random.default_rng(seed)
        order, n_passes, target = np.arange(size), 0.0, 0.0
        while n_passes < max_passes:
            rng.shuffle(order)
            slopes, violation = self._epoch(order, RELAXATION)
            before, n_passes = n_passes, n_passes + max(len(order) / size, MIN_PASS_SHARE)
            if progress:
                progress(int(n_passes) - int(before), violation)
            if violation <= tol:
                # Each slope was found before the later coordinates had moved, and some not at all.
                order = np.arange(size)
                slopes, violation = self._epoch(order, 0.0)
                if violation <= tol:
                    return min(math.ceil(n_passes), max_passes), True
            if len(order) == size:
                target = VIOLATION_SHARE * violation
            steep = order[slopes > STEEP_SHARE * slopes.max()]
            n_rounds = min(int(REVISITED_SHARE * len(order)) // max(len(steep), 1), MAX_REVISITS)
            if len(steep) and n_rounds > 1:
                self._epoch(np.tile(steep, n_rounds), RELAXATION)
            order = order[slopes > -HELD_SHARE * slopes.max()]
            if violation < target or not len(order):
                order = np.arange(size)
        return max_passes, False


class DualDescent(Descent):
    """Machines with the L2 penalty and these `bounds` (n_rows, n_machines), from zero on.

    A row's step moves the bias only a little, since all rows share it. Before each epoch it is
    drawn on towards its optimum, as a multiplier for the condition on sum(beta).
    """

    def __init__(
        self, design: Design, bounds: Array, objective: Objective, *, is_joint: bool = False
    ) -> None:
        squares, (self._n_coordinates, count) = design.row_squares, bounds.shape
        if not math.isfinite(squares.sum()):
            raise ValueError(PRODUCTS_OVERFLOW)
        bounds = padded(
            bounds, LINE_MACHINES if count > 1 else 1, FLOAT64, np.nan if is_joint else 0
        )
        width, scaling = bounds.shape[1], objective.intercept_scaling
        beta = aligned_empty(bounds.shape, FLOAT64)
        weights = aligned_empty(((design.n_columns - 1) * width,), FLOAT64)
        beta[:] = weights[:] = 0
        usual = float(np.median(squares[:: len(squares) // 100 + 1]) or squares.mean() or 1)
        rate = min(scaling * scaling, BIAS_SHARE * usual)
        bias, gaps, sums = np.zeros(width), np.zeros(width), np.zeros(width)
        self._machines = kernels.Machines(
            design.rows, squares, bounds, beta, weights, bias, rate, gaps, sums
        )
        self._design, self._objective, self._next_bias = design, objective, np.zeros(width)
        self._memory = 1 - rate / (scaling * scaling) if rate else 0.0
        self._kernel: Any = kernels.crammer_singer_epoch if is_joint else kernels.dual_epoch
        self._option = np.empty(width) if is_joint else objective.is_squared
        self.beta, self.coef = beta.T[:count], weights.reshape(-1, width).T[:count]
        self.bias = bias[:count]

    def _epoch(self, order: Array, step: float) -> tuple[Array, float]:
        machines, slopes = self._machines, np.empty(len(order))
        machines.gaps[:] = machines.alpha_sums[:] = 0
        if step:
            machines.bias[:] = self._next_bias
        for turns in split_steps(len(order), self._design.row_work * len(machines.bias)):
            check_cancelled()
            own = readonly(order[turns])
            self._kernel(self._design.table, machines, self._option, own, step, slopes[turns])
        sums = np.ones(len(machines.beta)) @ machines.beta
        self._next_bias = self._memory * machines.bias + machines.bias_rate * sums
        if not all_finite(self._next_bias):
            raise ValueError(PRODUCTS_OVERFLOW)
        violation = slopes.max()
        if self._objective.is_squared:
            # The root of the relative duality gap. The objective is about sum(alpha) / 2.
            shares = 2 * machines.gaps / np.maximum(machines.alpha_sums, np.finfo(float).tiny)
            violation = math.sqrt(shares.max())
        drift = np.abs(self._next_bias - machines.bias).max()
        if self._objective.is_bias_free:
            # The support vectors will have to take up sum(beta), which moves a few of them far.
            drift /= min(BIAS_SHARE * (np.count_nonzero(machines.beta) + 1), 1)
        return slopes, max(violation, drift)


class PrimalDescent(Descent):
    """One machine with the L1 penalty and the squared hinge, from zero on. `bounds` is y * C."""

    def __init__(self, design: Design, bounds: Array, objective: Objective) -> None:
        self._design, self._bounds = design, readonly(bounds)
        self._n_coordinates = design.n_columns
        self._n_penalised = design.n_columns - objective.is_bias_free
        self._residuals, self._weights = np.sign(bounds), np.zeros(design.n_columns)
        self.beta, self.coef = np.zeros((1, len(bounds))), self._weights[None, :-1]
        self.bias = np.zeros(1)

    def _epoch(self, order: Array, step: float) -> tuple[Array, float]:
        columns, slopes = self._design.columns, np.empty(len(order))
        state = self._n_penalised, self._bounds, self._residuals, self._weights
        for turns in split_steps(len(order), 20 * len(columns.data) // self._n_coordinates):
            check_cancelled()
            kernels.primal_epoch(columns, *state, readonly(order[turns]), step, slopes[turns])
        if not all_finite(slopes):
            raise ValueError(PRODUCTS_OVERFLOW)
        self.beta[:] = 2 * np.sign(self._bounds) * np.maximum(self._bounds * self._residuals, 0)
        self.bias[:] = self._design.constant * self._weights[-1]
        return slopes, slopes.max()
