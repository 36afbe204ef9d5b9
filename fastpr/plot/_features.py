"""The picture of a feature analysis."""

from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from ..backend.core import Array, check_integer
from ..features._selector import FeatureSelector
from ._canvas import axes, brief, check_model

# Okabe and Ito's colours, which stay apart for colour-blind readers.
VERDICT_COLOURS = {
    "kept": "#009E73",
    "redundant": "#56B4E9",
    "unstable": "#D55E00",
    "surplus": "#E69F00",
    "inseparable": "#999999",
    "constant": "#000000",
}


def feature_analysis(
    selector: Any,
    y: ArrayLike | None = None,
    *,
    max_features: int = 30,
    ax: Any = None,
) -> Any:
    """Draw a bar for each feature's separability, coloured by what the selector made of it.

    Beside each bar are its stability, and its greatest similarity to another kept feature.

    Parameters
    ----------
    selector : FeatureSelector or array_like
        A fitted selector, or rows to fit a default one on.
    y : array_like, optional
        The labels of those rows.
    max_features : int, default=30
        Show only this many, those that separate best. At most 500.
    ax : matplotlib.axes.Axes, optional
        Where to draw.

    Returns
    -------
    matplotlib.axes.Axes
        The axes.

    Examples
    --------
    >>> from sklearn.datasets import load_iris
    >>> from fastpr.plot import feature_analysis
    >>> feature_analysis(*load_iris(return_X_y=True)).get_title()
    '4 of 4 features kept'
    """
    check_integer("max_features", max_features, 1, 500)
    if y is not None and not isinstance(selector, FeatureSelector):
        selector = FeatureSelector().fit(selector, y)
    check_model(selector, FeatureSelector, "FeatureSelector, or rows and labels")
    scores, kept = selector.separability_, selector.get_support()
    shown = np.argsort(-scores, kind="stable")[:max_features]
    names = getattr(selector, "feature_names_in_", [f"x{j}" for j in range(len(scores))])

    ax = axes(ax, (9, 1.8 + 0.25 * len(shown)))
    # An infinite separability runs to the edge.
    edge = 1.08 * max(scores[np.isfinite(scores)].max(initial=0), selector.min_separability, 0.1)
    for verdict, colour in VERDICT_COLOURS.items():
        if len(at := np.flatnonzero(selector.verdicts_[shown] == verdict)):
            ax.barh(at, np.minimum(scores[shown[at]], edge), color=colour, label=verdict)
    ax.axvline(selector.min_separability, color="black", linestyle=":", linewidth=1)
    ax.set_yticks(range(len(shown)), [brief(names[j]) for j in shown])
    ax.set(xlim=(0, edge), ylim=(len(shown) - 0.4, -0.6))
    ax.set_xlabel("separability of the best pair of classes")
    more = f"; the best {len(shown)} shown" if len(shown) < len(scores) else ""
    ax.set_title(f"{kept.sum()} of {len(scores)} features kept{more}")
    ax.legend(loc="best")

    notes = ax.secondary_yaxis("right")
    notes.set_yticks(range(len(shown)), [_note(selector, j, kept, names) for j in shown], size=8)
    notes.tick_params(length=0)
    notes.set_ylabel("stability; greatest similarity" if len(shown) > 5 else "")
    return ax


def _note(selector: FeatureSelector, j: int, kept: Array, names: Any) -> str:
    note = f"σ/|μ| {selector.stability_[j]:.2g}, {selector.stability_groups_[j]}"
    others = np.flatnonzero(kept & (np.arange(len(kept)) != j))
    if selector.similarity_ is None or len(others) == 0:
        return note
    other = others[np.abs(selector.similarity_[j, others]).argmax()]
    return f"{note}; r {selector.similarity_[j, other]:.2f} with {brief(names[other])}"
