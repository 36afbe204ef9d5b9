"""What a file holds of AdaBoost."""

from .core import Layout

LAYOUTS: dict[str, Layout] = {}
