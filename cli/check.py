"""`howdah check`: print each problem of a data directory, and fail if there is one."""

import argparse

from ..storage.check import check
from .serve_options import data_directory, declare_data


def declare(parser: argparse.ArgumentParser) -> None:
    declare_data(parser)


def run(arguments: argparse.Namespace) -> int:
    data = data_directory(arguments)
    problems = check(data)
    print("\n".join(problems) or f'Found no problem in "{data}".')
    return 1 if problems else 0
