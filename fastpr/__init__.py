"""Classical pattern recognition, fast and exact.

Estimators follow scikit-learn. `fastpr.backend` has the inner loops as functions
on arrays, and `fastpr.reference` has the same functions in plain Python.
"""

from typing import TYPE_CHECKING

from ._lazy import lazy_names

if TYPE_CHECKING:
    from . import backend as backend
    from . import reference as reference
    from .backend._threads import threads as threads
    from .linear._perceptron import Perceptron as Perceptron

__version__ = "0.1.0"

_HOMES = {
    "backend": ".backend",
    "reference": ".reference",
    "threads": ".backend._threads",
    "Perceptron": ".linear._perceptron",
}
__all__ = list(_HOMES)
__getattr__, __dir__ = lazy_names(__name__, _HOMES)
