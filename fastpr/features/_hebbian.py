"""Principal components by Hebbian learning."""

import warnings
from typing import Any, Literal, Self

import numpy as np
from sklearn.exceptions import ConvergenceWarning

from ..backend.core import (
    UNWEIGHTED,
    Moments,
    check_choice,
    check_integer,
    check_number,
    chunk_moments,
    column_moments,
    float_block,
    serial_blas,
)
from ..backend.features import (
    Units,
    rayleigh_ritz_update,
    ritz_epochs,
    ritz_start,
    sanger_epochs,
    sanger_start,
    sanger_update,
)
from ..core._estimator import Seed, atomic, draw_seed, iterations
from ..core._validation import validate_chunks, validate_X
from ._input import refuse_sparse
from ._projection import OrthogonalProjection

MAX_HEBBIAN_EPOCHS = 1000
# A fixed rate may jitter for ever, so it gets only the epochs for about this many steps.
MAX_SANGER_STEPS = 1_000_000
# A random start cannot be blind to any direction, but needs this many passes to catch up
# with a streamed one.
MIN_RANDOM_START_EPOCHS = 6
# The rows that tell a streamed start which features vary. It finds any others by itself.
STREAM_START_ROWS = 256


class HebbianPCA(OrthogonalProjection):
    """Principal components by Hebbian learning, with no covariance matrix.

    Memory is a few times that of the weights, so 100,000 features are no trouble.

    Parameters
    ----------
    n_components : int, default=2
        The number of components.
    learning_rate : "auto" or float, default="auto"
        "auto" solves for the step that captures the most variance, at any scale of X.
        A number means Sanger's rule, row by row, at that fixed rate. It must be well
        below one over the largest squared length of a centred row.
    n_epochs : int, optional
        The most passes that `fit` makes. By default it goes on until it converges,
        and warns if 1,000 are not enough, or at a fixed rate a million steps.
    tol : float, default=0.01
        Training has converged when each component's estimated angle to its
        eigenvector is below this, in radians.
    random_state : int, Generator, RandomState or None, default=0
        Seeds the start, and the order of the rows under a fixed rate.
    verbose : bool, default=False
        Show a progress bar.

    Attributes
    ----------
    components_ : ndarray of shape (n_components, n_features)
        Unit axes, largest variance first. Each one's largest entry is positive.
    explained_variance_ : ndarray of shape (n_components,)
        The variance along each, with divisor n - 1. After `partial_fit` it is an estimate.
    explained_variance_ratio_ : ndarray of shape (n_components,)
        The same as shares of the total variance.
    mean_ : ndarray of shape (n_features,)
        The mean of all rows seen.
    n_components_, n_samples_seen_, n_iter_ : int
        The numbers of components, of rows, and of passes or batches.
    converged_ : bool
        Whether `fit` met `tol`. False after `partial_fit`, which cannot tell.
    n_features_in_ : int
        The number of features.
    feature_names_in_ : ndarray of str
        Their names, if X had any.

    Examples
    --------
    >>> from fastpr import HebbianPCA
    >>> model = HebbianPCA(1).fit([[1, 0], [1, 1], [2, 0], [4, 3], [5, 2]])
    >>> model.components_.round(2), model.explained_variance_.round(2)
    (array([[0.84, 0.55]]), array([4.52]))
    """

    n_iter_: int
    _units: Units
    _moments: Moments
    _for_sparse = "use fastpr.PCA, which takes it as it is"

    def __init__(
        self,
        n_components: int = 2,
        *,
        learning_rate: Literal["auto"] | float = "auto",
        n_epochs: int | None = None,
        tol: float = 0.01,
        random_state: Seed = 0,
        verbose: bool = False,
    ) -> None:
        self.n_components = n_components
        self.learning_rate = learning_rate
        self.n_epochs = n_epochs
        self.tol = tol
        self.random_state = random_state
        self.verbose = verbose

    @atomic
    def fit(self, X: Any, y: object = None) -> Self:
        """Learn from the start, passing over X until the components converge.

        Parameters
        ----------
        X : array_like of shape (n_rows, n_features)
            The rows.
        y : ignored
            For pipelines.

        Returns
        -------
        HebbianPCA
            This estimator.
        """
        rate, tol = self._rate(), check_number("tol", self.tol, 0)
        refuse_sparse(self, X)
        chunks = validate_chunks(self, X, reset=True, revisited=True)
        max_epochs = MAX_HEBBIAN_EPOCHS
        if self.n_epochs is not None:
            max_epochs = check_integer("n_epochs", self.n_epochs, 1)
        elif rate is not None:
            max_epochs = min(max_epochs, 1 + MAX_SANGER_STEPS // chunks.shape[0])
        with serial_blas():
            if rate is None and max_epochs < MIN_RANDOM_START_EPOCHS:
                rows = chunks.take()[0]
                seed = self._start(rate, column_moments(rows[:STREAM_START_ROWS], UNWEIGHTED))
                self._units, self._moments = rayleigh_ritz_update(self._units, None, rows)
                self.n_iter_ = 1
            else:
                seed = self._start(rate, chunk_moments(chunks))
            start, moments = self._units, self._moments
            epochs = (
                ritz_epochs(start, chunks, moments, self.n_components_, tol)
                if rate is None
                else sanger_epochs(
                    start.weights, float_block(chunks.take()[0]), moments, rate, tol, seed
                )
            )
            del start  # with many features, each such array is dear
            for _ in iterations(max_epochs - self.n_iter_, self.verbose, "HebbianPCA"):
                self._units, self.converged_ = next(epochs)
                self.n_iter_ += 1
                if self.converged_:
                    break
        if self.n_epochs is None and not self.converged_:
            remedy = "raise n_epochs or tol" if rate is None else 'try learning_rate="auto"'
            message = f"HebbianPCA did not converge in {max_epochs} epochs; {remedy}"
            warnings.warn(message, ConvergenceWarning, stacklevel=3)
        return self._set_attributes()

    @atomic
    def partial_fit(self, X: Any, y: object = None) -> Self:
        """Learn from a batch of any size, going on from the present weights and mean.

        Parameters
        ----------
        X : array_like of shape (n_rows, n_features)
            The batch.
        y : ignored
            For pipelines.

        Returns
        -------
        HebbianPCA
            This estimator.
        """
        restart = not hasattr(self, "components_")
        refuse_sparse(self, X)
        rate, X = self._rate(), validate_X(self, X, reset=restart, learning=True)
        settings = (self.n_components, rate is None)
        if not restart and settings != (self.n_components_, self._auto_rate):
            raise ValueError(
                'n_components, and whether learning_rate is "auto", cannot change between '
                "batches; call fit to start again"
            )
        with serial_blas():
            if restart:
                self._start(rate, column_moments(X, UNWEIGHTED))
            moments = None if restart else self._moments
            self._units, self._moments = (
                rayleigh_ritz_update(self._units, moments, X)
                if rate is None
                else sanger_update(self._units, moments, X, rate)
            )
        self.n_iter_, self.converged_ = self.n_iter_ + 1, False
        return self._set_attributes()

    def _rate(self) -> float | None:
        if isinstance(self.learning_rate, str):
            return check_choice("learning_rate", self.learning_rate, {"auto": None})
        return check_number("learning_rate", self.learning_rate, 0, strict=True)

    def _start(self, rate: float | None, moments: Moments) -> int:
        """Draw the first weights for rows of these moments, and return their seed."""
        count, n_features = check_integer("n_components", self.n_components, 1), self.n_features_in_
        if count > n_features:
            raise ValueError(f"n_components={count} is more than n_features={n_features}")
        self.n_components_, self.n_iter_, self.converged_ = count, 0, False
        seed, self._auto_rate = draw_seed(self.random_state), rate is None
        start = ritz_start if self._auto_rate else sanger_start
        self._moments = moments
        self._units = start(count, self._moments.scatter > 0, np.random.default_rng(seed))
        return seed

    def _set_attributes(self) -> Self:
        self.components_ = self._units.components(self.n_components_, self._moments.scatter > 0)
        self.explained_variance_ratio_ = self._units.variance_ratio[: self.n_components_].copy()
        self.mean_, self.n_samples_seen_ = self._moments.mean.copy(), int(self._moments.weight)
        variance = self._moments.scatter.sum() / max(self.n_samples_seen_ - 1, 1)
        self.explained_variance_ = self.explained_variance_ratio_ * variance
        return self
