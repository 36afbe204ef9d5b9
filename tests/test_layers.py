"""Imports point down only, and public names are documented and lazy."""

import ast
import importlib.util
import inspect

import pytest

import fastpr

from .helpers import ROOT, run_python

SOURCES = sorted((ROOT / "fastpr").rglob("*.py"))
MAY_IMPORT = {
    "_kernels": {"_kernels"},
    "backend": {"backend", "_kernels", "_lazy"},
    "reference": {"reference"},
}
FOR_PEOPLE = {"cli", "plot", "__main__"}


def imported_names(path):
    package = ".".join(path.relative_to(ROOT).parent.parts)
    for node in ast.walk(ast.parse(path.read_text(encoding="utf-8"))):
        if isinstance(node, ast.Import):
            yield from (alias.name for alias in node.names)
        elif isinstance(node, ast.ImportFrom):
            module = importlib.util.resolve_name("." * node.level + (node.module or ""), package)
            yield from (f"{module}.{alias.name}" for alias in node.names)


@pytest.mark.parametrize("path", SOURCES, ids=lambda path: path.relative_to(ROOT).as_posix())
def test_imports_point_down(path):
    layer = path.relative_to(ROOT).parts[1].removesuffix(".py")
    names = [name.split(".") for name in imported_names(path)]
    own = {parts[1] for parts in names if parts[0] == "fastpr" and len(parts) > 1}
    foreign = {parts[0] for parts in names}
    if layer in MAY_IMPORT:
        assert own <= MAY_IMPORT[layer]
        assert "sklearn" not in foreign
    elif layer not in FOR_PEOPLE | {"__init__"}:
        assert not own & (FOR_PEOPLE | {"_kernels", "reference"})
    if layer != "_kernels":
        assert not foreign & {"numba", "llvmlite"}
    for parts in names:
        assert parts[0] != "sklearn" or not any(part.startswith("_") for part in parts)


def test_import_loads_nothing_heavy():
    code = "import sys, fastpr, fastpr.backend; print(*sys.modules)"
    assert not {"numpy", "numba", "scipy", "sklearn"} & set(run_python(code).split())


def test_backend_does_without_scikit_learn():
    code = "import sys; from fastpr.backend import *; nearest([[1]], [[2]]); print(*sys.modules)"
    assert "sklearn" not in run_python(code).split()


@pytest.mark.parametrize("package", [fastpr, fastpr.backend, fastpr.reference, fastpr.plot])
def test_public_names_have_examples(package):
    assert set(package.__all__) <= set(dir(package))
    for name in package.__all__:
        value = getattr(package, name)
        assert inspect.ismodule(value) or ">>>" in value.__doc__, name
    with pytest.raises(AttributeError, match="no_such_name"):
        _ = package.no_such_name
