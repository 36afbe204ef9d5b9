"""What a file holds of naive Bayes."""

from .core import Layout

LAYOUTS: dict[str, Layout] = {}
