"""Support vector and tensor machines.

Estimators import these names, and no others.
"""

from .centring import shifted
from .decomposition import Progress
from .gram import Kernel, check_kernel, dense_if_faster
from .linear_svc import train_crammer_singer, train_linear_svc
from .linear_svm import (
    LinearSVMSolution,
    Loss,
    Penalty,
    check_limits,
    check_objective,
    solve_linear_svm,
)
from .multiclass import BinaryProblems, vote
from .predict import Finish, SVMModel, decision_values, linear_decision_values
from .probability import probabilities, train_sigmoids
from .smo import SVMSolution, solve_svm
from .stm import STMSolution, solve_stm, train_stm
from .svc import train_svc
from .tensorize import ORDERS, Layout, check_shape, fold, layout_path
