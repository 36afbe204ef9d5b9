"""Probabilities from the scores of two-class machines, by the method of LIBSVM.

A machine's score f gives its positive class the probability 1 / (1 + exp(A f + B)). A and B
are fitted to scores from cross-validation (Platt, 1999). The probabilities of pairs are then
coupled into one for each class (the second method of Wu, Lin and Weng, 2004).
"""

from collections.abc import Callable
from typing import Any

import numpy as np

from ..core.arrays import stored_values
from ..core.blas import serial_blas
from ..core.blocks import map_blocks, split_rows
from ..core.checks import Array
from ..core.tuning import BLOCK_VALUES, CACHE_VALUES
from .multiclass import ALL_OTHERS, BinaryProblems
from .predict import decision_values, linear_decision_values
from .svc import SVCSolution

SIGMOID_FOLDS = 5
# No machine is surer than this, so that every class keeps a finite logarithm.
MIN_PAIR_PROBABILITY = 1e-7
# Newton's method ends when a step promises less log-likelihood than this for each row.
MIN_SIGMOID_GAIN, MAX_SIGMOID_STEPS = 1e-13, 100
# The B that rules out a class without rows.
CERTAIN_LOGIT = 40.0


def train_sigmoids(
    X: Any, problems: BinaryProblems, train: Callable[[Any, BinaryProblems], SVCSolution], seed: int
) -> tuple[Array, Array]:
    """Return each machine's A and B. `train` is `train_svc` with its settings."""
    machines = _machines_of_classes(problems)
    scores = _held_out_scores(X, problems, machines, train, seed)
    is_positive = np.array(problems.class_pairs)[machines, 0] == np.arange(len(machines))[:, None]
    class_rows = problems.class_rows
    # A class's scores by one machine lie together, and a machine has such a run for each class.
    runs = [run for rows in class_rows for run in scores[rows].T]
    run_sizes = np.repeat([len(rows) for rows in class_rows], machines.shape[1])
    runs_of = np.argsort(machines, axis=None, kind="stable").reshape(len(problems), -1)

    def fit_block(block: slice) -> Array:
        chosen = runs_of[block].ravel()
        return fit_sigmoids(
            np.concatenate([runs[run] for run in chosen]),
            is_positive.take(chosen).repeat(run_sizes[chosen]),
            run_sizes[runs_of[block]].sum(axis=1),
        )

    A, B = map_blocks(fit_block, len(problems), CACHE_VALUES // problems.max_rows).T
    return A.copy(), B.copy()


def _machines_of_classes(problems: BinaryProblems) -> Array:
    """Return, in a row for each class, the machines that are trained on it."""
    pairs = np.array(problems.class_pairs)
    if pairs[0, 1] == ALL_OTHERS:
        return np.tile(np.arange(len(pairs)), (problems.n_classes, 1))
    return (np.argsort(pairs, axis=None, kind="stable") // 2).reshape(problems.n_classes, -1)


def _held_out_scores(
    X: Any, problems: BinaryProblems, machines: Array, train: Callable[..., SVCSolution], seed: int
) -> Array:
    """Score each row by its class's machines, as they are without the row's fold."""
    labels, rng = problems.labels, np.random.default_rng(seed)
    dealt = np.concatenate([rng.permutation(rows) for rows in problems.class_rows])
    # A class's only row stays in, or its machines would know nothing of that class.
    has_others = np.array([len(rows) > 1 for rows in problems.class_rows])[labels]
    scores = np.empty((len(labels), machines.shape[1]))
    row_values = len(problems) + stored_values(X).size // len(labels)
    for fold in range(min(SIGMOID_FOLDS, len(dealt))):
        held, C = np.sort(dealt[fold::SIGMOID_FOLDS]), problems.C.copy()
        C[held[has_others[held]]] = 0
        others = BinaryProblems(
            labels, problems.n_classes, C, one_vs_one=problems.one_vs_one, base_C=problems.base_C
        )
        model, coef, bias, *_ = train(X, others)
        for block in split_rows(len(held), 4 * BLOCK_VALUES // row_values):
            rows = held[block]
            if coef is None:
                values = decision_values(X[rows], model, bias, np.asarray)
            else:
                values = linear_decision_values(X[rows], coef, bias, np.asarray)
            scores[rows] = np.take_along_axis(values, machines[labels[rows]], axis=1)
    return scores


@np.errstate(all="ignore")
def fit_sigmoids(scores: Array, is_positive: Array, sizes: Array) -> Array:
    """Return A and B, in a row for each machine, from their `sizes` scores end to end.

    A is at most 0, so that a higher score is never less likely to be positive.
    """
    machine = np.repeat(np.arange(len(sizes)), sizes)

    def total(values: Array) -> Array:
        return np.bincount(machine, values, len(sizes))

    n_positive = total(is_positive)
    n_negative = sizes - n_positive
    # Platt's targets stop short of 0 and 1, so the optimum is finite.
    targets = np.where(
        is_positive, 1 - 1 / (n_positive[machine] + 2), 1 / (n_negative[machine] + 2)
    )
    # Standardised scores keep the Hessian regular, whatever C has made of their size.
    mean = total(scores) / sizes
    centred = scores - mean[machine]
    spread = np.sqrt(total(centred**2) / sizes)
    # The loss is convex, so its slope at A = 0 tells on which side the optimum lies.
    rises = (total(centred * targets) > 0) & (spread > 1e-12 * np.abs(mean))
    scale = np.where(rises, 1 / spread, 0)
    f = centred * scale[machine]

    line = np.stack([np.zeros(len(sizes)), np.log(sizes / total(targets) - 1)])
    step, lowest, is_open = np.zeros_like(line), np.full(len(sizes), np.inf), rises
    for _ in range(MAX_SIGMOID_STEPS):
        if not is_open.any():
            break
        trial = line + step
        z = trial[0, machine] * f + trial[1, machine]
        loss = total(np.log1p(np.exp(-np.abs(z))) + np.maximum(-z, 0) + targets * z)
        p = 1 / (1 + np.exp(z))
        errors, curvatures = targets - p, p * (1 - p)
        g_a, g_b = total(errors * f), total(errors)
        h_aa, h_ab, h_bb = total(curvatures * f * f), total(curvatures * f), total(curvatures)
        newton = np.stack([h_ab * g_b - h_bb * g_a, h_ab * g_a - h_aa * g_b])
        newton /= h_aa * h_bb - h_ab**2
        # A step that went too far is halved.
        is_better = is_open & (loss <= lowest)
        line, lowest = np.where(is_better, trial, line), np.where(is_better, loss, lowest)
        step = np.where(is_better, newton, step / 2)
        is_open = is_open & (np.abs(step[0] * g_a + step[1] * g_b) > MIN_SIGMOID_GAIN * sizes)
    A = line[0] * scale
    one_sided = CERTAIN_LOGIT * np.sign(n_negative - n_positive)
    return np.column_stack([A, np.where(n_positive * n_negative, line[1] - A * mean, one_sided)])


@np.errstate(over="ignore")
def probabilities(scores: Array, A: Array, B: Array, has_rows: Array, *, one_vs_one: bool) -> Array:
    """Return each class's probability, from each machine's score. It is 0 unless it `has_rows`."""
    n_classes = len(has_rows)
    p = np.clip(1 / (1 + np.exp(A * scores + B)), MIN_PAIR_PROBABILITY, 1 - MIN_PAIR_PROBABILITY)
    if n_classes == 2:
        return np.hstack([1 - p, p])
    if one_vs_one:
        with serial_blas():
            p = map_blocks(
                lambda rows: _couple(p[rows], n_classes), len(p), CACHE_VALUES // n_classes**2
            )
    p *= has_rows
    return p / p.sum(axis=1, keepdims=True)


def _couple(pairs: Array, n_classes: int) -> Array:
    """Return multiples of the p that minimise the sum of (r_ji p_i - r_ij p_j)², as p'Qp.

    r_ij is the probability of class i against j. With sum(p) = 1, Qp is constant at the
    optimum. So is (Q + 1)p, and that matrix is regular.
    """
    first, second = np.triu_indices(n_classes, 1)
    r = np.zeros((len(pairs), n_classes, n_classes))
    r[:, first, second], r[:, second, first] = pairs, 1 - pairs
    matrix, diagonal = 1 - r * r.transpose(0, 2, 1), np.arange(n_classes)
    matrix[:, diagonal, diagonal] += np.einsum("nji,nji->ni", r, r)
    return np.linalg.solve(matrix, np.ones((len(pairs), n_classes, 1)))[:, :, 0]
