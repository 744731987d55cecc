"""CREATE and ALTER SEQUENCE, and the sequences behind serial and identity columns."""

from collections.abc import Iterable
from dataclasses import replace

from ....catalog.checks import require_creating
from ....catalog.identities import identity_column
from ....catalog.objects import Attribute, Schema, Sequence, Table
from ....catalog.privileges import Creatable
from ....planner.parse import syntax as s
from ....planner.validate import resolve_type
from ....values.errors import SqlError, SqlState
from ....values.types import INT8, INTEGERS, Type
from ...transactions.context import TransactionContext
from ..context import SessionContext
from . import naming
from .defaults import initial_acl
from .lookup import WithColumns, find_altered, find_column, not_for_kind, own_relation
from .naming import is_free, schema_for


class _Options:
    """An option that is given without a value, such as NO MAXVALUE, asks for the default."""

    def __init__(self, options: Iterable[s.SequenceOption]) -> None:
        self._values = {each.name: each.value for each in options}

    def __contains__(self, name: str) -> bool:
        return name in self._values

    def number(self, name: str, *, absent: int, bare: int | None = None) -> int:
        value = self._values.get(name, absent)
        return value if isinstance(value, int) else absent if bare is None else bare

    def name(self, name: str) -> s.ObjectName | None:
        value = self._values.get(name)
        return value if isinstance(value, s.ObjectName) else None

    def type(self, context: TransactionContext) -> Type | None:
        value = self._values.get("as")
        return resolve_type(value, context.catalog) if isinstance(value, s.TypeName) else None


def create_sequence(command: s.CreateSequence, context: SessionContext) -> str:
    schema = schema_for(command.name, context, temporary=command.temporary)
    if is_free(schema.oid, command.name.last, context, if_not_exists=command.if_not_exists):
        options = _statement_options(command.options)
        sequence = _create(schema, command.name.last, INT8, options, context)
        if "owned_by" in options:
            context.transaction.put(_owned(sequence, options.name("owned_by"), context))
    return "CREATE SEQUENCE"


def alter_sequence(command: s.AlterSequence, context: SessionContext) -> str:
    kind = s.ObjectKind.SEQUENCE
    sequence = find_altered(kind, command.name, context, if_exists=command.if_exists)
    if isinstance(sequence, Sequence):
        options = _statement_options(command.options)
        if "owned_by" in options:
            sequence = _owned(sequence, options.name("owned_by"), context)
        change_sequence(sequence, command.options, context)
    return "ALTER SEQUENCE"


def create_for_column(
    table: Table, column: Attribute, given: Iterable[s.SequenceOption], context: SessionContext
) -> Sequence:
    """A sequence of the column's type that goes when the column does."""
    options = _Options(given)
    if "as" in options:
        raise SqlError(SqlState.SYNTAX_ERROR, "conflicting or redundant options")
    require_integer_identity(column.type)
    schema = context.catalog.catalog.require(table.parent_oid, Schema)
    require_creating(schema, context)
    if chosen := options.name("sequence_name"):
        if len(chosen.parts) > 1 and schema_for(chosen, context) != schema:
            raise _apart_from_table()
        is_free(schema.oid, chosen.last, context)
    name = chosen.last if chosen else naming.relation_name(table, [column.name], "seq", context)
    sequence = _create(schema, name, column.type, options, context)
    acl = initial_acl(Creatable.SEQUENCE, schema, table.owner_oid, context)
    sequence = replace(
        sequence, owner_oid=table.owner_oid, acl=acl, owned_by=(table.oid, column.id)
    )
    context.transaction.put(sequence)
    return sequence


def change_sequence(
    sequence: Sequence,
    given: Iterable[s.SequenceOption],
    context: TransactionContext,
    type: Type | None = None,
) -> None:
    options = _Options(given)
    changed = _configured(sequence, options.type(context) or type or sequence.type, options)
    # This waits for those who take values. Only then does the counter stand still.
    context.transaction.put(changed)
    value, called = context.transaction.sequences.state(sequence)
    if "restart" in options:
        value, called = options.number("restart", absent=changed.start), False
    _require_within(changed, "RESTART", value)
    context.transaction.sequences.restart(changed, value, called)


def owned_sequences(relation_oid: int, context: TransactionContext) -> list[Sequence]:
    dependents = context.catalog.catalog.dependents(relation_oid)
    return [each for each in dependents if isinstance(each, Sequence)]


def require_integer_identity(type: Type) -> None:
    if type.domain or not type.is_a(*INTEGERS):
        raise _invalid("identity column type must be smallint, integer, or bigint")


def _statement_options(given: Iterable[s.SequenceOption]) -> _Options:
    options = _Options(given)
    if "sequence_name" in options:
        raise SqlError(SqlState.SYNTAX_ERROR, "invalid sequence option SEQUENCE NAME")
    return options


