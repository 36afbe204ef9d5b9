"""The ``fastpr`` command. Each subcommand is a module with a ``run`` function."""

import argparse
import os
import sys
from collections.abc import Sequence
from importlib import import_module
from pathlib import Path

from .. import __version__


class InputError(Exception):
    """Something that the user gave cannot be used. The message names it."""


def printable(text: object) -> str:
    """Return a name with its control characters spelt out, so that a terminal obeys none."""
    return "".join(c if c.isprintable() else ascii(c)[1:-1] for c in str(text))


def _count(text: str) -> int:
    if not text.isdecimal() or int(text) < 1:
        raise argparse.ArgumentTypeError(f"must be a whole number above 0, not {text!r}")
    return int(text)


def _describe_texts(parser: argparse.ArgumentParser) -> None:
    """Add the options of both commands on texts."""
    add = parser.add_argument
    add("--report", type=Path, metavar="FILE.html", help="write a page with pictures and details")
    add("--json", dest="as_json", action="store_true", help="print JSON, for programs")
    add(
        "--encoding",
        default="utf-8",
        help="for files that are neither UTF-8 nor UTF-16 with a byte-order mark",
    )
    add("--distance", choices=("cosine", "burrows"), help="the kind of Delta (default: cosine)")
    add(
        "--words",
        dest="n_words",
        type=_count,
        metavar="N",
        help="how many of the commonest words Delta takes",
    )


def _describe_attribute(parser: argparse.ArgumentParser) -> None:
    parser.description = "Say which of some known authors, if any, wrote each unknown text."
    add = parser.add_argument
    add(
        "known",
        type=Path,
        metavar="KNOWN",
        help="a folder of Author_Title.txt, or with a folder for each author",
    )
    add(
        "unknown",
        type=Path,
        metavar="UNKNOWN",
        nargs="+",
        help="a text file, or a folder of .txt files",
    )
    add(
        "--method",
        choices=("default", "delta", "svm", "stm"),
        default="default",
        help="the others are published baselines: less accurate, and without probabilities",
    )
    add("--rolling", action="store_true", help="also follow each text window by window")
    add("--window", type=_count, metavar="N", help="the words in a window (default: up to 2,000)")
    add("--step", type=_count, metavar="N", help="the words from one window to the next")
    _describe_texts(parser)


def _describe_explore(parser: argparse.ArgumentParser) -> None:
    parser.description = "Show how some texts group by style. They need no labels."
    add = parser.add_argument
    add("corpus", type=Path, metavar="CORPUS", help="a folder of .txt files, or of folders of them")
    add("--csv", type=Path, metavar="FILE", help="write the table of distances")
    add(
        "--zeta",
        nargs=2,
        metavar="AUTHOR",
        help="list the words that one author prefers and avoids against another",
    )
    _describe_texts(parser)


def build_parser() -> argparse.ArgumentParser:
    """Describe every subcommand, without importing any."""
    parser = argparse.ArgumentParser(
        prog="fastpr", description="Classical pattern recognition, fast and exact."
    )
    parser.add_argument("--version", action="version", version=f"fastpr {__version__}")
    commands = parser.add_subparsers(dest="command", required=True, metavar="COMMAND")
    commands.add_parser("demo", help="run the inner loops and the estimators on real data")
    commands.add_parser("compile", help="fill the compile cache ahead of time")
    commands.add_parser("or-gate", help="print each step of a perceptron that learns OR")
    _describe_attribute(commands.add_parser("attribute", help="say who wrote a text"))
    _describe_explore(commands.add_parser("explore", help="show how texts group by style"))
    return parser


def main(argv: Sequence[str] | None = None) -> int:
    """Run a subcommand, and return the exit status."""
    options = vars(build_parser().parse_args(argv))
    try:
        command = import_module(f".{options.pop('command').replace('-', '_')}", __name__)
        command.run(**options)
        sys.stdout.flush()
    except InputError as error:
        print(f"fastpr: {printable(error)}", file=sys.stderr)
        return 1
    except KeyboardInterrupt:
        return 130
    except BrokenPipeError:
        # The reader, such as `head`, has left. Python would flush again on exit.
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
        return 1
    return 0
