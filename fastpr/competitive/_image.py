"""Vector quantisation of images."""

import math
import numbers
from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike
from sklearn.base import BaseEstimator
from sklearn.utils.validation import check_is_fitted

from ..backend.competitive import lloyd, winner_indices
from ..backend.core import (
    FLOAT64,
    Array,
    Chunks,
    as_array,
    ceil_div,
    check_finite,
    check_indices,
    check_integer,
    float_block,
)
from ..core._estimator import Seed, atomic, draw_seed, iterations
from ._centres import check_centre_count, lloyd_tolerances, seed_centres

MAX_IMAGE_BLOCK_SIDE = 256


class BlockCodes(np.ndarray):
    """An array of codes that remembers the height and width of its image."""

    image_size: tuple[int, ...] | None = None


class ImageQuantizer(BaseEstimator):
    """Stores each block of an image as the index of the nearest of a few learned blocks.

    Images are arrays of shape (height, width) or (height, width, channels), of any size.

    Parameters
    ----------
    n_codes : int, default=256
        The most blocks to learn.
    block : int or (int, int), default=8
        The height and width of a block. 1 reduces an image's colours.
    max_iter : int, default=50
        The most iterations of k-means.
    random_state : int, Generator, RandomState or None, default=None
        Seeds k-means.
    verbose : bool, default=False
        Show a progress bar.

    Attributes
    ----------
    codebook_ : ndarray of shape (n_codes, block height, block width[, channels])
        The learned blocks, in the dtype of the image.
    n_iter_ : int
        The iterations made.

    Examples
    --------
    >>> import numpy as np
    >>> from fastpr import ImageQuantizer
    >>> image = np.add.outer(np.arange(50), np.arange(70)).astype(np.uint8)
    >>> model = ImageQuantizer(16, block=4, random_state=0).fit(image)
    >>> codes = model.encode(image)
    >>> codes.shape, model.decode(codes).shape, model.psnr(image) > 35
    ((13, 18), (50, 70), True)
    """

    def __init__(
        self,
        n_codes: int = 256,
        *,
        block: int | tuple[int, int] = 8,
        max_iter: int = 50,
        random_state: Seed = None,
        verbose: bool = False,
    ) -> None:
        self.n_codes = n_codes
        self.block = block
        self.max_iter = max_iter
        self.random_state = random_state
        self.verbose = verbose

    @atomic
    def fit(self, image: ArrayLike, y: object = None) -> Self:
        """Learn the codebook.

        Parameters
        ----------
        image : array_like
            The image.
        y : ignored
            Present for scikit-learn's sake.

        Returns
        -------
        ImageQuantizer
            This estimator.
        """
        sides: Any = (self.block,) * 2 if isinstance(self.block, numbers.Number) else self.block
        if np.shape(sides) != (2,):
            raise ValueError(f"block must be a side or (height, width), not {self.block!r}")
        height, width = (check_integer("block", side, 1, MAX_IMAGE_BLOCK_SIDE) for side in sides)
        rounds = iterations(
            check_integer("max_iter", self.max_iter, 1), self.verbose, "ImageQuantizer"
        )
        pixels = _check_image(image)
        blocks = Chunks(float_block(_cut(pixels, height, width)))
        n_codes = min(check_integer("n_codes", self.n_codes, 1), blocks.shape[0])
        check_centre_count("n_codes", n_codes, blocks.shape[1])
        tol, cost_share = lloyd_tolerances(1e-4, "euclidean", blocks)
        start = seed_centres(
            "euclidean", blocks, n_codes, np.random.default_rng(draw_seed(self.random_state))
        )
        centres, _, _, self.n_iter_, _ = lloyd(blocks, start, "euclidean", tol, rounds, cost_share)
        book = centres if pixels.dtype.kind == "f" else np.rint(centres)
        self.codebook_ = book.astype(pixels.dtype).reshape(-1, height, width, *pixels.shape[2:])
        self._fitted_size = pixels.shape[:2]
        return self

    def encode(self, image: ArrayLike) -> Array:
        """Return the code of each block.

        Parameters
        ----------
        image : array_like
            An image with the channels of the fitted one. Its last row and column
            are repeated to fill the blocks at the edges.

        Returns
        -------
        ndarray of unsigned int, shape (block rows, block columns)
            Indices into `codebook_`, in the smallest type that holds them.
        """
        check_is_fitted(self)
        pixels, (n_codes, height, width, *channels) = _check_image(image), self.codebook_.shape
        if list(pixels.shape[2:]) != channels:
            raise ValueError(
                f"image has shape {pixels.shape}, but the codebook is for "
                f"{('height', 'width', *channels)}"
            )
        book = self.codebook_.reshape(n_codes, -1)
        found = winner_indices(
            _cut(pixels, height, width), book, "euclidean", dtype=np.min_scalar_type(n_codes - 1)
        )
        codes = found.reshape(_block_grid(pixels.shape, height, width)).view(BlockCodes)
        codes.image_size = pixels.shape[:2]
        return codes

    def decode(self, codes: ArrayLike, shape: tuple[int, ...] | None = None) -> Array:
        """Return the image that codes stand for.

        Parameters
        ----------
        codes : array_like of int, shape (block rows, block columns)
            From `encode`.
        shape : tuple of int, optional
            The image's shape. Codes straight from `encode` know it. For others it is
            the fitted image's if that fits them, or else whole blocks.

        Returns
        -------
        ndarray
            The image, in the dtype of the fitted one.
        """
        check_is_fitted(self)
        n_codes, height, width, *channels = self.codebook_.shape
        grid = as_array("codes", codes, 2, "iu")
        blocks = self.codebook_[check_indices("codes", grid.ravel(), n_codes)]
        whole = blocks.reshape(*grid.shape, *blocks.shape[1:]).swapaxes(1, 2)
        whole = whole.reshape(len(grid) * height, grid.shape[1] * width, *channels)

        def fits(size: tuple[int, ...]) -> bool:
            return len(size) > 1 and _block_grid(size, height, width) == grid.shape

        size = getattr(codes, "image_size", None) if shape is None else shape
        if size is None:
            size = self._fitted_size if fits(self._fitted_size) else whole.shape
        if not fits(size):
            raise ValueError(
                f"shape={size} does not have {grid.shape} blocks of {height} × {width}"
            )
        return np.ascontiguousarray(whole[: size[0], : size[1]])

    def psnr(self, image: ArrayLike, peak: float | None = None) -> float:
        """Return the peak signal-to-noise ratio of an image's round trip, in decibels.

        Parameters
        ----------
        image : array_like
            The image.
        peak : float, optional
            The brightest possible value. By default the largest of an 8- or 16-bit
            type; otherwise 1 or 255 if the image lies within that, or else its maximum.

        Returns
        -------
        float
            Infinity if nothing is lost.
        """
        pixels = _check_image(image)
        error = np.square(self.decode(self.encode(pixels)).astype(FLOAT64) - pixels).mean()
        if peak is None and pixels.dtype.kind in "iu" and pixels.itemsize <= 2:
            peak = np.iinfo(pixels.dtype).max
        elif peak is None:
            brightest = float(np.abs(pixels.astype(FLOAT64)).max())
            peak = min(level for level in (1, 255, max(brightest, 255)) if level >= brightest)
        return 10 * math.log10(peak**2 / error) if error else math.inf

    def compression_ratio(self, image: ArrayLike, *, with_codebook: bool = True) -> float:
        """Return the bits of an image over the bits of its codes, packed.

        Parameters
        ----------
        image : array_like
            The image.
        with_codebook : bool, default=True
            Count the codebook too, as when it serves this image alone.

        Returns
        -------
        float
            Above 1 if the codes are smaller.
        """
        check_is_fitted(self)
        pixels, (n_codes, height, width, *_) = _check_image(image), self.codebook_.shape
        n_blocks = math.prod(_block_grid(pixels.shape, height, width))
        bits = (
            n_blocks * max((n_codes - 1).bit_length(), 1)
            + 8 * self.codebook_.nbytes * with_codebook
        )
        return 8 * pixels.nbytes / bits


def _check_image(image: ArrayLike) -> Array:
    pixels = as_array("image", image, None)
    if pixels.ndim not in (2, 3) or pixels.size == 0:
        raise ValueError(f"image must have shape (height, width[, channels]), not {pixels.shape}")
    check_finite("image", pixels)
    return pixels


def _block_grid(size: tuple[int, ...], height: int, width: int) -> tuple[int, int]:
    """Return the number of blocks down and across an image."""
    return ceil_div(size[0], height), ceil_div(size[1], width)


def _cut(pixels: Array, height: int, width: int) -> Array:
    """Return one row for each block, repeating the last row and column to fill the edges."""
    image = np.atleast_3d(pixels)
    n_down, n_across = _block_grid(image.shape, height, width)
    if any(margins := (-image.shape[0] % height, -image.shape[1] % width, 0)):
        image = np.pad(image, [(0, margin) for margin in margins], mode="edge")
    blocks = image.reshape(n_down, height, n_across, width, -1).swapaxes(1, 2)
    return blocks.reshape(n_down * n_across, -1)
