"""JSON_TABLE, as `jsonb_array_elements` over the items of each of its paths."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from functools import reduce

from ....values.errors import SqlError, SqlState
from ....values.functions import builtin
from ....values.json.syntax import quote
from ....values.types import INT4, INT8, JSON, JSONB, JSONPATH, RECORD
from ...parse import syntax as s
from ...plan.expressions import (
    And,
    Call,
    Case,
    Cast,
    Coalesce,
    Column,
    Compare,
    Comparison,
    Expr,
    Literal,
    Ref,
    When,
)
from ...plan.operators import ONE_ROW, Binding, Plan, Project, ProjectSet, SetCall
from ...plan.properties import conjunction
from ..building import can_repeat, column_for, extended, is_not_null, only_if
from ..collation import column_holding
from ..context import Context
from ..expressions.json_queries import (
    NO_ITEMS,
    ONE_NULL,
    Search,
    document_of,
    output_of,
    returned_by,
    search,
    variables_of,
)
from ..expressions.set_calls import forbid_set_calls
from ..names.namespaces import FunctionNamespace, ScopeField, aliased
from ..names.scopes import ClauseScope


def json_table_namespace(node: s.JsonTable, scope: ClauseScope) -> FunctionNamespace:
    _check_names(node.rows)
    table = _Table(node, scope)
    alias = node.alias.name if node.alias else "json_table"
    names = aliased([name for name, _ in table.shown], node.alias)
    bindings = tuple(
        Binding(column_holding(name, value, alias), value)
        for name, (_, value) in zip(names, table.shown, strict=True)
    )
    fields = [ScopeField(each.column.name, Ref(each.column)) for each in bindings]
    return FunctionNamespace(alias, fields, Project(table.plan, bindings))


def column_path(column: s.JsonColumn) -> str:
    return f"$.{quote(column.name)}" if column.path is None else column.path


def column_output(output: s.JsonOutput, context: Context) -> s.JsonOutput:
    """A column is read as by JSON_VALUE, unless its type or a clause calls for JSON_QUERY."""
    type = returned_by(output, context)
    has_form = output.is_formatted or output.wrapper or output.quotes
    if (
        output.function == "json_exists"
        or has_form
        or type.element
        or type.is_a(JSON, JSONB, RECORD)
    ):
        return output
    return replace(output, function="json_value")


def _check_names(root: s.JsonRows) -> None:
    seen: set[str] = set()
    for each in s.walk(root):
        if isinstance(each, s.JsonRows | s.JsonColumn) and each.name:
            if each.name in seen:
                message = f"duplicate JSON_TABLE column or path name: {each.name}"
                raise SqlError(SqlState.DUPLICATE_ALIAS, message, each.position)
            seen.add(each.name)
        if isinstance(each, s.JsonRows):
            numbers = [it for it in each.columns if isinstance(it, s.JsonColumn) and not it.output]
            if len(numbers) > 1:
                message = "only one FOR ORDINALITY column is allowed"
                raise SqlError(SqlState.SYNTAX_ERROR, message, numbers[1].position)


class _Table:
    """Each level of paths multiplies the rows of one plan, so no join is needed."""

    def __init__(self, node: s.JsonTable, scope: ClauseScope) -> None:
        self.plan: Plan = ONE_ROW
        self.shown: list[tuple[str, Expr]] = []
        self._scope, self._raises = scope, node.raises
        given = document_of(node.document, scope), variables_of(node.variables, scope)
        forbid_set_calls(given, scope, "set-returning functions must appear at top level of FROM")
        document, self._variables = (it if can_repeat(it) else self._bound(it) for it in given)
        items = self._search(document, node.rows.path, node.rows).items(raises=self._raises)
        self._add(node.rows, *self._unnested(items), is_nested=False)

    def _bound(self, value: Expr) -> Expr:
        column = column_for(value)
        self.plan = extended(self.plan, [Binding(column, value)])
        return Ref(column)

    def _search(self, document: Expr, path: str, node: s.Node) -> Search:
        try:
            read = self._scope.context.read_literal(path, JSONPATH)
        except SqlError as error:
            raise error.at(node.position) from None
        return search(document, Literal(read, JSONPATH), self._variables)

    def _unnested(self, array: Expr) -> tuple[Expr, Expr]:
        """Each element, and its number."""
        item, number = Column.new("item", JSONB), Column.new("ordinality", INT8)
        call = SetCall((item,), Call(builtin("jsonb_array_elements"), (array,), JSONB))
        self.plan = ProjectSet(self.plan, (call,), number)
        return Ref(item), Cast(Ref(number), INT4)

    def _add(self, rows: s.JsonRows, item: Expr, number: Expr, *, is_nested: bool) -> None:
        """The item of a nested path is NULL in the rows that it has no part in."""
        for each in rows.columns:
            if isinstance(each, s.JsonColumn):
                value = number
                if each.output:
                    output = column_output(each.output, self._scope.context)
                    value = output_of(
                        self._search(item, column_path(each), each), output, self._scope
                    )
                value = only_if(is_not_null(item), value) if is_nested else value
                self.shown.append((each.name, value))
        if nested := [each for each in rows.columns if isinstance(each, s.JsonRows)]:
            for each, own in zip(nested, list(self._siblings(nested, item)), strict=True):
                self._add(each, *own, is_nested=True)

    def _siblings(self, nested: Sequence[s.JsonRows], parent: Expr) -> Iterator[tuple[Expr, Expr]]:
        """Their items follow each other. A parent that has none keeps one row."""
        found = (self._search(parent, it.path, it).items(raises=self._raises) for it in nested)
        arrays = [self._bound(Coalesce((each, NO_ITEMS), JSONB)) for each in found]
        every = reduce(lambda a, b: Call(builtin("||", JSONB, JSONB), (a, b), JSONB), arrays)
        counts = [self._bound(Call(builtin("jsonb_array_length"), (it,), INT4)) for it in arrays]
        is_empty = conjunction(Compare(Comparison.EQ, each, Literal(0, INT4)) for each in counts)
        item, number = self._unnested(Case((When(is_empty, ONE_NULL),), every, JSONB))
        for count in counts:
            after_first = Compare(Comparison.GT, number, Literal(0, INT4))
            is_own = And((after_first, Compare(Comparison.LE, number, count)))
            yield self._bound(only_if(is_own, item)), number
            number = Call(builtin("-", INT4, INT4), (number, count), INT4)
