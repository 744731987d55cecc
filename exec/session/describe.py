"""Finds the types of a statement's parameters and columns, without running it."""

from collections.abc import Sequence
from dataclasses import replace

from ...catalog.columns import ResultColumn
from ...planner.parse import syntax as s
from ...planner.validate import Validated, for_clients, validate
from ...values.errors import SqlError, SqlState
from ...values.settings import DEFINITIONS
from ...values.types import TEXT, Type
from .execution import Execution
from .planning import plan_prepared, plan_statement, remember
from .prepared import Prepared

_MOST_PARAMETERS = 65_535


def described(prepared: Prepared, declared: Sequence[Type | None], context: Execution) -> Prepared:
    """`prepared` with its types filled in. Those not `declared` are inferred."""
    statement = prepared.statement
    count = statement.parameter_count if statement else 0
    if count > _MOST_PARAMETERS:
        raise SqlError(SqlState.UNDEFINED_PARAMETER, f"there is no parameter ${count}")
    types = (*declared, *[None] * (count - len(declared)))
    if statement and isinstance(statement.command, s.Query | s.Write):
        planned = plan_statement(statement.command, statement.text, types, context)
        validated = planned.validated
        typed = replace(
            prepared, parameter_types=validated.parameter_types, columns=validated.columns
        )
        remember(planned, typed, context)
        return typed
    if statement and isinstance(statement.command, s.CallProcedure):
        validated = plan_statement(
            statement.command.query, statement.text, types, context
        ).validated
        columns = output_columns(validated, context)
        return replace(prepared, parameter_types=validated.parameter_types, columns=columns)
    if statement and None in types and (inner := inner_query(statement.command)):
        types = validate(inner, context.catalog, context, types).parameter_types
    columns = statement and utility_columns(statement.command, context)
    return replace(prepared, parameter_types=_determined(types), columns=columns)


def current_columns(
    prepared: Prepared, context: Execution, *, for_portal: bool = False
) -> tuple[ResultColumn, ...] | None:
    """What `prepared` would return now.

    No client learns when a followed table or a table's files change. So a portal on one may have
    other columns than its statement had, for a client that asks for them before it reads a row.
    """
    statement = prepared.statement
    if statement and isinstance(statement.command, s.Query | s.Write):
        planned = plan_prepared(statement.command, context)
        if prepared.differs_from(planned.validated.columns):
            read = (context.catalog.object(each.oid) for each in planned.validated.accesses)
            inferring = context.catalog.catalog.inferring
            is_unannounced = any(it and (it.subscription_oid or it.oid in inferring) for it in read)
            if not (for_portal and is_unannounced):
                prepared.require_columns(planned.validated.columns)
        return planned.validated.columns
    return statement and utility_columns(statement.command, context)


def inner_query(command: s.Command) -> s.Query | s.Write | None:
    """The part of a command in which parameters can stand."""
    match command:
        case s.Explain():
            return inner_query(command.statement)
        case s.DeclareCursor():
            return command.query
        case s.CreateTableAs():
            return None if isinstance(command.query, s.Execute) else command.query.node
        case _:
            return command if isinstance(command, s.Query | s.Write) else None


def utility_columns(command: s.Command, context: Execution) -> tuple[ResultColumn, ...] | None:
    match command:
        case s.Show():
            return show_columns(command)
        case s.Explain():
            from ..commands.explain import explain_columns  # As late as `dispatch` imports it.

            return explain_columns(command)
        case s.Execute():
            prepared = context.state.prepared.find(command.name)
            return prepared and prepared.columns
        case s.CallProcedure():
            return context.prepared.columns
        case s.Fetch(move=False):
            portal = context.state.portals.find(command.cursor)
            return portal and portal.columns
        case _:
            return None


def show_columns(command: s.Show) -> tuple[ResultColumn, ...]:
    if command.name is None:
        return tuple(ResultColumn(name, TEXT) for name in ("name", "setting", "description"))
    definition = DEFINITIONS.get(command.name.lower())
    return (ResultColumn(definition.name if definition else command.name, TEXT),)


def output_columns(call: Validated, context: Execution) -> tuple[ResultColumn, ...] | None:
    """The result columns of a CALL: the fields of the one value that its query gives."""
    fields = call.plan.output[0].type.fields
    return for_clients((ResultColumn(each.name, each.type) for each in fields), context) or None


def _determined(types: Sequence[Type | None]) -> tuple[Type, ...]:
    if None in types:
        message = f"could not determine data type of parameter ${types.index(None) + 1}"
        raise SqlError(SqlState.INDETERMINATE_DATATYPE, message)
    return tuple(filter(None, types))
