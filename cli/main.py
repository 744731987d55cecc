"""The `howdah` command: its arguments, and one line for whatever goes wrong.

The engine takes a second to import, so a command imports it only once it is chosen.
"""

import argparse
import os
import re
import signal
import sys
from collections.abc import Sequence
from pathlib import Path
from typing import NoReturn

from ..values.errors import SqlError
from .failure import CommandError

_DEFAULT_DATA = Path("howdah-data")
_SIZE = re.compile(r"([0-9]{1,15}(?:\.[0-9]+)?) ?(?:([kmgt])i?)?b?", re.IGNORECASE)
_LEAST_MEMORY = 2**20
_LAST_PORT = 65535


def main(arguments: Sequence[str] | None = None) -> int:
    parser = _parser()
    chosen = parser.parse_args(arguments)
    if chosen.command is None:
        parser.print_help(sys.stderr)
        return 2
    try:
        return _run(chosen)
    except (CommandError, SqlError) as error:
        print(f"howdah: {error}", file=sys.stderr)
        return 1
    except OSError as error:
        place = f'"{error.filename}": ' if error.filename else ""
        print(f"howdah: {place}{error.strerror or error}", file=sys.stderr)
        return 1
    except KeyboardInterrupt:
        return 128 + signal.SIGINT


def _run(chosen: argparse.Namespace) -> int:
    if chosen.command == "serve":
        from .serve import ServeCommand

        return ServeCommand(
            data=chosen.data,
            host=chosen.host,
            port=chosen.port,
            memory=chosen.memory,
            trust=chosen.trust,
            sample=chosen.sample,
            password=os.environ.get("HOWDAH_PASSWORD") or None,
        ).run()

    from .maintenance import run_backup, run_check

    if chosen.command == "backup":
        return run_backup(chosen.data, chosen.target)
    return run_check(chosen.data)


class _Parser(argparse.ArgumentParser):
    def error(self, message: str) -> NoReturn:
        self.exit(2, f"howdah: {message} (see `{self.prog} --help`)\n")


class _PrintVersion(argparse.Action):
    def __call__(self, parser: argparse.ArgumentParser, *_: object, **__: object) -> NoReturn:
        from importlib.metadata import version

        print(f"howdah {version('howdah')}")
        parser.exit()


def _parser() -> argparse.ArgumentParser:
    parser = _Parser(
        prog="howdah",
        description="An analytical database server that PostgreSQL clients take for PostgreSQL 18.",
    )
    parser.add_argument(
        "-V", "--version", action=_PrintVersion, nargs=0, help="show the version and exit"
    )
    commands = parser.add_subparsers(dest="command", title="commands", metavar="COMMAND")

    def add_command(name: str, summary: str, epilog: str | None = None) -> argparse.ArgumentParser:
        description = f"{summary.capitalize()}."
        command = commands.add_parser(name, help=summary, description=description, epilog=epilog)
        command.add_argument(
            "--data",
            type=Path,
            default=_DEFAULT_DATA,
            metavar="DIR",
            help="the data directory (default: %(default)s)",
        )
        return command

    about_passwords = (
        "On the first start, the password of the user postgres is taken from HOWDAH_PASSWORD. "
        "Without that, one is generated and kept in the file pgpass in the data directory."
    )
    _add_serve_options(add_command("serve", "serve a data directory", about_passwords))
    backup = add_command("backup", "copy a data directory consistently, even while it is served")
    backup.add_argument("target", type=Path, metavar="TARGET", help="a new or empty directory")
    add_command("check", "verify the catalog and the files of a data directory")
    return parser


def _add_serve_options(command: argparse.ArgumentParser) -> None:
    add = command.add_argument
    add("--port", type=_port, default=5432, metavar="N", help="0 takes a free one (default: 5432)")
    add("--host", default="127.0.0.1", metavar="H", help="where to listen (default: %(default)s)")
    add(
        "--memory",
        type=_size,
        metavar="SIZE",
        help="memory for cached columns, such as 512MB or 4GB (default: a quarter of the RAM)",
    )
    add("--trust", action="store_true", help="ask for no password; on loopback only")
    add("--sample", action="store_true", help="load the sample database shop, unless it is there")


def _port(text: str) -> int:
    if not re.fullmatch("[0-9]{1,5}", text) or int(text) > _LAST_PORT:
        raise argparse.ArgumentTypeError(f'"{text}" is not a port from 0 to {_LAST_PORT}')
    return int(text)


def _size(text: str) -> int:
    """In bytes. As in PostgreSQL's settings, a kB is 1024 of them."""
    found = _SIZE.fullmatch(text)
    if found is None:
        raise argparse.ArgumentTypeError(f'"{text}" is not a size such as 512MB or 4GB')
    size = int(float(found[1]) * 1024 ** " kmgt".index((found[2] or " ").lower()))
    if size < _LEAST_MEMORY:
        raise argparse.ArgumentTypeError(f'"{text}" is less than 1MB')
    return size
