"""Files whose fields, under the format's own names, are damaged."""

import json

import pytest

import fastpr
from fastpr.saving._models import put_together, take_apart

from ..test_saving import as_bytes, entries, write
from ..zoo import fitted


def test_prototype_classes_out_of_range_are_refused(tmp_path):
    model, path = fitted("lvq"), tmp_path / "model.fastpr"
    fastpr.save(model, path)
    whole, spoiled = entries(path), model._class_indices - 1
    entry = json.loads(whole["model.json"])["model"]["state"]["prototype_classes"]["array"]
    write(path, whole | {entry: as_bytes(spoiled)})
    with pytest.raises(ValueError, match="do not fit together"):
        fastpr.load(path)
    model._class_indices = spoiled
    with pytest.raises(ValueError, match="do not fit together"):
        fastpr.save(model, path)


@pytest.mark.parametrize(
    ("name", "field", "spoil"),
    [
        ("lvq", "prototype_classes", lambda values: values + 10**6),
        ("lvq", "prototype_rates", lambda _: [0.1]),
        ("gmlvq", "omega", lambda values: values[:, 1:]),
        ("som", "unit_sums", lambda both: both | {"sums": both["sums"][1:]}),
        ("som", "unit_sums", lambda both: both | {"counts": both["counts"][1:]}),
        ("som", "epoch_rows", lambda _: 0),
        ("som", "hexagonal", lambda _: "no"),
        ("image", "image_size", lambda size: size[:1]),
    ],
)
def test_a_damaged_field_is_named(name, field, spoil):
    model = fitted(name)
    held = take_apart(model)
    held["state"][field] = spoil(held["state"][field])
    with pytest.raises(ValueError, match=f"do not fit together: {field}"):
        put_together(type(model), **held)
