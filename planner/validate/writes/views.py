"""Writing through a view that only filters and projects one relation."""

from collections.abc import Sequence
from dataclasses import dataclass

from ....catalog.objects import View
from ....values.errors import SqlError, SqlState
from ...parse import syntax as s
from ...plan.expressions import Expr
from ..context import Context
from ..names.clauses import Clause
from ..names.namespaces import Namespace, RowNamespace, ScopeField, aliased
from ..queries.relations import find_relation, view_context
from ..queries.select import optional_condition
from ..queries.select_list import SelectList
from ..resolver import FoundRelation
from ..stored.names import stored_query
from ..stored.reading import row_scope
from ..types.coercion import resolved


@dataclass(frozen=True, slots=True)
class SimpleView:
    view: View
    select: s.Select
    source: s.TableRef
    base: FoundRelation
    context: Context

    def over(self, row: Sequence[ScopeField]) -> tuple[list[ScopeField], Expr | None]:
        """The view's columns for a row of the relation below, and whether the view shows it."""
        alias = self.source.alias or s.Alias(self.source.name.last)
        by_id = {each.origin[1]: each for each in row}
        names = aliased([each.name for each in self.base.attributes], alias)
        pairs = zip(self.base.attributes, names, strict=True)
        fields = [by_id[each.id].renamed(name) for each, name in pairs if each.id in by_id]
        whole = Namespace(None, row, self.base.relation)
        namespace = RowNamespace(alias.name, fields, self.base.relation, whole=whole)
        scope = row_scope(namespace, Clause.SELECT, self.context)
        values = SelectList(self.select.targets, scope).values
        if scope.select.aggregates or scope.select.windows or scope.select.has_set_calls:
            raise _not_updatable(self.view, "return aggregate, window or set-returning functions")
        shown = [
            ScopeField(each.name, resolved(value, self.context), (self.view.oid, each.id))
            for each, value in zip(self.view.columns, values, strict=True)
        ]
        return shown, optional_condition(self.select.where, scope.within(Clause.WHERE))


def check_option_of(view: View) -> str | None:
    """The level of its WITH CHECK OPTION: "local" or "cascaded"."""
    options = (each.partition("=") for each in view.options)
    return next((level.lower() for name, _, level in options if name == "check_option"), None)


def simple_view(view: View, outer: Context) -> SimpleView:
    query = stored_query(view.query)
    match query.body:
        case s.Select(targets, (s.TableRef(sample=None) as source,), where) as select:
            if query.with_ or query.limit or query.offset:
                raise _not_updatable(view, "contain WITH, LIMIT or OFFSET")
            if select != s.Select(targets, (source,), where):
                raise _not_updatable(view, "contain DISTINCT, GROUP BY, HAVING or WINDOW")
            context = view_context(view, outer)
            return SimpleView(view, select, source, find_relation(source.name, context), context)
        case _:
            raise _not_updatable(view, "do not select from a single table or view")


def _not_updatable(view: View, reason: str) -> SqlError:
    return SqlError(
        SqlState.OBJECT_NOT_IN_PREREQUISITE_STATE,
        f'cannot change view "{view.name}"',
        detail=f"Views that {reason} are not automatically updatable.",
    )
