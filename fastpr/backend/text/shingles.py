"""Finding texts that share passages, from a sample of their shingles (Broder, 1997)."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from ..core.checks import Array
from ..core.threads import map_threads

# A shingle is three runs of eight characters. One in 16 is kept, chosen by its first run.
SHINGLE_LENGTH, SAMPLING_BITS = 24, 4
MIXER = np.uint64(0x9E3779B97F4A7C15)
# Fewer shingles than this say nothing about a text.
MIN_SHINGLES = 8


class Overlap(NamedTuple):
    """A text, another that holds some of it, and the share of each that they have in common."""

    text: int
    original: int
    share: float
    share_of_original: float


def _shingles(text: str) -> Array:
    """Return the distinct hashes of a sample of shingles."""
    low_bytes = np.frombuffer(text.lower().encode("utf-16-le", "surrogatepass"), np.uint8)[::2]
    if len(low_bytes) < SHINGLE_LENGTH:
        return np.empty(0, np.uint64)
    runs: Array = np.ndarray(len(low_bytes) - 7, "<u8", low_bytes.copy(), strides=(1,))
    starts = np.flatnonzero(runs[:-16] * MIXER < 2 ** (64 - SAMPLING_BITS))
    hashes = np.zeros(len(starts), np.uint64)
    for offset in range(0, SHINGLE_LENGTH, 8):
        hashes = (hashes ^ hashes >> 32 ^ runs[starts + offset]) * MIXER
    hashes.sort()
    return hashes[np.flatnonzero(np.diff(hashes, prepend=np.uint64(0)))]


def find_overlaps(texts: Sequence[str], min_share: float) -> list[Overlap]:
    """Return each text that has `min_share` of itself in one longer text, or an earlier as long.

    A shingle belongs to the longest text that has it, so no pairs need to be compared.
    """
    firsts: dict[str, int] = {}
    originals = [firsts.setdefault(text, position) for position, text in enumerate(texts)]
    found = [Overlap(i, first, 1.0, 1.0) for i, first in enumerate(originals) if first != i]
    order = sorted(firsts.values(), key=lambda position: -len(texts[position]))
    shingles = map_threads(_shingles, [texts[position] for position in order])
    sizes = np.array(list(map(len, shingles)))
    ranks = np.repeat(np.arange(len(order)), sizes)
    _, first, inverse = np.unique(np.concatenate(shingles), return_index=True, return_inverse=True)
    for rank, owners in enumerate(np.split(ranks[first[inverse]], sizes.cumsum()[:-1])):
        others = owners[owners != rank]
        if len(others) >= max(min_share * len(owners), MIN_SHINGLES):
            candidates, counts = np.unique(others, return_counts=True)
            owner, count = candidates[counts.argmax()], counts.max()
            if count >= min_share * len(owners):
                found.append(
                    Overlap(order[rank], order[owner], count / len(owners), count / sizes[owner])
                )
    return sorted(found)
