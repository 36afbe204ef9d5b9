"""Naive Bayes."""

from ..core import gaussian_scores
from .categories import category_scores, count_categories
from .naive_bayes import best_classes
