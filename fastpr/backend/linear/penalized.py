"""The perceptron with a penalty, as scikit-learn defines it: each class against the rest."""

import math
from typing import Any, Literal, NamedTuple

import numpy as np

from ..._kernels.linear import penalized as kernels
from ..core.arrays import check_array, csr_parts, stored_values
from ..core.blocks import split_steps
from ..core.checks import (
    FLOAT64,
    Array,
    all_finite,
    check_choice,
    check_number,
    is_sparse,
    readonly,
    refuse_non_finite,
)
from ..core.threads import check_cancelled, map_threads
from .perceptron import DOT_BLOCK_WORK, DOT_OVERHEAD, SPARSE_WEIGHT_WORK, WEIGHTS_OVERFLOWED

Penalty = Literal["l2", "l1", "elasticnet"]

# Every row moves the bias, but few move a sparse feature's weight. So the bias takes smaller steps.
SPARSE_BIAS_RATE = 0.01


class PenalizedUnits(NamedTuple):
    """Some perceptrons between two passes: one for two classes, or one for each class."""

    weights: Array  # (n_units, n_features + 1), with the bias last
    paid: Array  # (n_units, n_features): the sum of the L1 penalty's moves of each weight
    n_steps: int


def check_penalty(
    penalty: object, alpha: object, l1_ratio: object, rate: float, bias_rate: float
) -> kernels.Step:
    """Return the step that these parameters of `Perceptron` describe."""
    share = check_choice("penalty", penalty, {"l2": 0, "l1": 1, "elasticnet": l1_ratio})
    if (l1_share := check_number("l1_ratio", share, 0)) > 1:
        raise ValueError(f"l1_ratio must be at most 1, not {l1_ratio}")
    strength = rate * check_number("alpha", alpha, 0)
    return kernels.Step(
        rate, bias_rate, max(0.0, 1 - (1 - l1_share) * strength), l1_share * strength
    )


def penalized_epoch(
    X: Any,
    y: Array,
    sample_weight: Array,
    class_weight: Array,
    order: Array,
    step: kernels.Step,
    start: PenalizedUnits,
    active: list[int],
) -> tuple[PenalizedUnits, int, Array]:
    """Make one pass with the `active` units. Return all, the errors, and each active one's loss.

    The loss is the mean size of the wrong scores, over all rows. Where a class is among the
    rest, its weight does not count. Labels and `order` must be in range.
    """
    X = check_array("X", X, sparse=True)
    rows, order = (readonly(y, np.intp), readonly(sample_weight, FLOAT64)), readonly(order, np.intp)
    weights, paid = np.array(start.weights, FLOAT64, order="C"), np.array(start.paid, order="C")
    kernel: Any
    kernel, table, row_work = kernels.dense_penalized_epoch, X, X.shape[1]
    if is_sparse(X):
        kernel, table = kernels.sparse_penalized_epoch, csr_parts(X)
        row_work = SPARSE_WEIGHT_WORK * X.nnz // X.shape[0]
        step = step._replace(bias_rate=SPARSE_BIAS_RATE * step.bias_rate)
    # A strong decay visits all the weights at many steps.
    step_work = row_work + math.ceil((1 - step.decay) * X.shape[1]) + DOT_OVERHEAD

    def train(index: int) -> Array:
        label, rest_weight = (1, class_weight[0]) if len(weights) == 1 else (index, 1)
        factors = float(class_weight[label]), float(rest_weight)
        unit, totals = kernels.Unit(weights[index], paid[index], label, *factors), np.zeros(2)
        for steps in split_steps(len(order), step_work):
            check_cancelled()
            totals += kernel(table, *rows, order[steps], start.n_steps + steps.start, step, unit)
        return totals

    is_worth_threads = len(order) * step_work >= DOT_BLOCK_WORK // 8
    errors, losses = np.transpose([*(map_threads if is_worth_threads else map)(train, active)])
    if not (all_finite(losses) and all_finite(weights)):
        refuse_non_finite(stored_values(X), WEIGHTS_OVERFLOWED)
    end = PenalizedUnits(weights, paid, start.n_steps + len(order))
    return end, int(errors.sum()), losses / len(order)
