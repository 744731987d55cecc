"""CREATE COLLATION and REFRESH VERSION, and the locale that a database's options describe."""

from collections.abc import Iterable, Mapping
from dataclasses import replace

from ....catalog.checks import require_owner
from ....catalog.objects import Database, UserCollation
from ....planner.parse import syntax as s
from ....planner.validate import Resolver, check_collation
from ....values.codecs import codec
from ....values.collations import DEFAULT, builtin_collation
from ....values.collators import icu_locales, language_tag, version_of
from ....values.errors import Notice, SqlError, SqlState, unsupported
from ....values.locales import STANDARD_LOCALE, Locale, LocaleProvider, builtin_name, is_portable
from ....values.types import BOOL, TEXT
from ...transactions.context import TransactionContext
from ..context import SessionContext
from .lookup import excuse, find_object
from .naming import require_free_collation_name, schema_for

_OPTIONS = ("locale", "lc_collate", "lc_ctype", "provider", "deterministic", "rules", "version")
_PROVIDERS = {
    "builtin": LocaleProvider.BUILTIN,
    "libc": LocaleProvider.LIBC,
    "icu": LocaleProvider.ICU,
}
LOCALE_OPTIONS = (
    *("locale", "lc_collate", "lc_ctype", "locale_provider"),
    *("builtin_locale", "icu_locale", "icu_rules", "collation_version"),
)
"""Those of a database."""


def create_collation(command: s.CreateCollation, context: SessionContext) -> str:
    schema, name = schema_for(command.name, context), command.name.last
    given = _values(command.options)
    if command.source:
        source = check_collation(command.source, TEXT, command.position, Resolver(context.catalog))
        if source == DEFAULT:
            raise _invalid('collation "default" cannot be copied')
        locale = source.locale
    else:
        locale = _collation_locale(given, context)
    actual = version_of(locale)
    try:
        require_free_collation_name(schema.oid, name, context)
    except SqlError as error:
        excuse(error, command.if_not_exists, context)
        return "CREATE COLLATION"
    context.transaction.put(
        UserCollation(
            oid=context.transaction.new_oid(),
            name=name,
            parent_oid=schema.oid,
            owner_oid=context.session.role.oid,
            locale=locale,
            collation_version=given.get("version", actual),
        )
    )
    return "CREATE COLLATION"


def refresh_version(command: s.RefreshCollationVersion, context: SessionContext) -> str:
    """It only records the version. What rests on a collation is rebuilt without being asked."""
    name, tag = command.name, f"ALTER {command.kind}"
    found = context.catalog.collation(name.parts)
    if command.kind is s.ObjectKind.COLLATION and found and found == builtin_collation(found.name):
        context.notify(Notice("version has not changed"))
        return tag
    object = find_object(command.kind, name, context)
    require_owner(object, context)
    assert isinstance(object, Database | UserCollation)
    old, new = object.collation_version, version_of(object.locale)
    changed = f"changing version from {old} to {new}"
    context.notify(Notice("version has not changed" if old == new else changed))
    context.transaction.put(replace(object, collation_version=new))
    return tag


