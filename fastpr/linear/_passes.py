"""The state of a `Perceptron`, and the passes that change it."""

import functools
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from ..backend.core import (
    FLOAT64,
    Array,
    as_array,
    check_choice,
    check_flag,
    check_integer,
    check_number,
    check_parameters,
    check_vector,
    dense_if_cheap,
    readonly,
)
from ..backend.linear import (
    PenalizedUnits,
    Penalty,
    PerceptronTrainer,
    Rule,
    Scaling,
    StreamMemory,
    check_penalty,
    check_weights,
    penalized_epoch,
)
from ..core._estimator import Seed, draw_seed, validate_weights
from ..core._labels import class_weights, encode_labels
from ..core._sparse import SparseCoef, dense_coef
from ..core._validation import validate_X
from ._base import LinearClassifier
from ._batch import Batch, Totals, prepare_batch
from ._trace import TraceStep, trace_epoch
from ._validation_rows import ValidationRows, set_aside

FLAGS = (
    "shuffle",
    "trace",
    "average",
    "standardize",
    "fit_intercept",
    "early_stopping",
    "warm_start",
)


class PenalizedPasses:
    """Passes with a penalty over one batch, in which each unit may end by itself."""

    def __init__(self, batch: Batch, class_weight: Array, step: Any, start: Array) -> None:
        trainer = batch.trainer
        self._epoch = functools.partial(
            penalized_epoch,
            trainer.X,
            trainer.y,
            batch.tame_weights,
            class_weight,
            batch.order,
            step,
        )
        self._units = PenalizedUnits(start, np.zeros(start[:, :-1].shape), 0)
        self.active, self.losses = list(range(len(start))), np.empty(len(start))

    def epoch(self) -> tuple[Array, float]:
        """Make a pass in the batch's present order. Return the weights and the errors."""
        self._units, errors, self.losses[self.active] = self._epoch(self._units, self.active)
        return self._units.weights, errors


class Training(NamedTuple):
    """What the passes of one call work with."""

    batch: Batch
    rng: np.random.Generator
    validation: ValidationRows | None
    penalized: PenalizedPasses | None


