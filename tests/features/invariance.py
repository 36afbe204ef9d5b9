import fastpr

from ..cases import Case

CASES = {
    "FeatureSelector": Case(fastpr.FeatureSelector()),
    "PCA": Case(fastpr.PCA(2)),
    "LDA": Case(fastpr.LDA()),
    "HebbianPCA": Case(fastpr.HebbianPCA(2)),
}
