"""The winner search, k-means, maps and LVQ.

Estimators import these names, and no others.
"""

from .batch_som import EpochSums, neighbourhood_means, unit_means, unit_sums
from .hierarchical import hierarchical_kmeans
from .kmeans import lloyd, lloyd_labels
from .kmeans_plus_plus import kmeans_plus_plus
from .lvq import LVQEpoch, LVQRule, lvq_epoch
from .lvq_rows import (
    filled_from_nearest,
    has_gaps,
    missing_codes,
    weighted_order,
    without_codes,
)
from .lvq_scores import (
    Calibration,
    class_margins,
    nearest_classes,
    prototype_distances,
    typical_distance,
)
from .lvq_start import check_omega_size, first_omega, first_prototypes, ordinary_rows
from .metrics import MAX_PROTOTYPES, Metric, unit_rows
from .micro_clusters import (
    ERROR_GROWTH,
    MicroClusters,
    Summary,
    merge_rows,
    row_winners,
    stored_state,
)
from .nearest import Winners, distances_among, find_winners, nearest, winner_indices
from .online_kmeans import online_kmeans_epoch, running_means_epoch
from .online_kmeans_stream import recluster
from .outliers import known_medians, outlier_reach
from .pairwise import distance_matrix, distances
from .som import Neighborhood, competitive_epoch, epoch_order, online_epoch, shuffled_rows
from .som_clusters import MAX_CLUSTERED_UNITS, Linkage, cluster_units
from .som_impute import imputed
from .som_rows import (
    WILD_FACTOR,
    Survey,
    empty_rows,
    is_usable,
    survey_rows,
    training_rows,
)
from .som_scaling import (
    ConvertedChunks,
    Scaling,
    known_moments,
    usual_moments,
    widened,
    widened_moments,
    with_indicators,
    with_labels,
)
from .som_start import MapSample, known_means
from .sums import WinnerSums, sum_by_label, winner_sums
