"""Between estimators and their states, by the layout that each family gives."""

from importlib import import_module
from typing import Any

from sklearn.base import BaseEstimator

import fastpr

from ._forms import MisfitError, check_fields
from .core import Layout, State

# Where scikit-learn keeps what `set_output` was given.
OUTPUT = "_sklearn_output_config"
# Every private attribute that format 1 wrote. The layouts' migrations take what they need.
FORMAT_1_PRIVATE = frozenset(
    [
        "_auto",
        "_bells",
        "_beta",
        "_beta_starts",
        "_beta_vector",
        "_centre",
        "_clock",
        "_covars",
        "_epoch_rows",
        "_fitted_size",
        "_function",
        "_grid",
        "_in_use",
        "_is_thesis",
        "_kept",
        "_log_prior",
        "_lookup",
        "_m",
        "_measured",
        "_members",
        "_moments",
        "_more_classes",
        "_named",
        "_output_units",
        "_owners",
        "_paired",
        "_recent",
        "_rows_seen",
        "_scaling",
        "_seed",
        "_state",
        "_statistics",
        "_typical",
        "_units",
        "_vectors",
        "_weight_seen",
        "_weights",
    ]
)


def estimator_class(name: str) -> Any:
    """Return fastpr's estimator of this name, or None."""
    kind = getattr(fastpr, name) if name in fastpr.__all__ else None
    return kind if isinstance(kind, type) and issubclass(kind, BaseEstimator) else None


def layout_of(kind: type) -> Layout:
    """Return an estimator's layout, from the module named after its family."""
    family = kind.__module__.split(".")[1]
    return import_module(f".{family}", __package__).LAYOUTS[kind.__name__]


def _attributes(layout: Layout) -> dict[str, str]:
    """Return the attribute for each name that is stored as the model has it."""
    names = (key.removesuffix("?") for key in layout.forms)
    shared = (
        {"constant_columns": "_constant_columns"} if "constant_columns?" in layout.forms else {}
    )
    return {name: name for name in names if name.endswith("_")} | shared | dict(layout.private)


def take_apart(model: Any) -> dict[str, State]:
    """Return a model's parameters, state, output settings and the user's own attributes."""
    kind, layout = type(model), layout_of(type(model))
    held, parameters = dict(model.__getstate__()), model.get_params(deep=False)
    # A Series would be written as an array, without the names that its weights go by.
    if hasattr(weights := parameters.get("feature_weights"), "items"):
        parameters["feature_weights"] = dict(weights.items())
    state = {name: held[key] for name, key in _attributes(layout).items() if key in held}
    if state:
        state |= layout.dump(model)
    output = held.pop(OUTPUT, {})
    # Better an error now than a file that will not load.
    rebuilt = vars(put_together(kind, parameters, state, {}, {}))
    notes = {name: value for name, value in held.items() if name not in rebuilt}
    _check_notes(kind, notes, rebuilt)
    return {"parameters": parameters, "state": state, "output": output, "notes": notes}


def put_together(kind: Any, parameters: State, state: State, output: State, notes: State) -> Any:
    """Return the model that `take_apart` was given, once its parts are known to fit together."""
    model, layout = kind(**parameters), layout_of(kind)
    if state:
        try:
            check_fields(state, layout.forms, {})
        except MisfitError as complaint:
            raise ValueError(
                f"the parts of the {kind.__name__} do not fit together: {complaint}"
            ) from None
        vars(model).update(
            {key: state[name] for name, key in _attributes(layout).items() if name in state}
        )
        layout.restore(model, state)
    if output:
        model.set_output(**output)
    _check_notes(kind, notes, vars(model))
    vars(model).update(notes)
    return model


def from_format_1(kind: Any, parameters: State, old: State) -> Any:
    """Return the model of which format 1 stored every attribute."""
    layout = layout_of(kind)
    state = {name: old[name] for name in _attributes(layout) if name.endswith("_") and name in old}
    if state or FORMAT_1_PRIVATE & old.keys():
        state |= layout.migrate(parameters | old)
    model = put_together(kind, parameters, state, old.get(OUTPUT, {}), {})
    known = FORMAT_1_PRIVATE | vars(model).keys()
    notes = {
        name: value
        for name, value in old.items()
        if name not in known and not isinstance(getattr(kind, name, None), property)
    }
    _check_notes(kind, notes, vars(model))
    vars(model).update(notes)
    return model


def _check_notes(kind: type, notes: State, attributes: State) -> None:
    for name in notes:
        if (
            hasattr(kind, name)
            or name in attributes
            or name in _attributes(layout_of(kind)).values()
        ):
            raise ValueError(f"{name} would replace a part of the {kind.__name__}")
