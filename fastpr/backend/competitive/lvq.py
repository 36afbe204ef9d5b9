"""Learning vector quantisation, and k-means by running means."""

import math
from typing import Any, Literal, NamedTuple, NoReturn

import numpy as np
from numpy.typing import ArrayLike

from ..._kernels.competitive import lvq as kernels
from ..._kernels.competitive.distances import EUCLIDEAN
from ..._kernels.competitive.single_winner import LVQ1, MEANS, OLVQ1, winner_pass
from ..core.arrays import check_array
from ..core.blocks import slice_schedule, split_steps
from ..core.checks import (
    FLOAT64,
    Array,
    all_finite,
    check_choice,
    check_indices,
    check_number,
    check_order,
    check_parameters,
    check_sample_weight,
    check_schedule,
    check_vector,
    readonly,
    refuse_non_finite,
)
from ..core.layout import DOUBLE_LANES, aligned_empty, padded, round_up
from .pairwise import map_tables

LVQRule = Literal["glvq", "gmlvq", "lvq1", "olvq1"]
# The generalised rules move two prototypes, and have kernels of their own.
RULES = {"glvq": None, "gmlvq": None, "lvq1": LVQ1, "olvq1": OLVQ1}
MAX_CLASSES = 2**24
PADDING = math.lcm(DOUBLE_LANES, kernels.TURNS, kernels.MEMBERS)

ONE = readonly(np.ones(1))


class LVQEpoch(NamedTuple):
    """What `lvq_epoch` returns.

    Attributes
    ----------
    prototypes : ndarray of float64
        The prototypes after the pass.
    state : ndarray of float64, or None
        For the next pass: OLVQ1's rates, or GMLVQ's Ω.

    Examples
    --------
    >>> from fastpr.backend import lvq_epoch
    >>> lvq_epoch([[1.0]], [0], [[0.0], [4.0]], [0, 1], rule="olvq1", learning_rate=0.25).state
    array([0.2 , 0.25])
    """

    prototypes: Array
    state: Any


