"""How some texts group by style, without labels."""

from collections.abc import Iterable, Sequence
from typing import NamedTuple

import numpy as np

from ..backend.core import Array
from ..backend.text import Distance, branches, delta, ward_tree
from ._delta import fit_word_profile

N_RESAMPLES = 100


class Clusters(NamedTuple):
    """The texts' z-scores, their Deltas, Ward's tree of those, and each branch's support."""

    z_scores: Array
    distances: Array
    tree: Array
    support: Array


def cluster(
    texts: Sequence[str], n_words: int, distance: Distance, resamples: Iterable[int]
) -> Clusters:
    """Cluster cleaned texts. Support is the share of the resamples of words that give a branch."""

    def distances_of(Z: Array) -> Array:
        above = np.triu(delta(Z, Z, distance), 1)
        return above + above.T

    Z = fit_word_profile(texts, n_words)[1]
    distances = distances_of(Z)
    tree = ward_tree(distances)
    own, found = branches(tree), []
    for seed in resamples:
        columns = np.random.default_rng(seed).integers(Z.shape[1], size=Z.shape[1])
        resampled = set(branches(ward_tree(distances_of(Z[:, columns]))))
        found.append([branch in resampled for branch in own])
    return Clusters(Z, distances, tree, np.mean(found, axis=0))
