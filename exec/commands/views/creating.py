"""CREATE INCREMENTAL MATERIALIZED VIEW. Its rows are computed when it is read or committed."""

from dataclasses import replace

from ....catalog.incremental import require_no_family
from ....catalog.objects import Attribute, Table
from ....planner.views.definition import define
from ....planner.views.eligibility import FIXED_SETTINGS
from ....values.types import TEXT
from ...transactions.context import TransactionContext
from ..authorization import require_unfiltered

_FAILURE = tuple(
    Attribute(id, name, TEXT) for id, name in enumerate(("sqlstate", "message", "detail"), 1)
)


def create_incremental(view: Table, context: TransactionContext) -> None:
    transaction = context.transaction
    require_no_family(view, context.catalog.catalog)
    view = replace(view, fixed_settings=tuple((it, context.settings[it]) for it in FIXED_SETTINGS))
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
    define(view, context.catalog, child)
    for each in (view, *tables):
        transaction.put(each)
    require_unfiltered(view, context)
