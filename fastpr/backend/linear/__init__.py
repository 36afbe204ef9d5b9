"""Perceptrons.

Estimators import these names, and no others.
"""

from .class_means import moments_by_class
from .outliers import Outliers
from .penalized import PenalizedUnits, Penalty, check_penalty, penalized_epoch
from .perceptron import PerceptronEpoch, PerceptronTrainer, Rule, check_weights, perceptron_epoch
from .replay import StreamMemory
from .scaling import Scaling
from .sequential_learning import HyperplaneSearch
from .stopping import EarlyStopping, Plateau
from .two_layer import first_firing
from .used_features import UsedFeatures

# isort: split
# The steps of `HyperplaneSearch`, listed only to be compared with their references.
from .sequential_learning import best_cut
from .two_layer import unit_scores
from .wolfe import min_norm_point
from .working_set import dual_coordinate_descent, select_working_set, signed_rows
