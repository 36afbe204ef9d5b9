"""What a file holds of the perceptrons and the minimum distance classifier."""

from typing import Any

from ..backend.linear import StreamMemory, UsedFeatures
from ..linear._batch import Totals
from ..linear._trace import TraceStep
from ._forms import (
    ANYTHING,
    FLAG,
    NUMBER,
    array,
    count,
    each,
    either,
    fields,
    floats,
    indices,
    listed,
    such_that,
)
from ._matrices import COEF, dump_coef, restore_coef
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
WEIGHTS = floats(n_scores, lambda sizes: sizes.get("used", sizes["d"]) + 1)
USED_FEATURES = such_that(
    indices("used", below="d"), lambda used, _: (used[1:] > used[:-1]).all(), "must rise"
)
MEMORY = fields(
    weight=floats("k"),
    **each(floats("k", "d"), "present", "mean", "scatter", "lowest", "highest"),
    products=either(floats("k", "d", "d"), floats(0, "d", "d")),
    **each(floats("k"), "counts", "recent"),
)
STEP = fields(
    **each(count(), "epoch", "row"),
    weights=either(WEIGHTS, floats(lambda sizes: sizes["d"] + 1)),
    x=floats("d"),
    score=either(NUMBER, floats("k")),
    label=ANYTHING,
    corrected=FLAG,
)
HAS_PROTOTYPE = such_that(array("k", kinds="b"), lambda mask, _: mask.any(), "is nowhere true")


def _dump_perceptron(model: Any) -> State:
    moments, n_rows, features = model._totals
    state = dump_coef(model) | {"moments": dump_moments(moments), "n_rows": n_rows}
    if features.indices is not None:
        state["used_features"] = features.indices
    if memory := model._memory:
        counts = {"counts": memory.counts, "recent": memory.recent}
        state["memory"] = dump_moments(memory.moments) | counts
    if hasattr(model, "trace_"):
        state["trace"] = [step._asdict() for step in model.trace_]
    return state


def _restore_perceptron(model: Any, state: State) -> None:
    restore_coef(model, state)
    features = UsedFeatures(model.n_features_in_, state.get("used_features"))
    model._totals = Totals(restore_moments(state["moments"]), state["n_rows"], features)
    model._memory = None
    if memory := dict(state.get("memory", {})):
        counts, recent = memory.pop("counts"), memory.pop("recent")
        model._memory = StreamMemory(restore_moments(memory), counts, recent)
    if "trace" in state:
        model.trace_ = [TraceStep(**step) for step in state["trace"]]


def _migrate_perceptron(old: State) -> State:
    state = {name: old[f"_{name}"] for name in ("weights", "moments", "seed", "weight_seen")}
    state |= {"coef": old["coef_"], "t_": old["_weight_seen"] + 1}
    trace = {"trace": old["trace_"]} if "trace_" in old else {}
    return state | trace | {"kept_weights": old["_kept"], "n_rows": old["_moments"]["weight"]}


def _restore_statistics(model: Any, state: State) -> None:
    model._statistics = restore_moments(state["moments"])
    model._prepare_search()


LAYOUTS = {
    "Perceptron": Layout(
        CLASSIFIER
        | COEF
        | ITERATIVE
        | {"t_": NUMBER, "used_features?": USED_FEATURES, "memory?": MEMORY, "n_rows": NUMBER}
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
        | {"prototypes_": floats("k", "d"), "has_prototype": HAS_PROTOTYPE}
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
