"""Rows as the integers of the screen, and the choice of the axes that those follow."""

import math
from typing import NamedTuple

import numpy as np

from ..._kernels.competitive import codes as kernels
from ..._kernels.competitive.codes import Codes, Encoding
from ..._kernels.competitive.metrics import COSINE, DISTANCE_EPS
from ..._kernels.simd.integers import BYTE_FORM, BYTE_LEVELS
from ..._kernels.simd.tiles import GROUP_SIZE, MAX_LANES, PANEL_BYTES
from ..core.blas import serial_blas
from ..core.blocks import split_rows
from ..core.checks import FLOAT32, FLOAT64, Array, readonly
from ..core.layout import WIDEST_PANEL, aligned_empty, ceil_div, in_groups, padded
from ..core.threads import map_threads
from ..core.tuning import CACHE_VALUES
from .metrics import inverse_power_of_two, unit_rows

# Codes are whole vectors on any CPU.
CODE_MULTIPLE = WIDEST_PANEL
# The rows and the most prototypes whose distances show what each encoding would leave in doubt.
PILOT_ROWS, PILOT_PROTOTYPES = 48, 2048
# The leading axes are found from so many rows for each.
ROWS_PER_AXIS, MAX_AXES = 8, 256
# A single search tries few axes only if the leading quarter of the pilot's hold this share.
MIN_STEEP_SHARE = 0.65
# Bounds go by lengths if the winners lie within this share of their rows' distance of the origin.
MAX_LENGTH_SHARE = 0.6
# Costs, in multiply-adds of the float32 tile. A pair costs this many beside its features, and
# measuring it alone, by fine codes or in float64, costs so many for each feature.
SCREEN_PAIR_WORK, FINE_PAIR_WORK, FINE_FEATURE_WORK, EXACT_FEATURE_WORK = 5, 44 * MAX_LANES, 3, 60
# For each feature: encoding a row, and for each axis too, finding the axes.
ENCODING_WORK, AXES_WORK = 30, 15_000

_NO_SINGLES, _NO_DOUBLES = (readonly(np.empty((0, 0), dtype)) for dtype in (FLOAT32, FLOAT64))


