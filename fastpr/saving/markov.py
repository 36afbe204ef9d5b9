"""What a file holds of Markov chains and hidden Markov models."""

from .core import Layout

LAYOUTS: dict[str, Layout] = {}