def lvq_epoch(
    X: ArrayLike,
    y: ArrayLike,
    prototypes: ArrayLike,
    prototype_labels: ArrayLike,
    *,
    learning_rate: ArrayLike,
    rule: LVQRule = "glvq",
    order: ArrayLike | None = None,
    steepness: float = 0.0,
    state: ArrayLike | None = None,
    relevance_rate: ArrayLike = 0.0,
) -> LVQEpoch:
    """Make one pass of learning vector quantisation, in float64.

    Parameters
    ----------
    X : array_like of shape (n_rows, n_features)
        The rows.
    y : array_like of int, shape (n_rows,)
        Their classes, counted from 0.
    prototypes : array_like of shape (n_prototypes, n_features)
        The start; it is not changed.
    prototype_labels : array_like of int, shape (n_prototypes,)
        Their classes: at least two, and every one in `y`.
    learning_rate : float or array_like of shape (n_steps,)
        One value, or one for each step. For "olvq1" it is the ceiling of each
        prototype's own rate. For "glvq" and "gmlvq" it multiplies the gradient, and so
        has the units of a squared distance; no step goes more than half the way.
    rule : {"glvq", "gmlvq", "lvq1", "olvq1"}, default="glvq"
        "lvq1" moves the winner toward a row of its class and away from any other.
        "glvq" descends on f((d⁺ - d⁻) / (d⁺ + d⁻)), the squared distances being to the
        nearest prototypes of the right and of a wrong class. "gmlvq" does so with
        d = |Ω(x - w)|², and updates Ω after every 16 rows, keeping trace(ΩᵀΩ) = 1.
    order : array_like of int, shape (n_steps,), optional
        The rows to visit, in turn. By default, all of them.
    steepness : float, default=0.0
        f is a sigmoid of this steepness, scaled to slope 1 at 0. 0 is the identity.
    state : array_like, optional
        From the last pass: the rates, of shape (n_prototypes,), or Ω, of shape
        (n_components, n_features). By default `learning_rate`, or a scaled identity.
    relevance_rate : float or array_like of shape (n_steps,), default=0.0
        Multiplies the gradient in Ω.

    Returns
    -------
    LVQEpoch
        The new `prototypes` and `state`.

    Examples
    --------
    >>> from fastpr.backend import lvq_epoch
    >>> X, y = [[1.0], [3.0]], [0, 0]
    >>> lvq_epoch(X, y, [[0.0], [4.0]], [0, 1], rule="lvq1", learning_rate=0.5).prototypes
    array([[0.5],
           [4.5]])
    """
    code = check_choice("rule", rule, RULES)
    rows = check_array("X", X)
    n_features = rows.shape[1]
    start = check_parameters("prototypes", prototypes, n_features)
    classes = check_indices("prototype_labels", prototype_labels, MAX_CLASSES, len(start))
    labels = check_indices("y", y, int(classes.max()) + 1, len(rows))
    served = np.bincount(classes) > 0
    if np.count_nonzero(served) < 2 or not (served.all() or served[labels].all()):
        raise ValueError("prototype_labels must hold at least two classes, and every class in y")
    visits = check_order(order, len(rows))
    rates = check_schedule("learning_rate", learning_rate, len(visits))
    omega_rates = check_schedule("relevance_rate", relevance_rate, len(visits))
    steepness = check_number("steepness", steepness, 0)
    if code is not None and rates.max(initial=0) >= 1:
        raise ValueError(f"learning_rate must be below 1 for {rule}, but holds {rates.max():g}")
    lesson = rows, readonly(labels, FLOAT64), visits

    if rule == "gmlvq":
        omega = (
            np.eye(n_features) / n_features**0.5
            if state is None
            else check_parameters("state", state, n_features)
        )
        return _relevance_epoch(*lesson, (rates, omega_rates), steepness, start, classes, omega)
    if code is None:
        return _glvq_epoch(*lesson, rates, steepness, start, classes)
    own_rates = np.full(len(start), rates[0] if len(rates) else 0.0)
    if rule == "olvq1" and state is not None:
        own_rates = check_vector("state", state, len(start), lowest=0)
        if own_rates.max() >= 1:
            raise ValueError("state must hold rates below 1")
    end, own_rates = winner_epoch(code, *lesson, rates, start, classes, own_rates)
    return LVQEpoch(end, own_rates if rule == "olvq1" else None)


def running_means_epoch(
    X: ArrayLike,
    centres: ArrayLike,
    counts: ArrayLike,
    *,
    order: ArrayLike | None = None,
    sample_weight: ArrayLike | None = None,
) -> tuple[Array, Array]:
    """Make one pass of MacQueen's k-means: each centre is the mean of the rows it has won.

    Parameters
    ----------
    X : array_like of shape (n_rows, n_features)
        The rows.
    centres : array_like of shape (n_centres, n_features)
        The start; it is not changed.
    counts : array_like of shape (n_centres,)
        The weight of the rows that each centre stands for so far.
    order : array_like of int, optional
        The rows to visit, in turn. By default, all of them.
    sample_weight : array_like of shape (n_rows,), optional
        Each row's weight.

    Returns
    -------
    centres, counts : ndarray of float64
        Both after the pass.

    Examples
    --------
    >>> from fastpr.backend import running_means_epoch
    >>> running_means_epoch([[1.0], [2.0], [6.0]], [[0.0]], [0])
    (array([[3.]]), array([3.]))
    """
    rows = check_array("X", X)
    start = check_parameters("centres", centres, rows.shape[1])
    weights = check_sample_weight(sample_weight, len(rows))
    counts = check_vector("counts", counts, len(start), lowest=0)
    lesson = rows, weights if len(weights) else ONE, check_order(order, len(rows))
    return winner_epoch(MEANS, *lesson, ONE, start, np.ones(len(start)), counts)


