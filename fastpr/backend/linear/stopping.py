"""When the perceptron gives up: once it makes no progress, and the rows have no clear margin.

Weights of length 1 with margin γ score every possible correction at least γ, and so
every weighted mean of corrections too (Novikoff's argument). One such mean that is
shorter than γ rules them out.
"""

import math

import numpy as np

from ..core.blas import serial_blas
from ..core.blocks import map_blocks
from ..core.checks import Array
from ..core.matmul import linear_scores
from ..core.moments import Moments
from ..core.tuning import BLOCK_VALUES
from .perceptron import PerceptronTrainer
from .wolfe import gram_matrix, min_norm_point

# A margin worth waiting for, as a share of the rows' typical length.
CLEAR_MARGIN = 0.002
# By then an average of the weights has settled, and more epochs serve only to separate.
MIN_EPOCHS_BEFORE_PROOF = 32
# A proof may need a correction for each weight, and its cost grows with the cube of that.
MAX_PROOF_WEIGHTS = 512
# Each round of the search adds so many corrections for each weight.
MAX_PROOF_ROUNDS, CORRECTIONS_PER_WEIGHT = 8, 2
# A proof from fewer corrections shows that the rows span few dimensions. There the rule
# often happens on a far thinner margin, so the proof must rule that out too.
MIN_PROOF_CORRECTIONS = 24
# Finding the margins of a block of rows takes about so many arrays of its size.
MARGIN_TEMPORARIES = 8


class Plateau:
    """Tells when a value has not fallen to a new low, by `min_gain`, `patience` times in a row."""

    def __init__(self, min_gain: float, patience: int) -> None:
        self._min_gain, self._patience = min_gain, patience
        self._lowest, self._n_no_change = math.inf, 0

    def is_reached(self, value: float) -> bool:
        """Take in the next value."""
        gained = value < self._lowest - self._min_gain
        self._n_no_change = 0 if gained else self._n_no_change + 1
        self._lowest = min(self._lowest, value)
        return self._n_no_change >= self._patience


class EarlyStopping:
    """Tells when more epochs are of no use.

    Errors often stop falling long before separable data is separated, so that alone is
    no reason to stop. Many corrections that add up to a small move are a proof that there
    is no clear margin. Where errors are few that takes long, so one is also searched for.
    """

    def __init__(
        self, trainer: PerceptronTrainer, start: Array, moments: Moments, tol: float, patience: int
    ) -> None:
        self._trainer, self._plateau = trainer, Plateau(tol * moments.weight, patience)
        radius = trainer.scaling.radius(moments)
        # With many classes, a correction moves two vectors of the many in one norm.
        self._margin = CLEAR_MARGIN * radius * min(1, 2 / math.sqrt(len(start)))
        self._n_epochs = 0
        self._checkpoint, self._errors_since = start, 0.0
        self._proved = self._searched = False

    def update(self, errors: float, weights: Array, average: Array | None, rows: Array) -> bool:
        """Take in an epoch that made some errors on `rows`, and tell whether to stop.

        The search for a proof is made once, from the `average` weights if there are any.
        """
        self._n_epochs += 1
        self._errors_since += errors
        if not self._proved:
            move = (weights - self._checkpoint) / self._errors_since / self._trainer.rate
            self._proved = float(np.vdot(move, move)) < self._margin**2
            if self._n_epochs.bit_count() == 1:  # forget the large early moves
                self._checkpoint, self._errors_since = weights, 0.0
        if not self._plateau.is_reached(errors):
            return False
        is_due = self._n_epochs >= MIN_EPOCHS_BEFORE_PROOF and not self._searched
        if is_due and average is not None and not self._proved:
            self._proved = lacks_margin(self._trainer, rows, average, self._margin)
            self._searched = True
        return self._proved


@np.errstate(all="ignore")
def lacks_margin(trainer: PerceptronTrainer, rows: Array, weights: Array, margin: float) -> bool:
    """Search for a mean of corrections shorter than `margin`, from the worst rows of `weights`."""
    if weights.size > MAX_PROOF_WEIGHTS:
        return False

    X, y, scaling = trainer.X, trainer.y, trainer.scaling
    n_new = min(CORRECTIONS_PER_WEIGHT * weights.size, len(rows))
    block_rows = BLOCK_VALUES // MARGIN_TEMPORARIES // sum(weights.shape)
    support = np.empty((0, weights.size))

    def signs_and_margins(chosen: Array) -> tuple[Array, Array]:
        """Return the sign with which each row would correct each vector, and the row's margin."""
        scores, own = linear_scores(X[chosen], coef, intercept), y[chosen, None]
        if len(weights) == 1:
            signs = 2.0 * own - 1
        else:
            classes = np.arange(len(weights))
            rivals = np.where(classes == own, -np.inf, scores).argmax(axis=1, keepdims=True)
            signs = 1.0 * (classes == own) - (classes == rivals)
        return signs, np.einsum("ik,ik->i", signs, scores)

    with serial_blas():
        for _ in range(MAX_PROOF_ROUNDS):
            coef, intercept = scaling.unscale(weights)
            margins = map_blocks(lambda at: signs_and_margins(rows[at])[1], len(rows), block_rows)
            if margins.min() >= margin * np.linalg.norm(weights):
                break
            worst = rows[margins.argpartition(n_new - 1)[:n_new]]
            z = np.column_stack(
                [scaling.transform(X, worst), np.full(n_new, scaling.fit_intercept)]
            )
            new = signs_and_margins(worst)[0][:, :, None] * z[:, None]
            corrections = np.concatenate([support, new.reshape(n_new, -1)])
            shares = shortest_mean(corrections)
            support = corrections[shares > 0]
            weights = (shares @ corrections).reshape(weights.shape)
            length = np.linalg.norm(weights)
            if length < margin * min(1, len(support) / MIN_PROOF_CORRECTIONS) ** 2:
                return True
            if not np.isfinite(length):
                break
    return False


def shortest_mean(points: Array) -> Array:
    """Return each point's share in their shortest weighted mean, or as near as rounding allows."""
    n, gram = len(points), gram_matrix(points)
    gram *= n / gram.trace()
    alpha, _, _ = min_norm_point(gram, np.full(n, -1), np.empty(0), min(points.shape) + 1, 0.0, 0)
    shares = np.maximum(alpha, 0)
    return shares / shares.sum()
