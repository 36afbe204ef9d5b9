"""Perceptrons."""

from .penalized import penalized_epoch
from .perceptron import perceptron_epoch
from .sequential_learning import best_cut
from .two_layer import first_firing, unit_scores
from .wolfe import min_norm_point
from .working_set import dual_coordinate_descent, select_working_set, signed_rows
