"""The inner loops, as functions on arrays. Nothing here imports scikit-learn.

Each function checks its arguments, changes none of them, and returns new arrays.
"""

from typing import TYPE_CHECKING

from .._lazy import lazy_names

if TYPE_CHECKING:
    from ._assignment import WinnerSums as WinnerSums
    from ._assignment import winner_sums as winner_sums
    from ._categories import CategoryCounts as CategoryCounts
    from ._categories import category_scores as category_scores
    from ._categories import count_categories as count_categories
    from ._competitive import competitive_epoch as competitive_epoch
    from ._gaussian import gaussian_log_density as gaussian_log_density
    from ._gaussian_scores import gaussian_scores as gaussian_scores
    from ._hebbian import hebbian_epoch as hebbian_epoch
    from ._hebbian import hebbian_sums as hebbian_sums
    from ._hmm import HMMPosteriors as HMMPosteriors
    from ._hmm import hmm_filter as hmm_filter
    from ._hmm import hmm_posteriors as hmm_posteriors
    from ._hmm import hmm_score as hmm_score
    from ._hmm import hmm_viterbi as hmm_viterbi
    from ._moments import ClassMoments as ClassMoments
    from ._moments import class_moments as class_moments
    from ._nearest import nearest as nearest
    from ._ngrams import count_ngrams as count_ngrams
    from ._pairwise import distances as distances
    from ._perceptron import PerceptronEpoch as PerceptronEpoch
    from ._perceptron import perceptron_epoch as perceptron_epoch
    from ._prototypes import LVQEpoch as LVQEpoch
    from ._prototypes import lvq_epoch as lvq_epoch
    from ._prototypes import running_means_epoch as running_means_epoch
    from ._seeding import kmeans_plus_plus as kmeans_plus_plus
    from ._stm import STMSolution as STMSolution
    from ._stm import solve_stm as solve_stm
    from ._stumps import Stump as Stump
    from ._stumps import best_stump as best_stump
    from ._stumps import stump_votes as stump_votes
    from ._svm import SVMSolution as SVMSolution
    from ._svm import solve_svm as solve_svm
    from ._threshold_units import first_firing as first_firing

_HOMES = {
    "PerceptronEpoch": "._perceptron",
    "SVMSolution": "._svm",
    "competitive_epoch": "._competitive",
    "count_ngrams": "._ngrams",
    "hebbian_epoch": "._hebbian",
    "nearest": "._nearest",
    "perceptron_epoch": "._perceptron",
    "solve_svm": "._svm",
    "distances": "._pairwise",
    "winner_sums": "._assignment",
    "WinnerSums": "._assignment",
    "lvq_epoch": "._prototypes",
    "LVQEpoch": "._prototypes",
    "running_means_epoch": "._prototypes",
    "kmeans_plus_plus": "._seeding",
    "hebbian_sums": "._hebbian",
    "best_stump": "._stumps",
    "stump_votes": "._stumps",
    "Stump": "._stumps",
    "first_firing": "._threshold_units",
    "class_moments": "._moments",
    "ClassMoments": "._moments",
    "count_categories": "._categories",
    "CategoryCounts": "._categories",
    "category_scores": "._categories",
    "gaussian_scores": "._gaussian_scores",
    "hmm_score": "._hmm",
    "hmm_filter": "._hmm",
    "hmm_posteriors": "._hmm",
    "hmm_viterbi": "._hmm",
    "HMMPosteriors": "._hmm",
    "gaussian_log_density": "._gaussian",
    "solve_stm": "._stm",
    "STMSolution": "._stm",
}
__all__ = list(_HOMES)
__getattr__, __dir__ = lazy_names(__name__, _HOMES)
