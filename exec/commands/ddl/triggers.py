"""CREATE, ALTER and DROP TRIGGER."""

from collections.abc import Sequence
from dataclasses import replace

from ....catalog.checks import refusal, require, require_owner
from ....catalog.inheritance import family_of, parents_of, references_to
from ....catalog.objects import CatalogObject, Event, Table, Timing, Trigger, View, require_stored
from ....catalog.privileges import Privilege
from ....catalog.routines import REDUNDANT_UPDATES_TRIGGER, VECTOR_TRIGGER
from ....planner.parse import syntax as s
from ....planner.validate import bind_when
from ....values.errors import SqlError, SqlState, unsupported
from ....values.types import TRIGGER
from ...transactions.context import TransactionContext
from .lookup import WithColumns, excuse, find_column, find_routine, is_absence, own_relation
from .members import find_trigger, with_trigger


def create_trigger(command: s.CreateTrigger, context: TransactionContext) -> str:
    relation = _with_triggers(own_relation(command.table, context))
    require(relation, context, Privilege.TRIGGER)
    _check_form(command, relation)
    transitions = dict(command.transitions)
    if (
        transitions
        and command.for_each_row
        and isinstance(relation, Table)
        and (relation.partitioning or relation.parents)
    ):
        raise unsupported("a row trigger with transition tables on a partitioned table or a child")
    if len(transitions) < len(command.transitions) or len({*transitions.values()}) < len(
        transitions
    ):
        message = "OLD TABLE and NEW TABLE can each be given once, and need different names"
        raise SqlError(SqlState.INVALID_OBJECT_DEFINITION, message)
    columns = tuple(find_column(relation, name).id for name in command.columns)
    if len(set(columns)) < len(columns):
        raise SqlError(SqlState.DUPLICATE_COLUMN, "a column is specified more than once")
    trigger = Trigger(
        context.transaction.new_oid(),
        command.name,
        0,
        command.timing,
        command.events,
        command.for_each_row,
        columns,
        arguments=command.arguments,
        old_table=transitions.get("old"),
        new_table=transitions.get("new"),
        is_constraint=command.is_constraint,
        deferrable=command.deferrable,
        initially_deferred=command.initially_deferred,
    )
    when = command.when and bind_when(command.when, trigger, relation, context.catalog, context)
    trigger = replace(trigger, when=when, function_oid=_function(command, context))
    if old := next((each for each in relation.triggers if each.name == command.name), None):
        if not command.or_replace or old.is_constraint or old.inherited:
            raise trigger_taken(command.name, relation)
        trigger = replace(trigger, oid=old.oid, comment=old.comment)
    context.transaction.put(with_trigger(relation, trigger))
    if (
        command.or_replace
        and isinstance(relation, Table)
        and relation.partitioning
        and trigger.for_each_row
    ):
        for each in family_of(relation, context.catalog)[1:]:
            for own in (it for it in each.triggers if it.name == trigger.name):
                context.transaction.put(with_trigger(each, replace(own, inherited=True)))
    return "CREATE TRIGGER"


def _with_triggers(relation: CatalogObject) -> WithColumns:
    if not isinstance(relation, WithColumns) or (isinstance(relation, Table) and relation.query):
        raise SqlError(
            SqlState.WRONG_OBJECT_TYPE, f'relation "{relation.name}" cannot have triggers'
        )
    if isinstance(relation, Table):
        require_stored(relation)
    return relation


def _function(command: s.CreateTrigger, context: TransactionContext) -> int:
    if command.function.parts in ((VECTOR_TRIGGER.name,), ("pg_catalog", VECTOR_TRIGGER.name)):
        is_before_row = command.timing is Timing.BEFORE and command.for_each_row
        if not is_before_row or Event.DELETE in command.events or len(command.arguments) < 3:
            message = f"{VECTOR_TRIGGER.name} runs before a row is written, with three arguments"
            raise SqlError(SqlState.INVALID_OBJECT_DEFINITION, message)
        return VECTOR_TRIGGER.oid
    if command.function.parts[:-1] in ((), ("pg_catalog",)) and (
        command.function.last == REDUNDANT_UPDATES_TRIGGER.name
    ):
        if (command.timing, command.for_each_row, command.events) != (
            Timing.BEFORE,
            True,
            (Event.UPDATE,),
        ):
            message = f"{REDUNDANT_UPDATES_TRIGGER.name} runs before a row is updated"
            raise SqlError(SqlState.INVALID_OBJECT_DEFINITION, message)
        return REDUNDANT_UPDATES_TRIGGER.oid
    function = find_routine(
        s.ObjectKind.FUNCTION, s.RoutineName(command.function.parts, ()), context
    )
    require(function, context, Privilege.EXECUTE)
    if not function.result.is_a(TRIGGER):
        message = f"function {function.name} must return type trigger"
        raise SqlError(SqlState.INVALID_OBJECT_DEFINITION, message)
    return function.oid


