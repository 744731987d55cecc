"""Collations, and the types through which they reach a plan.

A text has no order of its own but that of its bytes. Where another collation governs, the
validator casts the text to a `Collated` type, whose codec has that collation's order and equality.
So sorts, joins, keys and pruning need know nothing of collations.
"""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, field, replace
from functools import cache

from .collators import icu_locales, libc_locales, version_of
from .locales import Locale, LocaleProvider
from .types import BPCHAR, CITEXT, NAME, PG_NODE_TREE, TEXT, VARCHAR, Category, Type, array_of


@dataclass(frozen=True, slots=True)
class Collation:
    oid: int
    name: str = field(compare=False)
    """As it was when this was looked up. The catalog has a user's present name."""
    locale: Locale


def _libc(oid: int, name: str, locale: str) -> Collation:
    return Collation(oid, name, Locale(LocaleProvider.LIBC, collate=locale, ctype=locale))


DEFAULT = Collation(100, "default", Locale(LocaleProvider.DEFAULT))
"""It stands for the database's locale."""
INDETERMINATE = Collation(0, "", Locale(LocaleProvider.DEFAULT))
"""That of a column which comes from texts of different collations."""
C = _libc(950, "C", "C")
_FIXED = (
    DEFAULT,
    C,
    _libc(951, "POSIX", "POSIX"),
    Collation(811, "pg_c_utf8", Locale(LocaleProvider.BUILTIN, "C.UTF-8")),
    Collation(962, "ucs_basic", Locale(LocaleProvider.BUILTIN, "C")),
    Collation(6411, "pg_unicode_fast", Locale(LocaleProvider.BUILTIN, "PG_UNICODE_FAST")),
    Collation(963, "unicode", Locale(LocaleProvider.ICU, "und")),
    _libc(964, "C.utf8", "C.utf8"),
)
FIXED_COLLATIONS = {each.name: each for each in _FIXED}
"""Every server has these."""
_FIRST_ICU_OID, _FIRST_LIBC_OID = 14000, 15400


@cache
def builtin_collations() -> dict[str, Collation]:
    """The collations of `pg_catalog`, by name: the fixed ones, ICU's, and this machine's."""
    return FIXED_COLLATIONS | {each.name: each for each in _of_libraries()}


def _of_libraries() -> Iterator[Collation]:
    for oid, tag in enumerate(("und", *icu_locales()), _FIRST_ICU_OID):
        yield Collation(oid, f"{tag}-x-icu", Locale(LocaleProvider.ICU, tag))
    for at, name in enumerate(libc_locales()):
        yield _libc(_FIRST_LIBC_OID + 2 * at, name, f"{name}.utf8")
        yield _libc(_FIRST_LIBC_OID + 2 * at + 1, f"{name}.utf8", f"{name}.utf8")


def builtin_collation(name: str) -> Collation | None:
    return FIXED_COLLATIONS.get(name) or builtin_collations().get(name)


COLLATED = Type(9990, "collated", "text", Category.STRING, -1, 9991)
"""Every `Collated` type `is_a` this one. No client ever sees it."""


@dataclass(frozen=True, slots=True, repr=False, kw_only=True)
class Collated(Type):
    """A string type or jsonb under a collation. Its values are held as those of `base` are."""

    base: Type
    collation: Collation

    @property
    def locale(self) -> Locale:
        return self.collation.locale


def under(type: Type, collation: Collation) -> Type:
    """A string type or jsonb, or an array of one, whose values compare by `collation`."""
    if type.element:
        return replace(array_of(under(type.element, collation)), domain=type.domain)
    base = bare(type)
    identity = COLLATED.oid, base.name, base.sql_name, COLLATED.category, -1, COLLATED.array_oid
    return Collated(*identity, base=base, collation=collation)


def under_call(type: Type, passed: Sequence[Type]) -> Type:
    """`type` with the collation of a call, which the types of its arguments carry."""
    scalars = (each.element or each for each in passed)
    found = next((each.collation for each in scalars if isinstance(each, Collated)), None)
    return under(type, found) if found and type_collation(type) else type


def bare(type: Type) -> Type:
    """The type as SQL knows it. It is the same object unless it is or holds a `Collated` one."""
    if isinstance(type, Collated):
        return type.base
    if type.element and (element := bare(type.element)) is not type.element:
        return replace(array_of(element), domain=type.domain)
    if any(bare(each.type) is not each.type for each in type.fields):
        return replace(type, fields=tuple(replace(it, type=bare(it.type)) for it in type.fields))
    return type


def versions_in(types: Iterable[Type]) -> tuple[tuple[Locale, str | None], ...]:
    """The locales that these hold, each with its version. What rests on one is stale with it."""
    found: dict[Locale, str | None] = {}
    for type in types:
        if isinstance(type, Collated):
            found[type.locale] = version_of(type.locale)
        inner = (
            [type.element] if type.element else [*type.family[:1], *(it.type for it in type.fields)]
        )
        found |= versions_in(inner)
    return tuple(found.items())


def type_collation(type: Type) -> Collation | None:
    """What a value of `type` has unless it is given another. Most types take none."""
    scalar = type.element or type
    if isinstance(scalar, Collated):
        scalar = scalar.base
    if scalar.is_a(NAME):
        return C
    return DEFAULT if scalar.is_a(TEXT, VARCHAR, BPCHAR, CITEXT, PG_NODE_TREE) else None
