"""What a file holds of AdaBoost."""

from typing import Any

from ..backend.boosting import Stump
from ._forms import ANYTHING, array, each, either, fields, floats, indices, listed, such_that
from .core import CLASSIFIER, Layout, State

STUMPS = fields(
    feature=indices("m", below="d"),
    threshold=floats("m"),
    missing_left=array("m", kinds="b"),
    **each(indices("m", below="k"), "left", "right"),
)
WEAK_CLASSIFIER = such_that(
    ANYTHING,
    lambda estimator, sizes: getattr(estimator, "n_features_in_", 0) == sizes["d"],
    "has a classifier for other features",
)


def _dump(model: Any) -> State:
    held = model._estimators
    return {"estimators": held._asdict() if isinstance(held, Stump) else held}


def _restore(model: Any, state: State) -> None:
    stored = state["estimators"]
    model._estimators = Stump(**stored) if isinstance(stored, dict) else list(stored)
    model.n_classes_, model.n_iter_ = len(model.classes_), len(model.estimator_weights_)


LAYOUTS = {
    "AdaBoost": Layout(
        CLASSIFIER
        | each(floats("m"), "estimator_weights_", "estimator_errors_")
        | {"estimators": either(STUMPS, listed(WEAK_CLASSIFIER, "m"))},
        dump=_dump,
        restore=_restore,
        migrate=lambda old: {"estimators": old["_members"]},
    )
}
