"""Learning vector quantisation."""

from typing import Any, Literal, Self

import numpy as np
from numpy.typing import ArrayLike
from sklearn.base import BaseEstimator

from ..backend.competitive import (
    LVQRule,
    Summary,
    class_margins,
    find_winners,
    first_omega,
    lvq_epoch,
    ordinary_rows,
    shuffled_rows,
    stored_state,
    typical_distance,
)
from ..backend.core import (
    REAL,
    Array,
    check_choice,
    check_integer,
    check_values,
    chunk_slices,
    is_sparse,
    linear_scores,
    readonly,
    serial_blas,
)
from ..core._estimator import Classifier, Seed, atomic, draw_seed, iterations
from ..core._labels import encode_labels, known_classes
from ..core._validation import validate_X
from ._lvq_schedules import DEFAULT_RATES, rate_schedule, relevance_share, steepness_schedule
from ._lvq_start import missing_prototypes
from ._lvq_stream import empty_summary, follow_stream

# `partial_fit` gives its schedule at least this many rows an epoch.
MIN_LVQ_EPOCH_ROWS = 100
# Rows that show the scale of the distances.
DISTANCE_SCALE_ROWS = 64


class LVQ(Classifier, BaseEstimator):
    """Learning vector quantisation: a row takes the class of its nearest prototype.

    Parameters
    ----------
    prototypes_per_class : int, sequence of int or "auto", default="auto"
        For every class, or for each in the order of `classes_`. "auto" is 3, but
        `fit` gives fewer to a class of under 75 rows. Given prototypes are shared equally.
    rule : {"glvq", "gmlvq", "lvq1", "olvq1"}, default="glvq"
        Generalised LVQ; the same with a learned metric; Kohonen's first rule; or
        that with a rate for each prototype.
    n_epochs : int, default=30
        Passes over the data. With 0, the start is kept.
    init : {"kmeans", "random"} or array_like, default="kmeans"
        Online k-means centres of each class, random rows of it, or given prototypes.
    prototype_labels : array_like, optional
        The classes of given prototypes. By default they come class by class.
    learning_rate : float, (first, last) or None, default=None
        It falls exponentially. None is (0.3, 0.01) for "glvq" and "gmlvq", where it is
        relative to the data's scale; (0.03, 0.001) for "lvq1"; and 0.1 for "olvq1".
    steepness : float, (first, last) or "auto", default="auto"
        Of the sigmoid in the cost of "glvq" and "gmlvq". 0 makes it the identity. "auto" is
        10, but "gmlvq" rises to that from as low as 2 on under 2,000 rows.
    relevance_rate : float or "auto", default="auto"
        For "gmlvq": the rate of Ω, as a share of `learning_rate`. "auto" goes from
        0.003 on large tables to 0.05 on small ones.
    n_components : int, optional
        For "gmlvq": the number of rows of Ω. By default, one for each feature.
    random_state : int, Generator, RandomState or None, default=None
        Seeds the start and the order of rows.
    verbose : bool, default=False
        Show a progress bar.

    Attributes
    ----------
    classes_ : ndarray of shape (n_classes,)
        The sorted labels.
    prototypes_ : ndarray of float64, shape (n_prototypes, n_features)
        The prototypes.
    prototype_labels_ : ndarray of shape (n_prototypes,)
        Their classes.
    omega_ : ndarray of shape (n_components, n_features)
        For "gmlvq": the projection Ω in the distance |Ω(x - w)|.
    relevance_matrix_ : ndarray of shape (n_features, n_features)
        For "gmlvq": ΩᵀΩ. Its diagonal, the features' relevances, adds up to 1.
    n_iter_ : int
        The passes made.
    n_features_in_ : int
        The number of features.
    feature_names_in_ : ndarray of str
        Their names, if X had any.

    Examples
    --------
    >>> from sklearn.datasets import load_iris
    >>> from fastpr import LVQ
    >>> X, y = load_iris(return_X_y=True)
    >>> model = LVQ(1, rule="gmlvq", random_state=0).fit(X, y)
    >>> model.score(X, y) > 0.95, model.project(X, 2).shape
    (True, (150, 2))
    """

    _summary: Summary | None

    def __init__(
        self,
        prototypes_per_class: int | ArrayLike | Literal["auto"] = "auto",
        *,
        rule: LVQRule = "glvq",
        n_epochs: int = 30,
        init: Literal["kmeans", "random"] | ArrayLike = "kmeans",
        prototype_labels: ArrayLike | None = None,
        learning_rate: float | tuple[float, float] | None = None,
        steepness: float | tuple[float, float] | Literal["auto"] = "auto",
        relevance_rate: float | Literal["auto"] = "auto",
        n_components: int | None = None,
        random_state: Seed = None,
        verbose: bool = False,
    ) -> None:
        self.prototypes_per_class = prototypes_per_class
        self.rule = rule
        self.n_epochs = n_epochs
        self.init = init
        self.prototype_labels = prototype_labels
        self.learning_rate = learning_rate
        self.steepness = steepness
        self.relevance_rate = relevance_rate
        self.n_components = n_components
        self.random_state = random_state
        self.verbose = verbose

    @atomic
    def fit(self, X: Any, y: ArrayLike) -> Self:
        """Place the prototypes, and train them for `n_epochs`.

        Parameters
        ----------
        X : array_like of shape (n_rows, n_features)
            The rows.
        y : array_like of shape (n_rows,)
            Their labels.

        Returns
        -------
        LVQ
            This estimator.
        """
        X, labels = self._prepare(X, y, None, restart=True)
        self._restart(X, labels, len(X))
        self._train(X, labels, self.n_epochs, whole=True)
        return self

    @atomic
    def partial_fit(self, X: Any, y: ArrayLike, classes: ArrayLike | None = None) -> Self:
        """Learn from another batch. A class gets its prototypes when it first appears.

        The stream is summed up in micro-clusters. Whenever it, or the model's errors, have grown
        enough, the model is fitted again, on the batch and on rows drawn from those.
        With a constant `learning_rate`, or after `fit`, each call is one pass instead.

        Parameters
        ----------
        X : array_like of shape (n_rows, n_features)
            The batch, of any size.
        y : array_like of shape (n_rows,)
            Its labels.
        classes : array_like, optional
            Every label that will occur. The first call needs it unless its batch has them all.

        Returns
        -------
        LVQ
            This estimator.
        """
        restart = not hasattr(self, "classes_")
        X, labels = self._prepare(X, y, known_classes(self, classes), restart=restart)
        if restart:
            self._restart(X, labels, max(len(X), MIN_LVQ_EPOCH_ROWS))
        if isinstance(self.learning_rate, REAL):
            self._summary = None
        elif restart:
            self._summary = empty_summary(len(self.classes_), X.shape[1])
        if self._summary is None:
            if (self.rule == "gmlvq") != hasattr(self, "omega_"):
                raise ValueError(f"rule={self.rule!r} cannot go on from this model; call fit")
            self._train(X, labels, 1, whole=False)
        else:
            self._summary = follow_stream(self, self._summary, X, labels)
        return self

    def __getstate__(self) -> dict[str, Any]:
        return stored_state(super().__getstate__(), "prototypes_", "_class_indices")

    def _validate(self, X: Any, **settings: bool) -> Array:
        if is_sparse(X):
            raise TypeError(
                "LVQ does not take sparse rows. Reduce them first, as in "
                "make_pipeline(PCA(100), LVQ()), or pass X.toarray() if that fits in memory"
            )
        return np.asarray(validate_X(self, X, **settings))

    def _prepare(
        self, X: Any, y: ArrayLike, classes: Array | None, *, restart: bool
    ) -> tuple[Array, Array]:
        check_choice("rule", self.rule, DEFAULT_RATES)
        check_integer("n_epochs", self.n_epochs, 0)
        X = self._validate(X, reset=restart, learning=True)
        self.classes_, labels = encode_labels(y, len(X), classes, at_least=2)
        check_values(X)
        if restart:
            self._seed, self.n_iter_, self._summary = draw_seed(self.random_state), 0, None
        return X, labels

    def _restart(self, X: Array, labels: Array, epoch_rows: int) -> None:
        self._rows_seen, self._epoch_rows, self._distance_scale = 0, epoch_rows, 0.0
        self.prototypes_, self._class_indices = np.empty((0, X.shape[1])), np.empty(0, np.intp)
        self._state = first_omega(X, labels, self.n_components) if self.rule == "gmlvq" else None

    def _train(self, X: Array, labels: Array, n_passes: int, *, whole: bool) -> None:
        rates, steepness = rate_schedule(self), steepness_schedule(self, self._epoch_rows)
        n_steps = max(self.n_epochs * self._epoch_rows, 1)
        # A stream that goes on past the schedule is no small table.
        relevance_rate = relevance_share(self, max(n_steps, self._rows_seen))
        if not np.bincount(self._class_indices, minlength=len(self.classes_)).all():
            self._add_prototypes(X, labels, whole)
            if self._class_indices.min() == self._class_indices.max():
                return
        # GLVQ's steps shrink with a row's distance, but those of the other rules grow.
        ordinary = None
        if self.rule != "glvq" and len(X) > 1:
            ordinary = ordinary_rows(X, labels, self.prototypes_)
        for epoch in iterations(n_passes, self.verbose, "LVQ"):
            order = shuffled_rows(len(X), self._seed, self.n_iter_)
            rate = rates.at((self._rows_seen + np.arange(len(X))) / n_steps)
            if ordinary is not None:
                order, rate = order[ordinary[order]], rate[ordinary[order]]
            self.prototypes_, self._state = lvq_epoch(
                X,
                labels,
                self.prototypes_,
                self._class_indices,
                rule=self.rule,
                order=order,
                learning_rate=rate * self._rate_unit(X, order, epoch == 0),
                steepness=float(steepness.at(self._rows_seen / n_steps)),
                state=self._state,
                relevance_rate=rate * relevance_rate if self.rule == "gmlvq" else 0,
            )
            self.n_iter_, self._rows_seen = self.n_iter_ + 1, self._rows_seen + len(X)

    def _add_prototypes(self, X: Array, labels: Array, whole: bool) -> None:
        """Give prototypes to the classes that have rows but none yet."""
        rng = np.random.default_rng([self._seed, self.n_iter_, 1])
        added, indices = missing_prototypes(self, X, labels, self._class_indices, whole, rng)
        if self.rule == "olvq1" and self._state is not None:
            self._state = np.append(self._state, np.full(len(added), self._state.max()))
        self.prototypes_ = np.concatenate([self.prototypes_, added])
        self._class_indices = np.concatenate([self._class_indices, indices])

    def _rate_unit(self, X: Array, order: Array, first_pass: bool) -> float:
        """Return what makes GLVQ's rate about the share of the way that a step goes."""
        if self.rule not in ("glvq", "gmlvq"):
            return 1.0
        if first_pass or self.rule == "gmlvq":
            sample = X[order[:DISTANCE_SCALE_ROWS]]
            found = typical_distance(self._embed(sample), self._embed(self.prototypes_))
            if self.rule == "gmlvq":
                # ΩᵀΩ shortens a step by at most its own norm.
                found /= np.sqrt(np.square(self._embed(self.omega_)).sum())
            self._distance_scale += (found - self._distance_scale) * (
                len(sample) / DISTANCE_SCALE_ROWS if self._distance_scale else 1
            )
        return self._distance_scale / 4

    @property
    def prototype_labels_(self) -> Array:
        """The prototypes' classes."""
        return readonly(self.classes_[self._class_indices])

    @property
    def omega_(self) -> Array:
        """GMLVQ's projection."""
        if np.ndim(getattr(self, "_state", 0)) != 2:
            raise AttributeError("only a model fitted with rule='gmlvq' has omega_")
        return np.asarray(self._state)

    @property
    def relevance_matrix_(self) -> Array:
        """GMLVQ's ΩᵀΩ."""
        with serial_blas():
            return readonly(self.omega_.T @ self.omega_)

    def _embed(self, X: Array) -> Array:
        return (
            readonly(linear_scores(X, self.omega_, np.zeros(1))) if hasattr(self, "omega_") else X
        )

    def predict(self, X: Any) -> Array:
        """Return the class of each row's nearest prototype.

        Parameters
        ----------
        X : array_like of shape (n_rows, n_features)
            The rows.

        Returns
        -------
        ndarray of shape (n_rows,)
            Labels from `classes_`.
        """
        found = self._classify(self._validate(X, reset=False, convert=False))
        return self.classes_[found]

    def _classify(self, X: Array) -> Array:
        by_class = np.argsort(self._class_indices, kind="stable")
        prototypes = self._embed(self.prototypes_[by_class])
        winners = [
            find_winners(self._embed(X[rows]), prototypes, "euclidean").winner
            for rows in chunk_slices(X)
        ]
        return self._class_indices[by_class][np.concatenate(winners)]

    def decision_function(self, X: Any) -> Array:
        """Score each class by (d⁻ - d⁺) / (d⁻ + d⁺), from -1 to 1.

        d⁺ and d⁻ are the squared distances to its nearest prototype and to any other class's.

        Parameters
        ----------
        X : array_like of shape (n_rows, n_features)
            The rows.

        Returns
        -------
        ndarray of shape (n_rows,) or (n_rows, n_classes)
            With two classes, the score of the second.
        """
        X = self._embed(self._validate(X, reset=False, convert=False))
        scores = class_margins(
            X, self._embed(self.prototypes_), self._class_indices, len(self.classes_)
        )
        return scores[:, 1] if len(self.classes_) == 2 else scores

    def project(self, X: Any, n_components: int | None = None) -> Array:
        """Project rows on the most relevant axes of GMLVQ's metric, to look at them.

        Parameters
        ----------
        X : array_like of shape (n_rows, n_features)
            The rows.
        n_components : int, optional
            The number of axes. With all of them, distances are the model's own.

        Returns
        -------
        ndarray of shape (n_rows, n_components)
            The coordinates, most relevant first.
        """
        X = self._validate(X, reset=False, convert=False)
        with serial_blas():
            _, strengths, axes = np.linalg.svd(self.omega_, full_matrices=False)
        count = (
            len(axes)
            if n_components is None
            else check_integer("n_components", n_components, 1, len(axes))
        )
        return linear_scores(X, (strengths[:, None] * axes)[:count], np.zeros(1))
