"""Perceptrons.

Estimators import these names, and no others.
"""

from .perceptron import (
    IS_ONLINE,
    PerceptronEpoch,
    PerceptronTrainer,
    Rule,
    check_weights,
    perceptron_epoch,
)
from .threshold_units import first_firing, unit_scores
from .two_layer import Separator, leading_group, shortest_mean
