"""The self-organising map."""

from typing import Any, Self

from numpy.typing import ArrayLike
from sklearn.base import ClassNamePrefixFeaturesOutMixin, TransformerMixin

from ..backend.core import Array
from ..core._estimator import atomic
from ..core._validation import blockwise
from ._map_stream import StreamedMap


class SOM(ClassNamePrefixFeaturesOutMixin, TransformerMixin, StreamedMap):
    """Kohonen's self-organising map: prototypes on a grid, on which near means alike.

    NaN marks a missing value. Such a row trains and is mapped on its known features.
    A row of only NaN is empty, and so is a row of zeros in a cosine map.
    In a DataFrame, strings and categoricals are categories; an unseen one counts as missing.

    Parameters
    ----------
    shape : int, (int, int) or None, default=None
        The length of a chain, or rows and columns. None picks about 5 √n_rows
        units, at most 2,500, with sides in proportion to the data's spread.
    topology : {"hexagonal", "rectangular"}, default="hexagonal"
        The lattice of a 2-D map.
    toroidal : bool, default=False
        Join opposite edges. A hexagonal torus needs an even number of rows.
    neighborhood : {"gaussian", "bubble", "square"}, default="gaussian"
        A Gaussian whose σ is the radius, a round patch, or a square one.
    algorithm : {"batch", "online"}, default="batch"
        Set each unit to a weighted mean of the rows once an epoch, or move the
        units after every row, in a random order.
    n_epochs : int or None, default=None
        Passes over the data. None is 30 for "batch", and 200 steps a unit for "online".
    radius : float, (first, last) or None, default=None
        In units of the grid. None, for both ends or for either, goes from half the
        longer side to between 0.3 and 1: the fewer rows a unit, the wider.
    learning_rate : float or (first, last), default=(0.5, 0.02)
        For "online" only.
    decay : {"inverse", "exponential", "linear"}, default="inverse"
        How radius and rate go from first to last. "inverse" is a / (1 + b t).
        A schedule that starts or ends at 0 is always linear.
    metric : {"euclidean", "cosine", "manhattan"}, default="euclidean"
        Picks winners and measures errors, in every method. A cosine map learns
        from directions, so that long rows count no more than short ones.
    init : {"pca", "random"} or array_like, default="pca"
        A sheet on the principal plane, random rows, or given prototypes.
    standardize : bool, default=False
        Measure distances as if every feature had a variance of 1. The prototypes stay
        in the units of X.
    feature_weights : array_like of shape (n_features,), dict or None, default=None
        How much each feature counts in a distance: one of weight 2 counts as two, and one of
        weight 0 is learned but picks no winner. A dict's keys are columns, or tuples of
        columns that share a weight; the others keep 1.
    random_state : int, Generator, RandomState or None, default=None
        Seeds the start and the order of rows.
    verbose : bool, default=False
        Show a progress bar.

    Attributes
    ----------
    prototypes_ : ndarray of shape (n_units, n_columns)
        Row after row of the map, in the units of X. Each category has a column, which holds
        its share. They are float32 if X is, unless it lies far from the origin.
    column_names_ : list of str
        The names of those columns, such as "age" or "colour=red".
    history_ : ndarray of shape (n_epochs,)
        The mean distance from the rows to their winners, as each epoch found them.
    positions_ : ndarray of shape (n_units, 1 or 2)
        Each unit's (row, column) coordinates. Adjacent hexagons are 1 apart. Read-only.
    shape_ : tuple of int
        The shape of the map.
    n_iter_ : int
        The passes made.
    n_features_in_ : int
        The number of features.
    feature_names_in_ : ndarray of str
        Their names, if X had any.

    Examples
    --------
    >>> from sklearn.datasets import load_iris
    >>> from fastpr import SOM
    >>> X = load_iris().data
    >>> som = SOM(random_state=0).fit(X)
    >>> som.shape_, som.topographic_error(X) < 0.1
    ((4, 15), True)
    """

    @atomic
    def fit(self, X: Any, y: object = None, sample_weight: ArrayLike | None = None) -> Self:
        """Train from the start, through the whole schedule.

        Parameters
        ----------
        X : array_like or sparse array of shape (n_rows, n_features)
            The rows. The batch rule reads a memory map or a Dask array a block at a time.
            Only it takes sparse rows.
        y : ignored
            Present for scikit-learn's sake.
        sample_weight : array_like of shape (n_rows,), optional
            A row of weight 2 counts as two rows.

        Returns
        -------
        SOM
            This estimator.
        """
        chunks, survey = self._whole_table(X, sample_weight)
        self._train(chunks, survey, self._start(chunks, survey), verbose=self.verbose)
        self._summary, self._grows = None, False
        return self

    @atomic
    def partial_fit(self, X: Any, y: object = None, sample_weight: ArrayLike | None = None) -> Self:
        """Learn from one more batch of a stream, of any size and in any order.

        The map keeps a bounded summary of the stream, and is trained afresh on it
        when it has grown or changed enough. So units may change their places, and a
        map whose `shape` is None grows, unless `fit` began it.

        If `n_epochs` is given, each call is first one pass of that schedule. The first
        batch sets the length of an epoch, which is at least one row for each unit.

        Parameters
        ----------
        X : array_like or sparse array of shape (n_rows, n_features)
            The batch.
        y : ignored
            Present for scikit-learn's sake.
        sample_weight : array_like of shape (n_rows,), optional
            A row of weight 2 counts as two rows.

        Returns
        -------
        SOM
            This estimator.
        """
        self._learn_batch(X, sample_weight)
        return self

    def predict(self, X: Any) -> Array:
        """Return each row's nearest unit.

        Parameters
        ----------
        X : array_like or sparse array of shape (n_rows, n_features)
            The rows.

        Returns
        -------
        ndarray of int, shape (n_rows,)
            Indices into `prototypes_` and `positions_`.
        """
        return self.winners(X)

    def fit_predict(
        self, X: Any, y: object = None, sample_weight: ArrayLike | None = None
    ) -> Array:
        """Call `fit`, and then `predict` on the same rows."""
        return self.fit(X, y, sample_weight).predict(X)

    @blockwise
    def transform(self, X: Any) -> Array:
        """Return each row's place on the grid: that of its nearest unit.

        Parameters
        ----------
        X : array_like or sparse array of shape (n_rows, n_features)
            The rows.

        Returns
        -------
        ndarray of shape (n_rows, 1 or 2)
            Rows of `positions_`.
        """
        winners = self.winners(X)
        return self._positions[winners]

    def score(self, X: Any, y: object = None, sample_weight: ArrayLike | None = None) -> float:
        """Return minus the `quantization_error`, so that higher is better."""
        return -self.quantization_error(X, sample_weight)

    @property
    def _n_features_out(self) -> int:
        return len(self.shape_)
