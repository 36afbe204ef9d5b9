"""What a file holds of the perceptrons and the minimum distance classifier."""

from typing import Any

from ..linear._trace import TraceStep
from ._forms import ANYTHING, FLAG, NUMBER, array, count, each, either, fields, floats, listed
from .core import (
    CLASSIFIER,
    ITERATIVE,
    LINEAR,
    MOMENTS,
    Layout,
    State,
    class_moments,
    dump_moments,
    n_scores,
    restore_moments,
)

# On the scaled features, with the bias last. The scaling follows from the moments.
WEIGHTS = floats(n_scores, lambda sizes: sizes["d"] + 1)
STEP = fields(
    **each(count(), "epoch", "row"),
    weights=either(WEIGHTS, floats(lambda sizes: sizes["d"] + 1)),
    x=floats("d"),
    score=either(NUMBER, floats("k")),
    label=ANYTHING,
    corrected=FLAG,
)


def _dump_perceptron(model: Any) -> State:
    state: State = {"moments": dump_moments(model._moments)}
    if hasattr(model, "trace_"):
        state["trace"] = [step._asdict() for step in model.trace_]
    return state


def _restore_perceptron(model: Any, state: State) -> None:
    model._moments = restore_moments(state["moments"])
    if "trace" in state:
        model.trace_ = [TraceStep(**step) for step in state["trace"]]


def _migrate_perceptron(old: State) -> State:
    state = {name: old[f"_{name}"] for name in ("weights", "moments", "seed", "weight_seen")}
    trace = {"trace": old["trace_"]} if "trace_" in old else {}
    return state | trace | {"kept_weights": old["_kept"]}


def _restore_statistics(model: Any, state: State) -> None:
    model._statistics = restore_moments(state["moments"])


LAYOUTS = {
    "Perceptron": Layout(
        CLASSIFIER
        | LINEAR
        | ITERATIVE
        | each(WEIGHTS, "weights", "kept_weights")
        | {"moments": MOMENTS, "seed": count(), "weight_seen": NUMBER, "trace?": listed(STEP)},
        private={
            "weights": "_weights",
            "kept_weights": "_kept",
            "seed": "_seed",
            "weight_seen": "_weight_seen",
        },
        dump=_dump_perceptron,
        restore=_restore_perceptron,
        migrate=_migrate_perceptron,
    ),
    "TwoLayerPerceptron": Layout(
        CLASSIFIER
        | ITERATIVE
        | {"n_hidden_": count("p"), "hidden_thresholds_": floats("p")}
        | each(floats("p", "d"), "hidden_coef_", "hidden_origins_")
        | {"output_classes_": array(lambda sizes: sizes["p"] + 1)}
    ),
    "MinimumDistanceClassifier": Layout(
        CLASSIFIER
        | LINEAR
        | {"prototypes_": floats("k", "d"), "has_prototype": array("k", kinds="b")}
        | {"more_classes": FLAG, "moments": class_moments("k", "d")},
        private={"has_prototype": "_in_use", "more_classes": "_more_classes"},
        dump=lambda model: {"moments": dump_moments(model._statistics)},
        restore=_restore_statistics,
        migrate=lambda old: {
            "has_prototype": old["_in_use"],
            "more_classes": old["_more_classes"],
            "moments": old["_statistics"],
        },
    ),
}
