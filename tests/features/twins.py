from ..draws import assert_close, pick, schedule, size, some_order, values


def draw_hebbian(rng, dtype):
    n_rows, n_features, n_units = size(rng, 0), size(rng), pick(rng, 1, 2, 4, 5, 11)
    order, offset = some_order(rng, n_rows), pick(rng, 0, 1000)
    return {
        "X": values(rng, (n_rows, n_features), dtype, ties=pick(rng, False, True)) + offset,
        "weights": values(rng, (n_units, n_features), pick(rng, dtype, float)) / 10,
        "learning_rate": schedule(rng, order, n_rows, 0, 0.05 / n_features),
        "order": order,
        "mean": rng.normal(offset, 0.1, n_features) if offset else None,
    }


def draw_sums(rng, dtype):
    n_features, offset = size(rng), pick(rng, 0, 1000)
    return {
        "X": values(rng, (size(rng, 0), n_features), dtype) + offset,
        "weights": values(rng, (pick(rng, 1, 5, 6, 7, 13), n_features), pick(rng, dtype, float)),
        "mean": rng.normal(offset, 0.1, n_features) if offset else None,
        "single_precision": pick(rng, False, True),
    }


def close(ours, theirs, _):
    assert_close(ours, theirs)


def close_sums(ours, theirs, given):
    single = given["single_precision"] and given["X"].dtype == "f"
    # Sums cancel, so float32's errors are in proportion to the largest.
    unit = max(abs(theirs).max(), 1) if single else 1
    assert_close(ours / unit, theirs / unit, given["X"].dtype if single else None)


TWINS = {"hebbian_epoch": (draw_hebbian, close), "hebbian_sums": (draw_sums, close_sums)}
