"""A support vector machine's kernel matrix, a few rows at a time."""

from typing import Literal

import numpy as np

from .._kernels import gram as kernels
from .._kernels.tiles import GROUP_SIZE, MOST_LANES
from ._checks import FLOAT64, Array, check_choice, check_integer, check_number, frozen
from ._layout import empty_panel, padded
from ._threads import WIDEST_PANEL, map_threads, split_rows

Kernel = Literal["linear", "poly", "rbf", "sigmoid", "precomputed"]
PRECOMPUTED = -1
KERNELS = {
    "linear": kernels.LINEAR,
    "poly": kernels.POLYNOMIAL,
    "rbf": kernels.GAUSSIAN,
    "sigmoid": kernels.SIGMOID,
    "precomputed": PRECOMPUTED,
}

# Multiply-adds in a block that is worth waking a thread for.
BLOCK_WORK = 15_000_000


def check_kernel(
    kernel: object, gamma: object, coef0: object, degree: object
) -> kernels.KernelFunction:
    """Return a kernel function as the compiled code takes it."""
    return (
        check_choice("kernel", kernel, KERNELS),
        check_number("gamma", gamma, 0),
        check_number("coef0", coef0),
        check_integer("degree", degree, 0),
    )


class Gram:
    """Computes rows of the kernel matrix of checked, finite rows."""

    def __init__(self, X: Array, function: kernels.KernelFunction) -> None:
        self._function = function
        self.is_linear = function[0] == kernels.LINEAR
        if function[0] == PRECOMPUTED and X.shape[0] != X.shape[1]:
            raise ValueError(f"X must be square for a precomputed kernel, but has shape {X.shape}")
        # The dual does not notice a shift of a linear kernel's rows, as sum(beta) = 0,
        # and products of centred rows do not cancel.
        centre = (
            X[:: len(X) // 256 + 1].mean(axis=0, dtype=FLOAT64)
            if self.is_linear
            else np.zeros(X.shape[1])
        )
        self._centre = padded(centre, MOST_LANES, FLOAT64)
        if len(X) < WIDEST_PANEL and function[0] != PRECOMPUTED:
            X = frozen(np.resize(X, (WIDEST_PANEL, X.shape[1])))
        self._X = X

    def fill(self, rows: Array, out: Array, slots: Array) -> None:
        """Write the given rows of the matrix to ``out[slots]``, which is at least a panel wide."""
        X = self._X
        n_rows, n_features = X.shape
        if self._function[0] == PRECOMPUTED:
            out[slots, :n_rows] = X[rows]
            return
        groups = np.empty((-(-len(rows) // GROUP_SIZE), n_features, GROUP_SIZE))
        kernels.gather_groups(X, rows, self._centre, groups)

        def fill_columns(block: slice) -> None:
            panel = empty_panel(n_features, FLOAT64)
            kernels.gram_rows(
                self._function, X, block.start, block.stop, self._centre, groups, slots, panel, out
            )

        map_threads(
            fill_columns, split_rows(n_rows, BLOCK_WORK // ((len(rows) + 8) * (n_features + 24)))
        )

    def shift_of_bias(self, beta: Array) -> float:
        """Return what centring has added to the bias."""
        if not self.is_linear:
            return 0.0
        centre = self._centre[: self._X.shape[1]]
        support = np.flatnonzero(beta)
        parts = (support[block] for block in split_rows(len(support), 100_000 // len(centre)))
        return float(sum(beta[rows] @ (self._X[rows] - centre) for rows in parts) @ centre)
