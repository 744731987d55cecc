"""The functions behind some system views, which clients also call by name."""

from collections.abc import Iterator
from functools import partial

from ...catalog.objects import VirtualTable
from ...values.datum import Datum
from ...values.functions.declare import set_returning
from ...values.types import RECORD, Field
from ...values.volatility import Volatility
from ..builtins import catalog_table
from ..context import SystemContext
from ..inventory import inventory_of
from ..rows import FROM_SESSION, column_values
from .declare import catalog_function

_VIEWS = {
    "pg_show_all_settings": "pg_settings",
    "pg_lock_status": "pg_locks",
    "pg_cursor": "pg_cursors",
    "pg_prepared_statement": "pg_prepared_statements",
    "pg_timezone_names": "pg_timezone_names",
}


def _rows_of(view: VirtualTable, context: SystemContext) -> Iterator[tuple[Datum, ...]]:
    rows = FROM_SESSION[view.name](inventory_of(context), context)
    return zip(*(column_values(rows, each) for each in view.columns), strict=True)


for _name, _view_name in _VIEWS.items():
    _view = catalog_table(_view_name)
    _columns = tuple(Field(each.name, each.type) for each in _view.columns)
    catalog_function(
        _name, (), RECORD, set_returning, columns=_columns, volatility=Volatility.VOLATILE
    )(partial(_rows_of, _view))
