"""The subscription behind `howdah follow`, made on the first start and found on later ones."""

import secrets
from collections.abc import Callable, Sequence

from ..catalog.objects import BOOTSTRAP_ROLE_OID, FIRST_DATABASE_OID, Database, Role, Subscription
from ..exec.session import Engine
from ..planner.parse import quote_identifier, quote_literal
from ..values.errors import SqlError, SqlState
from .source import parse_connection

_NAME = "follow"


def subscribe(
    engine: Engine,
    url: str,
    publications: Sequence[str],
    tell: Callable[[str], None],
    prepare: Callable[[str], None] = lambda database: None,
) -> None:
    """`prepare` is called on the first start, before anything is made on the source."""
    catalog, connection = engine.store.catalog, f"CONNECTION {quote_literal(url)}"
    database = catalog.require(FIRST_DATABASE_OID, Database)
    if found := catalog.subscription(database.oid, _NAME):
        _require_same(found, url, publications)
        statement = f"ALTER SUBSCRIPTION {_NAME} {connection}; ALTER SUBSCRIPTION {_NAME} ENABLE"
    else:
        prepare(database.name)
        own = f"howdah_{secrets.token_hex(4)}"
        statement = (
            f"CREATE SUBSCRIPTION {_NAME} {connection}"
            f" PUBLICATION {', '.join(map(quote_identifier, publications or [own]))}"
            f" WITH (slot_name = {own}, create_publication = {not publications})"
        )
    with engine.connect(database.name, catalog.require(BOOTSTRAP_ROLE_OID, Role).name) as session:
        session.sql(statement)
        for notice in iter(session.next_notice, None):
            tell(notice.message)


def _require_same(found: Subscription, url: str, publications: Sequence[str]) -> None:
    """A slip on the command line must not replace the copy. The login may change."""
    was, now = (
        [parse_connection(each).get(part) for part in ("host", "port", "dbname")]
        for each in (found.connection, url)
    )
    if was != now or (publications and tuple(publications) != found.publications):
        raise SqlError(
            SqlState.DUPLICATE_OBJECT,
            "this data directory follows another database or publication",
            hint=f"Choose another with --data, or serve it and use ALTER SUBSCRIPTION {_NAME}.",
        )
