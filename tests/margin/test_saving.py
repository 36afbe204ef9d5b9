import io
import json

import numpy as np
import pytest
from scipy import sparse

import fastpr

from ..test_saving import RELEASED, as_bytes, entries, write
from ..zoo import fitted


def state_of(files):
    return json.loads(files["model.json"])["model"]["state"]


def spoil_array(source, target, keys, spoil):
    files = entries(source)
    node = {"fields": state_of(files)}
    for key in keys.split("."):
        node = node["fields"][key]
    write(
        target, files | {node["array"]: as_bytes(spoil(np.load(io.BytesIO(files[node["array"]]))))}
    )


@pytest.mark.parametrize(
    ("name", "keys", "old_keys", "spoil"),
    [
        ("svc", "dual_coef.indices", "_beta_vector", lambda values: values + 10**6),
        ("svc", "dual_coef.indptr", "_beta_starts", lambda values: values[::-1]),
        ("svc", "dual_coef.data", "_beta", lambda values: values[1:]),
        ("svc", "support_vectors", "_vectors", lambda values: values[1:]),
        (
            "svc-sparse",
            "support_vectors.indices",
            "_vectors.indices",
            lambda values: values + 10**6,
        ),
        ("svc-sparse", "support_vectors.indptr", "_vectors.indptr", lambda values: values[::-1]),
        ("svc-sparse", "centre", "_centre", lambda values: values[1:]),
    ],
)
def test_damaged_fields_are_refused_in_both_formats(name, keys, old_keys, spoil, tmp_path):
    fastpr.save(fitted(name), path := tmp_path / "model")
    spoil_array(path, path, keys, spoil)
    with pytest.raises(ValueError, match="do not fit together"):
        fastpr.load(path)
    spoil_array(RELEASED / f"{name}.fastpr", path, old_keys, spoil)
    with pytest.raises(ValueError, match="cannot load"):
        fastpr.load(path)


def test_a_damaged_model_is_not_saved(tmp_path):
    model = fitted("svc")
    model._model.dual_coef.indices[0] = 10**6
    with pytest.raises(ValueError, match="do not fit together"):
        fastpr.save(model, tmp_path / "model")


def test_the_kernel_is_stored_by_name(tmp_path):
    fastpr.save(fitted("svc"), path := tmp_path / "model")
    files = entries(path)
    assert state_of(files)["kernel"]["fields"]["name"] == "rbf"
    text = files["model.json"].decode().replace('"name": "rbf"', '"name": "cubic"')
    write(path, files | {"model.json": text})
    with pytest.raises(ValueError, match="kernel must be one of"):
        fastpr.load(path)


@pytest.mark.parametrize(
    ("number", "name"),
    [(0, "linear"), (1, "poly"), (2, "rbf"), (3, "sigmoid"), (-1, "precomputed")],
)
def test_the_kernel_numbers_of_format_1_keep_their_meaning(number, name, tmp_path):
    files = entries(RELEASED / "svc.fastpr")
    document = json.loads(files["model.json"])
    document["model"]["state"]["_function"]["tuple"][0] = number
    write(path := tmp_path / "model", files | {"model.json": json.dumps(document)})
    assert fastpr.load(path)._model.kernel == name


def test_sparse_support_vectors_are_stored_as_the_rows_that_they_were(tmp_path):
    rng = np.random.default_rng(0)
    thin = sparse.random_array((60, 3000), density=0.01, rng=rng)
    X = sparse.hstack([thin, rng.uniform(1e-3, 9, (60, 1))], format="csr")
    model = fastpr.SVC().fit(X, np.arange(60) % 3)
    fastpr.save(model, path := tmp_path / "model")
    loaded = fastpr.load(path)
    assert (loaded.support_vectors_ != X[model.support_]).nnz == 0
    np.testing.assert_array_equal(loaded.decision_function(X), model.decision_function(X))
