import numpy as np

from ..draws import pick, size, values


def draw_layer(rng, dtype):
    n_features, n_units, ties = size(rng), size(rng), pick(rng, False, True)
    return {
        "X": values(rng, (size(rng, 0), n_features), dtype, ties=ties),
        "weights": values(rng, (n_units, n_features), dtype, ties=ties),
        "origins": values(rng, (n_units, n_features), float, ties=ties),
        "thresholds": rng.integers(n_features + 1, size=n_units),
    }


TWINS = {"first_firing": (draw_layer, lambda a, b, _: np.testing.assert_array_equal(a, b))}
