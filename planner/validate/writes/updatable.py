"""What a statement could write through a view, for the catalogs to say."""

from contextlib import suppress

from ....catalog.objects import View
from ....catalog.reader import CatalogReader
from ....values.environment import STANDARD
from ....values.errors import SqlError
from ...parse import syntax as s
from ..context import Context, Findings
from ..resolver import Resolver
from ..results import Command
from .target import TargetNamespace


def writable_columns(view: View, catalog: CatalogReader) -> frozenset[int] | None:
    """The ids of the columns that can be set, or None if not even a DELETE would be accepted."""
    schema = catalog.object(view.parent_oid)
    assert schema
    named = s.TableRef(s.ObjectName((schema.name, view.name)))
    context = Context(Resolver(catalog), STANDARD, findings=Findings(will_run=False))
    try:
        target = TargetNamespace(named, Command.UPDATE, context)
    except SqlError:
        return None
    writable: set[int] = set()
    for column in view.columns:
        with suppress(SqlError):
            target.attribute(s.ColumnTarget(column.name))
            writable.add(column.id)
    return frozenset(writable)
