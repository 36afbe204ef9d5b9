import functools

from sklearn import decomposition
from sklearn.datasets import load_digits
from sklearn.discriminant_analysis import LinearDiscriminantAnalysis
from sklearn.feature_selection import SelectKBest
from sklearn.model_selection import train_test_split
from sklearn.pipeline import make_pipeline

from fastpr import LDA, PCA, FeatureSelector, HebbianPCA

from ..workloads import table, title
from . import Job


@functools.cache
def rows(name):
    return load_digits(return_X_y=True) if name == "digits" else table(name, "float64")[:2]


def accuracy(make, name, n_rows, seed):
    X, y = rows(name)
    sizes = {"train_size": n_rows, "test_size": min(len(X) - n_rows, 2000)}
    X, X_test, y, y_test = train_test_split(X, y, **sizes, stratify=y, random_state=seed)
    return 100 * make().fit(X, y).score(X_test, y_test)


def captured(make, name, n_rows, seed):
    X = train_test_split(rows(name)[0], train_size=n_rows, random_state=seed)[0]
    return 100 * make().fit(X).transform(X).var(axis=0).sum() / X.var(axis=0).sum()


def job(what, measure, ours, peer, theirs, name, n_rows):
    fits = [functools.partial(measure, make, name, n_rows) for make in (ours, theirs)]
    unit = "accuracy, %" if measure is accuracy else "variance captured, %"
    data = name if name == "digits" else title(name)
    return Job(f"{what}, {data}, {n_rows:,} rows", unit, fits[0], peer, fits[1], n_seeds=5)


def selecting(kind):
    return lambda: make_pipeline(kind(), LinearDiscriminantAnalysis())


def thirty(kind):
    return functools.partial(kind, 30)


SMALL = [("digits", 1000), ("satellite", 2000)]
LDA_JOB = ("`LDA`", accuracy, LDA, "sklearn", LinearDiscriminantAnalysis)
SELECTOR_JOB = (
    "`FeatureSelector`, then LDA",
    accuracy,
    selecting(FeatureSelector),
    "SelectKBest",
    selecting(SelectKBest),
)
PCA_JOB = ("`PCA(30)`", captured, thirty(PCA), "sklearn", thirty(decomposition.PCA))
HEBBIAN_JOB = (
    "`HebbianPCA(30)`",
    captured,
    thirty(HebbianPCA),
    "IncrementalPCA",
    thirty(decomposition.IncrementalPCA),
)
JOBS = [
    *(job(*LDA_JOB, *data) for data in [*SMALL, *(("fashion", n) for n in (200, 800, 3000))]),
    *(job(*SELECTOR_JOB, *data) for data in SMALL),
    job(*PCA_JOB, "fashion", 2000),
    job(*HEBBIAN_JOB, "fashion", 2000),
]