def class_margins(X: Array, prototypes: Array, owners: Array, n_classes: int) -> Array:
    """Return GLVQ's relative distance of each row from each class, from -1 to 1."""
    exact = check_parameters("prototypes", prototypes, X.shape[1], FLOAT64)
    classes = check_indices("prototype_labels", owners, n_classes, len(exact))
    margins = np.full((len(X), n_classes), np.inf)
    map_tables(
        lambda rows, table: kernels.fill_margins(table, classes, margins[rows]), EUCLIDEAN, X, exact
    )
    return margins


def _zeros(n_rows: int, n_columns: int) -> Array:
    zeros = aligned_empty((n_rows, n_columns), FLOAT64)
    zeros.fill(0)
    return zeros


def _padded_rows(matrix: Array) -> Array:
    n_rows, n_columns = matrix.shape
    copy = _zeros(round_up(n_rows, PADDING), round_up(n_columns, PADDING))
    copy[:n_rows, :n_columns] = matrix
    return copy


def _codebook(start: Array, classes: Array) -> kernels.Codebook:
    return _padded_rows(start), padded(classes, PADDING, FLOAT64, np.nan)


def _refuse(X: Array) -> NoReturn:
    refuse_non_finite(
        X, "the prototypes diverged, or X is too large: lower learning_rate, or rescale X"
    )


def winner_epoch(
    rule: int,
    X: Array,
    y: Array,
    order: Array,
    rates: Array,
    start: Array,
    classes: Array,
    figures: Array,
) -> tuple[Array, Array]:
    """Run `winner_pass` on checked arguments. Return the new prototypes and figures."""
    working, figures = _padded_rows(start), figures.astype(FLOAT64)
    codebook = working, classes.astype(FLOAT64)
    scratch = _zeros(sum(working.shape) + 1, DOUBLE_LANES)
    panel, table = scratch[: working.shape[1]], scratch[working.shape[1] :]
    for steps in split_steps(len(order), working.size):
        part = order[steps], slice_schedule(rates, steps)
        if not winner_pass(rule, X, y, *part, codebook, figures, panel, table):
            _refuse(X)
    return working[: len(start), : X.shape[1]].copy(), figures


def _glvq_epoch(
    X: Array, y: Array, order: Array, rates: Array, steepness: float, start: Array, classes: Array
) -> LVQEpoch:
    codebook = working, _ = _codebook(start, classes)
    scratch = np.zeros(working.shape[1]), np.empty(len(working))
    for steps in split_steps(len(order), working.size):
        part = order[steps], slice_schedule(rates, steps)
        if not kernels.glvq_pass(X, y, *part, steepness, codebook, *scratch):
            _refuse(X)
    return LVQEpoch(working[: len(start), : X.shape[1]].copy(), None)


def _relevance_epoch(
    X: Array,
    y: Array,
    order: Array,
    rates: tuple[Array, Array],
    steepness: float,
    start: Array,
    classes: Array,
    omega: Array,
) -> LVQEpoch:
    codebook = _codebook(start, classes)
    working, learning = codebook[0], _padded_rows(omega)
    rank, width = learning.shape
    relevance = learning, _zeros(width, rank), _zeros(rank, width), _zeros(len(working), rank)
    batch = kernels.RELEVANCE_BATCH
    plain, projected = (
        (_zeros(batch, n), _zeros(2 * batch, n), _zeros(2, n)) for n in (width, rank)
    )
    scratch = plain, projected, np.empty(len(working))
    for steps in split_steps(
        len(order), learning.size * (8 + len(working) // 16), kernels.RELEVANCE_BATCH
    ):
        schedules = slice_schedule(rates[0], steps), slice_schedule(rates[1], steps)
        finite = kernels.relevance_pass(
            X, y, order[steps], schedules, steepness, codebook, relevance, *scratch
        )
        if not (finite and all_finite(learning)):
            _refuse(X)
    return LVQEpoch(
        working[: len(start), : X.shape[1]].copy(), learning[: len(omega), : X.shape[1]].copy()
    )
