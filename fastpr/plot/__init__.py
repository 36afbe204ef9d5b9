"""Pictures of fitted models. They need Matplotlib, the ``plot`` extra.

Each function draws on the `ax` that it is given, or on a new figure, and returns it.
"""

from typing import TYPE_CHECKING

from .._lazy import lazy_names

if TYPE_CHECKING:
    pass

_HOMES = {}
__all__ = list(_HOMES)
__getattr__, __dir__ = lazy_names(__name__, _HOMES)
