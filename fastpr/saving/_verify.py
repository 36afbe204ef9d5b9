"""The check that a model's parts fit together."""

from typing import Any

from ._forms import MisfitError, check_fields
from ._layouts import LAYOUTS


def verify(model: Any) -> None:
    """Refuse a model whose fitted attributes are incomplete, or do not agree."""
    kind, state = type(model), vars(model)
    layout = LAYOUTS[kind.__name__]
    fitted = {key.removesuffix("?") for key in layout}
    extra = state.keys() - fitted - model.get_params(deep=False).keys()
    try:
        if shadowed := sorted(name for name in extra if hasattr(kind, name)):
            raise MisfitError(f"{shadowed[0]} is not one of its attributes")
        if fitted & state.keys():
            check_fields(state, layout, {})
    except MisfitError as complaint:
        raise ValueError(
            f"the parts of the {kind.__name__} do not fit together: {complaint}"
        ) from None
