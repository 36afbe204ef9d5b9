"""The perceptron."""

import math
import warnings
from collections.abc import Callable
from typing import Any, Literal, Self

import numpy as np
from numpy.typing import ArrayLike
from sklearn.exceptions import ConvergenceWarning

from ..backend.core import (
    FLOAT64,
    Array,
    Moments,
    check_choice,
    check_flag,
    check_integer,
    check_number,
    column_moments,
    dense_if_cheap,
    readonly,
)
from ..backend.linear import IS_ONLINE, PerceptronTrainer, Rule, check_weights
from ..core._estimator import (
    Seed,
    atomic,
    draw_seed,
    encode_labels,
    iterations,
    known_classes,
    validate_weights,
)
from ..core._validation import validate_X
from ._base import LinearClassifier
from ._margin import lacks_margin
from ._trace import TraceStep, trace_pass
from ._training import Progress, Scaling, bisector


class Perceptron(LinearClassifier):
    """Rosenblatt's perceptron, for two classes or many.

    With its defaults it separates any data that has a clear margin, whatever its
    offset or scale. On other data it stops when progress does, and keeps averaged
    weights (online rule) or the best ones seen (batch rule).

    Weights given as `init`, or ``trace=True``, mean the textbook rule:
    `standardize` and `average` do not apply, and float32 input gets float32 weights.

    Parameters
    ----------
    learning_rate : float, default=1.0
        The size of a correction. From a start at zero it only scales the weights.
    rule : {"online", "batch"}, default="online"
        Correct after each row, or once a pass by the sum over its errors.
    init : {"zeros", "bisector"} or array_like, default="zeros"
        "bisector" starts halfway between random rows, one of each class. Given
        weights have the bias last, and a row for each class if there are over two.
    max_iter : int, default=1000
        The most passes over the data.
    tol : float or None, default=1e-3
        A pass makes progress if its error rate is the lowest yet by this much.
        None stops only at `max_iter` or after a pass without error.
    n_iter_no_change : int, default=5
        Stop after this many passes without progress, once the corrections have
        also proved that the data has no clear margin.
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
        Seeds the shuffling and the bisector.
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
        The number of passes made.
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

    n_iter_: int
    trace_: list[TraceStep]
    _weights: Array  # the latest, on the scaled features
    _kept: Array  # those that `coef_` stands for

    def __init__(
        self,
        *,
        learning_rate: float = 1.0,
        rule: Rule = "online",
        init: Literal["zeros", "bisector"] | ArrayLike = "zeros",
        max_iter: int = 1000,
        tol: float | None = 1e-3,
        n_iter_no_change: int = 5,
        shuffle: bool = True,
        standardize: bool = True,
        average: bool = True,
        trace: bool = False,
        random_state: Seed = 0,
        verbose: bool = False,
    ) -> None:
        self.learning_rate = learning_rate
        self.rule = rule
        self.init = init
        self.max_iter = max_iter
        self.tol = tol
        self.n_iter_no_change = n_iter_no_change
        self.shuffle = shuffle
        self.standardize = standardize
        self.average = average
        self.trace = trace
        self.random_state = random_state
        self.verbose = verbose

    @atomic
    def fit(self, X: Any, y: ArrayLike, sample_weight: ArrayLike | None = None) -> Self:
        """Train from the start until a pass makes no error, or progress stops.

        Parameters
        ----------
        X : array_like or sparse array of shape (n_rows, n_features)
            The rows.
        y : array_like of shape (n_rows,)
            Their labels.
        sample_weight : array_like of shape (n_rows,), optional
            Multiplies each row's correction. A row of weight 0 is left out.

        Returns
        -------
        Perceptron
            This estimator.
        """
        max_iter = check_integer("max_iter", self.max_iter, 1)
        patience = check_integer("n_iter_no_change", self.n_iter_no_change, 1)
        tol = None if self.tol is None else check_number("tol", self.tol, 0)
        make_pass, search = self._prepare(X, y, sample_weight, None, restart=True)
        radius, least_gain = self._scaling.radius(self._moments), (tol or 0) * self._moments.weight
        progress = Progress(self._weights, radius, self.learning_rate, least_gain, patience, search)
        for _ in iterations(max_iter, self.verbose, "Perceptron"):
            errors = make_pass()
            if errors == 0 or (tol is not None and progress.stalled(errors, self._weights)):
                break
        else:
            if tol is not None:
                message = f"Perceptron reached max_iter={max_iter}; raise it to train longer"
                warnings.warn(message, ConvergenceWarning, stacklevel=3)
        self.converged_ = errors == 0
        if self.converged_:
            self._kept = self._weights
        self.coef_, self.intercept_ = self._scaling.fold(self._kept)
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

        The centring and scaling follow all the rows seen so far.

        Parameters
        ----------
        X : array_like or sparse array of shape (n_rows, n_features)
            The batch.
        y : array_like of shape (n_rows,)
            Its labels.
        classes : array_like, optional
            Every label that will occur. The first call needs it unless its batch has them all.
        sample_weight : array_like of shape (n_rows,), optional
            Multiplies each row's correction.

        Returns
        -------
        Perceptron
            This estimator.
        """
        restart = not hasattr(self, "classes_")
        known = known_classes(self, classes)
        make_pass, _ = self._prepare(X, y, sample_weight, known, restart=restart, streaming=True)
        clean = make_pass() == 0
        self.coef_, self.intercept_ = self._scaling.fold(self._kept)
        self.converged_ = clean and self._fits(X, y, sample_weight)
        return self

    def _fits(self, X: Any, y: ArrayLike, sample_weight: Any) -> bool:
        wrong = self.predict(X) != np.ravel(y)
        return not np.any(wrong * np.asarray(1 if sample_weight is None else sample_weight))

    def _prepare(
        self,
        X: Any,
        y: ArrayLike,
        sample_weight: Any,
        classes: Array | None,
        *,
        restart: bool,
        streaming: bool = False,
    ) -> tuple[Callable[[], float], Callable[[float], bool] | None]:
        """Check everything. Return a function that makes a pass and counts its errors.

        Where an average is kept, also return one that tries to rule out a margin.
        """
        rate = check_number("learning_rate", self.learning_rate, 0, strict=True)
        online = check_choice("rule", self.rule, IS_ONLINE)
        shuffle = check_flag("shuffle", self.shuffle) and online
        textbook = check_flag("trace", self.trace) or not isinstance(self.init, str)
        average = check_flag("average", self.average) and not textbook
        standardize = check_flag("standardize", self.standardize) and not textbook

        X = dense_if_cheap(validate_X(self, X, reset=restart, sparse=True))
        n_rows, n_features = X.shape
        self.classes_, labels = encode_labels(y, n_rows, classes, at_least=2)
        row_weights = validate_weights(sample_weight, n_rows)
        rows = np.flatnonzero(row_weights) if len(row_weights) else np.arange(n_rows)

        moments = column_moments(X, row_weights)
        if restart:
            self.n_iter_, self._seed = 0, draw_seed(self.random_state)
            self.__dict__.pop("trace_", None)
        self._moments: Moments = moments if restart else self._moments.merge(moments)
        self._scaling = (
            Scaling.standard(self._moments) if standardize else Scaling.identity(n_features)
        )
        rng = np.random.default_rng([self._seed, self.n_iter_])
        if restart:
            start = self._start(X, labels, rows, rng)
            self._weights = self._kept = start.astype(X.dtype if textbook else FLOAT64)
            self._weight_seen = 0.0
        if self.trace:
            self.trace_ = list(getattr(self, "trace_", []))
        trainer = PerceptronTrainer(X, labels, row_weights, *self._scaling)
        fewest_errors, order = math.inf, readonly(rows)  # a view, which follows the shuffles

        def make_pass() -> float:
            nonlocal fewest_errors
            if shuffle:
                rng.shuffle(rows)
            before = self._weights
            if self.trace:
                trace_pass(
                    self.trace_, trainer, X, self.classes_[labels], before, order, rate, online
                )
            self._weights, errors, mean = trainer.epoch(before, order, rate, online)
            self.n_iter_ += 1
            if not average:
                self._kept = self._weights
            elif online or streaming:
                # Later steps count for more: in proportion to the weight seen by then.
                fading = (self._weight_seen / (self._weight_seen + moments.weight)) ** 2
                self._kept = mean + fading * (self._kept - mean)
            elif errors < fewest_errors:
                self._kept, fewest_errors = before, errors
            self._weight_seen += moments.weight
            return errors

        def search(margin: float) -> bool:
            return lacks_margin(X, labels, rows, self._scaling, self._kept, margin)

        return make_pass, search if online and average else None

    def _start(self, X: Any, labels: Array, rows: Array, rng: np.random.Generator) -> Array:
        n_classes = len(self.classes_)
        shape = (1 if n_classes == 2 else n_classes, X.shape[1] + 1)
        if isinstance(self.init, str):
            if check_choice("init", self.init, {"zeros": False, "bisector": True}):
                return bisector(X, labels, rows, n_classes, self._scaling, rng)
            return np.zeros(shape)
        start, _ = check_weights("init", self.init, X.shape[1])
        if start.shape != shape:
            raise ValueError(
                f"init must have {shape[0]} row(s) for {n_classes} classes, not {len(start)}"
            )
        return start
