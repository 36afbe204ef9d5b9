"""What every family shares.

Estimators import these names, and the module `dask`, which needs Dask.
"""

from .arrays import (
    check_array,
    dense_if_cheap,
    dense_rows,
    float_block,
    has_canonical_format,
    stored_values,
)
from .blas import serial_blas
from .blocks import map_blocks, split_rows
from .checks import (
    FLOAT32,
    FLOAT64,
    MIN_SCALE,
    REAL,
    Array,
    all_below,
    all_finite,
    as_array,
    check_cells,
    check_choice,
    check_finite,
    check_flag,
    check_indices,
    check_integer,
    check_number,
    check_order,
    check_parameters,
    check_size,
    check_some_weight,
    check_values,
    check_vector,
    float_type,
    is_sparse,
    readonly,
)
from .chunks import UNWEIGHTED, Chunk, Chunks, chunk_slices, is_mapped
from .compile_cache import cache_folder, count_stored
from .gaussian import gaussian_scores
from .layout import ceil_div
from .matmul import linear_scores, log_softmax, softmax
from .moments import ClassMoments, Moments, Products, chunk_moments, class_moments, column_moments
from .products import check_side
from .threads import map_threads
from .tuning import BLOCK_VALUES
