"""Brings the local types and collations from one layout of the source to another.

Enums and domains are altered in place. A type whose values change with it is put aside: the import
makes it anew, and the tables that use it are copied again.
"""

from collections.abc import Iterator
from dataclasses import replace

from ..catalog.objects import CatalogObject, Domain, EnumType, Table, UserCollation, UserType
from ..planner.parse import quote_identifier, quote_literal
from .client import Connection
from .introspection import SchemaStep
from .layout import PublishedSchema, PublishedType
from .replica import Replica
from .source import ask

_RULES = """
SELECT 'the default', 'SET DEFAULT ' || pg_get_expr(typdefaultbin, 0), typdefaultbin::text
FROM pg_type WHERE oid = %s AND typdefaultbin IS NOT NULL
UNION ALL
SELECT 'the NOT NULL', 'SET NOT NULL', NULL FROM pg_type WHERE oid = %s AND typnotnull
UNION ALL
SELECT format('constraint %%I', conname),
       format('ADD CONSTRAINT %%I %%s', conname, pg_get_constraintdef(oid)), conbin::text
FROM pg_constraint WHERE contypid = %s AND contype = 'c'
"""


class MirroredTypes:
    def __init__(
        self, source: Connection, replica: Replica, old: PublishedSchema, new: PublishedSchema
    ) -> None:
        self._source, self._replica, self._old, self._new = source, replica, old, new
        now = {each.oid: each for each in new.types if old.identity == new.identity}
        pairs = [(each, now[each.oid]) for each in old.types if each.oid in now]
        parts = {oid for each in old.types for oid in each.parts}
        # An enum cannot be altered while another type is made of it.
        self._replaced = self._with_users(
            {
                was.oid
                for was, it in pairs
                if was.shape != it.shape
                or ({was.oid, was.array_oid} & parts and was.labels and _differ(was, it))
            }
        )
        self._pairs = [(was, it) for was, it in pairs if was.oid not in self._replaced]
        self.respelled = self._replaced | self._with_users(
            {was.oid for was, it in pairs if not was.labels.items() <= it.labels.items()}
        )
        """The types of which the stream may have values in two forms."""
        self.restricted = self._with_users(
            {was.oid for was, it in pairs if was.rules_version != it.rules_version}
        )
        """Those that have another default or other constraints."""

    def alter(self) -> None:
        replica, staying = self._replica, {was.oid for was, _ in self._pairs}
        taken = {each.name for each in (*self._new.types, *self._new.tables)}
        for old in (each for each in self._old.types if each.oid not in staying):
            if (local := self._local(old)) and old.name in taken:
                replica.put(replace(local, name=f"replaced_{local.oid}"))
        self._rename_collations()
        found = [(local, old, new) for old, new in self._pairs if (local := self._local(old))]
        for local, old, new in found:
            if isinstance(local, EnumType):
                self._alter_labels(local, old, new)
        replica.rename("TYPE", {local.oid: new.name for local, _, new in found})
        replica.allow_new_labels()

    def lift_rules(self) -> None:
        """The stream's older rows might break the constraints that a domain has now."""
        for _, domain in self._domains():
            names = filter(None, (domain.not_null, *(each.name for each in domain.checks)))
            for action in ("DEFAULT", *(f"CONSTRAINT {quote_identifier(it)}" for it in names)):
                self._replica.run(f"ALTER DOMAIN {self._replica.name(domain)} DROP {action}")

    def rules(self) -> Iterator[SchemaStep]:
        for it, _ in self._domains():
            for what, action, tree in ask(self._source, _RULES, it.oid, it.oid, it.oid):
                yield SchemaStep(
                    f"{what} of domain {it.name}", f"ALTER DOMAIN {it.name} {action}", tree
                )

    def settle(self) -> None:
        """Note the local type of each, and drop those that the source has no more."""
        for each in self._new.types:
            found = self._find(each)
            each.local_oid = found.oid if found else 0
        wanted = {each.local_oid for each in self._new.types}
        for each in self._replica.objects():
            if isinstance(each, UserCollation):
                if self._replica.name(each) not in self._new.collations:
                    self._replica.try_dropping(each)
            elif _is_type(each) and each.oid not in wanted:
                self._replica.try_dropping(each)

    def _rename_collations(self) -> None:
        replica, now = self._replica, {oid: name for name, oid in self._new.collations.items()}
        staying: dict[int, str] = {}
        for each in (it for it in replica.objects() if isinstance(it, UserCollation)):
            if name := now.get(self._old.collations.get(replica.name(each), 0)):
                staying[each.oid] = name
            elif replica.name(each) in self._new.collations:
                replica.run(f"ALTER COLLATION {replica.name(each)} RENAME TO replaced_{each.oid}")
        replica.rename("COLLATION", staying)

    def _domains(self) -> list[tuple[PublishedType, Domain]]:
        found = ((each, self._find(each)) for each in self._new.types)
        return [(of, it) for of, it in found if isinstance(it, Domain) and self._replica.owns(it)]

    def _find(self, type: PublishedType) -> CatalogObject | None:
        found = self._replica.find(type.name) or self._replica.find(type.name, "regtype")
        return found if _is_type(found) else None

    def _local(self, type: PublishedType) -> CatalogObject | None:
        return self._replica.catalog.get(type.local_oid)

    def _with_users(self, oids: set[int]) -> set[int]:
        """With their arrays, and the types that are made of any of those."""
        while True:
            found = [it for it in self._old.types if oids.intersection([it.oid, *it.parts])]
            if oids == (oids := oids | {oid for it in found for oid in (it.oid, it.array_oid)}):
                return oids

    def _alter_labels(self, local: EnumType, old: PublishedType, new: PublishedType) -> None:
        alter = f"ALTER TYPE {self._replica.name(local)}"
        renamed = [oid for oid, label in old.labels.items() if new.labels[oid] != label]
        steps = [(old.labels[oid], f"renamed_{oid}") for oid in renamed]
        for was, now in steps + [(f"renamed_{oid}", new.labels[oid]) for oid in renamed]:
            self._replica.run(f"{alter} RENAME VALUE {quote_literal(was)} TO {quote_literal(now)}")
        place = ""
        for oid, label in reversed(new.labels.items()):
            if oid not in old.labels:
                self._replica.run(f"{alter} ADD VALUE IF NOT EXISTS {quote_literal(label)} {place}")
            place = f"BEFORE {quote_literal(label)}"


def _differ(old: PublishedType, new: PublishedType) -> bool:
    return (old.name, old.labels) != (new.name, new.labels)


def _is_type(object: CatalogObject | None) -> bool:
    return isinstance(object, UserType) or (isinstance(object, Table) and object.is_type)