class Origin(NamedTuple):
    """Rows are taken as (x - centre) * scale, after being brought to length 1 for a cosine."""

    metric: int
    centre: Array
    scale: float

    @np.errstate(all="ignore")
    def sample(self, X: Array, count: int) -> Array:
        """Return up to `count` evenly spaced rows, so taken, in float32. Wild values are cut."""
        spaced = _spaced_rows(self.metric, X, count)
        rows = np.empty(spaced.shape, FLOAT32)

        @np.errstate(all="ignore")
        def take(block: slice) -> None:
            taken = np.multiply(spaced[block] - self.centre, self.scale, out=rows[block])
            np.fmin(np.fmax(taken, -1e6, out=taken), 1e6, out=taken)

        map_threads(take, split_rows(len(rows), CACHE_VALUES // X.shape[1]))
        return rows


def _spaced_rows(metric: int, X: Array, count: int) -> Array:
    rows = X[:: ceil_div(len(X), count)]
    return unit_rows(rows.astype(FLOAT64)) if metric == COSINE else rows


@np.errstate(all="ignore")
def find_origin(metric: int, X: Array) -> Origin:
    """Return an origin amid most rows, whatever a few wild ones hold."""
    rows = np.nan_to_num(_spaced_rows(metric, X, PILOT_ROWS).astype(FLOAT64))
    sizes = np.abs(rows - rows[len(rows) // 2]).max(axis=1)
    typical = rows[np.argsort(sizes)[: len(rows) * 3 // 4 + 1]]
    # Differences, so that a constant column has that centre exactly.
    centre = typical[0] + (typical - typical[0]).mean(axis=0)
    size = np.abs(typical - centre).max() or sizes.max()
    return Origin(metric, centre, inverse_power_of_two(size, -400, 400))


def leading_axes(rows: Array, count: int) -> Array:
    """Return, as orthonormal columns, about the leading principal axes of some centred rows."""
    # Every row counts alike, so that no wild one takes the digits.
    rows = rows / np.sqrt(np.einsum("ij,ij->i", rows, rows) + 1e-30)[:, None]
    start = np.random.default_rng(0).standard_normal((len(rows), count), FLOAT32)
    with serial_blas():
        parts = map_threads(
            lambda some: rows.T @ (rows @ (rows.T @ start[:, some])),
            split_rows(count, 2 * CODE_MULTIPLE),
        )
        basis = np.linalg.qr(np.hstack(parts, dtype=FLOAT64))[0]
        scores = rows @ basis.astype(FLOAT32)
        return basis @ np.linalg.eigh((scores.T @ scores).astype(FLOAT64))[1][:, ::-1]


def _is_steep(rows: Array) -> bool:
    """Tell whether a few axes hold most of the spread of some centred rows."""
    with serial_blas():
        spreads = np.linalg.eigvalsh(rows.astype(FLOAT64) @ rows.T)
    return bool(spreads[-(len(rows) // 4) :].sum() > MIN_STEEP_SHARE * spreads.sum())


class Pilot:
    """Finds, from a few rows, the cheapest encoding for a search."""

    def __init__(self, metric: int, X: Array) -> None:
        self.origin = find_origin(metric, X)
        self._rows = self.origin.sample(X, PILOT_ROWS)
        self._axes = np.empty((X.shape[1], 0))

    def choose(self, X: Array, prototypes: Array, n_searches: int) -> tuple[Encoding, float]:
        """Return an encoding, and its multiply-adds for a pair, if X is searched so many times."""
        (n_rows, n_features), n_pairs = X.shape, len(X) * len(prototypes) * n_searches
        # The axes must cost little even if they turn out to be of no use.
        affordable = int((n_pairs + n_rows * len(prototypes)) / BYTE_FORM.speed / AXES_WORK / 16)
        most = min(n_features // 2, MAX_AXES) // CODE_MULTIPLE * CODE_MULTIPLE
        count = min(most, affordable // CODE_MULTIPLE * CODE_MULTIPLE)
        samples = self._rows, self.origin.sample(prototypes, PILOT_PROTOTYPES)
        if count > 2 * self._axes.shape[1] and (
            n_searches > 1 or count == most or _is_steep(self._rows)
        ):
            self._axes = leading_axes(self.origin.sample(X, ROWS_PER_AXIS * count), count)
        with serial_blas():
            shares, exact_share, by_lengths = _shares_in_doubt(*samples, self._axes.astype(FLOAT32))
        works = {
            width: (width or n_features) / BYTE_FORM.speed
            + share * (FINE_PAIR_WORK + FINE_FEATURE_WORK * n_features)
            + (ENCODING_WORK + width) * n_features * n_rows / n_pairs
            for width, (share, _) in shares.items()
        }
        width = min(works, key=works.__getitem__)
        work = works[width] + SCREEN_PAIR_WORK + exact_share * EXACT_FEATURE_WORK * n_features
        return make_encoding(self.origin, self._axes[:, :width], shares[width][1], by_lengths), work


def _shares_in_doubt(
    rows: Array, prototypes: Array, axes: Array
) -> tuple[dict[int, tuple[float, float]], float, bool]:
    """Estimate the share of pairs that each width of coarse code leaves, and that fine codes do.

    A width of 0 stands for no axes. Each width's share comes with its best ε. Also tell whether
    to bound by lengths.
    """
    both, n_rows, spread = np.vstack([rows, prototypes]), len(rows), math.sqrt(rows.shape[1] / 12)

    def apart(points: Array) -> tuple[Array, Array]:
        squares = np.einsum("ij,ij->i", points, points)
        products = points[:n_rows] @ points[n_rows:].T
        return squares, squares[:n_rows, None] + squares[n_rows:] - 2 * products

    squares, distances = apart(both)
    winners = np.arange(n_rows), distances.argmin(axis=1)
    least, errors = (
        np.abs(distances[winners])[:, None],
        np.sqrt(squares) * (2 * spread / kernels.FINE_LENGTH),
    )
    reach = np.sqrt(least) + errors[:n_rows, None] + errors[n_rows:]
    exact_share = max(float((distances <= reach * reach).mean()) - 1 / len(prototypes), 0.0)
    winner_square = np.median(squares[n_rows:][winners[1]])
    by_lengths = bool(winner_square < MAX_LENGTH_SHARE**2 * np.median(least))
    projected = np.vstack(map_threads(lambda some: both[some] @ axes, split_rows(len(both), 256)))

    @np.errstate(all="ignore")
    def try_width(width: int) -> tuple[float, float]:
        kept, coarse = apart(projected[:, :width]) if width else (squares, distances)
        errors = (np.sqrt(kept) if width else np.abs(both).max(axis=1) * spread) / BYTE_LEVELS
        rests = np.abs(squares - kept)
        if by_lengths:
            epsilon = _clipped(np.median(errors / np.sqrt(kept + 1e-30)))
            losses = errors**2 / epsilon + epsilon * kept
            rests += losses
        else:
            error = np.median(errors[:n_rows] + errors[n_rows:][winners[1]])
            epsilon = _clipped(error / (math.sqrt(np.median(np.abs(coarse[winners]))) + 1e-30))
            coarse, losses = (1 - epsilon) * coarse, errors**2 * (2 / epsilon)
        rests = np.sqrt(rests)
        bounds = coarse + (rests[:n_rows, None] - rests[n_rows:]) ** 2
        in_doubt = bounds - losses[n_rows:] <= least + losses[:n_rows, None]
        return float(in_doubt.mean()), epsilon

    widths = range(0, axes.shape[1] + 1, CODE_MULTIPLE)
    return dict(zip(widths, map_threads(try_width, widths), strict=True)), exact_share, by_lengths


def _clipped(epsilon: float) -> float:
    return float(np.clip(epsilon, 2.0**-8, 0.25))


def make_encoding(origin: Origin, axes: Array, epsilon: float, by_lengths: bool) -> Encoding:
    """Return the encoding along orthonormal columns, which number a multiple of CODE_MULTIPLE."""
    (n_features, count), lanes = axes.shape, PANEL_BYTES // FLOAT32.itemsize
    if count:
        # Mixed, the coordinates are alike in size, and share a step with less loss.
        with serial_blas():
            axes = axes @ np.linalg.qr(np.random.default_rng(0).standard_normal((count, count)))[0]
    panels = in_groups(padded(axes.T, CODE_MULTIPLE, FLOAT64), FLOAT32, lanes)
    # A cosine's own rounding does not shrink with the distance.
    floor = (
        math.sqrt(8 * (n_features + 4) * DISTANCE_EPS) * origin.scale * (origin.metric == COSINE)
    )
    centre = padded(origin.centre, CODE_MULTIPLE, FLOAT64)
    return Encoding(
        centre, origin.scale, panels, epsilon, by_lengths, floor + kernels.MIN_CODE_LENGTH
    )


def coarse_width(encoding: Encoding) -> int:
    """Return the bytes of a coarse code."""
    return len(encoding.axes) * encoding.axes.shape[2] or len(encoding.centre)


def empty_codes(encoding: Encoding, n_rows: int) -> Codes:
    """Return room for codes, viewed as int32."""
    coarse = aligned_empty((n_rows, coarse_width(encoding) // 4), np.int32)
    fine = aligned_empty((n_rows, len(encoding.centre) // 2), np.int32)
    return Codes(coarse, fine, aligned_empty((n_rows, 8), FLOAT64))


def encode(metric: int, X: Array, encoding: Encoding, codes: Codes) -> None:
    """Write the codes of a block of rows."""
    rows = aligned_empty((GROUP_SIZE, len(encoding.centre)), FLOAT32)
    rows[:] = 0
    projected = np.empty((GROUP_SIZE, coarse_width(encoding)), FLOAT32)
    runs = rows.T.reshape(-1, kernels.PROJECTED_RUN, GROUP_SIZE)
    workspace = kernels.EncodeWorkspace(rows, runs, projected, np.empty(GROUP_SIZE))
    narrow = Codes(codes.coarse.view(np.int8), codes.fine.view(np.int16), codes.sizes)
    both = (X, _NO_DOUBLES) if X.dtype == FLOAT32 else (_NO_SINGLES, X)
    kernels.encode_rows(metric, both, encoding, narrow, workspace)
