"""What a file holds of a stream's summary."""

from typing import Any

import numpy as np

from ...backend.competitive import MicroClusters, Summary
from .._forms import Form, Size, fields, floats, indices, maybe, such_that
from ..core import State


def summary_form(classes: Size, scatter_width: Size, width: Size = "d") -> Form:
    """A summary of so many classes, or None."""
    clusters = such_that(
        fields(
            means=floats(classes, "micro", width),
            scatter=floats(classes, "micro", scatter_width),
            weights=such_that(
                floats(classes, "micro"),
                lambda w, _: (w >= 0).all() and (np.diff(np.sign(w)) <= 0).all(),
                "must be positive, and then zero",
            ),
            merge_costs=floats(classes, "micro"),
            counts=floats(classes, "micro"),
        ),
        lambda _, sizes: sizes["micro"] > 0,
        "has no room",
    )
    return maybe(fields(clusters=clusters, n_rows=indices(2, below=None), errors=floats(2)))


def dump_summary(model: Any) -> State:
    """Return a model's summary, which holds no training rows, under its name in the file."""
    if (summary := model.__getstate__()["_summary"]) is None:
        return {"summary": None}
    return {"summary": summary._asdict() | {"clusters": summary.clusters._asdict()}}


def restore_summary(model: Any, state: State) -> None:
    """Give a model the summary that `dump_summary` found."""
    model._summary = None
    if (held := state["summary"]) is not None:
        clusters = MicroClusters(*(held["clusters"][name] for name in MicroClusters._fields))
        model._summary = Summary(clusters, held["n_rows"], held["errors"])
