"""Names on a map, none over another."""

import functools
import math
from typing import Any, NamedTuple

import numpy as np
from matplotlib.collections import LineCollection
from matplotlib.font_manager import FontProperties
from matplotlib.text import Text
from matplotlib.textpath import text_to_path
from scipy.spatial import KDTree

from ..backend.core import Array
from ._canvas import MAX_LABEL_LETTERS, literal, shorten
from ._units import Units, discs

# In points.
MIN_NAME_SIZE, MAX_NAME_SIZE = 6.5, 11
# In ems. A name gets a line of this width even where units are smaller.
MIN_NAME_WIDTH, NAME_LEADING, DOT_EMS = 9.5, 1.25, 1.0
# In units: what a list may fill without touching its neighbours.
LIST_WIDTH, LIST_HEIGHT = 0.96, 0.86
NAME_BOX = {"boxstyle": "square,pad=0.05", "facecolor": "white", "linewidth": 0, "alpha": 0.8}
MAX_NAMES = 600
# How many lines' heights a crowded name may move.
MAX_NAME_SHIFT = 6


class UnitText(Text):
    """Text whose size is a share of a unit, so that it still fits when the axes are resized."""

    def __init__(self, place: Any, text: str, share: float, **style: Any) -> None:
        super().__init__(place[0], place[1], literal(text), va="center", clip_on=True, **style)
        self.share = share
        self.set_in_layout(False)

    def draw(self, renderer: Any) -> None:
        """Take the size from the axes as they now are."""
        points = self.get_transform().get_matrix()[0, 0] / renderer.points_to_pixels(1)
        self.set_fontsize(min(self.share * points, MAX_NAME_SIZE))
        super().draw(renderer)


class Name(NamedTuple):
    """A text, and the colour of a dot before it."""

    text: object
    colour: Any = None


def write_names(
    units: Units, ax: Any, names: dict[int, list[Name]], counts: Array | None = None
) -> None:
    """Write lists of names in their units, and say how many found no room.

    A list that is crowded out of its unit is tied to it by a line. The first get the best
    places. `counts` has the true lengths of lists that were cut short.
    """
    if not names:
        return
    totals = [len(own) if counts is None else counts[unit] for unit, own in names.items()]
    lists, centres = list(names.values())[:MAX_NAMES], units.centres[list(names)[:MAX_NAMES]]
    gaps = np.minimum(KDTree(centres).query(centres, 2)[0][:, 1], units.span[0])
    ax.get_figure(root=True).draw_without_rendering()
    pitch, longest = ax.transData.get_matrix()[0, 0] * 72 / ax.figure.dpi, max(map(len, lists))
    size = pitch * min(np.median(gaps) / 12, 0.7 / NAME_LEADING / longest)
    # From here on, lengths are in units.
    page, across = _Page(ax, np.clip(size, MIN_NAME_SIZE, 9) / pitch), 1
    if longest * page.line > LIST_HEIGHT:
        widest = max(_ems(shorten(name.text)) for own in lists for name in own)
        across = max(int(LIST_WIDTH / page.em / (2 + min(widest, MIN_NAME_WIDTH))), 1)
    widths = np.maximum(LIST_WIDTH * gaps, MIN_NAME_WIDTH * page.em)
    # Columns keep clear of a hexagon's tips. A small unit among empty ones may have three lines.
    height = LIST_HEIGHT if across == 1 else 0.6
    downs = np.maximum(height, np.minimum(LIST_HEIGHT * gaps, 3.1 * page.line)) / page.line
    downs = np.maximum(np.minimum(downs, MAX_NAMES / len(names) / across), 1).astype(int)
    missed = sum(totals)
    for own, total, centre, width, down in zip(lists, totals, centres, widths, downs, strict=False):
        missed -= total * page.write(*_cut(own, total, across * down), centre, width, down)
    if page.dots:
        places, colours = map(np.array, zip(*page.dots, strict=True))
        radii = np.full(len(places), 0.4 * page.em)
        discs(ax, places, radii, facecolors=colours, edgecolors="white", linewidths=0.3)
    if page.ties:
        ax.add_collection(LineCollection(page.ties, colors="0.2", linewidths=0.5, zorder=4))
        ax.scatter(*np.array(page.ties)[:, 0].T, s=3, color="0.2", linewidths=0, zorder=4)
    if missed:
        note(ax, f"no room for {missed:,} of the names")


