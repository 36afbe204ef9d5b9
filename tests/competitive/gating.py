"""How well clusters find labelled populations. The benchmarks use it too."""

import numpy as np
from scipy.optimize import linear_sum_assignment
from sklearn.metrics.cluster import contingency_matrix

from ..datasets import data_path


def cytometry():
    with np.load(data_path("cytometry.npz")) as arrays:
        return arrays["X"], arrays["y"]


def matched_f1(y, clusters):
    """Return the mean F1 of the populations, matched one to one. Unlabelled rows are left out."""
    gated = y.astype(str) != "Unlabeled"
    both = contingency_matrix(y[gated], clusters[gated])
    scores = 2 * both / np.add.outer(both.sum(axis=1), both.sum(axis=0))
    return scores[linear_sum_assignment(scores, maximize=True)].sum() / len(both)