def _create(
    schema: Schema, name: str, type: Type, options: _Options, context: SessionContext
) -> Sequence:
    type = options.type(context) or type
    minimum, maximum = _default_bounds(type, options.number("increment", absent=1))
    minimum = options.number("minvalue", absent=minimum)
    maximum = options.number("maxvalue", absent=maximum)
    defaults = Sequence(
        oid=context.transaction.new_oid(),
        name=name,
        parent_oid=schema.oid,
        owner_oid=context.session.role.oid,
        acl=initial_acl(Creatable.SEQUENCE, schema, context.session.role.oid, context),
        type=type,
        start=minimum if options.number("increment", absent=1) > 0 else maximum,
        increment=1,
        minimum=minimum,
        maximum=maximum,
        temporary=schema.temporary,
    )
    sequence = _configured(defaults, type, options)
    context.transaction.put(sequence)
    if "restart" in options:
        value = options.number("restart", absent=sequence.start)
        _require_within(sequence, "RESTART", value)
        context.transaction.sequences.restart(sequence, value)
    return sequence


def _configured(old: Sequence, type: Type, options: _Options) -> Sequence:
    increment = options.number("increment", absent=old.increment)
    bare_minimum, bare_maximum = _default_bounds(type, increment)
    # A bound that was the old type's own moves with the type.
    moved = dict(zip(_limits(old.type), _limits(type), strict=True))
    minimum, maximum = (moved.get(each, each) for each in (old.minimum, old.maximum))
    sequence = replace(
        old,
        type=type,
        increment=increment,
        minimum=options.number("minvalue", absent=minimum, bare=bare_minimum),
        maximum=options.number("maxvalue", absent=maximum, bare=bare_maximum),
        start=options.number("start", absent=old.start),
        cycle=bool(options.number("cycle", absent=old.cycle)),
        cache=options.number("cache", absent=old.cache),
    )
    _check(sequence)
    return sequence


def _check(sequence: Sequence) -> None:
    if not sequence.increment:
        raise _invalid("INCREMENT must not be zero")
    low, high = _limits(sequence.type)
    for word, bound in (("MAXVALUE", sequence.maximum), ("MINVALUE", sequence.minimum)):
        if not low <= bound <= high:
            type = sequence.type.sql_name
            raise _invalid(f"{word} ({bound}) is out of range for sequence data type {type}")
    if sequence.minimum >= sequence.maximum:
        raise _invalid(
            f"MINVALUE ({sequence.minimum}) must be less than MAXVALUE ({sequence.maximum})"
        )
    _require_within(sequence, "START", sequence.start)
    if sequence.cache <= 0:
        raise _invalid(f"CACHE ({sequence.cache}) must be greater than zero")


def _require_within(sequence: Sequence, word: str, value: int) -> None:
    if value < sequence.minimum:
        raise _invalid(f"{word} value ({value}) cannot be less than MINVALUE ({sequence.minimum})")
    if value > sequence.maximum:
        raise _invalid(
            f"{word} value ({value}) cannot be greater than MAXVALUE ({sequence.maximum})"
        )


def _limits(type: Type) -> tuple[int, int]:
    if not type.is_a(*INTEGERS):
        raise _invalid("sequence type must be smallint, integer, or bigint")
    half = 1 << (8 * type.size - 1)
    return -half, half - 1


def _default_bounds(type: Type, increment: int) -> tuple[int, int]:
    low, high = _limits(type)
    return (1, high) if increment > 0 else (low, -1)


def _owned(sequence: Sequence, owner: s.ObjectName | None, context: TransactionContext) -> Sequence:
    if identity_column(sequence, context.catalog):
        message = "cannot change ownership of identity sequence"
        raise SqlError(SqlState.FEATURE_NOT_SUPPORTED, message)
    if owner is None:
        return replace(sequence, owned_by=None)
    if len(owner.parts) < 2:
        hint = "Specify OWNED BY table.column or OWNED BY NONE."
        raise SqlError(SqlState.SYNTAX_ERROR, "invalid OWNED BY option", hint=hint)
    relation = own_relation(s.ObjectName(owner.parts[:-1]), context)
    if not isinstance(relation, WithColumns):
        raise not_for_kind(f'sequence cannot be owned by relation "{relation.name}"', relation)
    if relation.owner_oid != sequence.owner_oid:
        message = "sequence must have same owner as table it is linked to"
        raise SqlError(SqlState.OBJECT_NOT_IN_PREREQUISITE_STATE, message)
    if relation.parent_oid != sequence.parent_oid:
        raise _apart_from_table()
    return replace(sequence, owned_by=(relation.oid, find_column(relation, owner.last).id))


def _apart_from_table() -> SqlError:
    message = "sequence must be in same schema as table it is linked to"
    return SqlError(SqlState.OBJECT_NOT_IN_PREREQUISITE_STATE, message)


def _invalid(message: str) -> SqlError:
    return SqlError(SqlState.INVALID_PARAMETER_VALUE, message)
