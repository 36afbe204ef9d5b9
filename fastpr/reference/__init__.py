"""The functions of `fastpr.backend` again, in plain Python, to read beside the formulas.

Names, arguments and results are the backend's, and its docstrings describe them.
These versions share no code with it, do not check their arguments, and are slow.
NumPy only carries numbers in and out.
"""

from .bayes import category_scores, count_categories, gaussian_scores
from .boosting import best_stump, stump_votes
from .competitive import (
    competitive_epoch,
    distances,
    hierarchical_kmeans,
    kmeans_plus_plus,
    lvq_epoch,
    nearest,
    running_means_epoch,
    winner_sums,
)
from .core import class_moments
from .features import hebbian_epoch, hebbian_sums
from .linear import first_firing, perceptron_epoch
from .margin import solve_linear_svm, solve_stm, solve_svm
from .markov import gaussian_log_density, hmm_filter, hmm_posteriors, hmm_score, hmm_viterbi
from .text import count_ngrams

__all__ = [
    "best_stump",
    "category_scores",
    "class_moments",
    "competitive_epoch",
    "count_categories",
    "count_ngrams",
    "distances",
    "first_firing",
    "gaussian_log_density",
    "gaussian_scores",
    "hebbian_epoch",
    "hebbian_sums",
    "hierarchical_kmeans",
    "hmm_filter",
    "hmm_posteriors",
    "hmm_score",
    "hmm_viterbi",
    "kmeans_plus_plus",
    "lvq_epoch",
    "nearest",
    "perceptron_epoch",
    "running_means_epoch",
    "solve_linear_svm",
    "solve_stm",
    "solve_svm",
    "stump_votes",
    "winner_sums",
]
