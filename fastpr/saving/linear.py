"""What a file holds of the perceptrons and the minimum distance classifier."""

from .core import Layout

LAYOUTS: dict[str, Layout] = {}
