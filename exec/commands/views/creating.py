"""CREATE INCREMENTAL MATERIALIZED VIEW. Its rows are computed when it is read or committed."""

from collections.abc import Mapping
from dataclasses import replace

from ....catalog.incremental import kept_view, relations_below, views_over
from ....catalog.objects import Attribute, Table, View
from ....planner.parse import syntax as s
from ....planner.plan.expressions import Expr
from ....planner.views.definition import define
from ....planner.views.eligibility import FIXED_SETTINGS, terms
from ....values.collations import versions_in
from ....values.errors import SqlError, SqlState
from ....values.types import TEXT
from ...transactions.context import TransactionContext
from ..authorization import require_unfiltered
from ..context import QueryContext

_FAILURE = tuple(
    Attribute(id, name, TEXT) for id, name in enumerate(("sqlstate", "message", "detail"), 1)
)


def create_incremental(view: Table, dumped: Mapping[str, str], context: QueryContext) -> None:
    """The settings that a dump gives go before the session's."""

    def value(name: str) -> str:
        if name not in dumped:
            return context.settings[name]
        return context.checked_setting(name, [s.Literal(s.LiteralKind.STRING, dumped[name])])

    _lay_out(replace(view, fixed_settings=tuple((it, value(it)) for it in FIXED_SETTINGS)), context)


def redefine_above(replaced: View, context: TransactionContext) -> None:
    """The incremental views over a plain view that has a new query get new layers."""
    for view in views_over([replaced.oid], context.catalog.catalog):
        below = relations_below(view, context.catalog.catalog)
        # Views are brought up to date in the order of their creation.
        if any(isinstance(it, Table) and it.is_incremental and it.oid >= view.oid for it in below):
            raise SqlError(
                SqlState.DEPENDENT_OBJECTS_STILL_EXIST,
                f'incremental materialized view "{view.name}" would read one that is not older',
            )
        kept = kept_view(view, context.catalog.catalog)
        for each in (kept.failure, *kept.layers):
            context.transaction.drop(each.oid)
        _lay_out(view, context)


def _lay_out(view: Table, context: TransactionContext) -> None:
    transaction = context.transaction
    tables: list[Table] = []

    def child(columns: tuple[Attribute, ...]) -> Table:
        oid = transaction.new_oid()
        table = Table(
            oid=oid,
            name=str(oid),
            parent_oid=view.oid,
            columns=columns,
            last_column_id=len(columns),
        )
        tables.append(table)
        return table

    child(_FAILURE)
    steps = (
        it for layer in define(view, context.catalog, child).layers for it in terms(layer.plan)
    )
    types = {each.type for each in steps if isinstance(each, Expr)}
    view = replace(view, locale_versions=versions_in(types))
    for each in (view, *tables):
        transaction.put(each)
    require_unfiltered(view, context)
