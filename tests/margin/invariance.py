import numpy as np
from scipy import sparse
from sklearn.metrics.pairwise import rbf_kernel

from fastpr import STM, SVC, LinearSVC

from ..cases import Case, blobs

COSTS = {"relative weights": "the docs define weights as factors on the cost C"}
PRODUCTS = dict.fromkeys(
    ("constant column", "offset"), "a function of the rows' products sees where the origin is"
)
INTERCEPT = dict.fromkeys(
    ("constant column", "offset"), "LIBLINEAR's objective penalises the intercept, so it sees both"
)


def svc(*, exempt=COSTS, **parameters):
    """Return the case of an SVC. Any other keyword is the `Case`'s."""
    fields = {name: parameters.pop(name) for name in parameters.keys() & Case.__annotations__}
    return Case(
        SVC(**parameters),
        live_parameters={
            "decision_function_shape": "ovo",
            "break_ties": True,
            "probability": "probability" not in parameters,
        },
        fit_parameters={
            "C": 9,
            "kernel": "sigmoid",
            "degree": 2,
            "gamma": 3,
            "coef0": 1,
            "tol": 0.5,
            "cache_size": 1,
            "class_weight": "balanced",
            "max_iter": 2,
            "multiclass": "ovr" if parameters.get("multiclass") != "ovr" else "ovo",
            "shrinking": False,
        },
        reports=("objective_",),
        exempt=exempt,
        **fields,
    )


def stm(model, exempt=COSTS, **fields):
    settings = {"C": 9, "shape": (9, 9), "layout": "hilbert", "smoothing": 9, "tol": 0.5}
    settings |= {"max_iter": 1, "class_weight": "balanced"}
    return Case(model, fit_parameters=settings, exempt=exempt, **fields)


def linear_svc(data=None, **parameters):
    settings = {"penalty": "l1", "loss": "hinge", "dual": False, "tol": 0.5, "C": 9, "max_iter": 1}
    settings |= {"multi_class": "crammer_singer", "fit_intercept": False, "intercept_scaling": 9}
    return Case(
        LinearSVC(random_state=0, **parameters),
        fit_parameters=settings | {"class_weight": "balanced"},
        exempt=COSTS | INTERCEPT,
        **(data or {}),
    )


def many_rows(count):
    """Enough for float32 kernel values, or for the linear solver."""

    def data(n_rows=count, n_features=5):
        X, y = blobs(n_rows, n_features)
        return X, y % 2

    return data


def thin_rows():
    X, y = blobs(120, 3000)
    return sparse.csr_array(X * (np.abs(X) > 7)), y


def tensors():
    X, y = blobs(n_features=6)
    return X.reshape(-1, 2, 3), y


SPARSE = {"data": thin_rows, "is_table": False, "containers": {"csc": sparse.csc_matrix}}
CASES = {
    "SVC": svc(),
    "SVC large": svc(data=many_rows(1000)),
    "SVC sparse": svc(**SPARSE),
    "SVC one against the rest": svc(multiclass="ovr"),
    "SVC linear": svc(kernel="linear"),
    "SVC linear large": svc(kernel="linear", data=many_rows(5100)),
    "SVC probability": svc(probability=True, random_state=0),
    "SVC hard margin": svc(C=np.inf, exempt={}),
    "SVC poly": svc(kernel="poly", exempt=COSTS | PRODUCTS),
    "SVC function": svc(
        kernel=rbf_kernel,
        is_table=False,
        containers={"list": np.ndarray.tolist},
        exempt={"attributes": "a function cannot be saved, which the rule needs"},
    ),
    "LinearSVC": linear_svc(),
    "LinearSVC sparse": linear_svc(SPARSE),
    "LinearSVC hinge": linear_svc(loss="hinge"),
    "LinearSVC l1": linear_svc(penalty="l1"),
    "LinearSVC joint": linear_svc(multi_class="crammer_singer"),
    "STM": stm(STM()),
    "STM large": stm(STM(), data=many_rows(2600)),
    "STM sparse": stm(STM(), **SPARSE),
    "STM unsorted": stm(
        STM(layout="none"),
        COSTS | {"constant column": "the features' places are given, and a new one moves them"},
    ),
    "STM tensors": stm(STM(), data=tensors, is_table=False, containers={"list": np.ndarray.tolist}),
}