class _Page:
    """Axes to write on, and the boxes that text has taken, as their middles and half sizes."""

    def __init__(self, ax: Any, em: float) -> None:
        self.ax, self.em, self.line = ax, em, NAME_LEADING * em
        self.low, self.high = np.sort([ax.get_xlim(), ax.get_ylim()]).T
        self.places, self.halves = np.empty((0, 2)), np.empty((0, 2))
        self.dots: list[Any] = []
        self.ties: list[Any] = []
        steps = np.arange(-MAX_NAME_SHIFT, MAX_NAME_SHIFT + 0.1, 0.5) * self.line
        shifts = np.stack(np.meshgrid(steps[::2], steps), axis=-1).reshape(-1, 2)
        self.shifts = shifts[np.argsort(np.hypot(*shifts.T), kind="stable")]

    def write(self, names: list[Name], rest: str, centre: Array, width: float, down: int) -> bool:
        """Write names near a centre, in columns of up to `down` lines, if there is room."""
        indent = DOT_EMS * (names[0].colour is not None)
        n_columns = math.ceil(len(names) / down)
        n_lines = math.ceil(len(names) / n_columns)
        room = (width if n_columns == 1 else LIST_WIDTH / n_columns) / self.em
        texts = [_fitted(name.text, room - indent - _ems(rest)) + rest for name in names]
        cell = np.array([self.em * (max(map(_ems, texts)) + indent + 0.3), self.line])
        half = cell * (n_columns, n_lines) / 2
        if (place := self._take(centre, half)) is None:
            return False
        if np.hypot(*(place - centre)) > 0.4:
            self.ties.append([centre, place])
        for k, (text, name) in enumerate(zip(texts, names, strict=True)):
            x, y = place - half + cell * np.add(divmod(k, n_lines), (0, 0.5))
            at, side = (x + self.em * indent, "left") if indent else (x + cell[0] / 2, "center")
            self.ax.add_artist(UnitText((at, y), text, self.em, ha=side, bbox=NAME_BOX, zorder=5))
            if name.colour is not None:
                self.dots.append(((x + 0.4 * self.em, y), name.colour))
        return True

    def _take(self, wish: Array, half: Array) -> Array | None:
        """Take the free box that is nearest to a place, if one is near, and return its middle."""
        tries = np.clip(wish + self.shifts, self.low + half, self.high - half)
        reach = self.halves + half
        near = (np.abs(self.places - wish) < np.abs(tries - wish).max(axis=0) + reach).all(axis=1)
        clashes = (np.abs(tries[:, None] - self.places[near]) < reach[near]).all(axis=2).any(axis=1)
        if clashes.all():
            return None
        self.places = np.vstack([self.places, tries[clashes.argmin()]])
        self.halves = np.vstack([self.halves, half])
        return self.places[-1]


def note(ax: Any, text: str) -> None:
    """Say under a map what it leaves out."""
    ax.text(1, 0, text, transform=ax.transAxes, ha="right", va="top", size=7, color="0.3")


def _cut(names: list[Name], count: int, most: int) -> tuple[list[Name], str]:
    """Return the lines to write, and what a single line needs after it."""
    most = min(most, len(names))
    if count <= most:
        return names, ""
    if most == 1:
        return names[:1], f" +{count - 1}"
    return [*names[: most - 1], Name(f"+{count - most + 1:,} more")], ""


def _fitted(name: object, ems: float) -> str:
    """Shorten a name until it fits a width."""
    texts = (shorten(name, letters) for letters in range(MAX_LABEL_LETTERS, 1, -1))
    return next((text for text in texts if _ems(text) <= ems - 0.3), "…")


def _ems(text: str) -> float:
    return sum(map(_letter_ems, text))


@functools.cache
def _letter_ems(letter: str) -> float:
    """Return a letter's width with its spacing. From the CJK blocks on, letters are square."""
    if ord(letter) >= 0x2E80 or not letter.isprintable():
        return 1.0
    with_it, without = (
        text_to_path.get_text_width_height_descent(text, FontProperties(size=1), False)[0]
        for text in (f"|{letter}|", "||")
    )
    return with_it - without
