"""Removing objects and parts of tables, with RESTRICT or CASCADE."""

from collections import defaultdict
from collections.abc import Collection, Iterable, Sequence
from dataclasses import replace

from ....catalog.objects import Relation, Table
from ....planner.parse import quote_identifier
from ....values.errors import Notice, SqlError, SqlState
from ...transactions.context import TransactionContext
from .dependencies import Address, Part, dependencies_on
from .lookup import WithColumns, kind_of

_MOST_LISTED = 100


def remove(targets: Sequence[Address], context: TransactionContext, *, cascade: bool) -> None:
    """Remove `targets`, what belongs to them, and with `cascade` what else depends on them."""
    causes, belonging = _closure(targets, context)
    others = {
        address: cause
        for address, cause in causes.items()
        if cause and address not in belonging and not _goes_with_holder(address, causes)
    }
    if others and not cascade:
        raise _still_needed(targets, others, context)
    if others:
        context.notify(_cascade_notice(others, context))
    _carry_out(causes, context)


def describe(address: Address, context: TransactionContext) -> str:
    """As PostgreSQL's messages name it: `column id of table shop.orders`."""
    reader = context.catalog
    object = reader.object(address.oid)
    assert object is not None
    name = quote_identifier(object.name)
    schema = reader.object(object.parent_oid)
    if isinstance(object, Relation) and schema and reader.relation((object.name,)) != object:
        name = f"{quote_identifier(schema.name)}.{name}"
    whole = f"{kind_of(object).lower()} {name}"
    if address.part is Part.WHOLE or not isinstance(object, WithColumns):
        return whole
    if address.part is Part.CONSTRAINT and isinstance(object, Table):
        constraints = (*object.keys, *object.checks, *object.foreign_keys)
        constraint = next(each for each in constraints if each.oid == address.member)
        return f"constraint {constraint.name} on {whole}"
    column = next(each for each in object.columns if each.id == address.member)
    prefix = "default value for " if address.part is Part.DEFAULT else ""
    return f"{prefix}column {column.name} of {whole}"


def _closure(
    targets: Sequence[Address], context: TransactionContext
) -> tuple[dict[Address, Address | None], set[Address]]:
    """All that must go, each with what it depends on; and those that belong to one of the rest."""
    catalog = context.catalog.catalog
    causes: dict[Address, Address | None] = dict.fromkeys(targets)
    belonging: set[Address] = set()
    pending = list(causes)
    for address in pending:
        for each in dependencies_on(address, catalog):
            if each.automatic:
                belonging.add(each.dependent)
            if each.dependent not in causes:
                causes[each.dependent] = address
                pending.append(each.dependent)
    return causes, belonging


def _goes_with_holder(address: Address, doomed: Collection[Address]) -> bool:
    if address.part is Part.DEFAULT and address._replace(part=Part.COLUMN) in doomed:
        return True
    return address.part is not Part.WHOLE and Address(address.oid) in doomed


def _still_needed(
    targets: Sequence[Address], others: dict[Address, Address], context: TransactionContext
) -> SqlError:
    if len(targets) == 1:
        message = f"cannot drop {describe(targets[0], context)} because other objects depend on it"
    else:
        message = "cannot drop desired object(s) because other objects depend on them"
    lines = [f"{describe(it, context)} depends on {describe(others[it], context)}" for it in others]
    return SqlError(
        SqlState.DEPENDENT_OBJECTS_STILL_EXIST,
        message,
        detail=_listed(lines),
        hint="Use DROP ... CASCADE to drop the dependent objects too.",
    )


def _cascade_notice(others: Iterable[Address], context: TransactionContext) -> Notice:
    lines = [f"drop cascades to {describe(each, context)}" for each in others]
    if len(lines) == 1:
        return Notice(lines[0])
    return Notice(f"drop cascades to {len(lines)} other objects", detail=_listed(lines))


def _listed(lines: Sequence[str]) -> str:
    rest = [f"and {len(lines) - _MOST_LISTED} other objects"] if len(lines) > _MOST_LISTED else []
    return "\n".join([*lines[:_MOST_LISTED], *rest])


def _carry_out(doomed: Collection[Address], context: TransactionContext) -> None:
    parts: defaultdict[int, set[Address]] = defaultdict(set)
    for address in doomed:
        if Address(address.oid) not in doomed:
            parts[address.oid].add(address)
    for oid, addresses in parts.items():
        relation = context.catalog.object(oid)
        assert isinstance(relation, WithColumns)
        context.transaction.put(_without(relation, addresses))
    for address in doomed:
        if address.part is Part.WHOLE:
            context.transaction.drop(address.oid)


def _without(relation: WithColumns, doomed: Collection[Address]) -> WithColumns:
    def stays(part: Part, member: int) -> bool:
        return Address(relation.oid, part, member) not in doomed

    columns = tuple(
        each if stays(Part.DEFAULT, each.id) else replace(each, default=None, identity=None)
        for each in relation.columns
        if stays(Part.COLUMN, each.id)
    )
    if not isinstance(relation, Table):
        return replace(relation, columns=columns)
    return replace(
        relation,
        columns=columns,
        keys=tuple(each for each in relation.keys if stays(Part.CONSTRAINT, each.oid)),
        checks=tuple(each for each in relation.checks if stays(Part.CONSTRAINT, each.oid)),
        foreign_keys=tuple(it for it in relation.foreign_keys if stays(Part.CONSTRAINT, it.oid)),
    )
