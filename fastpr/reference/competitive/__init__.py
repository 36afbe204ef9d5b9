"""The winner search, k-means, maps and LVQ."""

from .kmeans import kmeans_plus_plus, running_means_epoch, winner_sums
from .lvq import lvq_epoch
from .som import competitive_epoch, distances, nearest
