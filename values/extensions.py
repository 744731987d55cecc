"""The extensions that are built in."""

from typing import NamedTuple

from .types import CITEXT, HSTORE, Type, array_of


class Available(NamedTuple):
    version: str
    """That of PostgreSQL's whose behaviour it has."""
    summary: str
    types: tuple[Type, ...] = ()
    unbuilt: frozenset[str] = frozenset()
    """The names of the functions and operators that it lacks."""
    knows_letters: bool = False
    """Its answers depend on the database's locale, and are right only where that is Unicode's."""


AVAILABLE = {
    "btree_gin": Available("1.3", "GIN indexes on scalar types"),
    "btree_gist": Available("1.8", "GiST indexes on scalar types", unbuilt=frozenset({"<->"})),
    "citext": Available(
        "1.8", "text that compares without case", (CITEXT, array_of(CITEXT)), knows_letters=True
    ),
    "hstore": Available(
        "1.8",
        "sets of keys with text values",
        (HSTORE, array_of(HSTORE)),
        unbuilt=frozenset(
            f"hstore_{each}" for each in ("cmp", "eq", "ne", "lt", "le", "gt", "ge", "hash", "send")
        ),
    ),
    "pg_stat_statements": Available("1.12", "calls, time and rows for each shape of statement"),
    "pg_trgm": Available(
        "1.6",
        "similarity of texts, by trigrams",
        unbuilt=frozenset({"set_limit", "show_limit"}),
        knows_letters=True,
    ),
    "pgcrypto": Available(
        "1.4",
        "digests and random bytes",
        unbuilt=frozenset(
            {"crypt", "gen_salt", "encrypt", "decrypt", "encrypt_iv", "decrypt_iv"}
            | {"armor", "dearmor", "pgp_key_id", "pgp_armor_headers"}
            | {
                f"pgp_{key}_{way}crypt{suffix}"
                for key in ("sym", "pub")
                for way in ("en", "de")
                for suffix in ("", "_bytea")
            }
        ),
    ),
    "unaccent": Available("1.1", "text without its accents"),
    "uuid-ossp": Available("1.1", "UUIDs of versions 1, 3, 4 and 5"),
}
EXTENSION_TYPES = {it.name: (it, name) for name, each in AVAILABLE.items() for it in each.types}
"""By its name, each type with its extension."""
