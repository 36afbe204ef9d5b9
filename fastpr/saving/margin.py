"""What a file holds of SVC and STM."""

from .core import Layout

LAYOUTS: dict[str, Layout] = {}
