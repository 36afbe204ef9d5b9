"""What every family shares."""

from .gaussian import gaussian_scores
from .moments import class_moments
