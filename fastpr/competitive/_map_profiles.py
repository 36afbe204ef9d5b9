"""What sets each cluster of a map apart."""

from typing import NamedTuple

import numpy as np

from ..backend.competitive import WinnerSums, known_moments, sum_by_label, unit_means
from ..backend.core import Array, Chunk, Chunks, ClassMoments, is_sparse, readonly

# A printed profile names so many columns, if they lie so many deviations from the mean.
PRINTED_COLUMNS, MIN_PRINTED_Z_SCORE = 4, 0.25


class Profiles(NamedTuple):
    """The result of `SOMClusterer.profiles`. It prints as a line for each cluster.

    Attributes
    ----------
    columns : list of str
        The map's `column_names_`.
    sizes : ndarray of shape (n_clusters,)
        The number of each cluster's rows, or their weight.
    means : ndarray of shape (n_clusters, n_columns)
        Their means in the units of X, or a category's share. NaN where there is no value.
    z_scores : ndarray of shape (n_clusters, n_columns)
        How many standard deviations those lie above the mean of all rows.
    """

    columns: list[str]
    sizes: Array
    means: Array
    z_scores: Array

    def __str__(self) -> str:
        lines = []
        for cluster, (size, means, scores) in enumerate(zip(*self[1:], strict=True)):
            traits = [
                _trait(self.columns[column], means[column], scores[column])
                for column in np.argsort(-np.abs(scores), kind="stable")[:PRINTED_COLUMNS]
                if abs(scores[column]) >= MIN_PRINTED_Z_SCORE
            ]
            text = ", ".join(traits) or ("near the mean" if size else "no rows")
            lines.append(f"{cluster} ({size / (self.sizes.sum() or 1):.1%}): {text}")
        return "\n".join(lines)


def _trait(name: str, mean: float, z_score: float) -> str:
    value = f"{mean:,.0f}" if 100 <= abs(mean) < 1e15 else f"{mean:.3g}"
    return f"{name if name.isprintable() else repr(name)} {value} ({z_score:+.1f} sd)"


def cluster_profiles(chunks: Chunks, columns: list[str], sizes: Array) -> Profiles:
    """Return the profiles of chunks whose labels are their rows' clusters."""
    mean, variance = chunks.reduce(known_moments, ClassMoments.merge).overall()
    means = unit_means(chunks.reduce(_cluster_sums, WinnerSums.merge, len(sizes)), None)
    z_scores = (means - mean) / np.where(variance > 0, np.sqrt(variance), np.inf)
    return Profiles(columns, sizes, means, z_scores)


def _cluster_sums(chunk: Chunk, n_clusters: int) -> WinnerSums:
    labels = np.array(chunk.y, np.intp)
    return sum_by_label(
        chunk.floats(), labels, n_clusters, readonly(chunk.weights), not is_sparse(chunk.X)
    )
