"""Naive Bayes for categories and numbers side by side."""

import functools
import numbers
from collections.abc import Sequence
from typing import Any, Literal, Self

import numpy as np
from numpy.typing import ArrayLike
from sklearn.utils.validation import check_is_fitted

from ..backend.bayes import (
    BayesScorer,
    BayesStatistics,
    Columns,
    Estimate,
    LaplaceEstimate,
    MEstimate,
    RunningCounts,
    bayes_statistics,
    best_classes,
    check_same_kinds,
    class_gaussians,
)
from ..backend.core import (
    Array,
    ClassMoments,
    check_choice,
    check_flag,
    check_integer,
    check_number,
    dense_rows,
    is_sparse,
    log_softmax,
    readonly,
    softmax,
)
from ..core._attributes import FittedAttribute
from ..core._constant_columns import candidate_columns
from ..core._estimator import atomic
from ..core._priors import validate_priors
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
        "auto" takes strings, booleans and categoricals for categories, but not
        integers. A list adds more columns: by name, by number or as a mask.
    forgetting : float, optional
        Above 0 and at most 1. Each new row multiplies the weight of all earlier rows
        by this, so about 1 / (1 - forgetting) rows are remembered.
    var_smoothing : float, default=1e-9
        The share of a column's own variance that is added to its variance in each class.
    alpha : float, optional
        Smooth as `CategoricalNB` does, in place of `m`: add this to the count of every pair
        of a value and a class, and nothing to those of the classes.
    priors, class_prior : array_like of shape (n_classes,), optional
        P(i), or multiples of it, under the names of `GaussianNB` and `CategoricalNB`.
    fit_prior : bool, default=True
        False makes all classes equally likely, unless their priors are given.

    Attributes
    ----------
    classes_, class_count_, class_prior_ : ndarray of shape (n_classes,)
        The sorted labels, the weight of their rows, and P(i), which may be assigned.
    is_categorical_ : ndarray of bool, shape (n_features,)
        Which columns hold categories.
    categories_ : list of lists
        The sorted values of each of those columns.
    category_count_ : list of ndarray of shape (n_classes, n_categories)
        The weight of the rows that have each class and value.
    theta_, var_ : ndarray of shape (n_classes, n_other_columns)
        The means and variances of the other columns. They may be assigned.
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
    _estimate: Estimate
    is_categorical_, class_count_ = FittedAttribute(), FittedAttribute()
    class_prior_ = FittedAttribute(assignable=True)
    theta_, var_ = FittedAttribute(assignable=True), FittedAttribute(assignable=True)
    _min_classes = 1

    def __init__(
        self,
        *,
        m: float = 2.0,
        categorical: Literal["auto", "all"] | Sequence[int | str] = "auto",
        forgetting: float | None = None,
        var_smoothing: float = 1e-9,
        alpha: float | None = None,
        priors: ArrayLike | None = None,
        class_prior: ArrayLike | None = None,
        fit_prior: bool = True,
    ) -> None:
        self.m = m
        self.categorical = categorical
        self.forgetting = forgetting
        self.var_smoothing = var_smoothing
        self.alpha = alpha
        self.priors = priors
        self.class_prior = class_prior
        self.fit_prior = fit_prior

    @property
    def categories_(self) -> list[list[Any]]:
        """The sorted values of each categorical column."""
        return list(map(list, self._statistics.counts.total().categories))

    @property
    def category_count_(self) -> list[Array]:
        """For each categorical column, the weight of the rows of each class and value."""
        tables = self._statistics.counts.total().counts
        return [readonly(dense_rows(table, slice(None))).T for table in tables]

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
        columns = self._validate_X(X, reset=False)
        return self._scorer.map(columns, lambda scores: self.classes_[best_classes(scores)])

    @blockwise
    def predict_proba(self, X: Any) -> Array:
        """Return `class_scores` scaled to sum to one, or the priors where all are 0."""
        columns = self._validate_X(X, reset=False)
        return self._scorer.map(columns, softmax)

    @blockwise
    def predict_log_proba(self, X: Any) -> Array:
        """Return the logarithms of `predict_proba`, without its underflow."""
        columns = self._validate_X(X, reset=False)
        return self._scorer.map(columns, log_softmax)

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
        columns = self._validate_X(X, reset=False)
        return self._scorer.map(columns, np.errstate(over="ignore")(np.exp), by_evidence=True)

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
        at = np.count_nonzero(self.is_categorical_[:index] == self.is_categorical_[index])
        keys: list[Any]
        if self.is_categorical_[index]:
            categories, tables = self._statistics.counts.total()
            keys, counts = categories[at], dense_rows(tables[at], slice(None))
            rows = self._estimate.probabilities(counts, at, self.class_prior_)
        else:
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

    def _validate_X(self, X: Any, *, reset: bool, learning: bool = False) -> Columns:
        if is_sparse(X):
            raise TypeError(
                "NaiveBayes takes dense rows, not sparse ones. Pass X.toarray(), reduce X with "
                "PCA first, or use Perceptron or MinimumDistanceClassifier"
            )
        columns = Columns.of(X)
        check_columns(self, X, columns.shape[1], reset=reset)
        if columns.shape[0] == 0:
            raise ValueError("X has 0 rows, but at least one is required")
        if reset:
            self.__dict__.update(is_categorical_=self._find_categories(columns))
        return columns

    def _find_categories(self, columns: Columns) -> Array:
        chosen: Any = self.categorical
        if isinstance(chosen, str):
            if check_choice("categorical", chosen, {"auto": False, "all": True}):
                return np.ones(columns.shape[1], bool)
            chosen = []
        if isinstance(chosen, numbers.Number) or not np.iterable(chosen):
            raise TypeError(f"categorical must be 'auto', 'all' or a list, not {chosen!r}")
        mask, chosen = columns.hold_categories(), list(chosen)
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
            is_categorical=self.is_categorical_,
            forgetting=float(kept),
        )

    def _learn(self, statistics: BayesStatistics, *, restart: bool, streaming: bool) -> Self:
        if restart:
            statistics = statistics._replace(counts=RunningCounts((statistics.counts.total(),)))
        else:
            names = getattr(self, "feature_names_in_", np.arange(self.n_features_in_))
            columns = [f"column {name!r} of X" for name in names[self.is_categorical_].tolist()]
            check_same_kinds(self._statistics.counts, statistics.counts, columns)
        return super()._learn(statistics, restart=restart, streaming=streaming)

    @np.errstate(all="ignore")
    def _update(self, statistics: BayesStatistics) -> None:
        weight, moments = statistics.weight, statistics.moments
        if not 0 < weight.sum() < np.inf:
            raise ValueError("sample_weight is too large or too small to add up in float64")
        row_weight = statistics.row_weight
        smoothed = weight + row_weight * (self.m > 0 and self.alpha is None)
        prior = smoothed / smoothed.sum()
        if self.alpha is None:
            self._estimate = MEstimate(float(self.m) * row_weight, prior)
        else:
            alpha = check_number("alpha", self.alpha, 0) * row_weight
            self._estimate = LaplaceEstimate.of(alpha, statistics.counts)
        prior = self._chosen_prior(prior, weight)
        means = variances = np.empty((len(weight), 0))
        if moments:
            moments = _without_rounding(moments, statistics.number_type)
            means, variances = class_gaussians(moments, self.var_smoothing, row_weight)
        self.__dict__.update(class_count_=weight, class_prior_=prior, theta_=means, var_=variances)
        self._build_scorer(statistics)

    def _chosen_prior(self, learned: Array, weight: Array) -> Array:
        if self.priors is not None and self.class_prior is not None:
            raise ValueError("priors and class_prior are the same thing; give only one")
        name = "class_prior" if self.priors is None else "priors"
        if (given := getattr(self, name)) is not None:
            return validate_priors(name, given, weight)
        fit_prior = check_flag("fit_prior", self.fit_prior)
        return learned if fit_prior else np.full(len(weight), 1 / len(weight))

    @atomic
    def _assign(self, name: str, value: Array) -> None:
        if name != "theta_" and (value < 0).any():
            raise ValueError(f"{name} must not be negative")
        if name == "class_prior_" and not np.isclose(value.sum(), 1):
            raise ValueError(f"class_prior_ must sum to 1, not {value.sum():g}")
        if name == "class_prior_" and not value[self.class_count_ > 0].any():
            raise ValueError("class_prior_ must be above 0 for some class that has rows")
        self.__dict__[name] = value
        self._build_scorer(self._statistics)

    def _build_scorer(self, statistics: BayesStatistics) -> None:
        parameters = self._estimate, self.class_prior_, self.theta_, self.var_
        self._scorer = BayesScorer(statistics, self.is_categorical_, *parameters)

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.input_tags.allow_nan = True
        return tags


def _without_rounding(moments: ClassMoments, number_type: str) -> ClassMoments:
    """Make the columns whose extremes differ only by rounding exactly constant."""
    ends = np.array([moments.lowest.min(axis=0), moments.highest.max(axis=0)])
    constants = candidate_columns(np.where(ends[0] < ends[1], ends, 0).astype(number_type))
    if constants is None:
        return moments
    columns = constants["indices"]
    fields = {name: getattr(moments, name).copy() for name in ("mean", "lowest", "highest")}
    for field in fields.values():
        field[:, columns] = constants["values"]
    scatter = moments.scatter.copy()
    scatter[:, columns] = 0
    return moments._replace(scatter=scatter, **fields)
