import numpy as np

from ..draws import assert_close, pick, schedule, size, some_order, values

METRICS = ("euclidean", "cosine", "manhattan")


def draw_nearest(rng, dtype):
    n_features, ties = size(rng, 4), pick(rng, False, True)
    # The largest sizes go through the screen, and the others straight to float64.
    n_rows, n_prototypes = pick(rng, (size(rng, 0), size(rng)), (257, 37), (1201, 9), (33, 290))
    offset, scale = pick(rng, (0, 1), (0, 1), (30000, 1), (0, 1e-20), (1e20, 1e16), (0, 0.1))
    X, prototypes = (
        (values(rng, (count, n_features), float, ties=ties) * scale + offset).astype(dtype)
        for count in (n_rows, n_prototypes)
    )
    return {"X": X, "prototypes": prototypes, "metric": pick(rng, *METRICS)}


def compare_nearest(ours, theirs, arguments):
    np.testing.assert_array_equal(ours[0], theirs[0], strict=True)
    rounding = 1e-14 if arguments["metric"] == "cosine" else 0
    np.testing.assert_allclose(ours[1], theirs[1], rtol=1e-13, atol=rounding, strict=True)


def draw_epoch(rng, dtype):
    n_features, n_units, ties = size(rng), size(rng), pick(rng, False, False, True)
    # A few halvings of small integers round nothing, so that their ties stay ties.
    n_rows = pick(rng, 0, 1, 6) if ties else size(rng, 0)
    order = some_order(rng, n_rows)
    arguments = {
        "X": values(rng, (n_rows, n_features), dtype, ties=ties),
        "prototypes": values(rng, (n_units, n_features), pick(rng, dtype, float), ties=ties),
        "order": order,
        "learning_rate": 0.5 if ties else schedule(rng, order, n_rows, 0, 0.3),
        "metric": pick(rng, *(METRICS[::2] if ties or n_features == 1 else METRICS)),
    }
    if arguments["metric"] != "cosine" or n_features > 8:
        arguments["ignore_nan"] = pick(rng, False, True)
        arguments["X"][rng.random((n_rows, n_features)) < 0.1 * arguments["ignore_nan"]] = np.nan
    if pick(rng, False, True, True):
        n_axes = pick(rng, 1, 2, 3)
        arguments |= {
            "positions": rng.integers(9, size=(n_units, n_axes)),
            "radius": pick(rng, 0, 1, 2, schedule(rng, order, n_rows, 0.1, 4)),
            "neighborhood": pick(rng, "bubble", "square", *["gaussian"] * (not ties)),
            "period": pick(rng, None, rng.choice([9, 10, np.inf], n_axes)),
        }
    return arguments


TWINS = {
    "nearest": (draw_nearest, compare_nearest),
    "competitive_epoch": (draw_epoch, lambda ours, theirs, _: assert_close(ours, theirs)),
}
