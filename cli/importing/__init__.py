"""`howdah import`: one transaction that makes tables and fills them."""

import argparse
from functools import partial

from ...follow.first_copy import Report
from ...follow.importing import copy_database
from ..failure import CommandError, printable
from ..file_options import declare_file_options, file_options
from ..progress import counted, progress
from ..target import FRUGAL_MEMORY, client, connected, declare_target
from .files import Existing, import_files

_URLS = ("postgresql://", "postgres://")
_row_progress = partial(progress, unit=" rows")

_INCOMPLETE = 3
"""The exit status of an import that has left something out."""


def declare(parser: argparse.ArgumentParser) -> None:
    about = "a file, folder, pattern or S3 URL, or else one postgresql:// URL"
    parser.add_argument("sources", nargs="+", metavar="SOURCE", help=about)
    parser.add_argument("--table", metavar="NAME", help="default: the name of the file")
    existing = parser.add_mutually_exclusive_group()
    for each, about in (
        (Existing.APPEND, "add the rows to the table, if it exists"),
        (Existing.REPLACE, "drop the table first, if it exists"),
    ):
        existing.add_argument(
            f"--{each}", dest="existing", action="store_const", const=each, help=about
        )
    about = "of PostgreSQL: only this schema; it can be given again"
    parser.add_argument("--schema", action="append", default=[], metavar="NAME", help=about)
    declare_target(parser)
    declare_file_options(parser)


def run(arguments: argparse.Namespace) -> int:
    sources: list[str] = arguments.sources
    format, options = file_options(arguments)
    target = connected(arguments, create=True, memory=FRUGAL_MEMORY)
    if not any(each.startswith(_URLS) for each in sources):
        if arguments.schema:
            raise CommandError("--schema is for PostgreSQL; name a file's schema in --table")
        lines = import_files(sources, format, options, arguments.table, arguments.existing, target)
    elif len(sources) > 1 or format or options or arguments.table or arguments.existing:
        raise CommandError("a PostgreSQL database is imported alone, without the options for files")
    else:
        with client(sources[0], "PostgreSQL") as source, target as connection:
            report = copy_database(source, connection, arguments.schema, _row_progress)
        print(printable("\n".join(_described(report))))
        return _INCOMPLETE if report.left_out else 0
    print(printable("\n".join(lines)))
    return 0


def _described(report: Report) -> list[str]:
    lines = [f"Imported {counted(rows, 'row')} into {name}." for name, rows in report.rows.items()]
    summary = counted(len(report.rows), "table"), counted(sum(report.rows.values()), "row")
    lines.append("Imported {} with {}, and {}.".format(*summary, counted(report.views, "view")))
    lines += [f"Set the database's {name} to {value}." for name, value in report.settings.items()]
    if report.left_out:
        lines += ["", "Not imported:", *(f"  {what}: {why}" for what, why in report.left_out)]
    return lines
