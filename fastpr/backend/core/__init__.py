"""What every family shares.

Estimators import these names, and the module `dask`, which needs Dask.
"""

from .arrays import check_array, dense_if_cheap, dense_rows, float_block, stored_values
from .blocks import map_blocks, split_rows, split_steps
from .checks import (
    FLOAT32,
    FLOAT64,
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
    extremes,
    float_type,
    is_sparse,
    readonly,
    refuse_non_finite,
)
from .chunks import UNWEIGHTED, Chunk, Chunks, chunk_slices, is_mapped
from .compile_cache import cache_folder, count_stored
from .layout import ceil_div
from .matmul import best_columns, linear_scores, log_softmax, softmax
from .moments import (
    SQUARES_OVERFLOW,
    SQUARES_UNDERFLOW,
    ClassMoments,
    Moments,
    Products,
    chunk_moments,
    class_moments,
    column_moments,
)
from .products import check_side, correlate
from .threads import map_threads, serial_blas
from .tuning import BLOCK_VALUES, CACHE_VALUES
