"""Support vector and tensor machines."""

from .linear_svm import solve_linear_svm, train_crammer_singer, train_linear_svc
from .multiclass import vote
from .predict import decision_values
from .smo import solve_svm
from .stm import solve_stm, train_stm
from .svc import train_svc
