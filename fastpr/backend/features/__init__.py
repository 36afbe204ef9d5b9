"""Feature analysis, PCA, LDA and Hebbian learning.

Estimators import these names, and no others.
"""

from .analysis import (
    coefficient_of_variation,
    correlate,
    pairwise_separability,
    pooled_correlation,
    remove_class_rounding,
)
from .eigen import root_or_infinity
from .hebbian import hebbian_epoch, hebbian_sums
from .lda import linear_discriminants
from .lobpcg import lobpcg_epochs, lobpcg_start, rayleigh_ritz_update
from .pca import PrincipalComponents, principal_components, reconstruction_errors
from .sanger import sanger_epochs, sanger_start, sanger_update
from .scatter import Rows, Scatter, class_scatter, is_wide
from .units import Units
