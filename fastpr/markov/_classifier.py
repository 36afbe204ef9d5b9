"""Recognising whole sequences."""

import copy
from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike
from scipy.special import log_softmax
from sklearn.base import BaseEstimator, ClassifierMixin
from sklearn.utils.validation import check_is_fitted

from ..backend.core import Array, as_array, readonly
from ..backend.markov import check_distributions, log_of, sequence_offsets
from ..core._estimator import Seed, accuracy, atomic, draw_seed
from ..core._frames import frame_values, is_frame
from ..core._labels import encode_labels
from ._gaussian import GaussianHMM
from ._training import TrainableHMM, TrainingSet

DEFAULT_STATES = 3
# Numbers in the models of all classes: 2 GB.
MAX_CLASSIFIER_PARAMETERS = 2**28


def _as_sequences(X: Any, lengths: ArrayLike | None) -> Any:
    """Without lengths, read each row of a matrix as a sequence of one feature."""
    if lengths is not None:
        return X
    if type(X) not in (list, np.ndarray) and is_frame(X):
        X = frame_values(X, sparse=False)
    if getattr(X, "ndim", 0) == 2:
        return (X if isinstance(X, np.ndarray) else as_array("X", X, 2, "fiubO"))[:, :, None]
    if isinstance(X, list | tuple):
        return [np.asanyarray(item)[:, None] if np.ndim(item) == 1 else item for item in X]
    return X


def _members(labels: Array) -> list[Array]:
    """Return the places of each class, in order, without a pass for each class."""
    return np.split(np.argsort(labels, kind="stable"), np.bincount(labels).cumsum()[:-1])


