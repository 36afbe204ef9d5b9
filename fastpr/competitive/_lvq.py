"""Learning vector quantisation."""

from typing import Any, Literal, Self

import numpy as np
from numpy.typing import ArrayLike

from ..backend.competitive import LVQRule, Summary, stored_state
from ..backend.core import REAL, Array, check_choice, check_integer
from ..core._estimator import Seed, atomic, draw_seed, validate_weights, warn_ignored
from ..core._labels import encode_labels, known_classes
from ._lvq_model import LVQModel
from ._lvq_rows import Batch, given_codes, usable_batch, visits_per_row, without_light_classes
from ._lvq_schedules import DEFAULT_RATES, OMEGA_AXES, RULES_BY_PARAMETER
from ._lvq_stream import empty_summary, follow_stream
from ._lvq_training import restart, train

# `partial_fit` gives its schedule at least this many rows an epoch.
MIN_LVQ_EPOCH_ROWS = 100


class LVQ(LVQModel):
    """Learning vector quantisation: a row takes the class of its nearest prototype.

    NaN is a missing value, in every method: a row is compared on the features that it has.

    Parameters
    ----------
    prototypes_per_class : int, sequence of int or "auto", default="auto"
        For every class, or for each in the order of `classes_`. "auto" is 3, but
        `fit` gives fewer to a class of under 75 rows. Given prototypes are shared equally.
    rule : {"glvq", "gmlvq", "lgmlvq", "lvq1", "olvq1", "lvq3"}, default="glvq"
        Generalised LVQ; the same with a learned metric, or with one for each prototype;
        Kohonen's first rule; that with a rate for each prototype; or his third rule.
    n_epochs : int, default=30
        Passes over the data. With 0, the start is kept.
    init : {"kmeans", "random"} or array_like, default="kmeans"
        Online k-means centres of each class, random rows of it, or given prototypes.
    prototype_labels : array_like, optional
        The classes of given prototypes. By default they come class by class.
    learning_rate : float, (first, last) or None, default=None
        It falls exponentially. None is (0.3, 0.01) for the generalised rules, where it is
        relative to the data's scale; (0.03, 0.001) for "lvq1" and "lvq3"; and 0.1 for "olvq1".
    steepness : float, (first, last) or "auto", default="auto"
        Of the sigmoid in the cost of the generalised rules. 0 makes it the identity. "auto" is
        10, but a rule with a metric rises to that from as low as 2 on under 2,000 rows.
    relevance_rate : float or "auto", default="auto"
        For "gmlvq" and "lgmlvq": the rate of Ω, as a share of `learning_rate`. "auto" goes
        from 0.003 on large tables to 0.05 on small ones.
    n_components : int, optional
        For "gmlvq" and "lgmlvq": the number of rows of Ω. By default, one for each feature.
    window : float, default=0.2
        For "lvq3": the relative width of the band along a border in which rows move it.
    epsilon : float, default=0.1
        For "lvq3": the share of the rate at which two right prototypes both approach a row.
    class_weight : dict, "balanced" or None, default=None
        Multiplies the weights of each class's rows. "balanced" gives each class the same total.
    missing_values : float, sequence of float or "auto", default="auto"
        Codes, such as -9999, that count as NaN does. "auto" looks for such numbers far
        outside all the others, and warns if it finds any. With ``np.nan`` there are none.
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
        For "gmlvq": the projection Ω in the distance |Ω(x - w)|. For "lgmlvq", this and the
        next two have a first axis of prototypes.
    relevance_matrix_ : ndarray of shape (n_features, n_features)
        ΩᵀΩ.
    relevances_ : ndarray of shape (n_features,)
        Its diagonal, which adds up to 1.
    missing_values_ : ndarray of shape (n_codes,)
        The codes that were given or found.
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
    >>> model.predict_proba([[5.0, 3.4, float("nan"), 0.2]]).round(1)
    array([[1., 0., 0.]])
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
        window: float = 0.2,
        epsilon: float = 0.1,
        class_weight: dict[Any, float] | Literal["balanced"] | None = None,
        missing_values: ArrayLike | Literal["auto"] = "auto",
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
        self.window = window
        self.epsilon = epsilon
        self.class_weight = class_weight
        self.missing_values = missing_values
        self.random_state = random_state
        self.verbose = verbose

    @atomic
    def fit(self, X: Any, y: ArrayLike, sample_weight: ArrayLike | None = None) -> Self:
        """Place the prototypes, and train them for `n_epochs`.

        Parameters
        ----------
        X : array_like of shape (n_rows, n_features)
            The rows.
        y : array_like of shape (n_rows,)
            Their labels.
        sample_weight : array_like of shape (n_rows,), optional
            Relative weights: a pass visits each row in proportion to its weight.

        Returns
        -------
        LVQ
            This estimator.
        """
        batch = self._prepare(X, y, sample_weight, None, first=True)
        if batch.labels.size == 0 or np.ptp(batch.labels) == 0:
            raise ValueError(
                "LVQ needs at least 2 classes with known values and weights above zero, "
                "but got 1 class or none"
            )
        batch = without_light_classes(batch._replace(weights=visits_per_row(self, batch)))
        batch = restart(self, batch, len(batch.X))
        train(self, batch, self.n_epochs, whole=True)
        return self

    @atomic
    def partial_fit(
        self,
        X: Any,
        y: ArrayLike,
        classes: ArrayLike | None = None,
        sample_weight: ArrayLike | None = None,
    ) -> Self:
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
        sample_weight : array_like of shape (n_rows,), optional
            Weights, relative to those of all batches so far. "balanced" counts those too.

        Returns
        -------
        LVQ
            This estimator.
        """
        first = not hasattr(self, "classes_")
        batch = self._prepare(X, y, sample_weight, known_classes(self, classes), first=first)
        if len(batch.X) == 0:
            if first:
                raise ValueError("the first batch needs a row with a known value and a weight")
            return self
        if isinstance(self.learning_rate, REAL):
            self._summary = None
        elif first:
            self._summary = empty_summary(len(self.classes_), batch.X.shape[1])
        if self._summary is not None:
            self._summary = follow_stream(self, self._summary, batch)
            return self
        batch = batch._replace(weights=visits_per_row(self, batch))
        if first:
            batch = restart(self, batch, max(len(batch.X), MIN_LVQ_EPOCH_ROWS))
        elif OMEGA_AXES.get(self.rule, 0) != getattr(self._omega, "ndim", 0):
            raise ValueError(f"rule={self.rule!r} cannot go on from this model; call fit")
        train(self, batch, 1, whole=False)
        return self

    def __getstate__(self) -> dict[str, Any]:
        return stored_state(super().__getstate__(), "prototypes_", "_class_indices")

    def _prepare(
        self, X: Any, y: ArrayLike, sample_weight: Any, classes: Array | None, *, first: bool
    ) -> Batch:
        check_choice("rule", self.rule, DEFAULT_RATES)
        check_integer("n_epochs", self.n_epochs, 0)
        X = self._validate(X, reset=first, learning=True)
        self.classes_, labels = encode_labels(y, len(X), classes, at_least=2)
        if first:
            unused = [name for name, rules in RULES_BY_PARAMETER.items() if self.rule not in rules]
            warn_ignored(self, unused, f"with rule={self.rule!r}", 4)
            if isinstance(self.init, str):
                warn_ignored(self, ["prototype_labels"], f"with init={self.init!r}", 4)
            self._seed, self.n_iter_, self._summary = draw_seed(self.random_state), 0, None
            self._class_totals, self._n_rows = np.zeros(len(self.classes_)), 0
            self._missing_codes = given_codes(self.missing_values)
        return usable_batch(self, X, labels, validate_weights(sample_weight, len(X)))
