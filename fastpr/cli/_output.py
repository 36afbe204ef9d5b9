"""What the commands on texts print and write."""

import csv
import io
import sys
from collections.abc import Iterable, Sequence
from importlib.util import find_spec
from pathlib import Path
from typing import Any

from tqdm import tqdm

from . import InputError, printable
from ._corpus import reporting_errors


def progress(items: Iterable[Any], name: str) -> Iterable[Any]:
    """Return some items, with a bar on a terminal once they have taken a second."""
    return tqdm(items, name, leave=False, disable=None, delay=1)


def announce(step: str) -> Any:
    """Return a context that names a step on a terminal while it lasts."""
    return tqdm(desc=step, bar_format="{desc}...", leave=False, disable=None)


def table(rows: Sequence[Sequence[object]]) -> list[str]:
    """Return the lines of a table with aligned columns."""
    cells = [list(map(printable, row)) for row in rows]
    widths = [max(map(len, column)) for column in zip(*cells, strict=True)]
    return ["  ".join(map(str.ljust, row, widths)).rstrip() for row in cells]


def percent(share: float | None) -> str:
    """Return a probability, which is never rounded to certainty."""
    if share is None:
        return "-"
    return ">99%" if share > 0.99 else "<1%" if share < 0.01 else f"{share:.0%}"


def show(lines: Iterable[str]) -> None:
    """Print some lines, with what the terminal cannot show spelt out."""
    terminal = sys.stdout.encoding or "utf-8"
    print("\n".join(lines).encode(terminal, "backslashreplace").decode(terminal))


def show_notes(notes: Iterable[str]) -> None:
    """Print notes on the corpus, apart from the results."""
    for note in notes:
        print(f"fastpr: {printable(note)}", file=sys.stderr)


def distances_as_csv(names: Sequence[str], distances: Any) -> str:
    """Return a square table, with names that no spreadsheet takes for formulas."""
    names = ["'" * name.lstrip().startswith(tuple("=+-@")) + name for name in map(printable, names)]
    rows = (
        [name, *(f"{value:.6f}" for value in row)]
        for name, row in zip(names, distances, strict=True)
    )
    csv.writer(out := io.StringIO()).writerows([["text", *names], *rows])
    # Without the mark, Excel does not read UTF-8.
    return "\ufeff" + out.getvalue()


def check_outputs(inputs: Iterable[Path], report: Path | None, *others: Path | None) -> None:
    """Refuse before the work starts what could not, or should not, be written after it."""
    if report and find_spec("matplotlib") is None:
        raise InputError("--report needs Matplotlib, which is in fastpr's plot extra")
    taken = {path.resolve() for path in inputs}
    for path in filter(None, (report, *others)):
        with reporting_errors(path):
            if path.is_dir() or not path.parent.is_dir():
                raise InputError(f"{path}: {'is a folder' if path.is_dir() else 'no such folder'}")
        if path.resolve() in taken:
            raise InputError(f"{path}: would overwrite another file of this run")
        taken.add(path.resolve())


def write(path: Path, content: str) -> None:
    """Write a file as UTF-8."""
    with reporting_errors(path):
        path.write_bytes(content.encode(errors="backslashreplace"))
