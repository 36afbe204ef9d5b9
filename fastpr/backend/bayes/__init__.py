"""Naive Bayes.

Estimators import these names, and no others.
"""

from .categories import CategoryCounts, Lookup, block_rows, category_scores, count_categories
from .columns import Columns
from .gaussian import gaussian_scores, make_bells, score_bells
from .naive_bayes import BayesStatistics, bayes_statistics