def with_locale(
    database: Database, options: Iterable[s.Option], context: TransactionContext
) -> Database:
    """A locale that only libc has means that provider, as it does on most PostgreSQL servers."""
    given = {it.name: str(it.value) for it in options if it.value is not None}
    collate, ctype = (given.get(it, given.get("locale")) for it in ("lc_collate", "lc_ctype"))
    is_libcs = not all(is_portable(each or "C") for each in (collate, ctype))
    is_mixed = "builtin_locale" not in given and bool(given.keys() & {"lc_collate", "lc_ctype"})
    provider = _provider(
        given.get("locale_provider", "libc" if is_libcs or is_mixed else "builtin")
    )
    for option, needed in (
        ("builtin_locale", "builtin"),
        ("icu_locale", "icu"),
        ("icu_rules", "icu"),
    ):
        if option in given and provider is not _PROVIDERS[needed]:
            raise _invalid(
                f"{option.upper()} cannot be specified unless locale provider is {needed}"
            )
    name = given.get("builtin_locale", given.get("icu_locale", given.get("locale")))
    if provider is LocaleProvider.BUILTIN and "locale_provider" not in given:
        name = "C" if name == "POSIX" else (name or STANDARD_LOCALE.name or "").upper()
    locale = replace(
        _named(provider, name, context),
        collate=collate or STANDARD_LOCALE.collate,
        ctype=ctype or STANDARD_LOCALE.ctype,
        rules=given.get("icu_rules"),
    )
    try:
        version = version_of(locale)
    except SqlError as error:
        if provider is not LocaleProvider.LIBC:
            raise
        raise SqlError(
            SqlState.WRONG_OBJECT_TYPE, error.message, detail=error.detail, hint=error.hint
        ) from None
    return replace(
        database, locale=locale, collation_version=given.get("collation_version", version)
    )


def _invalid(message: str) -> SqlError:
    return SqlError(SqlState.INVALID_OBJECT_DEFINITION, message)


def _values(options: Iterable[s.Option]) -> dict[str, str]:
    given: dict[str, str] = {}
    for each in options:
        if each.name not in _OPTIONS:
            message = f'collation attribute "{each.name}" not recognized'
            raise SqlError(SqlState.SYNTAX_ERROR, message, each.position)
        if each.value is None and each.name != "deterministic":
            raise SqlError(SqlState.SYNTAX_ERROR, f"{each.name} requires a parameter")
        is_repeated = each.name in given
        given[each.name] = "true" if each.value is None else str(each.value)
        if is_repeated or ("locale" in given and given.keys() & {"lc_collate", "lc_ctype"}):
            raise SqlError(SqlState.SYNTAX_ERROR, "conflicting or redundant options", each.position)
    return given


def _provider(written: str) -> LocaleProvider:
    if written.lower() not in _PROVIDERS:
        raise _invalid(f"unrecognized collation provider: {written}")
    return _PROVIDERS[written.lower()]


def _collation_locale(given: Mapping[str, str], context: TransactionContext) -> Locale:
    provider = _provider(given.get("provider", "libc"))
    locale = _named(provider, given.get("locale"), context)
    if provider is LocaleProvider.LIBC:
        collate, ctype = (given.get(it, given.get("locale")) for it in ("lc_collate", "lc_ctype"))
        if collate is None or ctype is None:
            missing = "lc_collate" if collate is None else "lc_ctype"
            raise _invalid(f'parameter "{missing}" must be specified')
        locale = replace(locale, collate=collate, ctype=ctype)
    deterministic = codec(BOOL).parse(given.get("deterministic", "true"))
    if provider is not LocaleProvider.ICU and not deterministic:
        raise unsupported("a nondeterministic collation whose provider is not ICU")
    if provider is not LocaleProvider.ICU and "rules" in given:
        raise _invalid("ICU rules cannot be specified unless locale provider is ICU")
    return replace(locale, rules=given.get("rules"), deterministic=deterministic)


def _named(provider: LocaleProvider, name: str | None, context: TransactionContext) -> Locale:
    if provider is LocaleProvider.LIBC:
        return Locale(provider)
    if name is None:
        raise _invalid('parameter "locale" must be specified')
    if provider is LocaleProvider.BUILTIN:
        if (known := builtin_name(name)) is None:
            message = f'invalid locale name "{name}" for builtin provider'
            raise SqlError(SqlState.WRONG_OBJECT_TYPE, message)
        return Locale(provider, known)
    if (tag := language_tag(name)) != name:
        context.notify(Notice(f'using standard form "{tag}" for ICU locale "{name}"'))
    if (language := tag.partition("-")[0]) not in ("und", *icu_locales()):
        message = f'ICU locale "{tag}" has unknown language "{language}"'
        context.notify(Notice(message, SqlState.INVALID_PARAMETER_VALUE, severity="WARNING"))
    return Locale(provider, tag)
