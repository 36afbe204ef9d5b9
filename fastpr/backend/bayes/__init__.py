"""Naive Bayes.

Estimators import these names, and no others.
"""

from ..core import gaussian_scores
from .categories import CategoryCounts, category_scores, count_categories
from .columns import Columns
from .naive_bayes import (
    BayesScorer,
    BayesStatistics,
    bayes_statistics,
    best_classes,
    class_gaussians,
    m_estimate,
)
