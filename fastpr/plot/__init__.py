"""Pictures of fitted models. They need Matplotlib, the ``plot`` extra.

Each function draws on the `ax` that it is given, or on a new figure, and returns it.
"""

from importlib.util import find_spec
from typing import TYPE_CHECKING

from .._lazy import lazy_names

if TYPE_CHECKING:
    from ._features import feature_analysis as feature_analysis
    from ._maps import component_planes as component_planes
    from ._maps import hits as hits
    from ._maps import label_map as label_map
    from ._maps import path as path
    from ._maps import u_matrix as u_matrix
    from ._markov import decoded_states as decoded_states
    from ._regions import decision_regions as decision_regions
    from ._regions import prototypes as prototypes
    from ._stm import stm_layout as stm_layout
    from ._stm import stm_weights as stm_weights
    from ._texts import dendrogram as dendrogram
    from ._texts import rolling as rolling

if find_spec("matplotlib") is None:
    raise ModuleNotFoundError("fastpr.plot needs Matplotlib, which is in fastpr's plot extra")

_MODULES = {
    "._features": "feature_analysis",
    "._maps": "u_matrix component_planes hits label_map path",
    "._markov": "decoded_states",
    "._regions": "prototypes decision_regions",
    "._stm": "stm_layout stm_weights",
    "._texts": "dendrogram rolling",
}
__getattr__, __dir__, __all__ = lazy_names(__name__, _MODULES)
