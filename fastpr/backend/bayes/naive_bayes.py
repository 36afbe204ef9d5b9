"""Naive Bayes: statistics that add up over blocks of rows, estimates from them, and scores."""

import functools
from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np

from ..._kernels.bayes import naive_bayes as kernels
from ..core.arrays import dense_rows
from ..core.blocks import fold_blocks, map_blocks, split_rows
from ..core.checks import FLOAT64, Array, readonly
from ..core.gaussian import DiagonalGaussians, diagonal_gaussians, weighted_log_densities
from ..core.moments import ClassMoments, class_moments, moment_rows, spread_out
from ..core.tuning import BLOCK_VALUES
from .categories import CategoryCounts, RunningCounts, block_rows, count_columns
from .columns import Columns
from .lookup import CategoryLookup, CountSearch

# Scores in a block. Each passes through several temporary arrays.
MAX_BLOCK_SCORES = BLOCK_VALUES // 8
# Up to so many counts, every category's scores are worked out beforehand.
MAX_LOOKUP_SCORES = 8 * BLOCK_VALUES


class BayesStatistics(NamedTuple):
    """The weight of each class, the counts of categories and the moments of numbers."""

    weight: Array
    n_rows: float  # those with any weight, less what is forgotten
    counts: RunningCounts
    moments: ClassMoments | None
    fading: float = 1.0  # what these rows leave of the weight of earlier ones
    number_type: str = FLOAT64.char  # of the latest rows, which says how they were rounded

    @property
    def row_weight(self) -> float:
        """What smoothing takes for one row: 1, or the mean weight if that is less."""
        return min(float(self.weight.sum()) / self.n_rows, 1.0)

    @np.errstate(over="ignore")
    def merge(self, later: "BayesStatistics") -> "BayesStatistics":
        """Return the statistics of these rows followed by the later ones."""
        moments, factor = self.moments, later.fading
        if moments and factor < 1:
            moments = moments.faded(factor)
        return BayesStatistics(
            self.weight * factor + later.weight,
            self.n_rows * factor + later.n_rows,
            self.counts.merge(later.counts, factor),
            moments and later.moments and moments.merge(later.moments),
            self.fading * factor,
            later.number_type,
        )

    def relabelled(self, places: Array, n_classes: int) -> "BayesStatistics":
        """Return the statistics with class k at places[k] among more."""
        return self._replace(
            weight=spread_out(self.weight, 0, places, n_classes),
            counts=self.counts.relabelled(places, n_classes),
            moments=self.moments and self.moments.relabelled(places, n_classes),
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
    n_counted = float(n_rows if weights is None else np.count_nonzero(weights))
    if forgetting < 1:
        with np.errstate(under="ignore"):
            left = forgetting ** np.arange(n_rows - 1.0, -1, -1)
            weights = left if sample_weight is None else left * sample_weight
        n_counted = float(left[weights > 0].sum())
    categorical, numeric = map(columns.select, _by_kind(is_categorical))

    def measure(rows: slice) -> ClassMoments:
        block_weights = None if weights is None else weights[rows]
        block = numeric.numbers(rows)
        try:
            return class_moments(
                block, y[rows], block_weights, n_classes=n_classes, skip_missing=True
            )
        except ValueError:
            numeric.refuse_infinity(block)
            raise

    counts, moments, number_type = CategoryCounts([], []), None, FLOAT64
    if categorical.which:
        counts = count_columns(categorical, y, weights, n_classes)
    if numeric.which:
        blocks = split_rows(n_rows, moment_rows(numeric.shape[1], n_classes))
        moments = fold_blocks(measure, blocks, ClassMoments.merge)
        number_type = numeric.numbers(slice(1)).dtype
    weight = moments.weight if moments else np.bincount(y, weights, n_classes).astype(FLOAT64)
    return BayesStatistics(
        weight, n_counted, RunningCounts((counts,)), moments, forgetting**n_rows, number_type.char
    )


class MEstimate(NamedTuple):
    """Turns counts of shape (n_categories, n_classes) into probabilities."""

    m: float  # as a weight
    prior: Array  # P(i) among the rows that were counted

    def probabilities(self, counts: Array, column: Any, prior: Array) -> Array:
        """Return P(i|v), in a population whose classes have this `prior`."""
        totals = counts.sum(axis=1, keepdims=True) + self.m
        found = counts + self.m * self.prior
        if not np.array_equal(prior, self.prior):
            found *= prior / np.where(self.prior > 0, self.prior, 1)
            totals = found.sum(axis=1, keepdims=True)
        return _shares(found, totals, prior)


class LaplaceEstimate(NamedTuple):
    """Does the same by adding `alpha` to every count, for P(v|i)."""

    alpha: float  # as a weight
    totals: Array  # (n_columns, n_classes): the sums of the counts after that

    @classmethod
    def of(cls, alpha: float, counts: RunningCounts) -> "LaplaceEstimate":
        """Return the estimate for these counts."""
        tables = counts.total().counts
        return cls(alpha, np.array([one.sum(axis=0) + alpha * one.shape[0] for one in tables]))

    def probabilities(self, counts: Array, column: Any, prior: Array) -> Array:
        """Return P(i|v) for counts of one `column`, or of one for each row."""
        found = _shares(counts + self.alpha, self.totals[column], 0) * prior
        return _shares(found, found.sum(axis=1, keepdims=True), prior)


Estimate = MEstimate | LaplaceEstimate


def _shares(parts: Array, totals: Array, otherwise: Array | float) -> Array:
    return np.where(totals > 0, parts / np.where(totals > 0, totals, 1), otherwise)


@np.errstate(all="ignore")
def _log_factors(estimate: Estimate, prior: Array, counts: Array, column: Any) -> Array:
    """Return log P(i|v) / P(i)."""
    probabilities = estimate.probabilities(counts, column, prior)
    return np.where(prior > 0, np.log(probabilities) - np.log(prior), 0)


def class_gaussians(
    moments: ClassMoments, var_smoothing: float, row_weight: float
) -> tuple[Array, Array]:
    """Return the mean and the variance of each class in each column."""
    moments.check_squares()
    mean, variance = moments.overall()
    # A class with no values in a column borrows those of all classes. One that has
    # shown a single value has not shown that there are no others: it is given the
    # variance that one more row, as scattered as the whole column, would bring.
    means = np.where(moments.present > 0, moments.mean, mean)
    unproven = variance / (moments.present / row_weight + 1)
    own = np.where(moments.scatter > 0, moments.variance, unproven)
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
        estimate: Estimate,
        prior: Array,
        means: Array,
        variances: Array,
    ) -> None:
        self._categorical, self._numeric = _by_kind(is_categorical)
        # A class without rows has no Gaussians to score with.
        has_rows = statistics.weight > 0
        self._log_prior = np.log(np.where(has_rows, prior, 0) if self._numeric else prior)
        self.lookup: CategoryLookup | CountSearch | None = None
        self._gaussians = None
        if self._categorical:
            score = functools.partial(_log_factors, estimate, prior)
            self.lookup = _lookup(statistics.counts, score)
        if self._numeric:
            floored = np.maximum(variances, np.finfo(float).tiny)
            self._gaussians = diagonal_gaussians(means, floored, self._log_prior)
            # A constant column says nothing of the class.
            self._gaussians.params[~variances.any(axis=0)] = 0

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
                try:
                    scores = weighted_log_densities(block, self._gaussians)
                except ValueError:
                    numeric.refuse_infinity(block)
                    raise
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


def _lookup(counts: RunningCounts, score: Callable[..., Array]) -> CategoryLookup | CountSearch:
    if len(counts.runs) > 1 or counts.runs[0].size > MAX_LOOKUP_SCORES:
        return CountSearch(counts, score)
    categories, tables = counts.total()
    stacked = np.concatenate([dense_rows(table, slice(None)) for table in tables])
    columns = np.repeat(np.arange(len(tables)), list(map(len, categories)))
    return CategoryLookup(categories, score(stacked, columns), check_types=True)


def _divide_by_evidence(scores: Array, block: Array, gaussians: DiagonalGaussians) -> None:
    """Subtract each column's log p(x), since P(i|x) / P(i) is p(x|i) / p(x)."""
    from scipy.special import logsumexp

    for j in range(block.shape[1]):
        column = gaussians._replace(params=gaussians.params[[j]])
        scores -= logsumexp(weighted_log_densities(block[:, [j]], column), axis=1, keepdims=True)
