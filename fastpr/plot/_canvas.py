"""What every plot needs: axes, colours, a legend, and a model of the right kind."""

import math
import weakref
from collections.abc import Iterable, Sequence
from typing import Any

import matplotlib.pyplot as plt
import numpy as np
from matplotlib.colors import to_rgba_array
from matplotlib.lines import Line2D
from matplotlib.transforms import offset_copy
from sklearn.pipeline import Pipeline
from sklearn.utils.validation import check_is_fitted

from ..backend.core import Array, check_integer

# Okabe and Ito's seven. Each further one is the farthest from all before it in CIELAB, for
# the worst off among normal sight and the three dichromacies.
PALETTE = to_rgba_array(
    """
    #0072b2 #e69f00 #009e73 #cc79a7 #56b4e9 #d55e00 #f0e442 #663311 #554466 #aaee99
    #333399 #77aa55 #9988ff #005544 #995522 #776644 #662277 #88eebb #ddbb55 #ffccff
    #ee7788 #880033 #885566 #999933 #aa3388 #7788dd #99cc88 #5555bb #993399 #ccee77
    """.split()  # noqa: SIM905
)[:, :3]
OTHER_COLOUR = (0.7, 0.7, 0.7)
MAX_LABEL_LETTERS = 28
MAX_DRAWN_ROWS = 20_000
# The height of a legend's line and the width of its letters, in inches.
LEGEND_LINE, LEGEND_LETTER = 0.19, 0.07

# Axes that have a figure of our making to themselves. Only such a figure may be resized.
_OURS: weakref.WeakSet[Any] = weakref.WeakSet()


def axes(ax: Any, size: tuple[float, float] | None = None) -> Any:
    """Return `ax`, or the axes of a new figure."""
    if ax is None:
        _OURS.add(ax := plt.subplots(figsize=size, layout="compressed")[1])
    return ax


def enlarge(ax: Any, width: float, height: float) -> None:
    """Add inches to the figure, if it is of our making."""
    if ax in _OURS:
        ax.figure.set_size_inches(ax.figure.get_size_inches() + np.maximum((width, height), 0))


def inches(ax: Any) -> Array:
    """Return the width and height of the room that axes have."""
    return ax.get_position(original=True).size * ax.figure.bbox.size / ax.figure.dpi


def literal(label: object) -> str:
    """Return a user's label so that Matplotlib shows it as text, not as mathematics."""
    return str(label).replace("$", r"\$")