def _check_form(command: s.CreateTrigger, relation: WithColumns) -> None:
    is_instead, events = command.timing is Timing.INSTEAD_OF, command.events
    is_view, transitions = isinstance(relation, View), dict(command.transitions)
    misplaced = {
        "INSTEAD OF triggers": is_instead and not is_view,
        "row-level BEFORE or AFTER triggers": is_view and command.for_each_row and not is_instead,
        "TRUNCATE triggers": is_view and Event.TRUNCATE in events,
        "triggers with transition tables": is_view and transitions,
    }
    if what := next((text for text, holds in misplaced.items() if holds), None):
        message = f'"{relation.name}" is a {"view" if is_view else "table"}'
        raise SqlError(SqlState.WRONG_OBJECT_TYPE, message, detail=f"It cannot have {what}.")
    refused = {
        "TRUNCATE FOR EACH ROW": command.for_each_row and Event.TRUNCATE in events,
        "INSTEAD OF FOR EACH STATEMENT": is_instead and not command.for_each_row,
        "INSTEAD OF with WHEN or with columns": is_instead and (command.when or command.columns),
        "CREATE OR REPLACE CONSTRAINT TRIGGER": command.or_replace and command.is_constraint,
        "a transition table for TRUNCATE, several events or a list of columns": (
            transitions and (Event.TRUNCATE in events or len(events) > 1 or command.columns)
        ),
    }
    if transitions and command.timing is not Timing.AFTER:
        message = "transition table name can only be specified for an AFTER trigger"
        raise SqlError(SqlState.INVALID_OBJECT_DEFINITION, message)
    if what := next((text for text, holds in refused.items() if holds), None):
        raise unsupported(what)
    for which, event in (("new", Event.DELETE), ("old", Event.INSERT)):
        if which in transitions and event in events:
            message = f"{which.upper()} TABLE cannot be specified for {event}"
            raise SqlError(SqlState.INVALID_OBJECT_DEFINITION, message)


def _owned(name: s.ObjectName, context: TransactionContext) -> WithColumns:
    require_owner(relation := own_relation(name, context), context)
    return _with_triggers(relation)


def rename_trigger(command: s.RenameTrigger, context: TransactionContext) -> str:
    relation = _owned(command.table, context)
    trigger = find_trigger(relation, command.name)
    for each in _sharing(relation, trigger, context):
        if any(it.name == command.new_name != command.name for it in each.triggers):
            raise trigger_taken(command.new_name, each)
        renamed = replace(find_trigger(each, command.name), name=command.new_name)
        context.transaction.put(with_trigger(each, renamed))
    return "ALTER TRIGGER"


def drop_trigger(command: s.DropTrigger, context: TransactionContext) -> str:
    try:
        relation = _owned(command.table, context)
        trigger = find_trigger(relation, command.name)
    except SqlError as error:
        excuse(error, command.if_exists and is_absence(error), context)
    else:
        for each in _sharing(relation, trigger, context):
            others = tuple(it for it in each.triggers if it.name != trigger.name)
            context.transaction.put(replace(each, triggers=others))
    return "DROP TRIGGER"


def _sharing(
    relation: WithColumns, trigger: Trigger, context: TransactionContext
) -> Sequence[WithColumns]:
    """The relation, and the partitions that have a copy of its trigger."""
    if not (isinstance(relation, Table) and trigger.for_each_row):
        return [relation]
    for parent in parents_of(relation, context.catalog) if relation.is_partition else ():
        if any(each.name == trigger.name and each.for_each_row for each in parent.triggers):
            message = f'trigger "{trigger.name}" belongs to the partitioned table "{parent.name}"'
            raise SqlError(SqlState.DEPENDENT_OBJECTS_STILL_EXIST, message)
    return family_of(relation, context.catalog) if relation.partitioning else [relation]


def switch_triggers(table: Table, action: s.SwitchTriggers, context: TransactionContext) -> None:
    keys = (*table.foreign_keys, *(key for _, key in references_to(table, context.catalog)))
    if action.with_foreign_keys and keys:
        if not context.authority.superuser:
            raise refusal("permission denied: only a superuser can switch a foreign key's triggers")
        disabled = tuple(each.oid for each in keys if action.firing == "D")
        table = replace(table, disabled_keys=disabled)
    for trigger in [find_trigger(table, action.name)] if action.name else table.triggers:
        table = with_trigger(table, replace(trigger, firing=action.firing))
    context.transaction.put(table)


def trigger_taken(name: str, relation: WithColumns) -> SqlError:
    message = f'trigger "{name}" for relation "{relation.name}" already exists'
    return SqlError(SqlState.DUPLICATE_OBJECT, message)
