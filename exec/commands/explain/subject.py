"""The query or the write inside a statement that can be explained."""

from dataclasses import dataclass

from ....catalog.objects import Table
from ....planner.explain.options import ExplainOptions
from ....planner.parse import syntax as s
from ....planner.validate import Validated, read_query, validate
from ....values.errors import SqlError, SqlState
from ..context import QueryContext


@dataclass(frozen=True, slots=True)
class ExplainedStatement:
    validated: Validated
    context: QueryContext
    """It has the arguments, if the statement is an EXECUTE."""
    definition: s.CreateTableAs | s.RefreshMaterializedView | None = None
    """The statement that stores the rows."""


def subject_of(
    statement: s.Explainable, options: ExplainOptions, context: QueryContext
) -> ExplainedStatement:
    match statement:
        case s.Execute():
            prepared, bound = context.bind(statement)
            return subject_of(prepared, options, bound)
        case s.DeclareCursor():
            return subject_of(statement.query, options, context)
        case s.CreateTableAs(query=query):
            inner = subject_of(
                query if isinstance(query, s.Execute) else query.node, options, context
            )
            return ExplainedStatement(inner.validated, inner.context, statement)
        case s.RefreshMaterializedView():
            return ExplainedStatement(_view_query(statement.name, context), context, statement)
        case _ if options.generic_plan:
            types = context.parameter_types
            return ExplainedStatement(validate(statement, context.catalog, context, types), context)
        case _:
            return ExplainedStatement(context.validate(statement), context)


def _view_query(name: s.ObjectName, context: QueryContext) -> Validated:
    view = context.catalog.relation(name.parts)
    if view is None:
        raise SqlError(SqlState.UNDEFINED_TABLE, f'relation "{name}" does not exist', name.position)
    if not isinstance(view, Table) or view.query is None:
        raise SqlError(SqlState.WRONG_OBJECT_TYPE, f'"{name.last}" is not a materialized view')
    return read_query(view.query, context.catalog, context)
