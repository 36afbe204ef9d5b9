"""Naive Bayes for categories and numbers in one table."""

import functools
import numbers
from collections.abc import Callable, Sequence
from typing import Any, Literal

import numpy as np
from scipy.special import logsumexp
from sklearn.utils.validation import check_is_fitted

from ..backend.bayes import (
    BayesStatistics,
    Columns,
    Lookup,
    bayes_statistics,
    block_rows,
    make_bells,
    score_bells,
)
from ..backend.core import (
    BLOCK_VALUES,
    Array,
    ClassMoments,
    best_columns,
    check_choice,
    check_integer,
    check_number,
    log_softmax,
    map_blocks,
    softmax,
)
from ..core._streaming import BlockClassifier, Summariser
from ..core._validation import blockwise, check_columns


class NaiveBayes(BlockClassifier):
    """Naive Bayes with the m-estimate for categories, and Gaussians for numbers.

    Class i scores P(i) · Π P(i|v) / P(i) over a row's values v. A value that is
    missing (None or NaN) or was never seen gives a factor of 1.

    Parameters
    ----------
    m : float, default=2.0
        P(i|v) is estimated as if m more rows had the value v, with classes in the
        proportions P(i). 0 gives plain frequencies.
    categorical : "auto", "all" or list, default="auto"
        "auto" takes strings, booleans and pandas categoricals for categories, but not
        integers. A list adds more columns: by name, by number or as a mask.
    forgetting : float, optional
        Above 0 and at most 1. Each new row multiplies the weight of all earlier rows
        by this, so about 1 / (1 - forgetting) rows are remembered.
    var_smoothing : float, default=1e-9
        The share of a column's own variance that is added to its variance in each class.

    Attributes
    ----------
    classes_, class_count_, class_prior_ : ndarray of shape (n_classes,)
        The sorted labels, the weight of their rows, and P(i).
    is_categorical_ : ndarray of bool, shape (n_features,)
        Which columns hold categories.
    categories_ : list of lists
        The sorted values of each of those columns.
    category_count_ : list of ndarray of shape (n_classes, n_categories)
        The weight of the rows that have each class and value.
    theta_, var_ : ndarray of shape (n_classes, n_other_columns)
        The means and variances of the other columns.
    n_features_in_ : int
        The number of columns.
    feature_names_in_ : ndarray of str
        Their names, if X had any.

    Examples
    --------
    >>> from fastpr import NaiveBayes
    >>> X = [["sun", 25.0], ["sun", 21.0], ["rain", 12.0], [None, 9.0]]
    >>> model = NaiveBayes().fit(X, ["out", "out", "in", "in"])
    >>> model.predict([["snow", 2.0], ["sun", None]]).tolist()
    ['in', 'out']
    >>> model.table(0)["sun"]
    {'in': 0.25, 'out': 0.75}
    """

    n_features_in_: int
    is_categorical_: Array
    _min_classes = 1

    def __init__(
        self,
        *,
        m: float = 2.0,
        categorical: Literal["auto", "all"] | Sequence[int | str] = "auto",
        forgetting: float | None = None,
        var_smoothing: float = 1e-9,
    ) -> None:
        self.m = m
        self.categorical = categorical
        self.forgetting = forgetting
        self.var_smoothing = var_smoothing

    @blockwise
    def predict(self, X: Any) -> Array:
        """Return the class that scores highest, or the first of those that tie.

        Parameters
        ----------
        X : array_like or DataFrame of shape (n_rows, n_features)
            The rows.

        Returns
        -------
        ndarray of shape (n_rows,)
            Labels from `classes_`.
        """
        return self._map(X, lambda scores: self.classes_[best_columns(self._possible(scores))])

    @blockwise
    def predict_proba(self, X: Any) -> Array:
        """Return `class_scores` scaled to sum to one, or the priors where all are 0."""
        return self._map(X, lambda scores: softmax(self._possible(scores)))

    @blockwise
    def predict_log_proba(self, X: Any) -> Array:
        """Return the logarithms of `predict_proba`, without its underflow."""
        return self._map(X, lambda scores: log_softmax(self._possible(scores)))

    @blockwise
    def class_scores(self, X: Any) -> Array:
        """Return P(i) · Π P(i|v) / P(i), not normalised.

        With hundreds of columns these may reach 0 or infinity; `predict_proba` does not.

        Parameters
        ----------
        X : array_like or DataFrame of shape (n_rows, n_features)
            The rows.

        Returns
        -------
        ndarray of shape (n_rows, n_classes)
            In the order of `classes_`.
        """
        return self._map(X, np.errstate(over="ignore")(np.exp), by_evidence=True)

    def table(self, column: int | str) -> dict[Any, dict[Any, float]]:
        """Return what was learned about one column.

        Parameters
        ----------
        column : int or str
            Its number or name.

        Returns
        -------
        dict
            For categories, ``table[v][i]`` is P(i|v). For numbers, the keys are
            "mean" and "variance". `pandas.DataFrame` prints either as a table.
        """
        check_is_fitted(self)
        index = self._position("column", column)
        keys: list[Any]
        if self.is_categorical_[index]:
            at = self._named.index(index)
            keys, rows = self.categories_[at], self._posteriors(self.category_count_[at].T)
        else:
            at = self._measured.index(index)
            keys, rows = ["mean", "variance"], np.array([self.theta_[:, at], self.var_[:, at]])
        labels = self.classes_.tolist()
        return {
            key: dict(zip(labels, row, strict=True))
            for key, row in zip(keys, rows.tolist(), strict=True)
        }

    def _position(self, name: str, column: Any) -> int:
        if not isinstance(column, str):
            count = self.n_features_in_
            return check_integer(name, column, -count, count - 1) % count
        names = list(getattr(self, "feature_names_in_", []))
        if column not in names:
            raise ValueError(f"{name} names {column!r}, but X has no column of that name")
        return names.index(column)

    def _validate_X(self, X: Any, *, reset: bool) -> Columns:
        table = Columns.of(X)
        check_columns(self, X, table.shape[1], reset=reset)
        if table.shape[0] == 0:
            raise ValueError("X has 0 rows, but at least one is required")
        if reset:
            self.is_categorical_ = self._find_categories(table)
            self._named: list[int] = np.flatnonzero(self.is_categorical_).tolist()
            self._measured: list[int] = np.flatnonzero(~self.is_categorical_).tolist()
        return table

    def _find_categories(self, table: Columns) -> Array:
        chosen: Any = self.categorical
        if isinstance(chosen, str):
            if check_choice("categorical", chosen, {"auto": False, "all": True}):
                return np.ones(table.shape[1], bool)
            chosen = []
        if isinstance(chosen, numbers.Number) or not np.iterable(chosen):
            raise TypeError(f"categorical must be 'auto', 'all' or a list, not {chosen!r}")
        mask, chosen = table.hold_categories(), list(chosen)
        if chosen and all(isinstance(entry, bool | np.bool_) for entry in chosen):
            if len(chosen) != len(mask):
                raise ValueError(f"categorical, as a mask, must have length {len(mask)}")
            return mask | chosen
        mask[[self._position("categorical", column) for column in chosen]] = True
        return mask

    def _summariser(self) -> Summariser:
        kept: Any = 1 if self.forgetting is None else self.forgetting
        if check_number("forgetting", kept, 0, strict=True) > 1:
            raise ValueError(f"forgetting must be at most 1, not {kept}")
        check_number("m", self.m, 0)
        check_number("var_smoothing", self.var_smoothing, 0)
        summarise: Any = bayes_statistics
        return functools.partial(
            summarise,
            n_classes=len(self.classes_),
            columns=(self._named, self._measured),
            forgetting=float(kept),
        )

    @np.errstate(all="ignore")
    def _update(self, statistics: BayesStatistics) -> None:
        weight, (categories, counts), moments, _ = statistics
        if not 0 < weight.sum() < np.inf:
            raise ValueError("sample_weight is too large or too small to add up in float64")
        self._m = float(self.m)
        smoothed = weight + (self._m > 0)
        self.class_count_, self.class_prior_ = weight, smoothed / smoothed.sum()
        # A class without rows has no Gaussians to score with.
        possible = (weight if moments else smoothed) > 0
        self._log_prior = np.log(np.where(possible, self.class_prior_, 0))

        self.categories_, self.category_count_ = categories, [table.T for table in counts]
        self._lookup = None
        if counts:
            factors = np.log(self._posteriors(np.concatenate(counts))) - np.log(self.class_prior_)
            self._lookup = Lookup.build(categories, np.where(self.class_prior_ > 0, factors, 0))
        self.theta_ = self.var_ = np.empty((len(weight), 0))
        self._bells = self._fit_gaussians(moments) if moments else None

    def _posteriors(self, counts: Array) -> Array:
        """Return P(i|v) for counts of shape (n_categories, n_classes)."""
        totals = counts.sum(axis=1, keepdims=True) + self._m
        estimates = (counts + self._m * self.class_prior_) / np.where(totals > 0, totals, 1)
        return np.where(totals > 0, estimates, self.class_prior_)

    def _fit_gaussians(self, moments: ClassMoments) -> Array:
        moments.check_squares()
        mean, variance = moments.overall()
        self.theta_, own = moments.mean.copy(), moments.variance
        if own.min() == 0:
            # A class with no values in a column borrows those of all classes. One that has
            # shown a single value has not shown that there are no others: it is given the
            # variance that one more row, as scattered as the whole column, would bring.
            self.theta_ = np.where(moments.present > 0, moments.mean, mean)
            own = np.where(moments.scatter > 0, own, variance / (moments.present + 1))
        self.var_ = own + self.var_smoothing * variance
        bells = make_bells(self.theta_, np.maximum(self.var_, np.finfo(float).tiny))
        # A constant column says nothing of the class.
        bells[variance == 0] = 0
        return bells

    def _possible(self, scores: Array) -> Array:
        """Fall back on the priors where plain frequencies have ruled out every class."""
        if scores.min() == -np.inf:
            scores[np.isneginf(scores).all(axis=1)] = self._log_prior
        return scores

    def _map(self, X: Any, finish: Callable[[Array], Array], by_evidence: bool = False) -> Array:
        """Apply `finish` to the log-scores of each block of rows."""
        table = self._validate_X(X, reset=False)
        n_rows, n_columns = table.shape
        measured, bells = table.select(self._measured), self._bells
        named = table.select(self._named)
        look_up = self._lookup and self._lookup.scorer(named, self.categories_, are_sorted=True)

        def score(rows: slice) -> Array:
            scores = self._log_prior
            if bells is not None:
                block = measured.numbers(rows)
                scores = score_bells(block, bells, self._log_prior)
                # P(i|x) / P(i) is p(x|i) / p(x), and p(x) is the same for every class.
                for at in range(len(bells) if by_evidence else 0):
                    joint = score_bells(block[:, [at]], bells[[at]], self._log_prior)
                    scores -= logsumexp(joint, axis=1, keepdims=True)
            return finish(look_up(rows) + scores if look_up else scores)

        most_rows = block_rows(n_columns) if look_up else BLOCK_VALUES // n_columns
        return map_blocks(score, n_rows, min(most_rows, BLOCK_VALUES // 8 // len(self.classes_)))

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.input_tags.allow_nan = True
        return tags
