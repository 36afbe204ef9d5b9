"""Naive Bayes.

Estimators import these names, and no others.
"""

from ..core import gaussian_scores
from .categories import CategoryCounts, RunningCounts, count_categories
from .columns import Columns
from .lookup import category_scores, check_same_kinds
from .naive_bayes import (
    BayesScorer,
    BayesStatistics,
    Estimate,
    LaplaceEstimate,
    MEstimate,
    bayes_statistics,
    best_classes,
    class_gaussians,
)
