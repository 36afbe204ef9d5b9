"""The cost of one small call, and of starting a process."""

import subprocess
import sys
from functools import partial

import numpy as np
from sklearn import (
    cluster,
    decomposition,
    discriminant_analysis,
    ensemble,
    linear_model,
    naive_bayes,
    neighbors,
    svm,
)

import fastpr
from tests.datasets import data_path

from .race import OURS, Race, as_test
from .workloads import table

# Where scikit-learn has no such estimator, its k-means stands in.
PEERS = {
    "Perceptron": linear_model.Perceptron,
    "TwoLayerPerceptron": cluster.KMeans,
    "MinimumDistanceClassifier": neighbors.NearestCentroid,
    "KMeans": cluster.KMeans,
    "LVQ": cluster.KMeans,
    "SOM": cluster.KMeans,
    "PCA": decomposition.PCA,
    "LDA": discriminant_analysis.LinearDiscriminantAnalysis,
    "NaiveBayes": naive_bayes.GaussianNB,
    "AdaBoost": ensemble.AdaBoostClassifier,
    "SVC": svm.SVC,
}


def one_row(kind, data):
    X, y, X_test, _ = data
    model, rows = kind().fit(X, y), np.split(X_test[:100], 100)
    method = model.predict if hasattr(model, "predict") else model.transform
    return lambda: [method(row) for row in rows], lambda _: ""


test_one_row = as_test(
    *(
        Race(
            f"`{name}` 100 one-row calls",
            5,
            partial(table, "satellite", "float64", 500),
            {
                OURS: partial(one_row, getattr(fastpr, name)),
                f"sklearn {peer.__name__}": partial(one_row, peer),
            },
        )
        for name, peer in PEERS.items()
    )
)


def new_process(module, name, _data):
    imports = f"from sklearn.datasets import load_iris; from {module} import {name}"
    code = f"{imports}; {name}().fit(*load_iris(return_X_y=True))"
    return partial(
        subprocess.run, [sys.executable, "-W", "ignore", "-c", code], check=True
    ), lambda _: ""


test_start_up = as_test(
    *(
        Race(
            f"`{name}` a new process fits iris",
            0.67,
            lambda: None,
            {
                OURS: partial(new_process, "fastpr", name),
                "sklearn": partial(new_process, module, name),
            },
        )
        for name, module in (
            ("KMeans", "sklearn.cluster"),
            ("SVC", "sklearn.svm"),
            ("Perceptron", "sklearn.linear_model"),
        )
    )
)


# The same job as `fastpr attribute`, with its cross-validation, as a user would write it.
SKLEARN_SCRIPT = """
import pathlib, sys
from sklearn.datasets import load_files
from sklearn.feature_extraction.text import TfidfVectorizer
from sklearn.model_selection import cross_val_score
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.svm import LinearSVC
known = load_files(sys.argv[1], encoding="utf-8")
counter = TfidfVectorizer(analyzer="char", ngram_range=(2, 4), max_features=5000, use_idf=False)
model = make_pipeline(counter, StandardScaler(with_mean=False), LinearSVC(class_weight="balanced"))
cross_val_score(model, known.data, known.target)
texts = [pathlib.Path(name).read_text(encoding="utf-8") for name in sys.argv[2:]]
for label in model.fit(known.data, known.target).predict(texts):
    print("text", known.target_names[label])
"""


def attribution(command, folder):
    arguments = [sys.executable, *command, folder / "known", *sorted(folder.glob("disputed/*"))]

    def to_madison(output):
        verdicts = [line.lower().split()[1:2] for line in output.splitlines()]
        return f"{verdicts.count(['madison'])} of 12 to Madison"

    return partial(subprocess.check_output, arguments, text=True), to_madison


test_command_line = as_test(
    Race(
        "`fastpr attribute` the Federalist papers",
        1,
        partial(data_path, "federalist"),
        {
            OURS: partial(attribution, ["-m", "fastpr", "attribute"]),
            "a scikit-learn script": partial(attribution, ["-c", SKLEARN_SCRIPT]),
        },
    )
)
