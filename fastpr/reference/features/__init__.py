"""Feature analysis, PCA, LDA and Hebbian learning."""

from .hebbian import hebbian_epoch, hebbian_sums
