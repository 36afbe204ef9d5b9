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
    from .competitive import hierarchical_kmeans as hierarchical_kmeans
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
    from .margin import LinearSVMSolution as LinearSVMSolution
    from .margin import STMSolution as STMSolution
    from .margin import SVMSolution as SVMSolution
    from .margin import solve_linear_svm as solve_linear_svm
    from .margin import solve_stm as solve_stm
    from .margin import solve_svm as solve_svm
    from .markov import HMMPosteriors as HMMPosteriors
    from .markov import gaussian_log_density as gaussian_log_density
    from .markov import hmm_filter as hmm_filter
    from .markov import hmm_posteriors as hmm_posteriors
    from .markov import hmm_score as hmm_score
    from .markov import hmm_viterbi as hmm_viterbi
    from .text import count_ngrams as count_ngrams

_MODULES = {
    ".bayes": "count_categories CategoryCounts category_scores gaussian_scores",
    ".boosting": "best_stump stump_votes Stump",
    ".competitive": (
        "competitive_epoch nearest distances winner_sums WinnerSums lvq_epoch "
        "LVQEpoch running_means_epoch kmeans_plus_plus hierarchical_kmeans"
    ),
    ".core": "class_moments ClassMoments",
    ".features": "hebbian_epoch hebbian_sums",
    ".linear": "PerceptronEpoch perceptron_epoch first_firing",
    ".margin": "SVMSolution solve_svm solve_stm STMSolution solve_linear_svm LinearSVMSolution",
    ".markov": (
        "hmm_score hmm_filter hmm_posteriors hmm_viterbi HMMPosteriors gaussian_log_density"
    ),
    ".text": "count_ngrams",
}
__getattr__, __dir__, __all__ = lazy_names(__name__, _MODULES)
