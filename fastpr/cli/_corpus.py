"""Reading folders of texts."""

import codecs
import contextlib
import logging
import re
import unicodedata
from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple

from bs4 import UnicodeDammit

from . import InputError

# What file managers and archivers leave behind, besides names that start with a dot.
IGNORED_NAMES = {"__macosx", "desktop.ini", "thumbs.db"}
# From a chapter's number to the end of a name, or such a number at its start.
CHAPTER = re.compile(
    r"""(?: (?:^|[\W_]+) (?:ch|chap|chapter|chapitre|cap|cap[ií]t[uo]lo|kap|kapitel
                            |part|partie|parte|teil|vol|volume|tome|book|livre|act|canto)
            (?: [\W_]*\d+ | [\W_]+[ivxlc]+ )
          | (?<=[^\W_]) [\W_]+ (?: \d{1,3} | (?-i:[IVXL]+$) )
          | (?<=[^\W\d_]{3}) \d{1,3}
        ) (?:[\W_].*)?$
      | ^\d{1,3}[\W_]+""",
    re.IGNORECASE | re.VERBOSE,
)
# Numbered, these are so many works, and not the chapters of one.
GENRES = {
    "article", "doc", "document", "essay", "federalist", "file", "known", "letter", "no",
    "novel", "paper", "poem", "post", "sample", "sermon", "speech", "story", "text", "work",
}  # fmt: skip

logging.getLogger("bs4.dammit").setLevel(logging.ERROR)  # `read_text` reports the failure


class Document(NamedTuple):
    """A file, and what its place and name say of it."""

    path: Path
    author: str
    work: str


@contextlib.contextmanager
def reporting_errors(path: Path) -> Iterator[None]:
    """Turn the system's complaint about a path into one line that names it."""
    try:
        yield
    except OSError as error:
        raise InputError(f"{path}: {error.strerror}") from None


def to_nfc(name: str) -> str:
    """Return a file's name in the form that it has on every system."""
    # In an ASCII locale, the bytes of a UTF-8 name arrive as escapes.
    decoded = name.encode(errors="surrogateescape").decode(errors="surrogateescape")
    return unicodedata.normalize("NFC", decoded)


def read_text(path: Path, encoding: str) -> str:
    """Return a file's text, from what its byte-order mark names, UTF-8, or else `encoding`."""
    try:
        " ".encode(encoding)
    except (LookupError, UnicodeError):
        raise InputError(f"--encoding {encoding}: no such text encoding") from None
    with reporting_errors(path):
        data = path.read_bytes()
    # UTF-16 without a mark would pass for UTF-8 with NULs.
    allowed = ["utf-8"] * (b"\0" not in data) + [codecs.lookup(encoding).name]
    found = UnicodeDammit(data, user_encodings=allowed)
    text, marked = found.unicode_markup or "", found.detector.sniffed_encoding
    is_decoded = found.original_encoding in ([marked] if marked else allowed)
    if text and (not is_decoded or found.contains_replacement_characters):
        advice = "its byte-order mark says so" if marked else "name its encoding with --encoding"
        raise InputError(
            f"{path}: is not {marked or ' or '.join(dict.fromkeys(allowed))}; {advice}"
        )
    if "\0" in text:
        raise InputError(
            f"{path}: is not {encoding} text, since it holds a NUL character; "
            "remove that, or name its encoding with --encoding"
        )
    if not text.strip():
        raise InputError(f"{path}: is empty")
    return text


def work_of(title: str) -> str:
    """Return a title without its chapter's number."""
    shorter = CHAPTER.sub("", title).casefold()
    return title.casefold() if re.split(r"[\W_]", shorter)[-1] in GENRES else shorter


def _is_text(path: Path) -> bool:
    return path.suffix.lower() == ".txt" and not path.is_dir()


def _author_and_title(path: Path) -> tuple[str, str]:
    author, _, title = to_nfc(path.name if path.is_dir() else path.stem).partition("_")
    return (author, title) if author and title else ("", author or title)


