"""Builds the Cython kernels. Everything else is in pyproject.toml."""

import sys
from pathlib import Path

from Cython.Build import cythonize
from setuptools import Extension, setup

extensions = [
    Extension(
        ".".join(source.with_suffix("").parts),
        [source.as_posix()],
        extra_compile_args=[] if sys.platform == "win32" else ["-O3", "-g0"],
    )
    for source in sorted(Path("fastpr/_kernels").rglob("*.pyx"))
]

setup(ext_modules=cythonize(extensions, build_dir="build"))
