"""The collations: the built-in ones, those of this machine's libraries, and users'."""

from ...catalog.objects import PG_CATALOG_OID, UserCollation
from ...values.collations import DEFAULT, builtin_collations
from ...values.collators import version_of
from ...values.locales import LocaleProvider
from ..inventory import Inventory
from ..rows import SystemRows, from_catalog, rows
from .cluster import UTF8


def _listed(db: Inventory) -> list[UserCollation]:
    builtin = (
        UserCollation(oid=it.oid, name=it.name, parent_oid=PG_CATALOG_OID, locale=it.locale)
        for it in builtin_collations().values()
    )
    return [*builtin, *db.all_of(UserCollation)]


def _version(listed: UserCollation) -> str | None:
    is_recorded = listed.parent_oid != PG_CATALOG_OID or listed.oid == DEFAULT.oid
    return listed.collation_version if is_recorded else version_of(listed.locale)


def _encoding(listed: UserCollation) -> int:
    locale = listed.locale
    is_for_any = locale.provider in (
        LocaleProvider.DEFAULT,
        LocaleProvider.ICU,
    ) or locale.collate in (
        "C",
        "POSIX",
    )
    return -1 if is_for_any else UTF8


@from_catalog("pg_collation")
def collations(db: Inventory) -> SystemRows:
    return rows(
        _listed(db),
        oid=lambda it: it.oid,
        collname=lambda it: it.name,
        collnamespace=lambda it: it.parent_oid,
        collowner=lambda it: it.owner_oid,
        collprovider=lambda it: it.locale.provider,
        collisdeterministic=lambda it: it.locale.deterministic,
        collencoding=_encoding,
        collcollate=lambda it: it.locale.collate,
        collctype=lambda it: it.locale.ctype,
        colllocale=lambda it: it.locale.name,
        collicurules=lambda it: it.locale.rules,
        collversion=_version,
    )


@from_catalog("collations")
def standard_collations(db: Inventory) -> SystemRows:
    return rows(
        _listed(db),
        collation_catalog=db.database.name,
        collation_schema=db.schema_name,
        collation_name=lambda it: it.name,
        pad_attribute="NO PAD",
    )


@from_catalog("collation_character_set_applicability")
def collations_by_character_set(db: Inventory) -> SystemRows:
    return rows(
        _listed(db),
        collation_catalog=db.database.name,
        collation_schema=db.schema_name,
        collation_name=lambda it: it.name,
        character_set_name="UTF8",
    )
