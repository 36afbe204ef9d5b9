"""Learning vector quantisation."""

import functools
import math
import statistics
from collections.abc import Callable
from typing import Any, Literal, NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from ..._kernels.competitive import lvq as kernels
from ..._kernels.competitive import lvq_local, lvq_matrix
from ..._kernels.competitive.lvq import LVQ1, LVQ3, OLVQ1
from ..._kernels.competitive.single_winner import LookAhead, winner_pass
from ..core.arrays import check_array
from ..core.blocks import slice_schedule, split_steps
from ..core.checks import (
    FLOAT32,
    FLOAT64,
    Array,
    all_finite,
    as_array,
    check_choice,
    check_flag,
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
from .lvq_rows import has_gaps
from .metrics import MAX_PROTOTYPES, inverse_power_of_two

LVQRule = Literal["glvq", "gmlvq", "lgmlvq", "lvq1", "olvq1", "lvq3"]
# The generalised rules have kernels of their own.
LVQ_RULES = {
    "glvq": None,
    "gmlvq": None,
    "lgmlvq": None,
    "lvq1": LVQ1,
    "olvq1": OLVQ1,
    "lvq3": LVQ3,
}
CODEBOOK_PADDING = math.lcm(DOUBLE_LANES, kernels.PARTIAL_SUMS, kernels.ROWS_IN_REGISTERS)
# Products with Ω in a step of GMLVQ, besides the projection of the prototypes once a batch.
OMEGA_PRODUCTS = 8
DIVERGED = "the prototypes diverged, or X is too large: lower learning_rate, or rescale X"


class LVQEpoch(NamedTuple):
    """What `lvq_epoch` returns.

    Attributes
    ----------
    prototypes : ndarray of float64
        The prototypes after the pass.
    state : ndarray of float64, or None
        For the next pass: OLVQ1's rates, GMLVQ's Ω, or LGMLVQ's matrices.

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
    window: float = 0.2,
    epsilon: float = 0.1,
    ignore_nan: bool = False,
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
        prototype's own rate. For the generalised rules it multiplies the gradient, and
        so has the units of a squared distance; no step goes more than half the way.
    rule : {"glvq", "gmlvq", "lgmlvq", "lvq1", "olvq1", "lvq3"}, default="glvq"
        "lvq1" moves the winner toward a row of its class and away from any other.
        "lvq3" moves the two nearest so, if just one is right and the row is in the `window`.
        "glvq" descends on f((d⁺ - d⁻) / (d⁺ + d⁻)), the squared distances being to the
        nearest prototypes of the right and of a wrong class. "gmlvq" does so with
        d = |Ω(x - w)|², and updates Ω after every 16 rows, keeping trace(ΩᵀΩ) = 1.
        "lgmlvq" has an Ω for each prototype. It finds the two prototypes for 32 rows at once,
        in float32, and then updates them and their matrices after every row.
    order : array_like of int, shape (n_steps,), optional
        The rows to visit, in turn. By default, all of them.
    steepness : float, default=0.0
        f is a sigmoid of this steepness, scaled to slope 1 at 0. 0 is the identity.
    state : array_like, optional
        From the last pass: the rates, of shape (n_prototypes,), or Ω, of shape
        (n_components, n_features), or that for each prototype.
        By default `learning_rate`, or a scaled identity.
    relevance_rate : float or array_like of shape (n_steps,), default=0.0
        Multiplies the gradient in Ω.
    window : float, default=0.2
        For "lvq3": the two distances' ratio must be above (1 - window) / (1 + window).
    epsilon : float, default=0.1
        For "lvq3": the share of the rate by which two right prototypes both approach the row.
    ignore_nan : bool, default=False
        Take NaN in X as missing: x - w is 0 in that feature, which does not move.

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
    window, epsilon = _check_share("window", window), _check_share("epsilon", epsilon)
    ignore_nan = check_flag("ignore_nan", ignore_nan)
    if code is not None and rates.max(initial=0) >= 1:
        raise ValueError(f"learning_rate must be below 1 for {rule}, but holds {rates.max():g}")
    steps = _Steps(rows, readonly(labels, FLOAT64), visits, rates, ignore_nan)
    codebook = make_codebook(start, classes)
    n_padded, width = codebook.prototypes.shape

    new_state = None
    if rule == "gmlvq":
        omega = _check_omega(state, (), n_features)
        new_state = _gmlvq_epoch(steps, omega_rates, steepness, codebook, omega)
    elif rule == "lgmlvq":
        omega = _check_omega(state, (len(start),), n_features)
        new_state = _lgmlvq_epoch(steps, omega_rates, steepness, codebook, omega)
    elif code is None:
        row = _row(width) if ignore_nan else kernels.Row(np.zeros(width), None)
        arguments = ignore_nan, codebook, steepness, row, np.empty(n_padded)
        steps.run(kernels.glvq_pass, n_padded * width, arguments)
    else:
        own_rates = np.full(len(start), rates[0] if len(rates) else 0.0)
        if rule == "olvq1" and state is not None:
            own_rates = check_vector("state", state, len(start), lowest=0).copy()
            if own_rates.max() >= 1:
                raise ValueError("state must hold rates below 1")
        if code == LVQ3 or ignore_nan:
            settings = ignore_nan, codebook, code, window, epsilon, own_rates
            scratch = _row(width), np.empty(n_padded)
            steps.run(kernels.kohonen_pass, n_padded * width, settings + scratch)
        else:
            winner_epoch(code, rows, steps.y, visits, rates, codebook, own_rates)
        new_state = own_rates if rule == "olvq1" else None
    if new_state is not None and not all_finite(new_state):
        raise ValueError(DIVERGED)
    return LVQEpoch(codebook.prototypes[: len(start), :n_features].copy(), new_state)


class _Steps(NamedTuple):
    """The checked arguments that every rule's pass takes."""

    X: Array
    y: Array
    order: Array
    rates: Array
    ignore_nan: bool = False

    def run(
        self, kernel: Callable[..., bool], step_work: int, arguments: Any, *more_rates: Array
    ) -> None:
        """Call a kernel on short runs of steps, which cut no rule's batch."""
        X = self.X
        for steps in split_steps(len(self.order), step_work, lvq_local.LOCAL_BATCH):
            rates = [slice_schedule(rates, steps) for rates in (self.rates, *more_rates)]
            if not kernel(X, self.y, self.order[steps], *rates, *arguments):
                if self.ignore_nan and has_gaps(X):
                    raise ValueError(DIVERGED)
                refuse_non_finite(X, DIVERGED)


def _check_share(name: str, value: object) -> float:
    if (share := check_number(name, value, 0)) > 1:
        raise ValueError(f"{name} must be at most 1, not {value}")
    return share


def _check_omega(state: ArrayLike | None, leading: tuple[int, ...], n_features: int) -> Array:
    if state is None:
        return np.tile(np.eye(n_features) / n_features**0.5, (*leading, 1, 1))
    omega = as_array("state", state, len(leading) + 2)
    if omega.shape[:-2] != leading or omega.size == 0:
        raise ValueError(f"state is empty, or lacks a matrix for each prototype: {omega.shape}")
    return check_parameters("state", omega.reshape(-1, omega.shape[-1]), n_features).reshape(
        omega.shape
    )


def _zeros(*shape: int, dtype: np.dtype = FLOAT64) -> Array:
    zeros = aligned_empty(shape, dtype)
    zeros.fill(0)
    return zeros


def _row(*shape: int) -> kernels.Row:
    parts = _zeros(2, *shape)
    parts[1] = 1
    return kernels.Row(parts[0], parts[1])


def _padded_rows(matrix: Array) -> Array:
    *leading, n_rows, n_columns = matrix.shape
    copy = _zeros(
        *leading, round_up(n_rows, CODEBOOK_PADDING), round_up(n_columns, CODEBOOK_PADDING)
    )
    copy[..., :n_rows, :n_columns] = matrix
    return copy


def make_codebook(prototypes: Array, classes: Array) -> kernels.Codebook:
    """Return a padded copy for the kernels to train."""
    return kernels.Codebook(
        _padded_rows(prototypes), padded(classes, CODEBOOK_PADDING, FLOAT64, np.nan)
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
    kernel, arguments = functools.partial(winner_pass, rule), (codebook, state, workspace)
    _Steps(X, y, order, rates).run(kernel, codebook.prototypes.size, arguments)


def _gmlvq_epoch(
    steps: _Steps, omega_rates: Array, steepness: float, codebook: kernels.Codebook, start: Array
) -> Array:
    """Train the codebook, and return the new Ω."""
    omega, n_prototypes = _padded_rows(start), len(codebook.prototypes)
    (rank, width), batch = omega.shape, lvq_matrix.RELEVANCE_BATCH
    relevance = lvq_matrix.Relevance(
        omega, _zeros(width, rank), _zeros(rank, width), _zeros(n_prototypes, rank)
    )
    plain, projected = (
        lvq_matrix.RelevanceWorkspace(_row(batch, n), _zeros(2 * batch, n), _zeros(2, n))
        for n in (width, rank)
    )
    known_images = _zeros(n_prototypes, rank) if steps.ignore_nan else None
    scratch = plain, projected, np.empty(n_prototypes), known_images
    work = omega.size * (OMEGA_PRODUCTS + n_prototypes // (1 if steps.ignore_nan else batch))
    arguments = codebook, steepness, relevance, *scratch
    steps.run(lvq_matrix.relevance_pass, work, arguments, omega_rates)
    return omega[: len(start), : start.shape[1]].copy()


def _lgmlvq_epoch(
    steps: _Steps, omega_rates: Array, steepness: float, codebook: kernels.Codebook, start: Array
) -> Array:
    """Train the codebook, and return the new matrices."""
    omega, batch = _padded_rows(start), lvq_local.LOCAL_BATCH
    (count, n_components, n_features), (_, rank, width) = start.shape, omega.shape
    rounded = _zeros(
        count, round_up(n_components, lvq_local.LOCAL_COMPONENTS), width, dtype=FLOAT32
    )
    with np.errstate(over="ignore"):
        rounded[:] = omega[:, : rounded.shape[1]]
        traces = np.einsum("pcf,pcf->p", omega, omega)
        gaps = np.abs(np.diff(codebook.prototypes[:count], axis=0)).max(axis=1)
    scale = inverse_power_of_two(statistics.median_low(gaps[gaps > 0].tolist() or [1.0]))
    workspace = lvq_local.LocalWorkspace(
        rows=_row(batch, width),
        columns=_row(width, batch),
        panel=_zeros(n_features, batch, dtype=FLOAT32),
        labels=_zeros(batch, dtype=FLOAT32),
        movers=_zeros(2, batch, dtype=FLOAT32),
        diffs=_zeros(2, width),
        images=_zeros(2, rank),
        direction=_zeros(width),
    )
    metrics = lvq_local.LocalMetrics(omega, rounded, traces, scale)
    arguments = codebook, steepness, steps.ignore_nan, metrics, workspace
    steps.run(lvq_local.local_pass, omega.size, arguments, omega_rates)
    return omega[:, :n_components, :n_features].copy()
