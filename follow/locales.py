"""Gives a copy the locale of its source, and finds where a collation of the same name differs.

A name does not promise an order: `en_US.UTF-8` is one thing under glibc, and another under musl or
macOS. So both servers are asked about the same texts.
"""

import itertools
import re
from enum import StrEnum
from functools import cache
from typing import Any, cast

import psycopg

from ..planner.parse import quote_identifier, quote_literal
from ..values.errors import SqlError, SqlState
from ..values.locales import is_portable
from .client import Connection, alter_database, current_setting, one_line, set_locally

SUBSTITUTE = "howdah.substitute_collation"
"""The setting that names what may stand in for a collation that cannot be had exactly."""
DEFAULT = 'pg_catalog."default"'


class LocaleUse(StrEnum):
    ORDER = "orders text"
    EQUALITY = "compares text"
    CASE = "changes or ignores case"
    CLASSES = "matches a regular expression"


_PROBE = """
SELECT array_agg(n ORDER BY x, n), count(DISTINCT x), array_agg(upper(x) || lower(x) ORDER BY n),
       array_agg(x COLLATE {} ~ '^[[:alpha:]]' ORDER BY n)
FROM (SELECT x COLLATE {} AS x, n FROM unnest(%s::text[]) WITH ORDINALITY u (x, n)) sample
"""
"""A column for each `LocaleUse`."""
_ASCII = " _-.,'/@+019aAbBchHiIvwzZ"
_OTHERS = "äÄåéÉèñöøßçčłıİαΩяЁאا中文あア한"
_DATABASE = """
SELECT coalesce(j ->> 'datlocprovider', 'c'), coalesce(j ->> 'datlocale', j ->> 'daticulocale'),
       j ->> 'datcollate', j ->> 'datctype', j ->> 'daticurules'
FROM pg_catalog.pg_database d, to_jsonb(d) j WHERE datname = current_database()
"""
_COLLATION = """
SELECT collprovider::text, colllocale, collcollate, collctype, collicurules
FROM pg_catalog.pg_collation WHERE oid = %s::regcollation AND collisdeterministic
"""
_IS_DETERMINISTIC = """
SELECT collisdeterministic FROM pg_catalog.pg_collation
WHERE format('%%s.%%I', collnamespace::regnamespace, collname) = %s
"""
_PROVIDERS = {"b": "builtin", "c": "libc", "i": "icu"}


class Collations:
    """Each is named as SQL names it, with its schema."""

    def __init__(self, source: Connection, target: Connection) -> None:
        self._source, self._target = source, target
        self.substitute = current_setting(target, SUBSTITUTE) or ""
        self.differences = cache(self._differences)

    def has_substitute(self, name: str) -> bool:
        """Nothing stands in for one under which other texts are equal."""
        return bool(self.substitute) and LocaleUse.EQUALITY not in self.differences(name)

    def _differences(self, name: str) -> set[LocaleUse]:
        texts = [
            *map("".join, itertools.product(_ASCII, repeat=2)),
            "a b",
            "a-c",
            "ab",
            "a10",
            "a9",
        ]
        if current_setting(self._source, "server_encoding") == "UTF8":
            texts += (first + last for first in _OTHERS for last in "az")
        [(is_deterministic,), *_] = self._source.execute(_IS_DETERMINISTIC, [name])
        spelled = name.replace("%", "%%")
        probe = _PROBE.format(spelled if is_deterministic else '"C"', spelled).encode()
        [theirs] = self._source.execute(probe, [texts])
        try:
            with self._target.transaction():
                [ours] = self._target.execute(probe, [texts])
        except (psycopg.errors.UndefinedObject, psycopg.errors.InvalidSchemaName):
            return set(LocaleUse) - {LocaleUse.EQUALITY} if is_deterministic else set(LocaleUse)
        return {use for use, a, b in zip(LocaleUse, theirs, ours, strict=True) if a != b}


def accept_substitute(target: Connection, collation: str) -> None:
    """For this transaction, and for the sessions that start after it."""
    set_locally(target, {SUBSTITUTE: collation})
    alter_database(target, f"SET {SUBSTITUTE} = {quote_literal(collation)}")


def take_locale(source: Connection, target: Connection) -> str | None:
    """Inside the target's transaction. Says what has changed there, if anything has."""
    [wanted], [present] = (cast(Any, each.execute(_DATABASE)) for each in (source, target))
    provider, name, collate, _, _ = wanted
    substitute = current_setting(target, SUBSTITUTE)
    title = f"the {_PROVIDERS[provider]} locale {name or collate}"
    with target.transaction():
        why = None if wanted == present else _set_locale(target, *wanted)
        # Under one of these, a database that holds something may well be right as it is.
        is_plain = provider == "b" or (provider == "c" and is_portable(collate))
        if is_plain or not why:
            if not (uses := Collations(source, target).differences(DEFAULT)):
                return None if why or wanted == present else f"Took {title}."
            why = why or f"here it {min(uses)} in another way"
        raise psycopg.Rollback
    if not substitute:
        language = re.match(r"[a-z]{2,3}(_[A-Z]{2})?\b", name or collate)
        nearest = f"{language[0].replace('_', '-')}-x-icu" if language else "unicode"
        raise SqlError(
            SqlState.OBJECT_NOT_IN_PREREQUISITE_STATE,
            f"the source has {title}, which cannot be had exactly: {why}",
            hint=f"To accept a substitute, give --collation {nearest}, or --collation default "
            f"to keep this database's. A subscription reads the setting {SUBSTITUTE}.",
        )
    if substitute != "default":
        found: Any = target.execute(_COLLATION, [quote_identifier(substitute)]).fetchone()
        if why := _set_locale(target, *found) if found else "it is nondeterministic":
            message = f'the database cannot take the collation "{substitute}": {why}'
            raise SqlError(SqlState.INVALID_PARAMETER_VALUE, message)
    return f'Took the collation "{substitute}" in place of {title}.'


def _set_locale(
    target: Connection,
    provider: str,
    name: str | None,
    collate: str | None,
    ctype: str | None,
    rules: str | None,
) -> str | None:
    """Gives the reason if it cannot."""
    options = {
        "LOCALE_PROVIDER": _PROVIDERS[provider],
        f"{_PROVIDERS[provider]}_LOCALE": name,
        "LC_COLLATE": collate and _in_utf8(collate),
        "LC_CTYPE": ctype and _in_utf8(ctype),
        "ICU_RULES": rules,
    }
    listed = " ".join(f"{it} {quote_literal(value)}" for it, value in options.items() if value)
    try:
        with target.transaction():
            alter_database(target, listed)
    except psycopg.Error as error:
        if target.closed:
            raise
        return error.diag.message_primary or one_line(error)
    return None


def _in_utf8(name: str) -> str:
    """A locale of libc's orders alike in every encoding."""
    if is_portable(name) or re.search(r"\.utf-?8", name, re.IGNORECASE):
        return name
    return f"{name.partition('.')[0]}.UTF-8"
