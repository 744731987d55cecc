"""`howdah sql`: one answer, from a server that lasts only as long as the command."""

import argparse
import sys
from collections.abc import Generator
from contextlib import contextmanager

import psycopg

from ..follow.client import TextResult
from ..server import Server, start
from .failure import CommandError, tell
from .file_options import declare_file_options, file_options
from .printing import PRINTERS
from .progress import above_progress, waiting
from .serve_options import data_directory
from .target import EVERY_FILE, client, declare_target, reached


def declare(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("query", metavar="SQL", help="one or more statements; - reads them")
    parser.add_argument("files", nargs="*", metavar="FILE", help="each is a table, as for serve")
    forms = parser.add_mutually_exclusive_group()
    forms.add_argument("--output", "-o", choices=PRINTERS, default="table", help="default: table")
    for name in ("csv", "json"):
        about = f"short for --output {name}"
        forms.add_argument(f"--{name}", dest="output", action="store_const", const=name, help=about)
    declare_target(parser)
    declare_file_options(parser)
    parser.epilog = "With a FILE and no --data, or with no data directory, nothing is kept."


def run(arguments: argparse.Namespace) -> int:
    query = sys.stdin.read() if arguments.query == "-" else arguments.query
    with _server(arguments) as (dsn, server):

        def bytes_read() -> int:
            return server.bytes_read if server else 0

        if arguments.files:
            if server is None:
                raise CommandError(
                    "a running server cannot be given a FILE; use read_csv or the like"
                )
            format, options = file_options(arguments)
            with waiting("Looking at the files", bytes_read):
                server.register_files(*arguments.files, format=format, tell=_tell, **dict(options))
        with client(dsn, "Howdah") as connection:
            connection.add_notice_handler(lambda it: _tell(it.message_primary or ""))
            with waiting("Running", bytes_read):
                cursor = connection.execute(query.encode(errors="surrogateescape"))
            while True:
                _print(cursor, arguments.output)
                if not cursor.nextset():
                    return 0


def _tell(notice: str) -> None:
    with above_progress():
        tell(notice)


def _print(cursor: psycopg.Cursor[tuple[object, ...]], output: str) -> None:
    if cursor.description is not None and cursor.pgresult:
        sys.stdout.flush()
        lines = PRINTERS[output](TextResult.of(cursor.pgresult))
        sys.stdout.buffer.writelines(f"{each}\n".encode() for each in lines)
    elif output == "table" and cursor.statusmessage:
        print(cursor.statusmessage)


@contextmanager
def _server(arguments: argparse.Namespace) -> Generator[tuple[str, Server | None]]:
    is_named = arguments.server or arguments.data
    if is_named or (not arguments.files and data_directory(arguments).is_dir()):
        with reached(arguments) as found:
            yield found
    else:
        with start(allow_files=EVERY_FILE) as server:
            yield server.dsn, server
