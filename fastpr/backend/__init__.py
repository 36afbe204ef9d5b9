"""The inner loops, as functions on arrays. Nothing here imports scikit-learn.

Each function checks its arguments, changes none of them, and returns new arrays.
"""

from typing import TYPE_CHECKING

from .._lazy import lazy_names

if TYPE_CHECKING:
    from .bayes.categories import CategoryCounts as CategoryCounts
    from .bayes.categories import category_scores as category_scores
    from .bayes.categories import count_categories as count_categories
    from .bayes.gaussian import gaussian_scores as gaussian_scores
    from .boosting.stumps import Stump as Stump
    from .boosting.stumps import best_stump as best_stump
    from .boosting.stumps import stump_votes as stump_votes
    from .competitive.kmeans import WinnerSums as WinnerSums
    from .competitive.kmeans import winner_sums as winner_sums
    from .competitive.kmeans_plus_plus import kmeans_plus_plus as kmeans_plus_plus
    from .competitive.lvq import LVQEpoch as LVQEpoch
    from .competitive.lvq import lvq_epoch as lvq_epoch
    from .competitive.lvq import running_means_epoch as running_means_epoch
    from .competitive.nearest import nearest as nearest
    from .competitive.pairwise import distances as distances
    from .competitive.som import competitive_epoch as competitive_epoch
    from .core.moments import ClassMoments as ClassMoments
    from .core.moments import class_moments as class_moments
    from .features.hebbian import hebbian_epoch as hebbian_epoch
    from .features.hebbian import hebbian_sums as hebbian_sums
    from .linear.perceptron import PerceptronEpoch as PerceptronEpoch
    from .linear.perceptron import perceptron_epoch as perceptron_epoch
    from .linear.threshold_units import first_firing as first_firing
    from .margin.stm import STMSolution as STMSolution
    from .margin.stm import solve_stm as solve_stm
    from .margin.svm import SVMSolution as SVMSolution
    from .margin.svm import solve_svm as solve_svm
    from .markov.gaussian import gaussian_log_density as gaussian_log_density
    from .markov.hmm import HMMPosteriors as HMMPosteriors
    from .markov.hmm import hmm_filter as hmm_filter
    from .markov.hmm import hmm_posteriors as hmm_posteriors
    from .markov.hmm import hmm_score as hmm_score
    from .markov.hmm import hmm_viterbi as hmm_viterbi
    from .text.ngrams import count_ngrams as count_ngrams

_HOMES = {
    "PerceptronEpoch": ".linear.perceptron",
    "SVMSolution": ".margin.svm",
    "competitive_epoch": ".competitive.som",
    "count_ngrams": ".text.ngrams",
    "hebbian_epoch": ".features.hebbian",
    "nearest": ".competitive.nearest",
    "perceptron_epoch": ".linear.perceptron",
    "solve_svm": ".margin.svm",
    "distances": ".competitive.pairwise",
    "winner_sums": ".competitive.kmeans",
    "WinnerSums": ".competitive.kmeans",
    "lvq_epoch": ".competitive.lvq",
    "LVQEpoch": ".competitive.lvq",
    "running_means_epoch": ".competitive.lvq",
    "kmeans_plus_plus": ".competitive.kmeans_plus_plus",
    "hebbian_sums": ".features.hebbian",
    "best_stump": ".boosting.stumps",
    "stump_votes": ".boosting.stumps",
    "Stump": ".boosting.stumps",
    "first_firing": ".linear.threshold_units",
    "class_moments": ".core.moments",
    "ClassMoments": ".core.moments",
    "count_categories": ".bayes.categories",
    "CategoryCounts": ".bayes.categories",
    "category_scores": ".bayes.categories",
    "gaussian_scores": ".bayes.gaussian",
    "hmm_score": ".markov.hmm",
    "hmm_filter": ".markov.hmm",
    "hmm_posteriors": ".markov.hmm",
    "hmm_viterbi": ".markov.hmm",
    "HMMPosteriors": ".markov.hmm",
    "gaussian_log_density": ".markov.gaussian",
    "solve_stm": ".margin.stm",
    "STMSolution": ".margin.stm",
}
__all__ = list(_HOMES)
__getattr__, __dir__ = lazy_names(__name__, _HOMES)
