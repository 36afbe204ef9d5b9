"""The functions of `fastpr.backend` again, in plain Python, to read beside the formulas.

Names, arguments and results are the backend's, and its docstrings describe them.
These versions share no code with it, do not check their arguments, and are slow.
NumPy only carries numbers in and out.
"""

from .bayes.naive_bayes import category_scores, count_categories, gaussian_scores
from .boosting.stumps import best_stump, stump_votes
from .competitive.kmeans import kmeans_plus_plus, running_means_epoch, winner_sums
from .competitive.lvq import lvq_epoch
from .competitive.som import competitive_epoch, distances, nearest
from .core.moments import class_moments
from .features.hebbian import hebbian_epoch, hebbian_sums
from .linear.perceptron import perceptron_epoch
from .linear.threshold_units import first_firing
from .margin.smo import solve_svm
from .margin.stm import solve_stm
from .markov.hmm import gaussian_log_density, hmm_filter, hmm_posteriors, hmm_score, hmm_viterbi
from .text.ngrams import count_ngrams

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
    "hmm_filter",
    "hmm_posteriors",
    "hmm_score",
    "hmm_viterbi",
    "kmeans_plus_plus",
    "lvq_epoch",
    "nearest",
    "perceptron_epoch",
    "running_means_epoch",
    "solve_stm",
    "solve_svm",
    "stump_votes",
    "winner_sums",
]
