"""What the models of Gaussians and of their mixtures share."""

import abc
import math
import warnings
from typing import Any, Self

import numpy as np

from ..backend.core import FLOAT64, Array, check_number
from ..backend.markov import CovarianceType, FeatureStats, feature_stats
from ..core._constant_columns import ConstantColumns
from ._table import TableHMM

# Gaussians times squared features. Full covariances then take 512 MB.
MAX_COVARIANCES = 2**26


class ContinuousHMM(TableHMM):
    """A model whose states have a Gaussian each, or several."""

    _by_feature = "means_"
    covariance_type: str
    min_covar: float | None
    means_prior: Any
    means_weight: Any
    covars_prior: Any
    covars_weight: Any
    means_: Array
    _covars: Array  # in the shape of the type that `_gaussians` gives
    _ignored: ConstantColumns  # absent unless training found some columns constant

    @abc.abstractmethod
    def _gaussians(self) -> tuple[Array, CovarianceType]:
        """Return a row of means for each Gaussian, and the type that the covariances must have."""

    @abc.abstractmethod
    def _emissions(self, X: Array) -> Any:
        """Return emissions that can `draw` too."""

    def _n_gaussians(self) -> int:
        return self._n_states()

    def _kind(self, n_features: int, columns: Array | None = None) -> CovarianceType:
        return CovarianceType(self.covariance_type, self._n_gaussians(), n_features, columns)

    def _columns(self, means: Array) -> Array | None:
        """Return the columns that count, if some are ignored."""
        if "_ignored" not in self.__dict__ or means.shape[1] != self.n_features_in_:
            return None
        # A column counts again once a user gives it another mean.
        indices, values = self._ignored["indices"], self._ignored["values"]
        ignored = indices[(means[:, indices] == values).all(axis=0)]
        return np.delete(np.arange(means.shape[1]), ignored)

    @staticmethod
    def _check_width(X: Array, means: Array) -> None:
        if X.shape[1] != means.shape[1]:
            raise ValueError(f"X has {X.shape[1]} column(s), but means has {means.shape[1]}")

    def _emit(self, states: Array, rng: np.random.Generator) -> Array:
        means, kind = self._gaussians()
        drawn = self._emissions(np.empty((0, means.shape[1]))).draw(states, rng)
        if kind.n_columns == means.shape[1]:
            return drawn
        rows = np.tile(means[0].astype(FLOAT64), (len(states), 1))
        rows[:, kind.columns] = drawn
        return rows

    def _count_emission_parameters(self) -> dict[str, int]:
        means, kind = self._gaussians()
        return {"m": len(means) * kind.n_columns, "c": kind.n_parameters()}

    def _emission_size(self, summary: FeatureStats) -> int:
        n_features = len(summary.mean)
        return self._n_gaussians() * n_features + math.prod(self._kind(n_features).shape)

    def _summarise(
        self, X: Array, fresh: set[str], pooled: FeatureStats | None = None
    ) -> FeatureStats:
        n_gaussians, n_features = self._n_gaussians(), X.shape[1]
        kind = self._kind(n_features)
        if (size := n_gaussians * n_features ** (1 + kind.is_matrix)) > MAX_COVARIANCES:
            raise ValueError(
                f"{n_gaussians} Gaussians of {n_features} features need {size:,} covariances, "
                f"above the limit of {MAX_COVARIANCES:,}; use fewer, or covariance_type='diag'"
            )
        floor = None if self.min_covar is None else check_number("min_covar", self.min_covar, 0)
        return feature_stats(X, floor, pooled)

    def _start_covariances(
        self, X: Array, summary: FeatureStats, fresh: set[str], variances: Array
    ) -> Any:
        """Finish a start whose means are set, check it, and return its emissions."""
        # Given covariances say that a column counts, unless they are from a fit that ignored it.
        if self.__dict__.pop("_ignored", None) or "c" in fresh:
            indices = np.flatnonzero(summary.is_constant)
            if 0 < len(indices) < X.shape[1]:
                self._ignored = {"indices": indices, "values": summary.mean[indices]}
        kind = self._gaussians()[1]
        if "c" in fresh:
            self._covars = kind.from_variances(np.maximum(variances, summary.floor))
        emissions = self._emissions(X)
        self.means_ = np.array(self.means_, FLOAT64)
        self._covars = kind.compact(kind.expand(self._covars))
        if "c" in self.params:
            # A start below the floor could be likelier than any update.
            self._covars = kind.floored(self._covars, summary.floor)
        return emissions

    def _trial(self, seed: int, **parameters: Any) -> Self:
        # The summary has the floor, so that without `min_covar` a trial only omits the warning.
        return super()._trial(seed, min_covar=None, **parameters)

    def _review_fit(self) -> None:
        if not self.min_covar or "c" not in self.params:
            return
        if self._gaussians()[1].is_at_floor(self._covars, self.min_covar):
            warnings.warn(
                f"min_covar={self.min_covar:g} holds up a state's variance, which can hide the "
                "differences between states. Unlike hmmlearn's, it is a floor: lower it, or "
                "leave it out for one that suits the units of X",
                UserWarning,
                stacklevel=4,
            )
