"""Which statements may be sent to a server that must stay as it is.

Each also runs alone in a read-only transaction that is rolled back. That would still let it call
such a function as `pg_terminate_backend`, so a statement with a volatile call is not sent at all.
"""

from collections.abc import Collection
from itertools import pairwise

from ...planner.parse import lexemes
from ...values.errors import SqlError
from ..client import Connection

_STARTS = frozenset(["select", "with", "values", "table", "("])
_WRITES = frozenset(["insert", "update", "delete", "merge"])
_HARMLESS = frozenset(["system", "bernoulli"])
_VOLATILE = "SELECT DISTINCT proname::text FROM pg_catalog.pg_proc WHERE provolatile = 'v'"


def volatile_functions(source: Connection) -> frozenset[str]:
    return frozenset(str(name) for (name,) in source.execute(_VOLATILE)) - _HARMLESS


def reason_to_skip(statement: str, volatile: Collection[str]) -> str | None:
    try:
        words = [it[1:-1] if it.startswith('"') else it.lower() for it in lexemes(statement)]
    except SqlError as error:
        return str(error)
    if words[0] not in _STARTS or "into" in words:
        return "it is not a query"
    for word, following in pairwise(words):
        if (word in "()" and following in _WRITES) or (word, following) == ("for", "update"):
            return "it writes or locks rows"
        if following == "(" and word in volatile:
            return f"it calls {word}, which is volatile"
    return None
