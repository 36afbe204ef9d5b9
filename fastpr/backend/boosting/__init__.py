"""AdaBoost and its stumps.

Estimators import these names, and no others.
"""

from .stumps import (
    Stump,
    StumpSearch,
    best_stump,
    stump_predictions,
    stump_votes,
    unstack_stumps,
)
from .weights import normalize_weights, reweight
