"""One or more of every estimator, with small data that no library's version can change."""

import warnings

import numpy as np
import pandas as pd
from scipy import sparse
from sklearn.base import clone

import fastpr


def waves(n_rows, n_features):
    """Rows that look random, in three classes."""
    y = np.arange(n_rows) % 3
    noise = np.sin(np.arange(n_rows * n_features).reshape(n_rows, -1) ** 2 % 1009)
    return noise + 1.5 * (y[:, None] == np.arange(n_features) % 3), y


X, Y = waves(45, 6)
NAMES = np.array(["ash", "élm", "oak"], object)[Y]
FRAME = pd.DataFrame(X, columns=list("abcdef"))
MIXED = FRAME.assign(a=np.where(X[:, 0] > 1, "tall", "short"), b=X[:, 1] > 1)
SYMBOLS = X.argmax(axis=1)[np.argsort(Y, kind="stable"), None]
WORDS = np.array(["the", "a", "of", "tree", "wood", "😀"])
TEXTS = [" ".join(WORDS[np.argsort(row)][[0, 5, 4, 5, 1, 5]]) for row in X[:9]]
WIDE = np.where(waves(45, 3000)[0] > 2.3, 1.0, 0)

# name: (estimator, what it is fitted on). It is then asked about the first of those.
ZOO = {
    "perceptron": (fastpr.Perceptron(), (FRAME, NAMES)),
    "perceptron-trace": (fastpr.Perceptron(trace=True, max_iter=1, tol=None), (X[:2], Y[:2])),
    "perceptron-penalty": (fastpr.Perceptron(penalty="l1", alpha=0.01), (X, Y)),
    "two-layer": (fastpr.TwoLayerPerceptron(), (X, Y)),
    "minimum-distance": (fastpr.MinimumDistanceClassifier(), (X, Y)),
    "kmeans": (fastpr.KMeans(3, random_state=0), (X.astype(np.float32),)),
    "online-kmeans": (fastpr.OnlineKMeans(3, random_state=0), (X,)),
    "lvq": (fastpr.LVQ(rule="olvq1", random_state=0), (X, NAMES)),
    "gmlvq": (fastpr.LVQ(rule="gmlvq", random_state=0), (X, Y)),
    "lgmlvq": (fastpr.LVQ(rule="lgmlvq", class_weight="balanced", random_state=0), (X, Y)),
    "lvq3": (fastpr.LVQ(rule="lvq3", missing_values=-9999, random_state=0), (X, Y)),
    "som": (fastpr.SOM((2, 3), random_state=0), (X,)),
    "som-online": (fastpr.SOM(4, algorithm="online", init=X[:4], random_state=0), (X,)),
    "som-classifier": (fastpr.SOMClassifier((2, 3), random_state=0), (X, Y)),
    "som-table": (
        fastpr.SOM((2, 3), standardize=True, feature_weights=[1, 2, 3, 0, 1, 1], random_state=0),
        (MIXED,),
    ),
    "som-clusterer": (fastpr.SOMClusterer((2, 3), n_clusters=3, random_state=0), (X,)),
    "image": (fastpr.ImageQuantizer(4, block=2, random_state=0), (X,)),
    "selector": (fastpr.FeatureSelector(), (X, Y)),
    "pca": (fastpr.PCA(2, whiten=True), (X,)),
    "pca-wide": (fastpr.PCA(2), (waves(4, 101)[0],)),
    "lda": (fastpr.LDA(), (X, Y)),
    "lda-covariance": (fastpr.LDA(shrinkage=0.1, store_covariance=True), (X, Y)),
    "hebbian": (fastpr.HebbianPCA(2), (X,)),
    "bayes": (fastpr.NaiveBayes(), (X, Y)),
    "bayes-mixed": (fastpr.NaiveBayes(forgetting=0.99), (MIXED, NAMES)),
    "bayes-codes": (fastpr.NaiveBayes(categorical="all"), (X.round().astype(int), Y)),
    "bayes-laplace": (fastpr.NaiveBayes(alpha=1, priors=[1, 2, 3]), (MIXED, NAMES)),
    "adaboost": (fastpr.AdaBoost(n_estimators=5), (X, Y)),
    "adaboost-members": (fastpr.AdaBoost(fastpr.NaiveBayes(), n_estimators=2), (X[:, :2], Y)),
    "svc": (fastpr.SVC(class_weight={0: 2.0}), (X, Y)),
    "svc-linear": (fastpr.SVC(kernel="linear", multiclass="ovr"), (X, Y)),
    "svc-sparse": (fastpr.SVC(), (sparse.csr_array(WIDE * (np.arange(3000) < 90)), Y > 0)),
    "svc-probability": (fastpr.SVC(probability=True, random_state=0), (X, NAMES)),
    "svc-precomputed": (fastpr.SVC(kernel="precomputed"), (X @ X.T, Y)),
    "linear-svc": (fastpr.LinearSVC(random_state=0), (X, Y)),
    "stm": (fastpr.STM(), (X, Y)),
    "vectorizer": (fastpr.NgramVectorizer(ngram_range=(1, 2), dtype=np.float32), (TEXTS,)),
    "count": (fastpr.CountVectorizer(stop_words=["of"], ngram_range=(1, 2)), (TEXTS,)),
    "tfidf": (fastpr.TfidfVectorizer(sublinear_tf=True), (TEXTS,)),
    "attributor": (fastpr.AuthorshipAttributor(), (TEXTS, NAMES[:9])),
    "attributor-stm": (fastpr.AuthorshipAttributor(method="stm"), (TEXTS, Y[:9])),
    "chain": (fastpr.MarkovChain(), (list("abcabbca"),)),
    "categorical-hmm": (fastpr.CategoricalHMM(2, n_iter=3, random_state=0), (SYMBOLS,)),
    "gaussian-hmm": (fastpr.GaussianHMM(2, covariance_type="full", n_iter=3, random_state=0), (X,)),
    "gmm-hmm": (fastpr.GMMHMM(2, 2, covariance_type="tied", n_iter=3, random_state=0), (X,)),
    "poisson-hmm": (fastpr.PoissonHMM(2, n_iter=3, random_state=0), (np.abs(X[:, :4] * 3) // 1,)),
    "multinomial-hmm": (
        fastpr.MultinomialHMM(2, n_iter=3, random_state=0),
        (np.eye(6)[SYMBOLS[:30, 0]],),
    ),
    "hmm-classifier": (
        fastpr.HMMClassifier(fastpr.GaussianHMM(2, n_iter=3)),
        ([X[k == Y] for k in range(3)], list("abc")),
    ),
}
QUESTIONS = ("predict", "predict_proba", "decision_function", "transform", "encode")


def fitted(name, data=None):
    model, usual = ZOO[name]
    return quietly(clone(model).fit, *(data or usual))


def quietly(method, *arguments):
    with warnings.catch_warnings():
        warnings.simplefilter("ignore", UserWarning)
        return method(*arguments)


def answers(model, rows):
    """Return everything that the model says about some rows, as plain arrays."""
    found = {name: getattr(model, name)(rows) for name in QUESTIONS if hasattr(model, name)}
    found = found or {"score": model.score(rows)}
    dense = {
        name: np.asarray(value.toarray() if sparse.issparse(value) else value)
        for name, value in found.items()
    }
    return {
        name: value.astype(str) if value.dtype == object else value for name, value in dense.items()
    }
