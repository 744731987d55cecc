"""`howdah follow`: serve a live copy of a PostgreSQL, or verify one."""

import argparse
from dataclasses import fields

from .failure import CommandError, printable, tell
from .options import declare_options, read_options
from .serve_options import ServeOptions
from .start_up import importing_quickly


def declare(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("source", nargs="?", metavar="URL", help="postgresql://user@host/database")
    about = "a publication that the source has; it can be given again (default: make one)"
    parser.add_argument("--publication", action="append", default=[], metavar="NAME", help=about)
    about = "what may stand in for a collation that cannot be had exactly, such as en-US-x-icu"
    parser.add_argument("--collation", metavar="NAME", help=about)
    about = "compare every table of a running copy with its source, and exit"
    parser.add_argument("--verify", action="store_true", help=about)
    names = [each.name for each in fields(ServeOptions) if each.name not in ("files", "sample")]
    declare_options(parser, ServeOptions, *names)
    parser.set_defaults(server=None, database=None)


def run(arguments: argparse.Namespace) -> int:
    if arguments.verify:
        return _verify(arguments)
    if not arguments.source:
        raise CommandError("give the URL of the PostgreSQL to follow")
    options = read_options(ServeOptions, arguments)
    with importing_quickly():
        from ..follow.subscribing import subscribe
        from .serving import serve_until_stopped
    serve_until_stopped(
        options,
        None,
        (),
        lambda engine: subscribe(
            engine, arguments.source, arguments.publication, tell, arguments.collation
        ),
    )
    return 0


def _verify(arguments: argparse.Namespace) -> int:
    from ..planner.parse import quote_identifier
    from .target import connected

    with connected(arguments) as connection:
        connection.add_notice_handler(lambda it: print(printable(f"{it.message_primary}.")))
        if not (names := connection.execute("SELECT subname FROM pg_subscription").fetchall()):
            raise CommandError("this data directory follows nothing")
        for (name,) in names:
            connection.execute(f"ALTER SUBSCRIPTION {quote_identifier(str(name))} VERIFY".encode())
    return 0
