"""What a layout is, and the parts that several families' layouts share.

The layouts are the file format. Sizes: d features, k classes, p prototypes or states,
c components, m two-class models.
"""

from collections.abc import Callable, Mapping
from typing import Any, NamedTuple

from ..backend.core import ClassMoments, Moments
from ._forms import (
    FLAG,
    NUMBER,
    Form,
    Forms,
    Size,
    Sizes,
    array,
    count,
    each,
    either,
    fields,
    floats,
    indices,
)

State = dict[str, Any]


class Layout(NamedTuple):
    """What a file holds of one kind of fitted estimator: what defines the model, and no more.

    A name that ends in "_" is that public attribute. Any other is the format's own, and
    stays as it is when the code changes.
    """

    forms: Forms
    # The private attributes that hold some of the format's own names, as they are.
    private: Mapping[str, str] = {}
    # Returns the values of its other names.
    dump: Callable[[Any], State] = lambda model: {}
    # Sets the remaining attributes from a checked state, and rebuilds every cache.
    restore: Callable[[Any, State], None] = lambda model, state: None
    # Returns the format's own names, from the unchecked attributes and parameters of format 1.
    # Named tuples come as dicts.
    migrate: Callable[[State], State] = lambda old: {}


def n_scores(sizes: Sizes) -> int:
    """Return the number of a linear classifier's scores."""
    return sizes["k"] if sizes["k"] > 2 else 1


CONSTANT_COLUMNS = fields(indices=indices("constant", below="d"), values=floats("constant"))
FEATURES: Forms = {
    "n_features_in_": count("d", lowest=1),
    "feature_names_in_?": array("d"),
    "constant_columns?": CONSTANT_COLUMNS,
}
CLASSIFIER: Forms = FEATURES | {"classes_": array("k")}
LINEAR: Forms = {"coef_": floats(n_scores, "d"), "intercept_": floats(n_scores)}
ITERATIVE: Forms = {"n_iter_": count(), "converged_": FLAG}

# Moments have these names in both formats.
_COLUMNS = ("mean", "scatter", "lowest", "highest")
_CLASS_COLUMNS = ("present", *_COLUMNS)
MOMENTS = fields(weight=NUMBER, **each(floats("d"), *_COLUMNS))


def class_moments(classes: Size, features: str) -> Form:
    """The moments of each class, and perhaps their pooled scatter matrix."""
    products = either(floats(1, features, features), floats(0, features, features))
    columns = each(floats(classes, features), *_CLASS_COLUMNS)
    return fields(weight=floats(classes), **columns, products=products)


def dump_moments(moments: Moments | ClassMoments) -> State:
    """Return either kind of moments as a file holds it."""
    return moments._asdict()


def restore_moments(state: State) -> Any:
    """Return the moments that `dump_moments` was given."""
    return (ClassMoments if "products" in state else Moments)(**state)
