"""Support vector and tensor machines."""

from .smo import solve_svm
from .stm import solve_stm
