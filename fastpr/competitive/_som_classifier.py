"""A self-organising map whose units carry labels."""

import functools
from typing import Any, Literal, Self

import numpy as np
from numpy.typing import ArrayLike

from ..backend.competitive import (
    ConvertedChunks,
    MapSample,
    Metric,
    Neighborhood,
    Survey,
    survey_rows,
    winner_indices,
    with_labels,
)
from ..backend.core import Array, Chunks, check_cells, check_number
from ..core._estimator import Classifier, Seed, atomic
from ..core._labels import encode_labels
from ..core._validation import blockwise
from ._map import Map
from ._map_training import Ends


class SOMClassifier(Classifier, Map):
    """A map whose units take the labels of the training rows that they win.

    A unit that wins no row borrows the votes of the most similar unit that does. The other
    parameters, attributes and measures are those of `SOM`, except that the default radius
    shrinks to 0.5 or less.

    Parameters
    ----------
    label_weight : float, default=0
        How much the labels help to order the map: at 1, as much as all of X together.
        Predictions use X alone.

    Attributes
    ----------
    classes_ : ndarray of shape (n_classes,)
        The sorted labels.
    unit_labels_ : ndarray of shape (n_units,)
        Each unit's most frequent label. Read-only.
    unit_shares_ : ndarray of shape (n_units, n_classes)
        The share of each class among a unit's rows.

    Examples
    --------
    >>> from sklearn.datasets import load_iris
    >>> from fastpr import SOMClassifier
    >>> X, y = load_iris(return_X_y=True)
    >>> SOMClassifier(random_state=0).fit(X[::2], y[::2]).score(X[1::2], y[1::2]) > 0.9
    True
    """

    def __init__(
        self,
        shape: int | tuple[int, ...] | None = None,
        *,
        label_weight: float = 0.0,
        topology: Literal["hexagonal", "rectangular"] = "hexagonal",
        toroidal: bool = False,
        neighborhood: Neighborhood = "gaussian",
        algorithm: Literal["batch", "online"] = "batch",
        n_epochs: int | None = None,
        radius: float | tuple[float | None, float | None] | None = None,
        learning_rate: Ends = (0.5, 0.02),
        decay: Literal["inverse", "exponential", "linear"] = "inverse",
        metric: Metric = "euclidean",
        init: Literal["pca", "random"] | ArrayLike = "pca",
        standardize: bool = False,
        feature_weights: ArrayLike | dict[Any, float] | None = None,
        random_state: Seed = None,
        verbose: bool = False,
    ) -> None:
        super().__init__(
            shape,
            topology=topology,
            toroidal=toroidal,
            neighborhood=neighborhood,
            algorithm=algorithm,
            n_epochs=n_epochs,
            radius=radius,
            learning_rate=learning_rate,
            decay=decay,
            metric=metric,
            init=init,
            standardize=standardize,
            feature_weights=feature_weights,
            random_state=random_state,
            verbose=verbose,
        )
        self.label_weight = label_weight

    @property
    def unit_labels_(self) -> Array:
        """Each unit's most frequent label, which follows from `unit_shares_`."""
        labels: Array = self.classes_[self.unit_shares_.argmax(axis=1)]
        labels.flags.writeable = False
        return labels

    @atomic
    def fit(self, X: Any, y: ArrayLike, sample_weight: ArrayLike | None = None) -> Self:
        """Train the map, and label its units.

        Parameters
        ----------
        X : array_like or sparse array of shape (n_rows, n_features)
            The rows.
        y : array_like of shape (n_rows,)
            Their labels.
        sample_weight : array_like of shape (n_rows,), optional
            A row of weight 2 counts as two rows.

        Returns
        -------
        SOMClassifier
            This estimator.
        """
        label_weight = check_number("label_weight", self.label_weight, 0)
        chunks, survey = self._whole_table(X, sample_weight)
        self.classes_, labels = encode_labels(y, chunks.shape[0])
        n_classes = len(self.classes_)
        if label_weight > 0:
            shares = survey.weighted_counts(labels, n_classes) / survey.weight
            size = _label_size(chunks, survey, self._metric, shares, label_weight)
            append = functools.partial(with_labels, n_classes, size, self._metric)
            labelled = self._scaled(self._table(X, sample_weight, labels, revisited=True))
            both = ConvertedChunks(labelled, append, chunks.shape[1] + n_classes, labels)
            self._train_with_labels(both.held())
        else:
            fence = self._start(chunks, survey)
            check_cells("units × classes", self._grid.n_units * n_classes)
            self._train(chunks, survey, fence, verbose=self.verbose)
        units, cells = self._units, np.asarray(self._winners(chunks)) * n_classes + labels
        votes = survey.weighted_counts(cells, len(units) * n_classes).reshape(-1, n_classes)
        hit = votes.any(axis=1)
        votes[~hit] = votes[hit][winner_indices(units[~hit], units[hit], self._metric)]
        self.unit_shares_ = votes / votes.sum(axis=1, keepdims=True)
        return self

    def _last_radius(self, n_rows: int) -> float:
        return min(super()._last_radius(n_rows), 0.5)

    def _train_with_labels(self, chunks: Chunks) -> None:
        """Train on rows that end in their labels, and then cut those off the prototypes."""
        scaling, n_classes = self._scaling, len(self.classes_)
        if scaling is not None:
            self._scaling = scaling._replace(
                centre=np.pad(scaling.centre, (0, n_classes)),
                factor=np.pad(scaling.factor, (0, n_classes), constant_values=1),
            )
        survey = survey_rows(chunks, self._metric)
        self._train(chunks, survey, self._start(chunks, survey, n_classes), verbose=self.verbose)
        self.prototypes_ = self.prototypes_[:, :-n_classes].copy()
        self._scaling, self._recent, self._origin = scaling, None, None

    @blockwise
    def predict(self, X: Any) -> Array:
        """Return the label of each row's nearest unit.

        Parameters
        ----------
        X : array_like or sparse array of shape (n_rows, n_features)
            The rows.

        Returns
        -------
        ndarray of shape (n_rows,)
            Labels from `classes_`.
        """
        winners = self.winners(X)
        return self.unit_labels_[winners]

    @blockwise
    def predict_proba(self, X: Any) -> Array:
        """Return the share of each class among the training rows of each row's unit.

        Parameters
        ----------
        X : array_like or sparse array of shape (n_rows, n_features)
            The rows.

        Returns
        -------
        ndarray of shape (n_rows, n_classes)
            Shares that add up to 1.
        """
        winners = self.winners(X)
        return self.unit_shares_[winners]


def _label_size(chunks: Chunks, survey: Survey, metric: str, shares: Array, weight: float) -> float:
    """Return the size at which the labels' indicators have `weight` times the spread of X."""
    sample = MapSample.draw(chunks, 0, survey, metric, np.random.default_rng(0))
    power = 1 if metric == "manhattan" else 2
    spread = np.average((np.abs(sample.rows - sample.mean) ** power).sum(axis=1), 0, sample.weights)
    impurity = (1 - np.square(shares).sum()) * 2 / power
    return float((weight * (spread or 1) / (impurity or 1)) ** (1 / power))
