"""AdaBoost and its stumps.

Estimators import these names, and no others.
"""

from .stumps import (
    IS_GINI,
    Stump,
    StumpSearch,
    best_stump,
    check_stumps,
    halfway,
    refuse_infinity,
    stump_guesses,
    stump_votes,
    weight_shares,
)
