"""What the models of counts share."""

import numpy as np

from ..backend.core import Array
from ..backend.markov import CountStats, count_stats, labelled_counts
from ._clustered import ClusteredHMM
from ._training import MAX_EMISSIONS


class CountHMM(ClusteredHMM):
    """A model with a rate or a probability for each state and column."""

    def _emission_size(self, summary: CountStats) -> int:
        return self._n_states() * len(summary.mean)

    def _count_stats(self, X: Array, pooled: CountStats | None) -> CountStats:
        if (size := self._n_states() * X.shape[1]) > MAX_EMISSIONS:
            raise ValueError(
                f"{self.n_components} states of {X.shape[1]:,} features need {size:,} parameters, "
                f"above the limit of {MAX_EMISSIONS:,}; use fewer"
            )
        return count_stats(X, pooled)

    def _comparable(self, X: Array, summary: CountStats) -> Array:
        # The root of a count has about the same variance whatever its rate.
        return np.sqrt(np.where(X == X, X, summary.mean))

    def _mean_counts(self, X: Array, summary: CountStats, states: Array) -> Array:
        """Return each state's mean counts, which are above zero wherever X has any."""
        sums, n_steps = labelled_counts(X, states, self.n_components)
        means = np.tile(summary.mean, (self.n_components, 1))
        # More than one count would hide the low rates if others are far higher.
        return np.divide(sums + np.minimum(summary.mean, 1), n_steps, means, where=n_steps > 0)
