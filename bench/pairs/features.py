"""Features, naive Bayes and boosting, beside their peers."""

from sklearn import decomposition, discriminant_analysis, ensemble, feature_selection, naive_bayes

import fastpr

from .pair import CLASSIFY, Pair

PAIRS = {
    "FeatureSelector": Pair(
        fastpr.FeatureSelector,
        lambda: feature_selection.SelectPercentile(percentile=50),
        "fit transform",
    ),
    "PCA": Pair(fastpr.PCA, decomposition.PCA, "fit transform"),
    "PCA(2)": Pair(
        lambda: fastpr.PCA(2), lambda: decomposition.IncrementalPCA(2), "partial_fit", 3000
    ),
    "HebbianPCA": Pair(
        fastpr.HebbianPCA,
        lambda: decomposition.IncrementalPCA(2),
        "fit partial_fit transform",
        3000,
    ),
    "LDA": Pair(
        fastpr.LDA,
        discriminant_analysis.LinearDiscriminantAnalysis,
        f"{CLASSIFY} predict_proba transform",
        3000,
    ),
    "NaiveBayes": Pair(
        fastpr.NaiveBayes, naive_bayes.GaussianNB, "fit partial_fit predict predict_proba"
    ),
    "AdaBoost": Pair(
        fastpr.AdaBoost, ensemble.AdaBoostClassifier, "fit predict predict_proba", 300
    ),
}
