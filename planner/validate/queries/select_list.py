"""The select list, and the scopes in which ORDER BY and GROUP BY can name its items."""

from collections.abc import Sequence

from ....values.errors import SqlError, SqlState
from ...parse import syntax as s
from ...plan.expressions import Expr, Ref
from ..dispatch import validate_expression
from ..expressions.labels import label
from ..expressions.references import expansion, referenced_field
from ..names.clauses import Clause
from ..names.lookup import find_local_field
from ..names.namespaces import NO_ORIGIN
from ..names.scopes import ClauseScope
from ..provenance import position_of, written_domains, written_form
from ..rows import Target
from ..types.coercion import resolved

_MAX_TARGETS = 1664


class SelectList:
    """`values` begins with those of the `targets`, and goes on with hidden ones that other
    clauses need. A clause refers to a value by its place, so a volatile one is computed once."""

    def __init__(self, nodes: Sequence[s.Target], scope: ClauseScope) -> None:
        self.scope = scope
        self.targets: list[Target] = []
        self._written: list[tuple[s.Expression, int]] = []
        for each in nodes:
            if (several := expansion(each.expression, scope)) is None:
                self._written.append((each.expression, len(self.targets)))
                self.targets.append(_target(each, scope))
            else:
                self.targets.extend(several)
        if len(self.targets) > _MAX_TARGETS:
            message = f"target lists can have at most {_MAX_TARGETS} entries"
            raise SqlError(SqlState.TOO_MANY_COLUMNS, message)
        self.values = [each.expression for each in self.targets]

    def place_of(self, node: s.Expression, scope: ClauseScope) -> int:
        """The place of the first item that is the same expression. If none is, it is added."""
        listed = (self.values[place] for written, place in self._written if written == node)
        return self.add(next(listed, None) or validate_expression(node, scope))

    def add(self, value: Expr) -> int:
        form = written_form(value)
        for place, each in enumerate(self.values):
            if written_form(each) == form and written_domains(each) == written_domains(value):
                return place
        self.values.append(value)
        return len(self.values) - 1


def _target(node: s.Target, scope: ClauseScope) -> Target:
    value, origin = validate_expression(node.expression, scope), NO_ORIGIN
    if isinstance(node.expression, s.ColumnRef) and isinstance(value, Ref):
        origin = referenced_field(node.expression, scope).origin
    name = label(node.expression, scope.select) if node.alias is None else node.alias
    return Target(name, value, origin, value)


class OrderByScope(ClauseScope):
    """A number, or a bare name that an item has, means that item. It serves DISTINCT ON too."""

    def __init__(self, items: SelectList, clause: Clause = Clause.ORDER_BY) -> None:
        super().__init__(items.scope.select, clause, items.scope.visible)
        self.items = items

    def place(self, node: s.Expression) -> int:
        """Where in the select list's values the one that `node` means is."""
        values = self.items.values
        try:
            place = self._named(node)
            place = self.items.place_of(node, self) if place is None else place
            values[place] = resolved(values[place], self.context)
        except SqlError as error:
            raise error.at(node.position) from None
        return place

    def _named(self, node: s.Expression) -> int | None:
        match node:
            case s.ColumnRef((name,)):
                return self._by_name(name)
            case s.Literal(s.LiteralKind.INTEGER, text) if len(text) <= 10 and int(text) < 2**31:
                if not 1 <= int(text) <= len(self.items.targets):
                    message = f"{self.clause.value} position {text} is not in select list"
                    raise SqlError(SqlState.INVALID_COLUMN_REFERENCE, message)
                return int(text) - 1
            case s.Literal():
                message = f"non-integer constant in {self.clause.value}"
                raise SqlError(SqlState.SYNTAX_ERROR, message)
            case _:
                return None

    def _by_name(self, name: str) -> int | None:
        targets = self.items.targets
        places = [place for place, each in enumerate(targets) if each.name == name]
        forms = [written_form(targets[place].expression) for place in places]
        if any(each != forms[0] for each in forms):
            raise SqlError(SqlState.AMBIGUOUS_COLUMN, f'{self.clause.value} "{name}" is ambiguous')
        return places[0] if places else None


class GroupByScope(OrderByScope):
    """Like the scope of ORDER BY, but a column of FROM hides a select item of its name."""

    def __init__(self, items: SelectList) -> None:
        super().__init__(items, Clause.GROUP_BY)

    def place(self, node: s.Expression) -> int:
        place = super().place(node)
        value = self.items.values[place]
        if self.select.has_aggregate(value):
            message = "aggregate functions are not allowed in GROUP BY"
            raise SqlError(SqlState.GROUPING_ERROR, message, position_of(value))
        if self.select.has_window(value):
            message = "window functions are not allowed in GROUP BY"
            raise SqlError(SqlState.WINDOWING_ERROR, message, position_of(value))
        return place

    def _by_name(self, name: str) -> int | None:
        return None if find_local_field(name, self) else super()._by_name(name)
