"""Naive Bayes: statistics that add up over blocks of rows, estimates from them, and scores."""

from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np

from ..._kernels.bayes import naive_bayes as kernels
from ..core.blocks import fold_blocks, map_blocks, split_rows
from ..core.checks import FLOAT64, Array, readonly
from ..core.gaussian import DiagonalGaussians, diagonal_gaussians, weighted_log_densities
from ..core.moments import ClassMoments, class_moments, moment_rows, spread_out
from ..core.tuning import BLOCK_VALUES
from .categories import CategoryCounts, CategoryLookup, block_rows, count_categories
from .columns import Columns

# Scores in a block. Each passes through several temporary arrays.
MAX_BLOCK_SCORES = BLOCK_VALUES // 8


class BayesStatistics(NamedTuple):
    """The weight of each class, the counts of categories and the moments of numbers."""

    weight: Array
    counts: CategoryCounts
    moments: ClassMoments | None
    fading: float  # what these rows leave of the weight of earlier ones

    @np.errstate(over="ignore")
    def merge(self, later: "BayesStatistics") -> "BayesStatistics":
        """Return the statistics of these rows followed by the later ones."""
        weight, counts, moments, _ = self
        if (factor := later.fading) < 1:
            weight, moments = weight * factor, moments and moments.faded(factor)
            counts = counts._replace(counts=[table * factor for table in counts.counts])
        return BayesStatistics(
            weight + later.weight,
            counts.merge(later.counts),
            moments and later.moments and moments.merge(later.moments),
            self.fading * factor,
        )

    def relabelled(self, places: Array, n_classes: int) -> "BayesStatistics":
        """Return the statistics with class k at places[k] among more."""
        counts = [spread_out(table.T, 0, places, n_classes).T for table in self.counts.counts]
        return BayesStatistics(
            spread_out(self.weight, 0, places, n_classes),
            self.counts._replace(counts=counts),
            self.moments and self.moments.relabelled(places, n_classes),
            self.fading,
        )


def _by_kind(is_categorical: Array) -> tuple[list[int], list[int]]:
    return np.flatnonzero(is_categorical).tolist(), np.flatnonzero(~is_categorical).tolist()


def bayes_statistics(
    X: Any,
    y: Array,
    sample_weight: Array | None,
    *,
    n_classes: int,
    is_categorical: Array,
    forgetting: float = 1.0,
) -> BayesStatistics:
    """Summarise some rows. Each multiplies the weight of those before it by `forgetting`."""
    columns, weights = Columns.of(X), sample_weight
    n_rows = columns.shape[0]
    if forgetting < 1:
        with np.errstate(under="ignore"):
            weights = forgetting ** np.arange(n_rows - 1.0, -1, -1)
            weights *= 1 if sample_weight is None else sample_weight
    categorical, numeric = map(columns.select, _by_kind(is_categorical))

    def measure(rows: slice) -> ClassMoments:
        block_weights = None if weights is None else weights[rows]
        block = numeric.numbers(rows)
        return class_moments(block, y[rows], block_weights, n_classes=n_classes, skip_missing=True)

    counts, moments = CategoryCounts([], []), None
    if categorical.which:
        counts = count_categories(categorical, y, weights, n_classes=n_classes)
    if numeric.which:
        blocks = split_rows(n_rows, moment_rows(numeric.shape[1], n_classes))
        moments = fold_blocks(measure, blocks, ClassMoments.merge)
    weight = moments.weight if moments else np.bincount(y, weights, n_classes).astype(FLOAT64)
    return BayesStatistics(weight, counts, moments, forgetting**n_rows)


def m_estimate(counts: Array, prior: Array, m: float) -> Array:
    """Return P(i|v) for counts of shape (n_categories, n_classes)."""
    totals = counts.sum(axis=1, keepdims=True) + m
    return np.where(totals > 0, (counts + m * prior) / np.where(totals > 0, totals, 1), prior)


def class_gaussians(moments: ClassMoments, var_smoothing: float) -> tuple[Array, Array]:
    """Return the mean and the variance of each class in each column."""
    moments.check_squares()
    mean, variance = moments.overall()
    # A class with no values in a column borrows those of all classes. One that has
    # shown a single value has not shown that there are no others: it is given the
    # variance that one more row, as scattered as the whole column, would bring.
    means = np.where(moments.present > 0, moments.mean, mean)
    own = np.where(moments.scatter > 0, moments.variance, variance / (moments.present + 1))
    return means, own + var_smoothing * variance


def best_classes(scores: Array) -> Array:
    """Return ``scores.argmax(axis=1)``, which on short rows takes as long as scoring them."""
    best = np.empty(len(scores), np.intp)
    kernels.best_classes(readonly(scores, FLOAT64), best)
    return best


class BayesScorer:
    """A fitted model, in the forms that the kernels take."""

    @np.errstate(all="ignore")
    def __init__(
        self,
        statistics: BayesStatistics,
        is_categorical: Array,
        prior: Array,
        m: float,
        means: Array,
        variances: Array,
    ) -> None:
        weight, (categories, counts), moments, _ = statistics
        self._categorical, self._numeric = _by_kind(is_categorical)
        # A class without rows has no Gaussians to score with.
        self._log_prior = np.log(np.where(weight > 0, prior, 0) if moments else prior)
        self.lookup = self._gaussians = None
        if counts:
            log_factors = np.log(m_estimate(np.concatenate(counts), prior, m)) - np.log(prior)
            self.lookup = CategoryLookup(categories, np.where(prior > 0, log_factors, 0))
        if moments:
            variances = np.maximum(variances, np.finfo(float).tiny)
            self._gaussians = diagonal_gaussians(means, variances, self._log_prior)
            # A constant column says nothing of the class.
            self._gaussians.params[moments.overall()[1] == 0] = 0

    def map(
        self, X: Columns, finish: Callable[[Array], Array], *, by_evidence: bool = False
    ) -> Array:
        """Apply `finish` to the log-scores of each block of rows.

        They are log P(i) Π P(i|v) / P(i) if `by_evidence`. If not, a row's may all be
        off by one number, and are the priors if plain frequencies rule out every class.
        """
        categorical, numeric = X.select(self._categorical), X.select(self._numeric)

        def score(rows: slice) -> Array:
            scores = self._log_prior
            if self._gaussians:
                block = numeric.numbers(rows)
                scores = weighted_log_densities(block, self._gaussians)
                if by_evidence:
                    _divide_by_evidence(scores, block, self._gaussians)
            if self.lookup:
                scores = self.lookup.scores(categorical, rows) + scores
                if not by_evidence and scores.min() == -np.inf:
                    scores[np.isneginf(scores).all(axis=1)] = self._log_prior
            return finish(scores)

        n_rows, n_columns = X.shape
        max_rows = block_rows(n_columns) if self.lookup else BLOCK_VALUES // n_columns
        return map_blocks(score, n_rows, min(max_rows, MAX_BLOCK_SCORES // len(self._log_prior)))


def _divide_by_evidence(scores: Array, block: Array, gaussians: DiagonalGaussians) -> None:
    """Subtract each column's log p(x), since P(i|x) / P(i) is p(x|i) / p(x)."""
    from scipy.special import logsumexp

    for j in range(block.shape[1]):
        column = gaussians._replace(params=gaussians.params[[j]])
        scores -= logsumexp(weighted_log_densities(block[:, [j]], column), axis=1, keepdims=True)
