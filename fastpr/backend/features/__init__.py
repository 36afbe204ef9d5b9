"""Feature analysis, PCA, LDA and Hebbian learning.

Estimators import these names, and no others.
"""

from .hebbian import hebbian_epoch, hebbian_sums, whole_tiles
from .scatter import Scatter, class_scatter
from .selection import move_columns
