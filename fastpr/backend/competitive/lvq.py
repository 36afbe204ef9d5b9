"""Learning vector quantisation."""

import math
from typing import Any, Literal, NamedTuple, NoReturn

import numpy as np
from numpy.typing import ArrayLike

from ..._kernels.competitive import lvq as kernels
from ..._kernels.competitive.metrics import EUCLIDEAN
from ..._kernels.competitive.single_winner import LVQ1, OLVQ1, LookAhead, winner_pass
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
    check_schedule,
    check_vector,
    readonly,
    refuse_non_finite,
)
from ..core.layout import DOUBLE_LANES, aligned_empty, padded, round_up
from .metrics import MAX_PROTOTYPES
from .pairwise import map_distances

LVQRule = Literal["glvq", "gmlvq", "lvq1", "olvq1"]
# The generalised rules move two prototypes, and have kernels of their own.
LVQ_RULES = {"glvq": None, "gmlvq": None, "lvq1": LVQ1, "olvq1": OLVQ1}
CODEBOOK_PADDING = math.lcm(DOUBLE_LANES, kernels.PARTIAL_SUMS, kernels.ROWS_IN_REGISTERS)
# Products with Ω in a step of GMLVQ, besides the projection of the prototypes once a batch.
OMEGA_PRODUCTS = 8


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
    code = check_choice("rule", rule, LVQ_RULES)
    rows = check_array("X", X)
    n_features = rows.shape[1]
    start = check_parameters("prototypes", prototypes, n_features)
    classes = check_indices("prototype_labels", prototype_labels, MAX_PROTOTYPES, len(start))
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
    data, codebook = (rows, readonly(labels, FLOAT64), visits), make_codebook(start, classes)

    new_state = None
    if rule == "gmlvq":
        omega = np.eye(n_features) / n_features**0.5 if state is None else state
        omega = check_parameters("state", omega, n_features)
        new_state = _gmlvq_epoch(*data, rates, omega_rates, steepness, codebook, omega)
    elif code is None:
        _glvq_epoch(*data, rates, steepness, codebook)
    else:
        own_rates = np.full(len(start), rates[0] if len(rates) else 0.0)
        if rule == "olvq1" and state is not None:
            own_rates = check_vector("state", state, len(start), lowest=0).copy()
            if own_rates.max() >= 1:
                raise ValueError("state must hold rates below 1")
        winner_epoch(code, *data, rates, codebook, own_rates)
        new_state = own_rates if rule == "olvq1" else None
    return LVQEpoch(codebook.prototypes[: len(start), :n_features].copy(), new_state)


def class_margins(X: Array, prototypes: Array, prototype_labels: Array, n_classes: int) -> Array:
    """Return GLVQ's (d⁻ - d⁺) / (d⁻ + d⁺) for each row and class; -1 if it has no prototype."""
    exact = check_parameters("prototypes", prototypes, X.shape[1], FLOAT64)
    classes = check_indices("prototype_labels", prototype_labels, n_classes, len(exact))
    margins = np.full((len(X), n_classes), np.inf)
    map_distances(
        lambda rows, matrix: kernels.fill_margins(matrix, classes, margins[rows]),
        X,
        exact,
        EUCLIDEAN,
    )
    return margins


def _zeros(n_rows: int, n_columns: int) -> Array:
    zeros = aligned_empty((n_rows, n_columns), FLOAT64)
    zeros.fill(0)
    return zeros


def _padded_rows(matrix: Array) -> Array:
    n_rows, n_columns = matrix.shape
    copy = _zeros(round_up(n_rows, CODEBOOK_PADDING), round_up(n_columns, CODEBOOK_PADDING))
    copy[:n_rows, :n_columns] = matrix
    return copy


def make_codebook(prototypes: Array, classes: Array) -> kernels.Codebook:
    """Return a padded copy for the kernels to train."""
    return kernels.Codebook(
        _padded_rows(prototypes), padded(classes, CODEBOOK_PADDING, FLOAT64, np.nan)
    )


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
    codebook: kernels.Codebook,
    state: Array,
) -> None:
    """Run `winner_pass` on checked arguments. It writes `codebook` and `state`."""
    n_prototypes, n_features = codebook.prototypes.shape
    scratch = _zeros(n_features + n_prototypes + 1, DOUBLE_LANES)
    workspace = LookAhead(scratch[:n_features], scratch[n_features:])
    for steps in split_steps(len(order), codebook.prototypes.size):
        schedule = order[steps], slice_schedule(rates, steps)
        if not winner_pass(rule, X, y, *schedule, codebook, state, workspace):
            _refuse(X)


def _glvq_epoch(
    X: Array, y: Array, order: Array, rates: Array, steepness: float, codebook: kernels.Codebook
) -> None:
    n_prototypes, n_features = codebook.prototypes.shape
    x, distances = np.zeros(n_features), np.empty(n_prototypes)
    for steps in split_steps(len(order), codebook.prototypes.size):
        schedule = order[steps], slice_schedule(rates, steps)
        if not kernels.glvq_pass(X, y, *schedule, steepness, codebook, x, distances):
            _refuse(X)


def _gmlvq_epoch(
    X: Array,
    y: Array,
    order: Array,
    rates: Array,
    omega_rates: Array,
    steepness: float,
    codebook: kernels.Codebook,
    start: Array,
) -> Array:
    """Train the codebook, and return the new Ω."""
    omega, n_prototypes, batch = (
        _padded_rows(start),
        len(codebook.prototypes),
        kernels.RELEVANCE_BATCH,
    )
    rank, width = omega.shape
    relevance = kernels.Relevance(
        omega, _zeros(width, rank), _zeros(rank, width), _zeros(n_prototypes, rank)
    )
    plain, projected = (
        kernels.RelevanceWorkspace(_zeros(batch, n), _zeros(2 * batch, n), _zeros(2, n))
        for n in (width, rank)
    )
    scratch = plain, projected, np.empty(n_prototypes)
    step_work = omega.size * (OMEGA_PRODUCTS + n_prototypes // batch)
    for steps in split_steps(len(order), step_work, batch):
        schedules = slice_schedule(rates, steps), slice_schedule(omega_rates, steps)
        finite = kernels.relevance_pass(
            X, y, order[steps], schedules, steepness, codebook, relevance, *scratch
        )
        if not (finite and all_finite(omega)):
            _refuse(X)
    return omega[: len(start), : X.shape[1]].copy()
