"""What a file holds of the n-gram vectoriser and the attributor."""

from .core import Layout

LAYOUTS: dict[str, Layout] = {}
