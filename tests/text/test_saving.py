import json

import numpy as np
import pytest

import fastpr

from ..test_saving import as_bytes, entries, write
from ..zoo import fitted


def load_changed(name, path, change):
    """Load a model after `change(state, entries)` has edited its file."""
    fastpr.save(fitted(name), path)
    contents = entries(path)
    document = json.loads(contents["model.json"])
    change(document["model"]["state"], contents)
    write(path, contents | {"model.json": json.dumps(document)})
    return fastpr.load(path)


@pytest.mark.parametrize(("ngrams", "message"), [(["a", "a"], "repeat"), (["a", 1], "is a int")])
def test_damaged_ngrams_are_refused(ngrams, message, tmp_path):
    with pytest.raises(ValueError, match=f"ngrams_ {message}"):
        load_changed("vectorizer", tmp_path / "model", lambda s, _: s.update(ngrams_=ngrams))


@pytest.mark.parametrize("field", ["offset", "scale"])
def test_a_profile_of_the_wrong_length_is_refused(field, tmp_path):
    def shorten(state, contents):
        contents[state["profiles"][0]["fields"][field]["array"]] = as_bytes(np.ones(1))

    with pytest.raises(ValueError, match="do not match their n-grams"):
        load_changed("attributor", tmp_path / "model", shorten)


@pytest.mark.parametrize(
    ("change", "message"),
    [
        (lambda state, _: state["profiles"].pop(), "do not match the coefficients"),
        (lambda state, _: state["profiles"][0]["fields"].update(vectorizer=None), "not a fitted"),
        (lambda state, _: state["method"]["fields"].update(classifier=1), "two kinds"),
    ],
)
def test_a_missing_profile_or_model_is_refused(change, message, tmp_path):
    with pytest.raises(ValueError, match=message):
        load_changed("attributor", tmp_path / "model", change)
