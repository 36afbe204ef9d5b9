"""The ``fastpr`` command. Each subcommand is a module with a ``run`` function."""

import argparse
import os
import sys
from collections.abc import Sequence
from importlib import import_module

from .. import __version__


def build_parser() -> argparse.ArgumentParser:
    """Describe every subcommand, without importing any."""
    parser = argparse.ArgumentParser(
        prog="fastpr", description="Classical pattern recognition, fast and exact."
    )
    parser.add_argument("--version", action="version", version=f"fastpr {__version__}")
    commands = parser.add_subparsers(dest="command", required=True, metavar="COMMAND")
    commands.add_parser("demo", help="run the inner loops on real data, beside their references")
    commands.add_parser("or-gate", help="print each step of a perceptron that learns OR")
    return parser


def main(argv: Sequence[str] | None = None) -> int:
    """Run a subcommand, and return the exit status."""
    options = vars(build_parser().parse_args(argv))
    try:
        command = import_module(f".{options.pop('command').replace('-', '_')}", __name__)
        command.run(**options)
        sys.stdout.flush()
    except KeyboardInterrupt:
        return 130
    except BrokenPipeError:
        # The reader, such as `head`, has left. Python would flush again on exit.
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
        return 1
    return 0
