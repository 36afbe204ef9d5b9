"""Each example runs from an empty folder, reports something, and is in the gallery."""

import ast
import re
import runpy
import sys

import numpy as np
import pandas as pd
import pytest
from sklearn.metrics import adjusted_rand_score

from .helpers import ROOT

EXAMPLES = sorted((ROOT / "examples").glob("*.*"))
GALLERY = (ROOT / "docs/examples.md").read_text(encoding="utf-8")
# What each of the short examples must find in its generated or bundled data.
FINDINGS = {
    "table_segments.py": lambda made: (
        adjusted_rand_score(made["load_wine"]().target, made["som"].labels_) > 0.5
    ),
    "cell_gating.py": lambda made: (
        pd.crosstab(made["gates"], made["som"].labels_).max().sum() > 0.95 * len(made["gates"])
    ),
    "weather_regimes.py": lambda made: (
        made["som"].quantization_error(made["winters"])
        < 0.85 * np.linalg.norm(made["winters"], axis=1).mean()
    ),
    "wine_relevances.py": lambda made: made["model"].score(made["new_X"], made["new_y"]) > 0.93,
}


@pytest.mark.parametrize(
    "path", [path for path in EXAMPLES if path.suffix == ".py"], ids=lambda path: path.name
)
def test_example_runs(path, tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(sys, "argv", [path.name])
    made = runpy.run_path(str(path), run_name="__main__")
    assert capsys.readouterr().out
    for picture in tmp_path.iterdir():
        assert f"(images/{picture.name})" in GALLERY
    if path.name in FINDINGS:
        assert FINDINGS[path.name](made)
        source = path.read_text(encoding="utf-8")
        code = source.splitlines()[ast.parse(source).body[1].lineno - 1 :]
        assert sum(map(bool, code)) <= 25


def test_the_gallery_has_every_example():
    linked = set(re.findall(r"\(\.\./examples/(.+?)\)", GALLERY))
    assert linked == {path.name for path in EXAMPLES}
