"""The inner loops, as functions on arrays. Nothing here imports scikit-learn.

Each function checks its arguments, changes none of them, and returns new arrays.
"""

from typing import TYPE_CHECKING

from .._lazy import lazy_names

if TYPE_CHECKING:
    from .bayes import CategoryCounts as CategoryCounts
    from .bayes import category_scores as category_scores
    from .bayes import count_categories as count_categories
    from .bayes import gaussian_scores as gaussian_scores
    from .boosting import Stump as Stump
    from .boosting import best_stump as best_stump
    from .boosting import stump_votes as stump_votes
    from .competitive import LVQEpoch as LVQEpoch
    from .competitive import WinnerSums as WinnerSums
    from .competitive import competitive_epoch as competitive_epoch
    from .competitive import distances as distances
    from .competitive import kmeans_plus_plus as kmeans_plus_plus
    from .competitive import lvq_epoch as lvq_epoch
    from .competitive import nearest as nearest
    from .competitive import running_means_epoch as running_means_epoch
    from .competitive import winner_sums as winner_sums
    from .core import ClassMoments as ClassMoments
    from .core import class_moments as class_moments
    from .features import hebbian_epoch as hebbian_epoch
    from .features import hebbian_sums as hebbian_sums
    from .linear import PerceptronEpoch as PerceptronEpoch
    from .linear import first_firing as first_firing
    from .linear import perceptron_epoch as perceptron_epoch
    from .margin import STMSolution as STMSolution
    from .margin import SVMSolution as SVMSolution
    from .margin import solve_stm as solve_stm
    from .margin import solve_svm as solve_svm
    from .markov import HMMPosteriors as HMMPosteriors
    from .markov import gaussian_log_density as gaussian_log_density
    from .markov import hmm_filter as hmm_filter
    from .markov import hmm_posteriors as hmm_posteriors
    from .markov import hmm_score as hmm_score
    from .markov import hmm_viterbi as hmm_viterbi
    from .text import count_ngrams as count_ngrams

_HOMES = {
    "PerceptronEpoch": ".linear",
    "SVMSolution": ".margin",
    "competitive_epoch": ".competitive",
    "count_ngrams": ".text",
    "hebbian_epoch": ".features",
    "nearest": ".competitive",
    "perceptron_epoch": ".linear",
    "solve_svm": ".margin",
    "distances": ".competitive",
    "winner_sums": ".competitive",
    "WinnerSums": ".competitive",
    "lvq_epoch": ".competitive",
    "LVQEpoch": ".competitive",
    "running_means_epoch": ".competitive",
    "kmeans_plus_plus": ".competitive",
    "hebbian_sums": ".features",
    "best_stump": ".boosting",
    "stump_votes": ".boosting",
    "Stump": ".boosting",
    "first_firing": ".linear",
    "class_moments": ".core",
    "ClassMoments": ".core",
    "count_categories": ".bayes",
    "CategoryCounts": ".bayes",
    "category_scores": ".bayes",
    "gaussian_scores": ".bayes",
    "hmm_score": ".markov",
    "hmm_filter": ".markov",
    "hmm_posteriors": ".markov",
    "hmm_viterbi": ".markov",
    "HMMPosteriors": ".markov",
    "gaussian_log_density": ".markov",
    "solve_stm": ".margin",
    "STMSolution": ".margin",
}
__all__ = list(_HOMES)
__getattr__, __dir__ = lazy_names(__name__, _HOMES)
