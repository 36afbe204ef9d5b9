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
from .centred import reconstruction_errors, sparse_projections
from .eigen import root_or_infinity
from .hebbian import hebbian_epoch, hebbian_sums
from .lda import linear_discriminants, shrunk_covariance
from .pca import MIN_FLOAT32_VARIANCE_RATIO, PrincipalComponents, principal_components
from .ppca import Spectrum
from .ritz import rayleigh_ritz_update, ritz_epochs, ritz_start
from .sanger import sanger_epochs, sanger_start, sanger_update
from .scatter import (
    Rows,
    Scatter,
    check_scatter_shape,
    class_scatter,
    diagonal_scatter,
)
from .truncated import iterated_components, plan_iteration
from .units import Units
