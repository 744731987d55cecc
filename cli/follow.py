"""`howdah follow`: serve a live copy of a PostgreSQL, or verify one."""

import argparse
from dataclasses import fields
from functools import partial
from typing import TYPE_CHECKING

from .failure import CommandError, printable, tell
from .options import declare_options, read_options
from .serve_options import ServeOptions
from .start_up import importing_quickly

if TYPE_CHECKING:
    from ..exec.session import Engine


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
            engine,
            arguments.source,
            arguments.publication,
            tell,
            partial(_localize, engine, arguments),
        ),
    )
    return 0


def _localize(engine: "Engine", arguments: argparse.Namespace, database: str) -> None:
    """The follower would do it, but by then the source would keep its log for a copy that fails."""
    from ..follow.locales import accept_substitute, take_locale
    from ..server.following import private_listener
    from .target import client

    with (
        client(arguments.source, "PostgreSQL") as source,
        private_listener(engine) as dsn,
        client(dsn(database, "howdah"), "Howdah") as local,
        local.transaction(),
    ):
        if arguments.collation:
            accept_substitute(local, arguments.collation)
        if note := take_locale(source, local):
            tell(note)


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
