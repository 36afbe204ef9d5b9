"""What every family shares."""

from .checks import all_below, all_finite, has_canonical_format
from .gaussian import gaussian_scores
from .matmul import linear_scores
from .moments import class_moments, column_moments
