"""From authors' scores to probabilities, at any length of text.

`lengths` are logarithms of a text's length over that of a training chunk, and at most 0.
"""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np
from scipy.special import expit, log_expit

from ..core.checks import Array
from ..core.matmul import log_softmax, softmax

# The share of texts that are taken to defy their scores, which keeps any slope finite.
LABEL_NOISE = 0.01
# A fit also needs the scores of these fractions of some chunks, to learn what length does.
EXCERPT_DIVISORS = (4, 16)


class HeldOut(NamedTuple):
    """Texts that were scored by models which had not seen their works."""

    scores: Array  # (n_texts, n_authors)
    labels: Array
    lengths: Array
    weights: Array  # how many independent observations each is worth


class Calibration(NamedTuple):
    """Each pair is a logarithm at a chunk's length, and the power of the length that it follows.

    The defaults suit French novels, fan fiction and news alike, and are the prior of a fit.
    """

    sharpness: float = 2.5  # multiplies the scores, before the softmax
    sharpness_power: float = 0.25
    threshold: float = -1.15  # the best score at which an outsider is as likely as a candidate
    threshold_power: float = 0.25
    slope: float = 2.4  # of the log-odds of a candidate, against the best score
    slope_power: float = 0.15

    def logits(self, scores: Array, lengths: Array) -> Array:
        """Return the authors' log-probabilities, but for a constant in each row."""
        # Below the lengths that were tried, evidence is taken to fade with the root of the length.
        untried = np.minimum(lengths + np.log(max(EXCERPT_DIVISORS)), 0)
        return (
            scores * np.exp(self.sharpness + self.sharpness_power * lengths + untried / 2)[:, None]
        )

    def log_odds(self, best: Array, lengths: Array) -> Array:
        """Return the log-odds that a candidate wrote each text, from even odds beforehand."""
        threshold = np.exp(self.threshold + self.threshold_power * lengths)
        return (best - threshold) * np.exp(self.slope + self.slope_power * lengths)

    def probabilities(self, scores: Array, lengths: Array) -> tuple[Array, Array]:
        """Return each author's probability if a candidate wrote the text, and that of the if."""
        return softmax(self.logits(scores, lengths)), expit(
            self.log_odds(scores.max(axis=1), lengths)
        )


# The standard deviation of each field's prior.
SPREAD = np.array([0.5, 0.1, 0.5, 0.1, 0.5, 0.1])


def fit_calibration(candidates: HeldOut, outsiders: HeldOut) -> Calibration:
    """Return the likeliest calibration. `outsiders` need only their best score."""
    scores, labels, lengths, weights = candidates
    targets = np.full(scores.shape, LABEL_NOISE / scores.shape[1])
    targets[np.arange(len(labels)), labels] += 1 - LABEL_NOISE
    targets *= weights[:, None]
    sides = [
        (
            sign,
            side.scores.max(axis=1),
            side.lengths,
            side.weights * weights.sum() / side.weights.sum(),
        )
        for sign, side in ((1, candidates), (-1, outsiders))
    ]

    def closed_loss(trial: Calibration) -> float:
        return -(targets * log_softmax(trial.logits(scores, lengths))).sum()

    def open_loss(trial: Calibration) -> float:
        loss = 0.0
        for sign, best, own_lengths, own_weights in sides:
            odds = sign * trial.log_odds(best, own_lengths)
            loss -= (own_weights * (log_expit(odds) - LABEL_NOISE * odds)).sum()
        return loss

    return _minimize(open_loss, _minimize(closed_loss, Calibration(), slice(2)), slice(2, None))


def _minimize(loss: Callable[[Calibration], float], start: Calibration, free: slice) -> Calibration:
    from scipy.optimize import minimize

    def moved(steps: Array) -> Calibration:
        values = np.array(start)
        values[free] += steps * SPREAD[free]
        return Calibration(*values.tolist())

    steps = np.zeros(len(SPREAD[free]))
    result = minimize(
        lambda steps: loss(moved(steps)) + np.square(steps).sum() / 2,
        steps,
        bounds=[(-6, 6)] * len(steps),
    )
    return moved(result.x)
