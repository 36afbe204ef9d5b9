"""The ``fastpr`` command. Each subcommand is a module with a ``run`` function."""

import argparse
import os
import sys
from collections.abc import Sequence
from importlib import import_module

from .. import __version__


class InputError(Exception):
    """Something that the user gave cannot be used. The message names it."""


def printable(text: object) -> str:
    """Return a name with its control characters spelt out, so that a terminal obeys none."""
    return "".join(c if c.isprintable() else ascii(c)[1:-1] for c in str(text))


def _describe_attribute(parser: argparse.ArgumentParser) -> None:
    parser.description = (
        "Say which of some known authors wrote each unknown text. "
        "The true author is assumed to be among them."
    )
    add = parser.add_argument
    add("known", metavar="KNOWN", help="a folder with a folder of .txt files for each author")
    add("unknown", metavar="UNKNOWN", nargs="+", help="a text file, or a folder of .txt files")
    add("--encoding", default="utf-8", help="the encoding of the files (default: utf-8)")
    add("--json", dest="as_json", action="store_true", help="print JSON, for programs")
    add(
        "--method",
        choices=("default", "svm", "stm"),
        default="default",
        help="svm and stm are the published pipelines, which are less accurate",
    )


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
