"""Pictures of hidden Markov models."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from ..markov._inference import HiddenMarkovModel
from ._canvas import axes, brief, check_model, class_colours, legend

MAX_IN_LEGEND = 30
SHADE = 0.5


def decoded_states(
    model: Any,
    X: Any,
    *,
    lengths: ArrayLike | None = None,
    state_names: Sequence[object] | None = None,
    ax: Any = None,
) -> Any:
    """Draw a series over bands in the colours of its decoded states.

    Parameters
    ----------
    model : any of the hidden Markov models
        A fitted model.
    X, lengths : array_like
        The sequences, as for the model's `predict`. Dotted lines part them.
    state_names : sequence, optional
        A name for each state, for the legend.
    ax : matplotlib.axes.Axes, optional
        Where to draw.

    Returns
    -------
    matplotlib.axes.Axes
        The axes.

    Examples
    --------
    >>> from fastpr import GaussianHMM, plot
    >>> X = [0.1, -0.1, 0.0, 5.1, 4.9]
    >>> ax = plot.decoded_states(GaussianHMM(2).fit(X), X, state_names=["one", "other"])
    """
    check_model(model, HiddenMarkovModel, "hidden Markov model")
    states = model.predict(X, lengths)
    steps, offsets = model._read(X, lengths)
    n_states = model.n_components
    names = [f"state {state}" for state in range(n_states)] if state_names is None else state_names
    if len(names) != n_states:
        raise ValueError(f"state_names must have {n_states} names, not {len(names)}")

    ax = axes(ax, (9, 3.2))
    colours = class_colours(n_states)
    changes = np.flatnonzero(np.diff(states, prepend=-1, append=-1))
    spans = np.column_stack([changes[:-1] - 0.5, np.diff(changes)])
    whole_height = {"transform": ax.get_xaxis_transform()}
    entries = {}
    for state in np.unique(states):
        own = spans[states[changes[:-1]] == state]
        style = {"facecolor": colours[state], "alpha": SHADE, "linewidth": 0}
        entries[ax.broken_barh(own, (0, 1), **style, **whole_height)] = names[state]
    ax.vlines(offsets[1:-1] - 0.5, 0, 1, colors="0.3", linestyles="dotted", **whole_height)

    if steps.ndim == 1:
        ax.plot(steps, ".", color="0.15")
        ax.yaxis.get_major_locator().set_params(integer=True)
        ax.set_ylabel("symbol")
    else:
        # NaN between sequences breaks the lines there.
        times = np.insert(np.arange(len(steps)), offsets[1:-1], offsets[1:-1])
        values = np.insert(steps, offsets[1:-1], np.nan, axis=0)
        features = getattr(model, "feature_names_in_", None)
        for feature, line in enumerate(ax.plot(times, values, linewidth=1)):
            line.set_color(str(0.1 + 0.55 * feature / steps.shape[1]))
            line.set_linestyle(("-", "--", "-.")[feature % 3])
            if steps.shape[1] > 1:
                entries[line] = f"feature {feature}" if features is None else features[feature]
        ax.set_ylabel(
            brief(features[0]) if features is not None and len(features) == 1 else "value"
        )
    ax.set(xlabel="step", xlim=(-0.5, len(steps) - 0.5))
    shown = list(entries)[:MAX_IN_LEGEND]
    legend(ax, shown, [entries[artist] for artist in shown])
    return ax
