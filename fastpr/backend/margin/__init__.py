"""Support vector and tensor machines.

Estimators import these names, and no others.
"""

from .gram import LINEAR, PRECOMPUTED, Kernel, SparseColumns, check_kernel, dense_if_faster, shifted
from .multiclass import Contests, Machines, train_machines, vote
from .predict import Finish, hyperplane_scores
from .smo import Budget, check_cache_size, side_by_side
from .stm import CACHE_BYTES, Alternation, STMSolution, class_means, solve_stm
from .svm import SVMSolution, matrix_within_tol, solve_svm, survey_rows
from .tensorize import ORDERS, Layout, check_shape, layout_path, sorted_cells
