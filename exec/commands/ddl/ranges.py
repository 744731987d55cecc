"""CREATE TYPE ... AS RANGE."""

from ....catalog.objects import RangeType
from ....catalog.privileges import Creatable
from ....planner.parse import syntax as s
from ....planner.plan.expressions import Column, Ref
from ....planner.validate import validate_value
from ....planner.validate.collating import ordering_type
from ....values.errors import SqlError, SqlState
from ....values.functions.absent import ABSENT
from ....values.ranges import new_family
from ....values.types import FLOAT8
from ..context import QueryContext
from .defaults import initial_acl
from .indexes import require_ordered
from .naming import require_free_type_name, schema_for
from .tables.columns import typed_column


def create_range(command: s.CreateRange, context: QueryContext) -> str:
    collation = command.collation and command.collation.parts
    bound = typed_column(1, "subtype", command.subtype, collation, context)
    require_ordered(bound.type)
    value = Ref(Column.new(bound.name, bound.type, None, bound.collation))
    subtype = ordering_type([value], context.catalog)
    if command.subtype_diff:
        _check_difference(command.subtype_diff, command.subtype, context)
    names = command.name, command.multirange_type_name or _multirange_name(command.name)
    new_oid, owner_oid = context.transaction.new_oid, context.session.role.oid
    family = new_family(subtype.unmodified, *((new_oid(), it.last, new_oid()) for it in names))
    for name, type in zip(names, family, strict=True):
        if name.parts[0] == "pg_catalog" and context.catalog.type(name.parts):
            raise SqlError(SqlState.DUPLICATE_OBJECT, f'type "{name.last}" already exists')
        schema = schema_for(name, context)
        require_free_type_name(schema.oid, name.last, context)
        context.transaction.put(
            RangeType(
                oid=type.oid,
                name=name.last,
                parent_oid=schema.oid,
                owner_oid=owner_oid,
                acl=initial_acl(Creatable.TYPE, schema, owner_oid, context),
                created=type,
                collation=bound.collation,
            )
        )
    return "CREATE TYPE"


def _multirange_name(name: s.ObjectName) -> s.ObjectName:
    last = name.last
    last = last.replace("range", "multirange", 1) if "range" in last else f"{last}_multirange"
    return s.ObjectName((*name.parts[:-1], last))


def _check_difference(name: s.ObjectName, subtype: s.TypeName, context: QueryContext) -> None:
    """It only helps PostgreSQL to build an index, so it is not kept."""
    if name.last not in ABSENT:
        bound = s.Cast(s.Literal(s.LiteralKind.NULL, ""), subtype)
        validate_value(s.Call(name.parts, (bound, bound)), FLOAT8, context.catalog, context)
