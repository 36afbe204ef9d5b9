"""N-grams."""

from .ngrams import count_ngrams, vectorize
