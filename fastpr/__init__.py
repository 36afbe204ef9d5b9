"""Classical pattern recognition, fast and exact.

Estimators follow scikit-learn. `fastpr.backend` has the inner loops as functions
on arrays, and `fastpr.reference` has the same functions in plain Python.
"""

from typing import TYPE_CHECKING

from ._lazy import lazy_names

if TYPE_CHECKING:
    from . import backend as backend
    from . import plot as plot
    from . import reference as reference
    from .backend.core.threads import threads as threads
    from .bayes._naive_bayes import NaiveBayes as NaiveBayes
    from .boosting._adaboost import AdaBoost as AdaBoost
    from .competitive._image import ImageQuantizer as ImageQuantizer
    from .competitive._kmeans import KMeans as KMeans
    from .competitive._lvq import LVQ as LVQ
    from .competitive._online_kmeans import OnlineKMeans as OnlineKMeans
    from .competitive._som import SOM as SOM
    from .competitive._som_classifier import SOMClassifier as SOMClassifier
    from .competitive._som_clusterer import SOMClusterer as SOMClusterer
    from .features._analysis import separability as separability
    from .features._analysis import similarity as similarity
    from .features._analysis import stability as stability
    from .features._hebbian import HebbianPCA as HebbianPCA
    from .features._lda import LDA as LDA
    from .features._pca import PCA as PCA
    from .features._selector import FeatureSelector as FeatureSelector
    from .linear._minimum_distance import MinimumDistanceClassifier as MinimumDistanceClassifier
    from .linear._perceptron import Perceptron as Perceptron
    from .linear._two_layer import TwoLayerPerceptron as TwoLayerPerceptron
    from .margin._linear_svc import LinearSVC as LinearSVC
    from .margin._stm import STM as STM
    from .margin._svc import SVC as SVC
    from .markov._categorical import CategoricalHMM as CategoricalHMM
    from .markov._chain import MarkovChain as MarkovChain
    from .markov._classifier import HMMClassifier as HMMClassifier
    from .markov._gaussian import GaussianHMM as GaussianHMM
    from .markov._mixture import GMMHMM as GMMHMM
    from .markov._multinomial import MultinomialHMM as MultinomialHMM
    from .markov._poisson import PoissonHMM as PoissonHMM
    from .saving._file import load as load
    from .saving._file import save as save
    from .text._attributor import AuthorshipAttributor as AuthorshipAttributor
    from .text._count import CountVectorizer as CountVectorizer
    from .text._tfidf import TfidfVectorizer as TfidfVectorizer
    from .text._vectorizer import NgramVectorizer as NgramVectorizer
    from .text._zeta import zeta as zeta

__version__ = "0.2.0"

_MODULES = {
    ".backend": "backend",
    ".backend.core.threads": "threads",
    ".bayes._naive_bayes": "NaiveBayes",
    ".boosting._adaboost": "AdaBoost",
    ".competitive._image": "ImageQuantizer",
    ".competitive._kmeans": "KMeans",
    ".competitive._lvq": "LVQ",
    ".competitive._online_kmeans": "OnlineKMeans",
    ".competitive._som": "SOM",
    ".competitive._som_classifier": "SOMClassifier",
    ".competitive._som_clusterer": "SOMClusterer",
    ".features._analysis": "stability separability similarity",
    ".features._hebbian": "HebbianPCA",
    ".features._lda": "LDA",
    ".features._pca": "PCA",
    ".features._selector": "FeatureSelector",
    ".linear._minimum_distance": "MinimumDistanceClassifier",
    ".linear._perceptron": "Perceptron",
    ".linear._two_layer": "TwoLayerPerceptron",
    ".margin._linear_svc": "LinearSVC",
    ".margin._stm": "STM",
    ".margin._svc": "SVC",
    ".markov._categorical": "CategoricalHMM",
    ".markov._chain": "MarkovChain",
    ".markov._classifier": "HMMClassifier",
    ".markov._gaussian": "GaussianHMM",
    ".markov._mixture": "GMMHMM",
    ".markov._multinomial": "MultinomialHMM",
    ".markov._poisson": "PoissonHMM",
    ".plot": "plot",
    ".reference": "reference",
    ".saving._file": "save load",
    ".text._attributor": "AuthorshipAttributor",
    ".text._count": "CountVectorizer",
    ".text._tfidf": "TfidfVectorizer",
    ".text._vectorizer": "NgramVectorizer",
    ".text._zeta": "zeta",
}
__getattr__, __dir__, __all__ = lazy_names(__name__, _MODULES)
# `plot` needs an extra, so a star import leaves it out.
__all__.remove("plot")
