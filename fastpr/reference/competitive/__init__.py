"""The winner search, k-means, maps and LVQ."""

from .kmeans import kmeans_plus_plus, lloyd, online_kmeans_epoch, running_means_epoch, winner_sums
from .lvq import class_margins, lvq_epoch
from .micro_clusters import merge_rows
from .nearest import distances, find_winners, nearest
from .som import competitive_epoch, neighbourhood_means, shuffled_rows, unit_sums
