"""Naive Bayes."""

from .naive_bayes import category_scores, count_categories, gaussian_scores
