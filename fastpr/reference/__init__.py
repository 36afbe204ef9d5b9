"""The functions of `fastpr.backend` again, in plain Python, to read beside the formulas.

Names, arguments and results are the backend's, and its docstrings describe them.
These versions share no code with it, do not check their arguments, and are slow.
NumPy only carries numbers in and out.
"""

from .competitive import competitive_epoch, distances, nearest
from .hebbian import hebbian_epoch
from .kmeans import kmeans_plus_plus, running_means_epoch, winner_sums
from .lvq import lvq_epoch
from .ngrams import count_ngrams
from .perceptron import perceptron_epoch
from .svm import solve_svm

__all__ = [
    "competitive_epoch",
    "count_ngrams",
    "distances",
    "hebbian_epoch",
    "kmeans_plus_plus",
    "lvq_epoch",
    "nearest",
    "perceptron_epoch",
    "running_means_epoch",
    "solve_svm",
    "winner_sums",
]
