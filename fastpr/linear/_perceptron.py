"""The perceptron."""

import functools
import math
import warnings
from typing import Any, Literal, Self

import numpy as np
from numpy.typing import ArrayLike
from sklearn.exceptions import ConvergenceWarning

from ..backend.core import (
    FLOAT64,
    Array,
    check_choice,
    check_flag,
    check_integer,
    check_number,
    check_parameters,
    check_vector,
    dense_if_cheap,
)
from ..backend.linear import (
    EarlyStopping,
    PerceptronTrainer,
    Rule,
    Scaling,
    StreamMemory,
    check_weights,
)
from ..core._estimator import Seed, atomic, draw_seed, iterations, validate_weights
from ..core._labels import encode_labels, known_classes
from ..core._validation import validate_X
from ._base import LinearClassifier
from ._batch import Batch, Totals, prepare_batch
from ._trace import TraceStep, trace_epoch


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

    n_features_in_: int
    n_iter_: int
    trace_: list[TraceStep]
    _weights: Array  # the latest, on the scaled features
    _kept: Array  # those that `coef_` stands for
    _totals: Totals
    _memory: StreamMemory | None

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
        batch, rng = self._prepare(X, y, sample_weight, None, restart=True)
        trainer, averages = batch.trainer, self.average and not self._is_textbook()
        stopping = EarlyStopping(trainer, self._weights, batch.moments, tol or 0, patience)
        pocket, min_errors = self._weights, math.inf
        for _ in iterations(max_iter, self.verbose, "Perceptron"):
            before = self._weights
            errors = self._epoch(batch, rng)
            if errors < min_errors:
                pocket, min_errors = before, errors
            average = self._kept if averages and trainer.online else None
            if errors == 0 or (
                tol is not None and stopping.update(errors, self._weights, average, batch.order)
            ):
                break
        else:
            if tol is not None:
                message = f"Perceptron reached max_iter={max_iter}; raise it to train longer"
                warnings.warn(message, ConvergenceWarning, stacklevel=3)
        self.converged_ = errors == 0
        if self.converged_:
            self._kept = self._weights
        elif averages and not trainer.online:
            self._kept = pocket
        self._set_coef(trainer.scaling)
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
        known = known_classes(self, classes)
        batch, rng = self._prepare(X, y, sample_weight, known, restart=restart)
        # A memory that lacks some earlier rows would replay the others at their expense.
        past = self._memory
        self._memory = self._remember(batch) if restart or past else None
        if past and self._memory and self._memory.is_sorted():
            errors = self._replay(batch, past, rng)
        else:
            errors = self._epoch(batch, rng)
        self._set_coef(batch.trainer.scaling)
        self.converged_ = errors == 0 and not (self.predict(X) != np.ravel(y))[batch.order].any()
        return self

    def _set_coef(self, scaling: Scaling) -> None:
        coef, self.intercept_ = scaling.unscale(self._kept)
        self.coef_ = self._totals.features.spread(coef)

    def _is_textbook(self) -> bool:
        return self.trace or not isinstance(self.init, str)

    def _prepare(
        self, X: Any, y: ArrayLike, sample_weight: Any, classes: Array | None, *, restart: bool
    ) -> tuple[Batch, np.random.Generator]:
        """Check everything, update the scaling, and on a `restart` set the first weights."""
        for name in ("shuffle", "trace", "average", "standardize"):
            check_flag(name, getattr(self, name))
        X = dense_if_cheap(validate_X(self, X, reset=restart, sparse=True, learning=True))
        self.classes_, labels = encode_labels(y, X.shape[0], classes, at_least=2)
        earlier = None if restart else self._totals
        standardize = self.standardize and not self._is_textbook()
        batch, self._totals = prepare_batch(
            X,
            labels,
            validate_weights(sample_weight, X.shape[0]),
            earlier,
            n_units=len(self.classes_) if len(self.classes_) > 2 else 1,
            standardize=standardize,
            rate=self.learning_rate,
            rule=self.rule,
        )
        if restart:
            self.n_iter_, self._weight_seen, self._seed = 0, 0.0, draw_seed(self.random_state)
            self._memory = None
            self.__dict__.pop("trace_", None)
        rng = np.random.default_rng([self._seed, self.n_iter_])
        if earlier:
            self._resume(earlier, earlier.scaling(standardize), batch.trainer.scaling)
        else:
            start = self._initial_weights(batch.trainer, batch.order, rng)
            self._weights = self._kept = start.astype(X.dtype if self._is_textbook() else FLOAT64)
        if self.trace:
            self.trace_ = list(getattr(self, "trace_", []))
        return batch, rng

    def _resume(self, earlier: Totals, old_scaling: Scaling, scaling: Scaling) -> None:
        """Go on from the weights, or from `coef_` and `intercept_` if those were edited."""
        widen = functools.partial(self._totals.features.widened, fewer=earlier.features)
        coef, intercept = old_scaling.unscale(self._kept)
        shown = earlier.features.select(np.asarray(self.coef_))
        if np.array_equal(coef, shown) and np.array_equal(intercept, self.intercept_):
            self._weights, self._kept = widen(self._weights), widen(self._kept)
            return
        intercept = check_vector("intercept_", self.intercept_, len(coef))
        shown = check_parameters("coef_", self.coef_, self.n_features_in_)
        if len(shown) != len(coef):
            raise ValueError(f"coef_ must have {len(coef)} row(s), not {len(shown)}")
        edited = scaling.rescale(self._totals.features.select(shown), intercept)
        self._weights = self._kept = edited.astype(self._kept.dtype)

    def _initial_weights(
        self, trainer: PerceptronTrainer, rows: Array, rng: np.random.Generator
    ) -> Array:
        n_classes, n_features = len(self.classes_), trainer.X.shape[1]
        shape = (1 if n_classes == 2 else n_classes, n_features + 1)
        if isinstance(self.init, str):
            if check_choice("init", self.init, {"zeros": False, "bisector": True}):
                return trainer.bisector(rows, n_classes, rng)
            return np.zeros(shape)
        start, _ = check_weights("init", self.init, n_features)
        if start.shape != shape:
            raise ValueError(
                f"init must have {shape[0]} row(s) for {n_classes} classes, not {len(start)}"
            )
        return start

    def _epoch(self, batch: Batch, rng: np.random.Generator) -> float:
        """Make one pass, update the average, and return the weight of the errors."""
        trainer, order, weight = batch.trainer, batch.order, batch.moments.weight
        if self.shuffle and trainer.online:
            rng.shuffle(order)
        if self.trace:
            trace_epoch(self.trace_, trainer, self.classes_, self._weights, order)
        self._weights, errors, mean = trainer.epoch(self._weights, order)
        if self.average and not self._is_textbook():
            # Later steps count for more: in proportion to the weight seen by then.
            decay = (self._weight_seen / (self._weight_seen + weight)) ** 2
            self._kept = mean + decay * (self._kept - mean)
        else:
            self._kept = self._weights
        self.n_iter_ += 1
        self._weight_seen += weight
        return errors

    def _remember(self, batch: Batch) -> StreamMemory | None:
        """Return the memory of the stream with this batch, if the settings allow replay."""
        trainer = batch.trainer
        plain = self._is_textbook() or not (self.standardize and self.average and trainer.online)
        if plain or self._totals.features.indices is not None:
            return None
        new = StreamMemory.of(trainer.X, trainer.y, batch.tame_weights, len(self.classes_))
        return self._memory.merge(new) if self._memory and new else new

    def _replay(self, batch: Batch, past: StreamMemory, rng: np.random.Generator) -> float:
        """Do as `_epoch`, on the batch mixed with draws from the past."""
        errors, identity = 0.0, Scaling.identity(self.n_features_in_)
        for Z, labels, weights, decay in past.passes(
            *batch.tame_rows(), batch.trainer.scaling, rng
        ):
            trainer = PerceptronTrainer(Z, labels, weights, identity, self.learning_rate, "online")
            self._weights, errors, mean = trainer.epoch(self._weights, rng.permutation(len(Z)))
            self._kept = mean + decay * (self._kept - mean)
        self.n_iter_ += 1
        self._weight_seen += batch.moments.weight
        return errors
