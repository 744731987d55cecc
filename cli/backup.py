"""`howdah backup`: a consistent copy of a data directory."""

import argparse
from pathlib import Path

from ..storage.backup import backup
from .serve_options import data_directory, declare_data


def declare(parser: argparse.ArgumentParser) -> None:
    declare_data(parser)
    parser.add_argument("target", type=Path, metavar="TARGET", help="a new or empty directory")


def run(arguments: argparse.Namespace) -> int:
    data = data_directory(arguments)
    backup(data, arguments.target)
    print(f'Copied "{data}" to "{arguments.target}".')
    return 0
