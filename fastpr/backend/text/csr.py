"""From batches of (id, count) pairs to one CSR matrix."""

import contextlib
import itertools
from typing import Any, NamedTuple

import numpy as np

from ..._kernels.text import csr as kernels
from ..._kernels.text.ngrams import Vocabulary
from ..core.checks import Array
from ..core.threads import map_threads

COUNT_TYPES = ("int32", "int64", "float32", "float64")
# Past this many stored counts, CSR needs 64-bit indices.
MAX_INT32 = 2**31 - 1


class Batch(NamedTuple):
    """The counts of some consecutive texts, under the ids of one counter's vocabulary."""

    vocabulary: Vocabulary
    pairs: Array  # (n_pairs, 2): id and count
    indptr: Array  # (n_texts + 1,): where each text's pairs start
    totals: Array  # (n_texts,): each text's n-grams, in the vocabulary or not


def check_count_type(dtype: Any) -> np.dtype:
    """Return one of the dtypes that counts can have."""
    with contextlib.suppress(TypeError, ValueError):
        if np.dtype(dtype) in COUNT_TYPES:
            return np.dtype(dtype)
    raise TypeError(f"dtype must be one of {', '.join(COUNT_TYPES)}, not {dtype!r}")


def drop_columns(batch: Batch, columns: dict[Vocabulary, Array]) -> None:
    """Remove the pairs whose id has a negative column."""
    kernels.drop_columns(batch.pairs, batch.indptr, columns[batch.vocabulary])


def to_csr(
    batches: list[Batch], columns: dict[Vocabulary, Array], n_columns: int, dtype: np.dtype
) -> tuple[Array, Array, Array]:
    """Return the data, indices and indptr of the batches of `count_batches`, which are used up.

    `columns` has the column of each id, for each vocabulary whose ids are not the columns.
    """
    offsets = [0, *itertools.accumulate(int(batch.indptr[-1]) for batch in batches)]
    index_type = np.int64 if offsets[-1] > MAX_INT32 else np.int32
    row_ends = [batch.indptr[1:] + offset for batch, offset in zip(batches, offsets, strict=False)]
    indptr = np.concatenate([(0,), *row_ends], dtype=index_type)
    indices = np.empty(offsets[-1], index_type)
    store: Any = batches[0].pairs.base if batches else np.empty(0)
    # A count of eight bytes can take the place of its pair, which saves two fifths of the memory.
    is_in_place = len(store) == offsets[-1] and dtype.itemsize == store.itemsize
    data = store.view(dtype) if is_in_place else np.empty(offsets[-1], dtype)

    def write(position: int) -> None:
        batch, span = batches[position], slice(offsets[position], offsets[position + 1])
        column_of = columns.get(batch.vocabulary)
        kernels.write_rows(
            batch.pairs, batch.indptr, column_of, n_columns, indices[span], data[span]
        )

    map_threads(write, range(len(batches)))
    batches.clear()
    return data, indices, indptr
