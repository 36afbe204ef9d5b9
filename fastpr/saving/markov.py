"""What a file holds of Markov chains and hidden Markov models."""

from typing import Any

from ..markov._monitor import Monitor
from ._forms import (
    FLAG,
    NUMBER,
    Form,
    Forms,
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
    maybe,
)
from .core import CONSTANT_COLUMNS, Layout, State


def _assignable(*shape: Size) -> Form:
    return array_like(array(*shape, kinds="fiu"))


def _dump_hmm(model: Any) -> State:
    if (monitor := vars(model).get("monitor_")) is None:
        return {}
    history, converged = list(monitor.history), bool(monitor.converged)
    return {"monitor": {"history": history, "iter": monitor.iter, "converged": converged}}


def _restore_hmm(model: Any, state: State) -> None:
    if "monitor" in state:
        model.monitor_ = Monitor(model.tol, model.n_iter, model.verbose, **state["monitor"])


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
TABLE = {
    "n_features_in_?": count("d"),
    "feature_names_in_?": array("d"),
    "constant_columns?": CONSTANT_COLUMNS,
    "assigned_n_features?": count(),
}
CONTINUOUS = TABLE | {
    "ignored_columns?": fields(indices=indices("ignored", below="d"), values=floats("ignored"))
}


def _covariances(*states: Size, tied: tuple[Size, ...]) -> Form:
    """Diagonal, full, spherical or tied."""
    shapes = (*states, "d"), (*states, "d", "d"), states, (*tied, "d", "d")
    return either(*(_assignable(*shape) for shape in shapes))


def _hmm(emissions: Forms) -> Layout:
    names = {
        "monitor": "monitor_",
        "covars": "_covars",
        "ignored_columns": "_ignored",
        "assigned_n_features": "_n_features",
    }
    forms = HMM | emissions
    private = {name: key for name, key in names.items() if f"{name}?" in forms}
    return Layout(forms, private, _dump_hmm, _restore_hmm, _migrate_hmm)


HMM_LAYOUTS = {
    "CategoricalHMM": _hmm({"emissionprob_?": _assignable("p", None)}),
    "GaussianHMM": _hmm(
        CONTINUOUS | {"means_?": _assignable("p", "d"), "covars?": _covariances("p", tied=())}
    ),
    "GMMHMM": _hmm(
        CONTINUOUS
        | {
            "weights_?": _assignable("p", "mix"),
            "means_?": _assignable("p", "mix", "d"),
            "covars_?": _covariances("p", "mix", tied=("p",)),
        }
    ),
    "PoissonHMM": _hmm(TABLE | {"lambdas_?": _assignable("p", "d")}),
    "MultinomialHMM": _hmm(
        TABLE | {"emissionprob_?": _assignable("p", "d"), "n_trials_?": maybe(count())}
    ),
}
LAYOUTS = HMM_LAYOUTS | {
    "MarkovChain": Layout(
        {"states_": array("p"), "startprob_": _assignable("p"), "transmat_": _assignable("p", "p")}
    ),
    "HMMClassifier": Layout(
        {
            "classes_": array("k"),
            "class_prior_": floats("k"),
            "estimators_": listed(fitted(*HMM_LAYOUTS), "k"),
            "n_iter_": indices("k", below=None),
            "converged_": FLAG,
        }
    ),
}
