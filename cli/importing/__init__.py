"""`howdah import`: one transaction that makes tables and fills them."""

import argparse
from functools import partial

from ...follow.first_copy import Report
from ...follow.import_command import Choices, import_database
from ..failure import CommandError, printable
from ..file_options import declare_file_options, file_options
from ..progress import counted, progress
from ..target import FRUGAL_MEMORY, client, connected, declare_target, open_connection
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
    about = "of PostgreSQL: leave out these tables, such as audit.* or log_*; it can be given again"
    parser.add_argument("--exclude", action="append", default=[], metavar="PATTERN", help=about)
    about = "of PostgreSQL: bring a column of a type that Howdah lacks as text"
    parser.add_argument("--unknown-as-text", action="store_true", help=about)
    about = "of PostgreSQL: what may stand in for a collation that cannot be had exactly"
    parser.add_argument("--collation", metavar="NAME", help=about)
    about = f"of PostgreSQL: how many tables to read at once (default: {Choices().jobs})"
    parser.add_argument("--jobs", type=int, default=Choices().jobs, metavar="N", help=about)
    declare_target(parser)
    declare_file_options(parser)


def run(arguments: argparse.Namespace) -> int:
    sources: list[str] = arguments.sources
    format, options = file_options(arguments)
    choices = Choices(
        tuple(arguments.schema),
        tuple(arguments.exclude),
        arguments.unknown_as_text,
        arguments.collation,
        arguments.jobs,
    )
    if choices.jobs < 1:
        raise CommandError("--jobs must be at least 1")
    target = connected(arguments, create=True, memory=FRUGAL_MEMORY)
    if not any(each.startswith(_URLS) for each in sources):
        if arguments.schema:
            raise CommandError("--schema is for PostgreSQL; name a file's schema in --table")
        if choices != Choices():
            raise CommandError(
                "--exclude, --unknown-as-text, --collation and --jobs are for PostgreSQL"
            )
        lines = import_files(sources, format, options, arguments.table, arguments.existing, target)
    elif len(sources) > 1 or format or options or arguments.table or arguments.existing:
        raise CommandError("a PostgreSQL database is imported alone, without the options for files")
    else:
        with client(sources[0], "PostgreSQL") as source, target as connection:
            another = partial(open_connection, sources[0])
            report = import_database(source, another, connection, choices, _row_progress)
        print(printable("\n".join(_described(report))))
        return _INCOMPLETE if report.left_out else 0
    print(printable("\n".join(lines)))
    return 0


def _described(report: Report) -> list[str]:
    lines = [f"  {what}: {why}" for what, why in report.left_out]
    lines = ["Not imported:", *lines, ""] if lines else []
    lines += [f"Imported {counted(rows, 'row')} into {name}." for name, rows in report.rows.items()]
    summary = counted(len(report.rows), "table"), counted(sum(report.rows.values()), "row")
    lines.append("Imported {} with {}, and {}.".format(*summary, counted(report.views, "view")))
    lines += ["They replace those of the last import."] * report.is_refresh
    return [*lines, *dict.fromkeys(report.notes)]
