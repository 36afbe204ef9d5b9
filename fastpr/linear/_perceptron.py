"""The perceptron."""

import math
import warnings
from collections.abc import Callable
from typing import Any, Literal, Self

import numpy as np
from numpy.typing import ArrayLike
from sklearn.exceptions import ConvergenceWarning

from ..backend.core import Array, check_integer, check_number
from ..backend.linear import EarlyStopping, Penalty, Plateau, Rule
from ..core._estimator import Seed, atomic, iterations
from ..core._labels import known_classes
from ._passes import BasePerceptron, Training


class Perceptron(BasePerceptron):
    """Rosenblatt's perceptron, for two classes or many.

    With its defaults it separates any data that has a clear margin, whatever its
    offset or scale. On other data it stops when progress does, and keeps averaged
    weights (online rule) or the best ones seen (batch rule).

    Weights given as `init`, or ``trace=True``, mean the textbook rule:
    `standardize` and `average` do not apply, and float32 input gets float32 weights.
    A `penalty` means scikit-learn's rule: they do not apply either, and each class
    is trained against the rest.

    Parameters
    ----------
    learning_rate, eta0 : float, default=1.0
        The size of a correction is their product, so set either. From a start at zero,
        and without a penalty, it only scales the weights.
    rule : {"online", "batch"}, default="online"
        Correct after each row, or once a pass by the sum over its errors.
    init : {"zeros", "bisector"} or array_like, default="zeros"
        "bisector" starts halfway between random rows, one of each class. Given
        weights have the bias last, and a row for each class if there are over two.
    penalty : {"l2", "l1", "elasticnet"} or None, default=None
        Shrink the weights at every step. "l1" and "elasticnet" leave some at 0.
    alpha : float, default=1e-4
        The strength of the penalty.
    l1_ratio : float, default=0.15
        The share of L1 in "elasticnet".
    fit_intercept : bool, default=True
        If False, the intercept is 0, and features are scaled but not centred.
    class_weight : dict, "balanced" or None, default=None
        Multiplies each class's sample weights. "balanced" is inverse to its number of rows.
    max_iter : int, default=1000
        The most passes over the data.
    tol : float or None, default=1e-3
        A pass makes progress if its error rate, or with a penalty its mean loss, is the
        lowest yet by this much. None stops only at `max_iter` or once nothing can change.
    n_iter_no_change : int, default=5
        Stop after this many passes without progress. Without a penalty or `early_stopping`,
        the corrections must also have proved that the data has no clear margin.
    early_stopping : bool, default=False
        Set some rows aside, and judge progress by the error rate on those. Only `fit` does.
    validation_fraction : float, default=0.1
        The share of each class to set aside.
    warm_start : bool, default=False
        Let `fit` start from `coef_` and `intercept_`.
    shuffle : bool, default=True
        Visit the rows in a new random order on each pass.
    standardize : bool, default=True
        Learn on centred and scaled features. X is not copied, and `coef_` and
        `intercept_` apply to X as it is.
    average : bool, default=True
        Unless training converges, keep averaged or best weights, not the last.
    trace : bool, default=False
        Record every step in `trace_`.
    random_state : int, Generator, RandomState or None, default=0
        Seeds the shuffling, the bisector and the rows set aside.
    n_jobs : int or None, default=None
        Accepted for scikit-learn's sake. `fastpr.threads` sets the number of threads.
    verbose : bool, default=False
        Show a progress bar.

    Attributes
    ----------
    classes_ : ndarray of shape (n_classes,)
        The sorted labels.
    coef_ : ndarray of shape (1, n_features) or (n_classes, n_features)
        The weights: one row if there are two classes.
    intercept_ : ndarray of shape (1,) or (n_classes,)
        The biases.
    n_iter_ : int
        The number of passes made, by `fit` and each `partial_fit` since.
    t_ : float
        One more than the number of rows in those passes.
    converged_ : bool
        Whether the last pass made no error, and the kept weights make none on its rows.
    trace_ : list of named tuples
        With ``trace=True``, each step's `epoch`, `row`, `weights` (before the
        step, bias last), `x`, `score`, `label` and whether it was `corrected`.
    n_features_in_ : int
        The number of features.
    feature_names_in_ : ndarray of str
        Their names, if X had any.

    Examples
    --------
    >>> from fastpr import Perceptron
    >>> model = Perceptron().fit([[1000], [1001], [1002], [1003]], ["a", "a", "b", "b"])
    >>> model.converged_, model.predict([[990], [1010]]).tolist()
    (True, ['a', 'b'])
    """

    def __init__(
        self,
        *,
        learning_rate: float = 1.0,
        rule: Rule = "online",
        init: Literal["zeros", "bisector"] | ArrayLike = "zeros",
        eta0: float = 1.0,
        penalty: Penalty | None = None,
        alpha: float = 1e-4,
        l1_ratio: float = 0.15,
        fit_intercept: bool = True,
        class_weight: dict[Any, float] | Literal["balanced"] | None = None,
        max_iter: int = 1000,
        tol: float | None = 1e-3,
        n_iter_no_change: int = 5,
        early_stopping: bool = False,
        validation_fraction: float = 0.1,
        warm_start: bool = False,
        shuffle: bool = True,
        standardize: bool = True,
        average: bool = True,
        trace: bool = False,
        random_state: Seed = 0,
        n_jobs: int | None = None,
        verbose: bool = False,
    ) -> None:
        self.learning_rate = learning_rate
        self.rule = rule
        self.init = init
        self.eta0 = eta0
        self.penalty = penalty
        self.alpha = alpha
        self.l1_ratio = l1_ratio
        self.fit_intercept = fit_intercept
        self.class_weight = class_weight
        self.max_iter = max_iter
        self.tol = tol
        self.n_iter_no_change = n_iter_no_change
        self.early_stopping = early_stopping
        self.validation_fraction = validation_fraction
        self.warm_start = warm_start
        self.shuffle = shuffle
        self.standardize = standardize
        self.average = average
        self.trace = trace
        self.random_state = random_state
        self.n_jobs = n_jobs
        self.verbose = verbose

    @atomic
    def fit(
        self,
        X: Any,
        y: ArrayLike,
        coef_init: ArrayLike | None = None,
        intercept_init: ArrayLike | None = None,
        sample_weight: ArrayLike | None = None,
    ) -> Self:
        """Train from the start until a pass makes no error, or progress stops.

        Parameters
        ----------
        X : array_like or sparse array of shape (n_rows, n_features)
            The rows.
        y : array_like of shape (n_rows,)
            Their labels.
        coef_init, intercept_init : array_like of the shapes of `coef_` and `intercept_`, optional
            Where to start, in place of `init`. A `coef_init` that has an entry for each
            row, and not for each feature, is taken as `sample_weight`.
        sample_weight : array_like of shape (n_rows,), optional
            Multiplies each row's correction. The standardised online rule divides them by
            their mean. A row of weight 0 is left out.

        Returns
        -------
        Perceptron
            This estimator.
        """
        max_iter = check_integer("max_iter", self.max_iter, 1)
        patience = check_integer("n_iter_no_change", self.n_iter_no_change, 1)
        tol = None if self.tol is None else check_number("tol", self.tol, 0)
        if sample_weight is None and _is_by_row(coef_init, X):
            coef_init, sample_weight = None, coef_init
        if self.warm_start and hasattr(self, "coef_"):
            coef_init = self.coef_ if coef_init is None else coef_init
            intercept_init = self.intercept_ if intercept_init is None else intercept_init
        training = self._prepare(
            X,
            y,
            sample_weight,
            restart=True,
            validates=self.early_stopping,
            coef=coef_init,
            intercept=intercept_init,
        )
        trainer, has_ended = training.batch.trainer, self._stopping(training, tol or 0, patience)
        has_pocket = self.average and not (trainer.online or self._is_plain())
        pocket, min_errors = self._weights, math.inf
        for _ in iterations(max_iter, self.verbose, "Perceptron"):
            before = self._weights
            errors = self._epoch(training)
            if errors < min_errors:
                pocket, min_errors = before, errors
            kept = pocket if has_pocket else self._kept
            if errors == 0 and not training.penalized:
                kept = self._weights
                break
            if tol is not None and has_ended(errors, kept):
                break
        else:
            if tol is not None:
                message = f"Perceptron reached max_iter={max_iter}; raise it to train longer"
                warnings.warn(message, ConvergenceWarning, stacklevel=3)
        self._kept, self.t_ = kept, 1.0 + self.n_iter_ * len(trainer.y)
        self._set_coef(trainer.scaling)
        # A penalty moves the weights even in a pass without error.
        self.converged_ = errors == 0 and (
            not training.penalized or self._classifies_all(X, y, training)
        )
        return self

    @atomic
    def partial_fit(
        self,
        X: Any,
        y: ArrayLike,
        classes: ArrayLike | None = None,
        sample_weight: ArrayLike | None = None,
    ) -> Self:
        """Make one pass over a batch, going on from the present weights.

        The centring and scaling follow all the rows seen so far. While the stream seems
        sorted, the defaults mix each batch with rows drawn from each class's moments.

        Parameters
        ----------
        X : array_like or sparse array of shape (n_rows, n_features)
            The batch.
        y : array_like of shape (n_rows,)
            Its labels.
        classes : array_like, optional
            Every label that will occur. The first call needs it unless its batch has them all.
        sample_weight : array_like of shape (n_rows,), optional
            As for `fit`.

        Returns
        -------
        Perceptron
            This estimator.
        """
        restart = not hasattr(self, "classes_")
        if restart and isinstance(self.class_weight, str):
            raise ValueError("a stream's class_weight must be a dict, as its counts are unknown")
        known = known_classes(self, classes)
        training = self._prepare(X, y, sample_weight, known, restart=restart)
        batch = training.batch
        # A memory that lacks some earlier rows would replay the others at their expense.
        past = self._memory
        self._memory = self._remember(batch) if restart or past else None
        if past and self._memory and self._memory.is_sorted():
            errors = self._replay(batch, past, training.rng)
        else:
            errors = self._epoch(training)
        self._set_coef(batch.trainer.scaling)
        self.t_ += len(batch.trainer.y)
        self.converged_ = errors == 0 and self._classifies_all(X, y, training)
        return self

    def _classifies_all(self, X: Any, y: ArrayLike, training: Training) -> bool:
        return not (self.predict(X) != np.ravel(y))[training.batch.order].any()

    def _stopping(
        self, training: Training, tol: float, patience: int
    ) -> Callable[[float, Array], bool]:
        """Return a test for the end of training, given a pass's errors and the weights to keep."""
        batch, _, validation, penalized = training
        trainer = batch.trainer
        if not (validation or penalized):
            stopping = EarlyStopping(trainer, self._weights, batch.moments, tol, patience)
            averages = self.average and trainer.online and not self._is_plain()
            return lambda errors, kept: stopping.update(
                errors, self._weights, kept if averages else None, batch.order
            )
        plateaus = [Plateau(tol, patience) for _ in self._weights]
        if validation:
            validation = validation._replace(X=self._totals.features.select(validation.X))

        def has_ended(_errors: float, kept: Array) -> bool:
            if validation:
                coef, intercept = trainer.scaling.unscale(kept)
                values = validation.error_rates(coef, intercept, jointly=not penalized)
            elif penalized:
                values = penalized.losses
            if not penalized:
                return plateaus[0].is_reached(values[0])
            penalized.active = [
                k for k in penalized.active if not plateaus[k].is_reached(values[k])
            ]
            return not penalized.active

        return has_ended


def _is_by_row(values: Any, X: Any) -> bool:
    """Tell sample weights, given by position, from coefficients."""
    if values is None or len(shape := np.shape(X)) != 2:
        return False
    if np.shape(values) == shape[:1] == shape[1:]:
        raise ValueError(
            "X is square, so fit's third argument could be either of two: name it sample_weight, "
            "or give coef_init the shape (1, n_features)"
        )
    return np.shape(values) in ((), shape[:1]) and np.size(values) != shape[1]