class BasePerceptron(SparseCoef, LinearClassifier):
    """What `fit` and `partial_fit` share."""

    learning_rate: float
    eta0: float
    rule: Rule
    init: Any
    penalty: Penalty | None
    alpha: float
    l1_ratio: float
    fit_intercept: bool
    class_weight: Any
    validation_fraction: float
    shuffle: bool
    standardize: bool
    average: bool
    trace: bool
    n_jobs: int | None
    random_state: Seed

    coef_: Any
    n_features_in_: int
    n_iter_: int
    trace_: list[TraceStep]
    _weights: Array  # the latest, on the scaled features
    _kept: Array  # those that `coef_` stands for
    _totals: Totals
    _memory: StreamMemory | None

    def _set_coef(self, scaling: Scaling) -> None:
        coef, self.intercept_ = scaling.unscale(self._kept)
        self.coef_ = self._totals.features.spread(coef)

    def _is_textbook(self) -> bool:
        return self.trace or not isinstance(self.init, str)

    def _is_plain(self) -> bool:
        """Tell whether `standardize` and `average` do not apply."""
        return self._is_textbook() or self.penalty is not None

    def _check_settings(self) -> float:
        """Return the size of a correction."""
        for name in FLAGS:
            check_flag(name, getattr(self, name))
        if self.n_jobs is not None:
            check_integer("n_jobs", self.n_jobs, -(2**31))
        if self.penalty is not None and (self.trace or self.rule != "online"):
            raise ValueError("a penalty needs rule='online' and trace=False")
        rate = check_number("learning_rate", self.learning_rate, 0, strict=True)
        return rate * check_number("eta0", self.eta0, 0, strict=True)

    def _prepare(
        self,
        X: Any,
        y: ArrayLike,
        sample_weight: Any,
        classes: Array | None = None,
        *,
        restart: bool,
        validates: bool = False,
        coef: Any = None,
        intercept: Any = None,
    ) -> Training:
        """Check everything, update the scaling, and on a `restart` set the first weights."""
        rate, has_start = self._check_settings(), coef is not None or intercept is not None
        X = validate_X(self, X, reset=restart, sparse=True, learning=True)
        X = dense_if_cheap(X) if self.penalty is None else X
        self.classes_, labels = encode_labels(y, X.shape[0], classes, at_least=2)
        if restart:
            self.n_iter_, self._weight_seen, self._seed = 0, 0.0, draw_seed(self.random_state)
            self.t_, self._memory = 1.0, None
            self.__dict__.pop("trace_", None)
        weights, class_weight, validation = self._weigh(X, labels, sample_weight, validates)
        earlier = None if restart else self._totals
        scaled = self.standardize and not self._is_plain()
        batch, self._totals = prepare_batch(
            X,
            labels,
            weights,
            earlier,
            n_units=self._n_units(),
            standardize=scaled,
            fit_intercept=bool(self.fit_intercept),
            has_start=has_start,
            rate=rate,
            rule=self.rule,
        )
        rng, scaling = np.random.default_rng([self._seed, self.n_iter_]), batch.trainer.scaling
        if earlier:
            self._resume(earlier, earlier.scaling(scaled, self.fit_intercept), scaling)
        else:
            if has_start:
                start = self._given_weights(coef, intercept, "init", scaling)
            else:
                start = self._initial_weights(batch.trainer, batch.order, rng)
            self._weights = self._kept = start.astype(X.dtype if self._is_textbook() else FLOAT64)
        if not self.fit_intercept and self._kept[:, -1].any():
            raise ValueError("with fit_intercept=False, the intercept must start at 0")
        if self.trace:
            self.trace_ = list(getattr(self, "trace_", []))
        if self.penalty is None:
            return Training(batch, rng, validation, None)
        step = check_penalty(
            self.penalty, self.alpha, self.l1_ratio, rate, rate * self.fit_intercept
        )
        return Training(
            batch, rng, validation, PenalizedPasses(batch, class_weight, step, self._weights)
        )

    def _n_units(self) -> int:
        return len(self.classes_) if len(self.classes_) > 2 else 1

    def _weigh(
        self, X: Any, labels: Array, sample_weight: Any, validates: bool
    ) -> tuple[Array, Array, ValidationRows | None]:
        """Return the rows' weights for training, the classes', and any rows set aside."""
        weights, validation = validate_weights(sample_weight, len(labels)), None
        factors = np.ones(len(self.classes_))
        if self.class_weight is not None:
            counts = np.bincount(labels, weights > 0 if len(weights) else None, len(factors))
            factors = class_weights(self.class_weight, self.classes_, counts)
        if validates:
            validation, weights = set_aside(
                X, labels, weights, self.validation_fraction, self._seed
            )
        # One against the rest applies them by itself.
        if self.class_weight is not None and self.penalty is None:
            weights = factors[labels] * (weights if len(weights) else 1)
            if not weights.any():
                raise ValueError("class_weight leaves no row with a weight above zero")
        return readonly(weights), factors, validation

    def _resume(self, earlier: Totals, old_scaling: Scaling, scaling: Scaling) -> None:
        """Go on from the weights, or from `coef_` and `intercept_` if those were edited."""
        widen = functools.partial(self._totals.features.widened, fewer=earlier.features)
        coef, intercept = old_scaling.unscale(self._kept)
        shown = earlier.features.select(np.asarray(dense_coef(self.coef_)))
        if np.array_equal(coef, shown) and np.array_equal(intercept, self.intercept_):
            self._weights, self._kept = widen(self._weights), widen(self._kept)
            return
        edited = self._given_weights(self.coef_, self.intercept_, "", scaling)
        self._weights = self._kept = edited.astype(self._kept.dtype)

    def _given_weights(self, coef: Any, intercept: Any, suffix: str, scaling: Scaling) -> Array:
        """Return a user's weights on the scaled features. None stands for zeros."""
        shape, name = (self._n_units(), self.n_features_in_), f"coef_{suffix}"
        coef = np.zeros(shape) if coef is None else as_array(name, dense_coef(coef), None)
        coef = check_parameters(name, np.atleast_2d(coef), shape[1])
        if len(coef) != shape[0]:
            raise ValueError(f"{name} must have {shape[0]} row(s), not {len(coef)}")
        intercept = np.zeros(len(coef)) if intercept is None else np.atleast_1d(intercept)
        intercept = check_vector(f"intercept_{suffix}", intercept, len(coef))
        return scaling.rescale(self._totals.features.select(coef), intercept)

    def _initial_weights(
        self, trainer: PerceptronTrainer, rows: Array, rng: np.random.Generator
    ) -> Array:
        n_classes, n_features = len(self.classes_), trainer.X.shape[1]
        shape = (self._n_units(), n_features + 1)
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

    def _epoch(self, training: Training) -> float:
        """Make one pass, update the average, and return the weight of the errors."""
        batch, rng, _, penalized = training
        trainer, order, weight = batch.trainer, batch.order, batch.moments.weight
        if self.shuffle and trainer.online:
            rng.shuffle(order)
        if self.trace:
            trace_epoch(self.trace_, trainer, self.classes_, self._weights, order)
        if penalized:
            self._weights, errors = penalized.epoch()
        else:
            self._weights, errors, mean = trainer.epoch(self._weights, order)
        if self.average and not self._is_plain():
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
        plain = self._is_plain() or not (self.standardize and self.average and trainer.online)
        if plain or self._totals.features.indices is not None:
            return None
        new = StreamMemory.of(trainer.X, trainer.y, batch.tame_weights, len(self.classes_))
        return self._memory.merge(new) if self._memory and new else new

    def _replay(self, batch: Batch, past: StreamMemory, rng: np.random.Generator) -> float:
        """Do as `_epoch`, on the batch mixed with draws from the past."""
        scaling, rate = batch.trainer.scaling, batch.trainer.rate
        errors, identity = 0.0, Scaling.identity(self.n_features_in_, scaling.fit_intercept)
        for Z, labels, weights, decay in past.passes(*batch.tame_rows(), scaling, rng):
            trainer = PerceptronTrainer(Z, labels, weights, identity, rate, "online")
            self._weights, errors, mean = trainer.epoch(self._weights, rng.permutation(len(Z)))
            self._kept = mean + decay * (self._kept - mean)
        self.n_iter_ += 1
        self._weight_seen += batch.moments.weight
        return errors
