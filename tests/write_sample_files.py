"""Adds the zoo to tests/data, in the current format: ``python -m tests.write_sample_files``.

A file that exists is never written again, since it stands for those that users hold.
"""

import numpy as np
from sklearn.base import clone

import fastpr
from fastpr.saving._file import FORMAT_VERSION

from .helpers import ROOT
from .zoo import ZOO, answers, fitted, quietly

FOLDER = ROOT / f"tests/data/format-{FORMAT_VERSION}"


def samples():
    """Yield each fitted model, and also as a stream, which keeps other state."""
    for name, (model, data) in ZOO.items():
        yield name, fitted(name), data[0]
        if hasattr(model, "partial_fit"):
            yield f"{name}.stream", quietly(clone(model).partial_fit, *data), data[0]


if __name__ == "__main__":
    FOLDER.mkdir(exist_ok=True)
    known = FOLDER / "answers.npz"
    found = dict(np.load(known)) if known.exists() else {}
    for name, model, rows in samples():
        if not (path := FOLDER / f"{name}.fastpr").exists():
            fastpr.save(model, path)
            found |= {f"{name}/{key}": value for key, value in answers(model, rows).items()}
    np.savez_compressed(known, **found)
