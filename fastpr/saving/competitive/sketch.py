"""What a file holds of a stream's sketch."""

from typing import Any

from ...backend.competitive import MicroClusters, Sketch
from .._forms import Form, Size, count, fields, floats, indices, maybe, such_that
from ..core import State


def sketch_form(classes: Size, scatter_width: Size) -> Form:
    """A sketch of so many classes, or None."""
    clusters = such_that(
        fields(
            means=floats(classes, "micro", "d"),
            scatter=floats(classes, "micro", scatter_width),
            weights=floats(classes, "micro"),
            merge_costs=floats(classes, "micro"),
        ),
        lambda value, sizes: sizes["micro"] > 0 and (value["weights"] >= 0).all(),
        "has no room, or a negative weight",
    )
    return maybe(
        fields(
            settled=clusters,
            recent=clusters,
            n_rows=indices(2, classes, below=None),
            errors=floats(2),
            min_clusters=count(lowest=1),
        )
    )


def dump_sketch(model: Any) -> State:
    """Return a model's sketch under its name in the file."""
    if (sketch := model._sketch) is None:
        return {"sketch": None}
    clusters = {"settled": sketch.settled._asdict(), "recent": sketch.recent._asdict()}
    return {"sketch": sketch._asdict() | clusters}


def restore_sketch(model: Any, state: State) -> None:
    """Give a model the sketch that `dump_sketch` found."""
    model._sketch = None
    if (held := state["sketch"]) is not None:
        settled, recent = (
            MicroClusters(*(held[age][name] for name in MicroClusters._fields))
            for age in ("settled", "recent")
        )
        model._sketch = Sketch(
            settled, recent, held["n_rows"], held["errors"], held["min_clusters"]
        )
