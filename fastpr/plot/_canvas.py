"""What every plot needs from Matplotlib."""

from typing import Any

import matplotlib.pyplot as plt


def axes(ax: Any, size: tuple[float, float] | None = None) -> Any:
    """Return `ax`, or the axes of a new figure."""
    return plt.subplots(figsize=size, layout="constrained")[1] if ax is None else ax


def literal(label: object) -> str:
    """Return a user's label so that Matplotlib shows it as text, not as mathematics."""
    return str(label).replace("$", r"\$")


def class_colours(count: int) -> Any:
    """Return an array of distinct RGB colours, the same in every plot."""
    if count <= 10:
        return plt.colormaps["tab10"](range(count))[:, :3]
    golden_turns = [k * 0.618034 % 1 for k in range(count)]
    return plt.colormaps["turbo"](golden_turns)[:, :3]
