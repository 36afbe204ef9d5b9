"""Imports point down only, and public names are documented and lazy."""

import ast
import collections
import importlib.util
import inspect

import pytest

import fastpr

from .helpers import FAMILIES, ROOT, run_python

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


@pytest.mark.parametrize("path", SOURCES, ids=lambda path: path.relative_to(ROOT).as_posix())
def test_families_keep_to_themselves(path):
    _, layer, *rest = path.relative_to(ROOT).parts
    for name in imported_names(path):
        match name.split("."):
            case ["fastpr", "backend" | "_kernels" | "reference", family, *_] if (
                layer in MAY_IMPORT
            ):
                assert len(rest) == 1 or family in (rest[0], "core", "compiler", "simd"), name
            case ["fastpr", "backend", family, *inside] if (
                family in FAMILIES and layer != "__init__.py"
            ):
                listed = imported_names(ROOT / "fastpr/backend" / family / "__init__.py")
                assert ".".join(inside) in {"dask", *(n.split(".")[-1] for n in listed)}, name


@pytest.mark.parametrize(
    "layer", ["fastpr", "fastpr/backend", "fastpr/_kernels", "fastpr/reference", "tests"]
)
def test_every_layer_has_every_family(layer):
    assert all((ROOT / layer / family / "__init__.py").exists() for family in FAMILIES)


@pytest.mark.parametrize("layer", ["backend", "_kernels"])
def test_nothing_lies_outside_a_folder(layer):
    entries = {
        path.relative_to(ROOT).parts[2]
        for path in SOURCES
        if path.parts[len(ROOT.parts) + 1] == layer
    }
    assert entries <= {*FAMILIES, "compiler", "simd", "__init__.py"}


def test_no_number_has_a_name_that_another_has():
    homes = collections.defaultdict(list)
    for path in (path for path in SOURCES if "reference" not in path.relative_to(ROOT).parts):
        for node in ast.parse(path.read_text(encoding="utf-8")).body:
            if isinstance(node, ast.Assign) and not any(
                isinstance(part, ast.Call | ast.Dict | ast.List | ast.Subscript)
                for part in ast.walk(node.value)
            ):
                for part in ast.walk(node.targets[0]):
                    if isinstance(part, ast.Name) and part.id.isupper():
                        homes[part.id].append(path.relative_to(ROOT).as_posix())
    assert {name: paths for name, paths in homes.items() if len(paths) > 1} == {}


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
