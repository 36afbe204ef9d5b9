"""The file: a zip archive of ``model.json`` and one ``.npy`` entry for each array."""

import json
import os
import shutil
import uuid
import zipfile
import zlib
from pathlib import Path
from typing import Any

import numpy as np
from sklearn.base import BaseEstimator

from .. import __version__
from ._values import Reader, Writer

FORMAT = "fastpr-model"
FORMAT_VERSION = 2
MANIFEST = "model.json"

# What parsing a damaged or foreign file can raise.
UNREADABLE = (
    zipfile.BadZipFile,
    zlib.error,
    ArithmeticError,
    AttributeError,
    EOFError,
    LookupError,
    MemoryError,
    OSError,
    RuntimeError,
    TypeError,
    ValueError,
)


def save(model: BaseEstimator, path: str | os.PathLike[str]) -> None:
    """Write an estimator to one file, which every later version of fastpr can load.

    An existing file is replaced only once the new one is complete and on disk.

    Parameters
    ----------
    model : estimator
        Any of fastpr's, fitted or not.
    path : str or path-like
        The file to write, under exactly this name.

    Raises
    ------
    TypeError
        If a parameter holds code, such as a callable or another library's estimator.
    PermissionError
        If the file exists and is read-only.

    Examples
    --------
    >>> import tempfile
    >>> import fastpr
    >>> model = fastpr.KMeans(1).fit([[1.0], [3.0]])
    >>> with tempfile.TemporaryDirectory() as folder:
    ...     fastpr.save(model, f"{folder}/model.fastpr")
    ...     fastpr.load(f"{folder}/model.fastpr").cluster_centers_
    array([[2.]])
    """
    writer = Writer()
    manifest = {
        "format": FORMAT,
        "version": FORMAT_VERSION,
        "written_by": __version__,
        "model": writer.estimator(model, "model"),
    }
    target = Path(path).resolve()
    if target.exists() and not target.is_file():
        raise OSError(f"{path} is not a regular file")
    # Renaming over a file asks only for the folder's permission. Root could write to any file.
    if target.exists() and not (os.access(target, os.W_OK) and target.stat().st_mode & 0o222):
        raise PermissionError(f"{path} is read-only")
    draft = target.with_name(f".fastpr-{uuid.uuid4().hex}.tmp")
    try:
        with open(draft, "xb") as file:
            if target.exists():
                shutil.copymode(target, draft)
            _write_archive(file, manifest, writer.arrays)
            file.flush()
            os.fsync(file.fileno())
        os.replace(draft, target)
    except FileNotFoundError:
        raise FileNotFoundError(f"the folder for {path} does not exist") from None
    finally:
        draft.unlink(missing_ok=True)


def _write_archive(file: Any, manifest: dict[str, Any], arrays: dict[str, Any]) -> None:
    # Entries carry no date, so that equal models give equal files.
    with zipfile.ZipFile(file, "w") as archive:
        archive.writestr(zipfile.ZipInfo(MANIFEST), json.dumps(manifest, allow_nan=False))
        for name, array in arrays.items():
            with archive.open(
                zipfile.ZipInfo(name), "w", force_zip64=array.nbytes > 2**30
            ) as entry:
                np.lib.format.write_array(entry, array, allow_pickle=False)


def load(path: str | os.PathLike[str]) -> Any:
    """Read an estimator that `save` wrote. Nothing in the file is run as code.

    Parameters
    ----------
    path : str or path-like
        The file.

    Returns
    -------
    estimator
        It predicts the same bits as the saved one, and can go on with `partial_fit`.

    Raises
    ------
    ValueError
        If the file is damaged, foreign or from a newer fastpr, or if its shapes or
        indices do not fit together.

    Examples
    --------
    >>> import tempfile
    >>> import fastpr
    >>> with tempfile.TemporaryDirectory() as folder:
    ...     fastpr.save(fastpr.SOM((4, 6)), f"{folder}/model.fastpr")
    ...     fastpr.load(f"{folder}/model.fastpr")
    SOM(shape=(4, 6))
    """
    with open(os.fspath(path), "rb") as file:
        try:
            with zipfile.ZipFile(file) as archive:
                manifest = _read_manifest(archive)

                def read_array(name: str) -> Any:
                    with archive.open(name) as entry:
                        array = np.lib.format.read_array(entry, allow_pickle=False)
                        if entry.read(1):
                            raise ValueError(f"{name} is longer than its array")
                    return array

                return Reader(read_array, manifest["version"]).estimator(manifest["model"])
        except UNREADABLE as error:
            reason = f"it lacks {error}" if isinstance(error, KeyError) else error
            raise ValueError(
                f"cannot load {os.fspath(path)!r} as a fastpr model: {reason}"
            ) from error


def _read_manifest(archive: zipfile.ZipFile) -> dict[str, Any]:
    manifest = json.loads(archive.read(MANIFEST)) if MANIFEST in archive.namelist() else None
    if not isinstance(manifest, dict) or manifest.get("format") != FORMAT:
        raise ValueError("fastpr.save did not write it")
    version = manifest["version"]
    if type(version) is not int or version < 1:
        raise ValueError(f"its format version is {version!r}")
    if version > FORMAT_VERSION:
        raise ValueError(
            f"it has the newer format version {version}, and this fastpr reads "
            f"up to {FORMAT_VERSION}; upgrade fastpr"
        )
    return manifest