class HMMClassifier(ClassifierMixin, BaseEstimator):
    """Classify whole sequences, with a hidden Markov model for each class.

    Parameters
    ----------
    estimator : hidden Markov model, optional
        The model to copy for each class, with any start assigned to it. By default
        ``GaussianHMM(3)``.
    priors : array_like of shape (n_classes,), optional
        The probabilities of the sorted classes. By default their shares of the sequences.
    random_state : int, Generator, RandomState or None, default=0
        Seeds the models, unless `estimator` has a seed of its own.

    Attributes
    ----------
    classes_ : ndarray of shape (n_classes,)
        The sorted labels.
    estimators_ : list
        The model of each class.
    class_prior_ : ndarray of shape (n_classes,)
        The probability of each class.
    n_iter_ : ndarray of shape (n_classes,)
        The iterations that each model took.
    converged_ : bool
        Whether every model converged.

    Examples
    --------
    >>> from fastpr import GaussianHMM, HMMClassifier
    >>> X = [[0, 1, 8, 9], [1, 0, 0, 9, 8], [9, 8, 1], [8, 9, 0, 1]]
    >>> model = HMMClassifier(GaussianHMM(2, topology="left-right"))
    >>> model.fit(X, ["up", "up", "down", "down"]).predict([[0, 9, 9], [9, 1]]).tolist()
    ['up', 'down']
    """

    def __init__(
        self,
        estimator: TrainableHMM | None = None,
        *,
        priors: ArrayLike | None = None,
        random_state: Seed = 0,
    ) -> None:
        self.estimator = estimator
        self.priors = priors
        self.random_state = random_state

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.input_tags.allow_nan = tags.input_tags.three_d_array = True
        return tags

    @atomic
    def fit(self, X: Any, y: Any = None, *, lengths: ArrayLike | None = None) -> Self:
        """Train each class's model on that class's sequences.

        Parameters
        ----------
        X : list of sequences, or array_like
            With `lengths`, the steps of all sequences, end to end. Without, each
            item or row is a sequence.
        y : array_like of shape (n_sequences,)
            The label of each sequence.
        lengths : array_like of shape (n_sequences,), optional
            The lengths of the sequences in X.

        Returns
        -------
        HMMClassifier
            This estimator.
        """
        given = GaussianHMM(DEFAULT_STATES) if self.estimator is None else self.estimator
        if not isinstance(given, TrainableHMM):
            raise TypeError(f"estimator must be one of fastpr's HMMs, not {given!r}")
        # scikit-learn's clone would drop an assigned start.
        template = copy.deepcopy(given)
        fresh = template._fresh()
        steps, offsets, pooled = template._training_set(_as_sequences(X, lengths), lengths, fresh)
        lengths = np.diff(offsets)
        if y is not None and np.ndim(y) and len(y) != len(lengths):
            raise ValueError(
                f"y must have a label for each of the {len(lengths)} sequences, not {len(y)}; "
                "if X holds sequences end to end, write fit(X, y, lengths=lengths)"
            )
        self.classes_, labels = encode_labels(y, len(lengths))
        each = template._emission_size(pooled) + template._n_states() ** 2
        if each * len(self.classes_) > MAX_CLASSIFIER_PARAMETERS:
            raise ValueError(
                f"{len(self.classes_):,} classes of {each:,} parameters each are above the limit "
                f"of {MAX_CLASSIFIER_PARAMETERS:,} in all; use fewer states, symbols or features"
            )
        priors = np.bincount(labels) / len(labels) if self.priors is None else self.priors
        self.class_prior_ = check_distributions("priors", priors, self.classes_.shape).copy()
        seed = draw_seed(self.random_state if given.random_state is None else given.random_state)
        template.random_state, self.estimators_ = seed, []
        for own_steps, own_sequences in zip(
            _members(np.repeat(labels, lengths)), _members(labels), strict=True
        ):
            rows = readonly(steps[own_steps])
            own_offsets = sequence_offsets(lengths[own_sequences], len(rows))
            data = TrainingSet(rows, own_offsets, template._summarise(rows, fresh, pooled))
            self.estimators_.append(copy.deepcopy(template).fit(data))
        self.n_iter_ = np.array([model.n_iter_ for model in self.estimators_])
        self.converged_ = all(model.converged_ for model in self.estimators_)
        return self

    def log_likelihoods(self, X: Any, lengths: ArrayLike | None = None) -> Array:
        """Return the log-likelihood of each sequence (rows) under each class (columns)."""
        if "estimators_" not in self.__dict__:
            check_is_fitted(self)
        steps, offsets = self.estimators_[0]._read(_as_sequences(X, lengths), lengths)
        return np.column_stack(
            [model._trellis(steps, offsets).score() for model in self.estimators_]
        )

    def _joint(self, X: Any, lengths: ArrayLike | None) -> Array:
        joint = self.log_likelihoods(X, lengths)
        joint += log_of(check_distributions("class_prior_", self.class_prior_, joint.shape[1:]))
        if (best := joint.max(axis=1)).min() == -np.inf:
            raise ValueError(
                f"sequence {best.argmin()} is impossible in every class; priors above 1, "
                "such as emissionprob_prior, allow for what training did not see"
            )
        return joint

    def predict(self, X: Any, lengths: ArrayLike | None = None) -> Array:
        """Return the likeliest class of each sequence, given as to `fit`."""
        winners = self._joint(X, lengths).argmax(axis=1)
        return self.classes_[winners]

    def predict_log_proba(self, X: Any, lengths: ArrayLike | None = None) -> Array:
        """Return the log-probability of each class (columns) for each sequence (rows)."""
        return log_softmax(self._joint(X, lengths), axis=1)

    def predict_proba(self, X: Any, lengths: ArrayLike | None = None) -> Array:
        """Return the probability of each class (columns) for each sequence (rows)."""
        return np.exp(self.predict_log_proba(X, lengths))

    def score(
        self,
        X: Any,
        y: ArrayLike,
        sample_weight: ArrayLike | None = None,
        *,
        lengths: ArrayLike | None = None,
    ) -> float:
        """Return the share of the sequences that `predict` gets right."""
        return accuracy(y, self.predict(X, lengths), sample_weight)
