"""The winner search, k-means, maps and LVQ.

Estimators import these names, and no others.
"""

from .assign import Winners, find_winners, rows_with_gaps, winners_of
from .batch_som import UnitSums, smoothed_means, unit_sums
from .kmeans import WinnerSums, winner_sums
from .kmeans_plus_plus import kmeans_plus_plus
from .lloyd import lloyd, lloyd_labels
from .lvq import RULES, LVQEpoch, LVQRule, class_margins, lvq_epoch, running_means_epoch
from .nearest import CLUSTER_METRICS, METRICS, Metric, nearest, unit_rows
from .online_kmeans import move_centres
from .pairwise import all_distances, distances
from .som import (
    NEIGHBORHOODS,
    Neighborhood,
    are_adjacent,
    competitive_epoch,
    distances_among,
    shuffled_rows,
)