class Finder:
    """Finds the texts in folders, and keeps track of what it passes over."""

    def __init__(self) -> None:
        self.skipped: dict[str, list[Path]] = {}

    @property
    def notes(self) -> list[str]:
        """One line for each reason to skip a file."""
        return [
            f"Skipped {first}{f' and {len(rest)} more' * bool(rest)}: {reason}."
            for reason, (first, *rest) in self.skipped.items()
        ]

    def skip(self, paths: list[Path], reason: str) -> None:
        """Note some files that are left out."""
        if paths:
            self.skipped.setdefault(reason, []).extend(paths)

    def _entries(self, folder: Path) -> tuple[list[Path], list[Path]]:
        """Return a folder's texts and folders, in an order that no file system affects."""
        with reporting_errors(folder):
            paths = [path for path in folder.iterdir() if not path.name.startswith(".")]
            paths = [path for path in paths if path.name.lower() not in IGNORED_NAMES]
            paths.sort(key=lambda path: (to_nfc(path.stem), path.name))
            self.skip([p for p in paths if not (_is_text(p) or p.is_dir())], "not a .txt file")
            # A link to a folder above would never end.
            folders = [
                p for p in paths if p.is_dir() and not folder.resolve().is_relative_to(p.resolve())
            ]
            return list(filter(_is_text, paths)), folders

    def _texts_under(self, folder: Path) -> list[Path]:
        files, folders = self._entries(folder)
        return files + [path for inner in folders for path in self._texts_under(inner)]

    def _work(self, folder: Path, author: str) -> list[Document]:
        return [Document(path, author, f"{folder.name}/") for path in self._texts_under(folder)]

    def _author(self, folder: Path) -> list[Document]:
        author, (files, folders) = to_nfc(folder.name), self._entries(folder)
        found = [Document(path, author, work_of(to_nfc(path.stem))) for path in files]
        found += [document for inner in folders for document in self._work(inner, author)]
        if not found:
            raise InputError(f"{folder}: holds no .txt files")
        return found

    def corpus(self, folder: Path) -> list[Document]:
        """Return the files of a flat corpus, or of authors' folders. An author may be ""."""
        files, folders = self._entries(folder)
        prefixes = {_author_and_title(path)[0] for path in files} - {""}
        is_flat = len(folders) < 2 or any(
            _author_and_title(path)[0] in prefixes for path in folders
        )
        found = []
        for path in files:
            author, title = _author_and_title(path) if is_flat else ("", to_nfc(path.stem))
            found.append(Document(path, author, work_of(title)))
        for inner in folders:
            found += (
                self._work(inner, _author_and_title(inner)[0])
                if is_flat and prefixes
                else self._author(inner)
            )
        return found

    def known(self, folder: Path, questioned: list[Path]) -> list[Document]:
        """Return the texts of a corpus that have an author, of whom there must be two."""
        documents, asked = self.corpus(folder), {path.resolve() for path in questioned}
        self.skip(
            [one.path for one in documents if not one.author],
            "in no author's folder, and not named Author_Title.txt",
        )
        documents = [one for one in documents if one.author]
        # A flat corpus often holds the questioned text too, as Anonymous_Title.txt.
        among = [
            one for one in documents if one.path.parent == folder and one.path.resolve() in asked
        ]
        self.skip([one.path for one in among], "in question, and so not a known text")
        documents = [one for one in documents if one not in among]
        if len(authors := {one.author for one in documents}) < 2:
            found = f"only {authors.pop()}" if authors else "none"
            raise InputError(
                f"{folder}: needs 2 or more authors, as folders or as Author_Title.txt, "
                f"but has {found}"
            )
        return documents

    def questioned(self, path: Path) -> list[Path]:
        """Return a file, or the .txt files of a folder, of which there must be some."""
        with reporting_errors(path):
            if not path.is_dir():
                return [path]
        if not (files := self._texts_under(path)):
            raise InputError(f"{path}: holds no .txt files")
        return files
