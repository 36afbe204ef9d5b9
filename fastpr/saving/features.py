"""What a file holds of feature selection, PCA and LDA."""

from .core import Layout

LAYOUTS: dict[str, Layout] = {}
