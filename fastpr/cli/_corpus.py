"""Reading folders of texts."""

import contextlib
import sys
import unicodedata
from collections.abc import Iterator
from pathlib import Path

from ..text._wrapping import join_compounds
from . import InputError, printable

# What file managers and archivers leave behind, besides names that start with a dot.
IGNORED_NAMES = {"__macosx", "desktop.ini", "thumbs.db"}


@contextlib.contextmanager
def _reporting_errors(path: Path) -> Iterator[None]:
    try:
        yield
    except OSError as error:
        raise InputError(f"{path}: {error.strerror}") from None


def _to_nfc(name: str) -> str:
    # In an ASCII locale, the bytes of a UTF-8 name arrive as escapes.
    decoded = name.encode(errors="surrogateescape").decode(errors="surrogateescape")
    return unicodedata.normalize("NFC", decoded)


def _entries(folder: Path) -> list[Path]:
    """Return what a folder visibly holds, in an order that no file system affects."""
    with _reporting_errors(folder):
        paths = [path for path in folder.iterdir() if not path.name.startswith(".")]
    paths = [path for path in paths if path.name.lower() not in IGNORED_NAMES]
    return sorted(paths, key=lambda path: (_to_nfc(path.stem), path.name))


def _report_skipped(paths: list[Path], reason: str) -> None:
    if paths:
        more = f" and {len(paths) - 1} more" if len(paths) > 1 else ""
        print(f"fastpr: skipped {printable(paths[0])}{more}: {reason}", file=sys.stderr)


def text_files(folder: Path) -> list[Path]:
    """Return the .txt files of a folder, of which there must be some."""
    entries = _entries(folder)
    with _reporting_errors(folder):
        files = [path for path in entries if path.suffix.lower() == ".txt" and not path.is_dir()]
    if not files:
        raise InputError(f"{folder}: holds no .txt files")
    _report_skipped(sorted(set(entries) - set(files)), "not a .txt file")
    return files


def read_text(path: Path, encoding: str) -> str:
    """Return a file's text, with single spaces between its words."""
    try:
        with _reporting_errors(path):
            text = path.read_text(encoding)
    except LookupError:
        raise InputError(f"--encoding {encoding}: no such text encoding") from None
    except UnicodeError:
        raise InputError(f"{path}: is not {encoding}; name its encoding with --encoding") from None
    if "\0" in text:
        raise InputError(
            f"{path}: is not {encoding} text, since it holds a NUL character; "
            "remove that, or name its encoding with --encoding"
        )
    if not (text := " ".join(text.removeprefix("\ufeff").split())):
        raise InputError(f"{path}: is empty")
    return join_compounds(text)


def read_known(folder: Path, encoding: str) -> tuple[list[str], list[str]]:
    """Return the texts under a folder of authors, and who wrote each."""
    entries = _entries(folder)
    with _reporting_errors(folder):
        author_folders = [path for path in entries if path.is_dir()]
    if len(author_folders) < 2:
        found = f"only {author_folders[0].name}" if author_folders else "none"
        raise InputError(f"{folder}: needs a folder for each of 2 or more authors, but has {found}")
    files = [
        (path, _to_nfc(author.name)) for author in author_folders for path in text_files(author)
    ]
    texts = [read_text(path, encoding) for path, _ in files]
    _report_skipped(sorted(set(entries) - set(author_folders)), "in no author's folder")
    return texts, [author for _, author in files]


def read_unknown(paths: list[Path], encoding: str) -> list[tuple[Path, str]]:
    """Return the texts of some files, and of the .txt files in some folders."""
    files = []
    for path in paths:
        with _reporting_errors(path):
            files += text_files(path) if path.is_dir() else [path]
    return [(path, read_text(path, encoding)) for path in files]
