"""What a file holds of Markov chains and hidden Markov models."""

from typing import Any

from ..markov._training import Monitor
from ._forms import (
    FLAG,
    NUMBER,
    Form,
    Size,
    array,
    array_like,
    count,
    either,
    fields,
    fitted,
    floats,
    indices,
    listed,
)
from .core import CONSTANT_COLUMNS, Layout, State


def _assignable(*shape: Size) -> Form:
    return array_like(array(*shape, kinds="fiu"))


def _dump_hmm(model: Any) -> State:
    return {"monitor": model.monitor_._asdict()} if hasattr(model, "monitor_") else {}


def _restore_hmm(model: Any, state: State) -> None:
    if "monitor" in state:
        model.monitor_ = Monitor(**state["monitor"])


def _migrate_hmm(old: State) -> State:
    names = {"monitor": "monitor_", "covars": "_covars"}
    return {name: old[key] for name, key in names.items() if key in old}


# As in hmmlearn, users may assign any of an HMM's parameters before fitting.
HMM = {
    "startprob_?": _assignable("p"),
    "transmat_?": _assignable("p", "p"),
    "n_iter_?": count(),
    "converged_?": FLAG,
    "monitor?": fields(history=listed(NUMBER), iter=count(), converged=FLAG),
}
GAUSSIAN_EMISSIONS = {
    "n_features_in_?": count("d"),
    "feature_names_in_?": array("d"),
    "constant_columns?": CONSTANT_COLUMNS,
    "ignored_columns?": fields(indices=indices("ignored", below="d"), values=floats("ignored")),
    "means_?": _assignable("p", "d"),
    # Diagonal, full, spherical or tied.
    "covars?": either(
        *(_assignable(*shape) for shape in (("p", "d"), ("p", "d", "d"), ("p",), ("d", "d")))
    ),
}

LAYOUTS = {
    "MarkovChain": Layout(
        {"states_": array("p"), "startprob_": _assignable("p"), "transmat_": _assignable("p", "p")}
    ),
    "CategoricalHMM": Layout(
        HMM | {"emissionprob_?": _assignable("p", None)}, {}, _dump_hmm, _restore_hmm, _migrate_hmm
    ),
    "GaussianHMM": Layout(
        HMM | GAUSSIAN_EMISSIONS,
        {"covars": "_covars", "ignored_columns": "_ignored"},
        _dump_hmm,
        _restore_hmm,
        _migrate_hmm,
    ),
    "HMMClassifier": Layout(
        {
            "classes_": array("k"),
            "class_prior_": floats("k"),
            "estimators_": listed(fitted("CategoricalHMM", "GaussianHMM"), "k"),
            "n_iter_": indices("k", below=None),
            "converged_": FLAG,
        }
    ),
}
