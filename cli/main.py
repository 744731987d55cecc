"""The `howdah` command: finds the module of a command, and prints one line for what goes wrong.

The engine takes a second to import, so a command's module is imported only once it is chosen.
"""

import argparse
import os
import signal
import sys
from collections.abc import Sequence
from contextlib import nullcontext
from dataclasses import dataclass
from importlib import import_module
from typing import NoReturn, Protocol, cast

from ..values.errors import SqlError
from .failure import CommandError, tell
from .start_up import choose_allocator, give_memory_back_soon, importing_quickly


class _Module(Protocol):
    def declare(self, parser: argparse.ArgumentParser) -> None: ...

    def run(self, arguments: argparse.Namespace) -> int:
        """The exit status."""
        ...


@dataclass(frozen=True, slots=True)
class _Command:
    module: str
    summary: str
    is_frugal: bool = False


_COMMANDS = {
    "serve": _Command(".serve", "serve a data directory, and files in place"),
    "follow": _Command(".follow", "serve a live copy of a PostgreSQL database"),
    "sql": _Command(".sql", "answer one query on some files or a data directory"),
    "import": _Command(".importing", "make tables of files, or of a PostgreSQL database", True),
    "export": _Command(
        ".export", "write a table or a query's rows as Parquet, CSV, JSON or xlsx", True
    ),
    "compare": _Command(".compare", "run queries on PostgreSQL and on Howdah, and compare"),
    "advise": _Command(".advise", "print the incremental views that would save most time"),
    "passwd": _Command(".passwd", "set a role's password, while no server is running"),
    "backup": _Command(".backup", "copy a data directory consistently, even while it is served"),
    "check": _Command(".check", "verify the catalog and the files of a data directory"),
}


def main(arguments: Sequence[str] | None = None) -> int:
    try:
        return _run(sys.argv[1:] if arguments is None else arguments, is_process=arguments is None)
    except CommandError as error:
        tell(str(error))
        return 1
    except SqlError as error:
        tell(" ".join(filter(None, [f"{error}{'.' * bool(error.hint)}", error.hint])))
        return 1
    except BrokenPipeError:
        # Whoever read the output has had enough. Python would try to flush it once more.
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
        return 128 + signal.SIGPIPE
    except OSError as error:
        place = f'"{error.filename}": ' if error.filename else ""
        print(f"howdah: {place}{error.strerror or error}", file=sys.stderr)
        return 1
    except KeyboardInterrupt:
        return 128 + signal.SIGINT


def _run(arguments: Sequence[str], *, is_process: bool) -> int:
    if not arguments or (command := _COMMANDS.get(name := arguments[0])) is None:
        overview = _overview()
        overview.parse_args(arguments)
        overview.print_help(sys.stderr)
        return 2
    if is_process:
        choose_allocator()
        if command.is_frugal:
            give_memory_back_soon()
    with importing_quickly() if is_process else nullcontext():
        module = cast("_Module", import_module(command.module, __package__))
    description = f"{command.summary[0].upper()}{command.summary[1:]}."
    parser = _Parser(prog=f"howdah {name}", description=description)
    module.declare(parser)
    return module.run(parser.parse_intermixed_args(arguments[1:]))


class _Parser(argparse.ArgumentParser):
    def error(self, message: str) -> NoReturn:
        self.exit(2, f"howdah: {message} (see `{self.prog} --help`)\n")


class _PrintVersion(argparse.Action):
    def __call__(self, parser: argparse.ArgumentParser, *_: object, **__: object) -> NoReturn:
        from importlib.metadata import version

        print(f"howdah {version('howdah')}")
        parser.exit()


def _overview() -> argparse.ArgumentParser:
    parser = _Parser(
        prog="howdah",
        description="An analytical database server that PostgreSQL clients take for PostgreSQL 18.",
    )
    parser.add_argument(
        "-V", "--version", action=_PrintVersion, nargs=0, help="show the version and exit"
    )
    commands = parser.add_subparsers(title="commands", metavar="COMMAND")
    for name, command in _COMMANDS.items():
        commands.add_parser(name, help=command.summary)
    return parser
