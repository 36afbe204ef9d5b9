"""The two-layer perceptron that finds its own hidden units."""

import warnings
from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike
from sklearn.base import BaseEstimator
from sklearn.exceptions import ConvergenceWarning

from ..backend.core import Array, check_finite, check_integer, is_sparse, serial_blas
from ..backend.linear import HyperplaneSearch, first_firing
from ..core._estimator import Classifier, Seed, atomic, draw_seed, iterations
from ..core._labels import encode_labels
from ..core._validation import validate_X


class TwoLayerPerceptron(Classifier, BaseEstimator):
    """A perceptron that adds hidden units until it makes no training error.

    Each unit cuts off a group of the remaining rows, all of one class, and the first
    unit that fires decides (Marchand, Golea and Ruján's sequential learning). It learns
    any training set in which equal rows have equal labels, and so learns noise too.

    Parameters
    ----------
    max_hidden : int, default=256
        The most hidden units. If they are not enough, `fit` warns, and the rows that
        are left get their commonest class.
    random_state : int, Generator, RandomState or None, default=0
        Seeds the directions that are tried when no other cuts off a row.
    verbose : bool, default=False
        Show a progress bar.

    Attributes
    ----------
    classes_ : ndarray of shape (n_classes,)
        The sorted labels.
    n_hidden_, n_iter_ : int
        The number of hidden units.
    hidden_coef_, hidden_origins_ : ndarray of shape (n_hidden_, n_features)
        Each unit's weights, and the point from which it measures: the middle of the
        rows, or a support vector if its cut is too fine for that.
    hidden_thresholds_ : ndarray of shape (n_hidden_,)
        Unit j fires if ``hidden_coef_[j] @ (x - hidden_origins_[j])`` exceeds this.
    output_classes_ : ndarray of shape (n_hidden_ + 1,)
        The label that each unit gives, and last the label if none fires.
    converged_ : bool
        Whether every training row is classified correctly.
    n_features_in_ : int
        The number of features.
    feature_names_in_ : ndarray of str
        Their names, if X had any.

    Examples
    --------
    >>> from fastpr import TwoLayerPerceptron
    >>> X = [[0, 0], [0, 1], [1, 0], [1, 1]]
    >>> model = TwoLayerPerceptron().fit(X, [0, 1, 1, 0])
    >>> model.n_hidden_, model.predict(X).tolist()
    (2, [0, 1, 1, 0])
    """

    def __init__(
        self, *, max_hidden: int = 256, random_state: Seed = 0, verbose: bool = False
    ) -> None:
        self.max_hidden = max_hidden
        self.random_state = random_state
        self.verbose = verbose

    @atomic
    def fit(self, X: Any, y: ArrayLike) -> Self:
        """Add hidden units until the rows that none of them cuts off are of one class.

        Parameters
        ----------
        X : array_like of shape (n_rows, n_features)
            The rows. Equal rows with different labels get the commonest, with a warning.
        y : array_like of shape (n_rows,)
            Their labels.

        Returns
        -------
        TwoLayerPerceptron
            This estimator.
        """
        max_hidden = check_integer("max_hidden", self.max_hidden, 1)
        X = self._validate_X(X, reset=True)
        check_finite("X", X)
        self.classes_, labels = encode_labels(y, len(X), at_least=2)
        search = HyperplaneSearch(X, labels, np.random.default_rng(draw_seed(self.random_state)))
        with serial_blas(), np.errstate(over="ignore", invalid="ignore"):
            turns = zip(iterations(max_hidden, self.verbose, "Hidden"), search.cuts(), strict=False)
            units = [unit for _, unit in turns]

        left, n_outvoted = np.bincount(search.labels), search.n_outvoted
        self.n_hidden_ = self.n_iter_ = len(units)
        self.hidden_coef_ = np.reshape([unit.weights for unit in units], (-1, X.shape[1]))
        self.hidden_origins_ = np.reshape([unit.origin for unit in units], (-1, X.shape[1]))
        self.hidden_thresholds_ = np.array([unit.threshold for unit in units])
        self.output_classes_ = self.classes_[[unit.label for unit in units] + [int(left.argmax())]]
        n_wrong = int(left.sum() - left.max())
        self.converged_ = n_wrong == 0 and n_outvoted == 0
        if n_wrong:
            message = f"reached max_hidden={max_hidden} with {n_wrong} distinct row(s) still wrong"
        else:
            message = f"cannot learn {n_outvoted} row(s) that equal rows with another label"
        if not self.converged_:
            warnings.warn(f"TwoLayerPerceptron {message}", ConvergenceWarning, stacklevel=3)
        return self

    def _validate_X(self, X: Any, *, reset: bool) -> Array:
        if is_sparse(X):
            raise TypeError(
                "TwoLayerPerceptron takes dense rows, not sparse ones. Pass X.toarray(), reduce X "
                "with PCA first, or use Perceptron or SVC"
            )
        return validate_X(self, X, reset=reset)

    def predict(self, X: Any) -> Array:
        """Return, for each row, the label of the first hidden unit that fires."""
        rows = self._validate_X(X, reset=False)
        if self.n_hidden_ == 0:
            check_finite("X", rows)
            return self.output_classes_.repeat(len(rows))
        first = first_firing(rows, self.hidden_coef_, self.hidden_origins_, self.hidden_thresholds_)
        return self.output_classes_[first]

    def hidden_outputs(self, X: Any) -> Array:
        """Return each hidden unit's output, +1 if it fires and -1 if not, in a column each."""
        rows = self._validate_X(X, reset=False)
        check_finite("X", rows)
        outputs = np.empty((len(rows), self.n_hidden_), np.int8)
        layer = zip(self.hidden_coef_, self.hidden_origins_, self.hidden_thresholds_, strict=True)
        for unit, (weights, origin, threshold) in enumerate(layer):
            outputs[:, unit] = 1 - 2 * first_firing(rows, [weights], [origin], [threshold])
        return outputs
