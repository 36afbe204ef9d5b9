"""AdaBoost and its stumps."""

from .stumps import best_stump, stump_predictions, stump_votes
