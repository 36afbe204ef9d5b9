"""Each estimator beside its peer, with default parameters, for `bench.sweep`."""

from . import features, kmeans, linear, maps, margin, markov

PAIRS = {
    name: pair
    for family in (linear, kmeans, maps, features, margin, markov)
    for name, pair in family.PAIRS.items()
}