def shorten(label: object, letters: int = MAX_LABEL_LETTERS) -> str:
    """Return a label as one line of so many letters at most. Its end stays: it may be a number."""
    text, tail = " ".join(str(label).splitlines()), min(letters // 4, 8)
    if len(text) <= letters:
        return text
    return f"{text[: letters - tail - 1]}…{text[len(text) - tail :]}"


def brief(label: object) -> str:
    """Return a user's label as text that is short enough for a legend or an axis."""
    return literal(shorten(label))


def chosen_columns(features: Any, names: list[str], most: float = math.inf) -> list[int]:
    """Return the numbers of columns that were given by name or number, or else of all."""
    chosen = range(len(names)) if features is None else features
    columns = []
    for one in [chosen] if np.ndim(chosen) == 0 else chosen:
        if not isinstance(one, str):
            columns.append(check_integer("features", one, 0, len(names) - 1))
        elif one in names:
            columns.append(names.index(one))
        elif categories := [k for k, name in enumerate(names) if name.startswith(f"{one}=")]:
            columns += categories
        else:
            raise ValueError(f"features has a name that the map does not know: {one!r}")
    if not 0 < len(columns) <= most:
        most = min(most, len(names))
        raise ValueError(f"features must name 1 to {most:,} columns, not {len(columns):,}")
    return columns


def sample_of(groups: Array) -> Array:
    """Tell which rows to draw: all, or if they are too many a sample with some of each group."""
    kept = np.random.default_rng(0).random(len(groups)) * len(groups) < MAX_DRAWN_ROWS
    kept[np.unique(groups, return_index=True)[1]] = True
    return kept


def class_colours(count: int) -> Array:
    """Return RGB colours that are the same in every plot. They repeat after 30."""
    return PALETTE[np.arange(count) % len(PALETTE)]


def ink(background: Array) -> str:
    """Return the colour of text that can be read on an RGB colour."""
    return "black" if np.dot(background, (0.3, 0.59, 0.11)) > 0.45 else "white"


def commonest(classes: Array, counts: Array) -> tuple[Array, list[Any], Array]:
    """Return each class's entry in a legend, and the entries' names and colours.

    If there are more classes than colours, the rarest share a grey entry.
    """
    if len(classes) <= len(PALETTE):
        return np.arange(len(classes)), list(classes), class_colours(len(classes))
    kept = np.sort(np.argsort(-counts, kind="stable")[: len(PALETTE) - 1])
    entries = np.full(len(classes), len(kept))
    entries[kept] = np.arange(len(kept))
    names = [*classes[kept], f"{len(classes) - len(kept):,} others"]
    return entries, names, np.vstack([class_colours(len(kept)), OTHER_COLOUR])


def swatches(colours: Iterable[Any], marker: str = "s", **style: Any) -> list[Any]:
    """Return a legend's mark for each colour."""
    return [Line2D([], [], ls="", marker=marker, ms=8, color=one, **style) for one in colours]


def legend(ax: Any, marks: Sequence[Any], names: Sequence[object] | Array, title: str = "") -> None:
    """Put a legend to the right of the axes, or below if that side is taken, and make room."""
    if not len(names):
        return
    (width, height), earlier = inches(ax), ax.get_legend()
    flat = ax.get_aspect() == 1 and ax.get_data_ratio() < 0.2
    below, letters = bool(earlier or ax.child_axes or flat), MAX_LABEL_LETTERS
    if earlier:
        ax.add_artist(earlier).set_clip_on(False)
    if below:
        column = 0.5 + LEGEND_LETTER * max(len(shorten(name)) for name in names)
        above = [one.get_window_extent().height for one in ax.artists if one.get_gid() == "below"]
        lowered = offset_copy(ax.transAxes, ax.figure, y=-0.05 - sum(above) / ax.figure.dpi)
        place = {"loc": "upper center", "bbox_to_anchor": (0.5, 0), "bbox_transform": lowered}
        n_columns = max(int(width / column), 1)
    else:
        place = {"loc": "center left", "bbox_to_anchor": (1, 0.5)}
        n_columns = math.ceil(len(names) / max(int(height / LEGEND_LINE) - bool(title), 1))
        if ax not in _OURS:
            letters = int(np.clip((0.6 * width / n_columns - 0.5) / LEGEND_LETTER, 10, letters))
    labels = [literal(shorten(name, letters)) for name in names]
    style = {"fontsize": 8, "title_fontsize": 8, "handletextpad": 0.3, "columnspacing": 1}
    drawn = ax.legend(marks, labels, ncols=n_columns, title=title, frameon=False, **style, **place)
    drawn.set_gid("below" if below else None)
    need = (drawn.get_window_extent().size / ax.figure.dpi + 0.1) * (not below, below)
    enlarge(ax, *need)
    if engine := (figure := ax.get_figure(root=True)).get_layout_engine():
        # Matplotlib leaves too little room beside axes of a fixed aspect that float in their cell.
        ax.set_anchor("S" if flat else "SE" if below else "E")
        if below and ax not in _OURS:
            engine.execute(figure)
    else:
        box, shares = ax.get_position(original=True), np.maximum(1 - need / (width, height), 0.2)
        ax.set_position(box.shrunk(*shares).anchored("NW", box))
        ax.set_in_layout(True)


def check_model(model: Any, kind: type | tuple[type, ...], wanted: str) -> None:
    """Say what to pass, unless this is a fitted model of the kind that a plot draws."""
    needs = f"This plot needs a fitted {wanted}"
    if isinstance(model, Pipeline):
        raise TypeError(
            f"{needs}, not a Pipeline. Pass its last step, pipeline[-1], "
            "and for any rows pipeline[:-1].transform(X)"
        )
    if hasattr(model, "refit"):
        raise TypeError(f"{needs}, not a search. Pass its best_estimator_")
    if not isinstance(model, kind) or not hasattr(model, "fit"):
        raise TypeError(f"{needs}, not {type(model).__name__}")
    check_is_fitted(model, msg=f"{needs}. Call fit first, and pass what it returns")
