"""Pictures of fitted models. They need Matplotlib, the ``plot`` extra.

Each function draws on the `ax` that it is given, or on a new figure, and returns it.
"""

from importlib.util import find_spec
from typing import TYPE_CHECKING

from .._lazy import lazy_names

if TYPE_CHECKING:
    from ._codes import codes as codes
    from ._codes import star_tree as star_tree
    from ._features import feature_analysis as feature_analysis
    from ._labels import label_map as label_map
    from ._labels import pies as pies
    from ._labels import rows as rows
    from ._lines import boundaries as boundaries
    from ._lines import path as path
    from ._lvq import learned_plane as learned_plane
    from ._lvq import relevances as relevances
    from ._maps import component_planes as component_planes
    from ._maps import history as history
    from ._maps import hits as hits
    from ._maps import u_matrix as u_matrix
    from ._maps import unit_values as unit_values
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
    "._codes": "codes star_tree",
    "._features": "feature_analysis",
    "._labels": "label_map pies rows",
    "._lines": "boundaries path",
    "._lvq": "learned_plane relevances",
    "._maps": "component_planes history hits u_matrix unit_values",
    "._markov": "decoded_states",
    "._regions": "decision_regions prototypes",
    "._stm": "stm_layout stm_weights",
    "._texts": "dendrogram rolling",
}
__getattr__, __dir__, __all__ = lazy_names(__name__, _MODULES)
