"""The compile cache, and kernels compiled for other CPUs."""

import platform
import re
import shutil
import subprocess
import sys

import pytest

from ..helpers import ROOT, output_of, run_python, start_python

JOB = """
    import numpy as np
    from fastpr import backend
    from fastpr._kernels.features.hebbian import hebbian_pass
    X = np.array([[3, 4]], {dtype!r})
    weights = backend.hebbian_epoch(X, X / 4, learning_rate=1 / 64)
    print(round(float(weights[0, 0]), 4), "loaded" if hebbian_pass.stats.cache_hits else "compiled")
"""
ANSWER = round(0.75 + 6.25 / 64 * (3 - 6.25 * 0.75), 4)


def job(dtype="d", **options):
    return start_python(JOB.format(dtype=dtype), **options)


@pytest.fixture
def package_copy(tmp_path):
    shutil.copytree(
        ROOT / "fastpr", tmp_path / "fastpr", ignore=shutil.ignore_patterns("__pycache__")
    )
    return tmp_path


def test_a_change_in_another_file_is_never_served_stale(package_copy):
    options = {"cwd": package_copy, "NUMBA_CACHE_DIR": None}
    assert output_of(job(**options)) == f"{ANSWER} compiled"
    assert output_of(job(**options)) == f"{ANSWER} loaded"
    callee = package_copy / "fastpr/_kernels/simd/vector_math.py"
    callee.write_text(callee.read_text().replace("return schedule[", "return 0 * schedule["))
    assert output_of(job(**options)) == "0.75 compiled"


def test_the_digest_and_the_builds_reach_every_folder(package_copy):
    code = "from fastpr._kernels.compiler.cache import SOURCE_DIGEST; print(SOURCE_DIGEST)"
    before = run_python(code, cwd=package_copy)
    (deep := package_copy / "fastpr/_kernels/one/two").mkdir(parents=True)
    for name in ("loop.py", "scan.pyx", "table.pxi"):
        (deep / name).write_text("STEP = 1")
    assert run_python(code, cwd=package_copy) != before

    for name in ("setup.py", "Makefile", "pyproject.toml"):
        shutil.copy(ROOT / name, package_copy)
    code = """
        import runpy, sys, unittest.mock
        tools = unittest.mock.Mock()
        sys.modules.update(dict.fromkeys(["setuptools", "Cython", "Cython.Build"], tools))
        runpy.run_path("setup.py")
        print(*(call.args[0] for call in tools.Extension.call_args_list))
    """
    assert "fastpr._kernels.one.two.scan" in run_python(code, cwd=package_copy).split()
    rules = subprocess.check_output(["make", "-np", "clean"], cwd=package_copy, text=True)
    inputs = re.search("^BUILD_INPUTS := (.*)", rules, re.M)[1].split()
    assert {"fastpr/_kernels/one/two/scan.pyx", "fastpr/_kernels/one/two/table.pxi"} <= set(inputs)


def test_nowhere_to_cache(package_copy):
    # A file where a folder should be stops even root from writing.
    blocked = package_copy / "fastpr/_kernels/__pycache__"
    blocked.touch()
    process = job(cwd=package_copy, NUMBA_CACHE_DIR=None, HOME=blocked, XDG_CACHE_HOME=None)
    assert output_of(process) == f"{ANSWER} compiled"


def test_cold_processes_at_once_and_then_a_damaged_cache(tmp_path):
    processes = [job(dtype, NUMBA_CACHE_DIR=tmp_path) for dtype in "fdfd"]
    assert (
        sorted(map(output_of, processes)) == [f"{ANSWER} compiled"] * 2 + [f"{ANSWER} loaded"] * 2
    )
    for entry in (tmp_path / "fastpr").iterdir():
        content = entry.read_bytes()
        entry.write_bytes(content[:1000] + bytes(100) + content[1100:])
    assert output_of(job(NUMBA_CACHE_DIR=tmp_path)) == f"{ANSWER} compiled"
    assert output_of(job(NUMBA_CACHE_DIR=tmp_path)) == f"{ANSWER} loaded"


@pytest.mark.skipif(platform.machine() != "x86_64", reason="names x86 processors")
@pytest.mark.parametrize(
    ("cpu", "features", "width"), [("generic", None, 16), ("haswell", "+avx,+avx2,+fma", 32)]
)
def test_vectors_are_as_wide_as_the_targets(cpu, features, width):
    code = "from fastpr._kernels.simd.vector_type import REGISTER_BYTES; print(REGISTER_BYTES)"
    assert run_python(code, NUMBA_CPU_NAME=cpu, NUMBA_CPU_FEATURES=features) == str(width)


def test_kernels_compile_even_where_numba_is_told_not_to(tmp_path):
    assert output_of(job(NUMBA_DISABLE_JIT=1, NUMBA_CACHE_DIR=tmp_path)) == f"{ANSWER} compiled"


def test_make_names_too_old_a_python_and_keeps_nothing_of_it(tmp_path):
    def make(python):
        command = [
            "make",
            "-f",
            ROOT / "Makefile",
            "VENV=env",
            f"PYTHON={python}",
            "env/bin/python",
        ]
        return subprocess.run(command, cwd=tmp_path, capture_output=True, text=True)

    (old := tmp_path / "env/bin/python").parent.mkdir(parents=True)
    old.write_text("#!/bin/sh\nexit 1")
    old.chmod(0o755)
    assert re.search("needs Python 3.11.*PYTHON=", make(old).stderr)
    assert make(sys.executable).returncode == 0
    assert subprocess.run([old, "-c", "pass"]).returncode == 0
