"""JSON_EXISTS, JSON_VALUE and JSON_QUERY, with their behaviours spelled out as CASE."""

from collections.abc import Sequence
from contextlib import suppress
from dataclasses import replace
from typing import NamedTuple

from ....catalog.domains import lineage
from ....values.casts import CastContext
from ....values.errors import SqlError, SqlState, unsupported
from ....values.functions import builtin
from ....values.functions.json.paths.evaluation import may_use_zone
from ....values.functions.json.paths.items import MOMENT_TYPES
from ....values.functions.json.paths.queries import ResultWrapping
from ....values.jsonpath.reader import read_path
from ....values.types import (
    BOOL,
    BYTEA,
    FLOATS,
    INT4,
    JSON,
    JSONB,
    JSONPATH,
    NUMERIC,
    TEXT,
    Category,
    Type,
)
from ....values.volatility import Volatility
from ...parse import syntax as s
from ...plan.evaluate import evaluate
from ...plan.expressions import (
    FALSE,
    TRUE,
    Call,
    Case,
    Cast,
    Coalesce,
    Compare,
    Comparison,
    Expr,
    IsNull,
    Literal,
    Or,
    When,
)
from ...plan.properties import free_columns, volatility
from ..building import null, sharing, sharing_all
from ..collation import collation_of, declared
from ..context import Context
from ..dispatch import expression, validate_expression
from ..names.scopes import ClauseScope
from ..stored.domains import outside, within
from ..types.coercion import can_coerce, cast_explicitly, coerce, resolved
from ..types.names import named_domain, type_or_row
from .set_calls import set_call_depth

NO_ITEMS = Literal("[]", JSONB)
ONE_NULL = Literal("[null]", JSONB)

_DEFAULT_TYPES = {"json_exists": BOOL, "json_value": TEXT, "json_query": JSONB}
_BEHAVIORS = {
    "json_exists": ("false", "error", "true", "unknown"),
    "json_value": ("null", "error", "default"),
    "json_query": ("null", "error", "default", "empty array", "empty object"),
}
"""What each function allows. The first is its default."""
_NO_MEMBERS = Literal("{}", JSONB)
_CONSTANTS = {"true": TRUE, "false": FALSE, "empty array": NO_ITEMS, "empty object": _NO_MEMBERS}
_WRAPPERS = {"unconditional": ResultWrapping.WRAPPED, "conditional": ResultWrapping.WRAPPED_IF_MANY}


class Search(NamedTuple):
    """The first arguments of each function that follows a path."""

    document: Expr
    path: Expr
    variables: Expr

    def items(self, *, raises: bool) -> Expr:
        """An array, or NULL after an error."""
        return Call(builtin("$json_items"), (*self, Literal(raises, BOOL)), JSONB)


@expression(s.JsonQuery)
def query(node: s.JsonQuery, scope: ClauseScope) -> Expr:
    document = document_of(node.document, scope)
    path = validate_expression(node.path, scope)
    if not can_coerce(path.type, JSONPATH, CastContext.EXPLICIT):
        message = f"JSON path expression must be of type jsonpath, not of type {path.type.sql_name}"
        raise SqlError(SqlState.DATATYPE_MISMATCH, message, node.path.position)
    path = coerce(path, JSONPATH, scope.context)
    return output_of(
        search(document, path, variables_of(node.variables, scope)), node.output, scope
    )


def document_of(node: s.Expression, scope: ClauseScope) -> Expr:
    value = resolved(validate_expression(node, scope), scope.context)
    return cast_explicitly(value, JSONB, scope.context)


def variables_of(nodes: Sequence[s.JsonVariable], scope: ClauseScope) -> Expr:
    arguments: list[Expr] = []
    for each in nodes:
        value = resolved(validate_expression(each.value, scope), scope.context)
        value = Cast(value, NUMERIC) if value.type.is_a(*FLOATS) else value
        if not value.type.is_a(JSONB, *MOMENT_TYPES):
            value = Call(builtin("to_jsonb"), (value,), JSONB)
        arguments += Literal(each.name, TEXT), value
    return Call(builtin("$json_variables"), tuple(arguments), JSONB) if nodes else _NO_MEMBERS


def search(document: Expr, path: Expr, variables: Expr) -> Search:
    has_moments = any(each.type.is_a(*MOMENT_TYPES) for each in variables.parts(Expr))
    text = path.value if isinstance(path, Literal) else None
    if not isinstance(text, str) or may_use_zone(read_path(text), has_moments=has_moments):
        variables = _stable(variables)
    return Search(document, path, variables)


def _stable(value: Expr) -> Expr:
    return Call(builtin("$stable"), (value,), value.type)


def returned_by(output: s.JsonOutput, context: Context) -> Type:
    if output.type is None:
        return _DEFAULT_TYPES[output.function]
    type = type_or_row(output.type, context.resolver, context.findings.notices.append)
    if type.category is Category.PSEUDO and not type.fields:
        raise unsupported("returning a pseudo-type from a SQL/JSON function", output.type.position)
    is_serialized = type.category is Category.STRING or type.is_a(BYTEA, JSON, JSONB)
    if output.is_formatted and not is_serialized:
        message = "cannot use JSON format with non-string output types"
        raise SqlError(SqlState.FEATURE_NOT_SUPPORTED, message, output.type.position)
    return type


def output_of(given: Search, output: s.JsonOutput, scope: ClauseScope) -> Expr:
    context, is_exists = scope.context, output.function == "json_exists"
    type = returned_by(output, context)
    on_empty = null(type) if is_exists else _behavior(output, "ON EMPTY", type, scope)
    on_error = _behavior(output, "ON ERROR", type, scope)
    options: list[Expr] = [Literal(on_error is None, BOOL)]
    if not is_exists:
        form = _form(output, type, context)
        options = [Literal(on_empty is None, BOOL), *options, Literal(form.value, TEXT)]

    def call(arguments: Sequence[Expr]) -> Expr:
        return Call(builtin(f"${output.function}"), (*arguments, *options), type)

    def checked(value: Expr) -> Expr:
        """A value that a domain refuses is an error like any other."""
        if on_error is None or not type.has_domain:
            return within(type, value, context)
        return Case((When(outside(type, value, context), on_error),), value, type)

    def spelled_out(arguments: Sequence[Expr]) -> Expr:
        once = Search(*arguments)
        value, items = call(once), once.items(raises=False)
        nothing = checked(_stable(null(type))) if type.has_domain else null(type)
        arms = [When(Or((IsNull(once.document), IsNull(once.path))), nothing)]
        if on_empty and not is_exists:
            arms.append(When(Compare(Comparison.EQ, items, NO_ITEMS), on_empty))
        if output.function == "json_value":
            arms.append(When(Compare(Comparison.EQ, items, ONE_NULL), nothing))
        without_value = Case(tuple(arms), on_error or null(type), type)
        if type.has_domain:
            return Case((When(IsNull(value), without_value),), checked(value), type)
        return Coalesce((value, without_value), type)

    if not type.has_domain and {on_empty, on_error} <= {None, null(type)}:
        return call(given)
    result = sharing_all(given, spelled_out)
    domain = output.type and named_domain(output.type, context.resolver)
    return declared(result, domain.collation) if domain and domain.collation else result


def _form(output: s.JsonOutput, type: Type, context: Context) -> ResultWrapping:
    if output.function == "json_value":
        domains = lineage(type.domain, context.resolver.catalog)
        return (
            ResultWrapping.UNQUOTED
            if any(it.not_null or it.checks for it in domains)
            else ResultWrapping.SINGLE
        )
    plain = ResultWrapping.UNQUOTED if output.quotes == "omit" else ResultWrapping.SINGLE
    return _WRAPPERS.get(output.wrapper or "", plain)


def _behavior(output: s.JsonOutput, clause: str, type: Type, scope: ClauseScope) -> Expr | None:
    """The value that the clause gives, or None if it raises the error."""
    context, allowed = scope.context, _BEHAVIORS[output.function]
    node = (output.on_empty if clause == "ON EMPTY" else output.on_error) or s.JsonBehavior(
        allowed[0]
    )
    if node.kind not in allowed:
        detail = f"{output.function.upper()}() allows only {', '.join(allowed).upper()}."
        raise SqlError(SqlState.SYNTAX_ERROR, f"invalid {clause} behavior", node.position, detail)
    if node.kind == "error":
        return None
    value = (
        _default(node.value, type, scope) if node.value else _CONSTANTS.get(node.kind, null(type))
    )
    domain = output.type and named_domain(output.type, context.resolver)
    if (own := collation_of(value.type, value)) and own != (domain and domain.collation):
        message = "collation of DEFAULT expression conflicts with RETURNING clause"
        raise SqlError(SqlState.COLLATION_MISMATCH, message, node.position)
    is_json = value.type.is_a(JSONB) or (value.type.is_a(BOOL) and not type.is_a(INT4))
    if isinstance(value, Literal) and value.value is None:
        value = null(type)
    elif is_json and not value.type.is_a(type):
        arguments = Call(builtin("to_jsonb"), (value,), JSONB), Literal(clause, TEXT)
        value = _folded(Call(builtin("$json_behavior"), arguments, type), context)
    else:
        value = _as_returned(value, type, context)
    if not type.has_domain:
        return value
    value = _stable(value)  # A domain's error is due only if a row needs the value.
    if output.on_error == s.JsonBehavior("error"):
        return within(type, value, context)
    message = f"could not coerce {clause} expression to the RETURNING type"
    texts = [Literal(it, TEXT) for it in (SqlState.DATATYPE_MISMATCH.value, message, None, None)]

    def unless_refused(once: Expr) -> Expr:
        refusal = Call(builtin("$refuse_value"), (once, *texts), type)
        return Case((When(outside(type, once, context), refusal),), once, type)

    return sharing(value, unless_refused)


def _folded(conversion: Call, context: Context) -> Expr:
    """A conversion that fails does so only for a row that needs it."""
    if volatility(conversion) is Volatility.IMMUTABLE:
        with suppress(SqlError):
            return Literal(evaluate(conversion, context.environment), conversion.type)
    return replace(conversion, arguments=tuple(map(_stable, conversion.arguments)))


def _default(node: s.Expression, type: Type, scope: ClauseScope) -> Expr:
    inner = node
    while isinstance(inner, s.Cast | s.Collate):
        inner = inner.operand
    is_call = isinstance(inner, s.Call) and not inner.over
    if is_call or isinstance(inner, s.Literal | s.Operator):
        value = validate_expression(node, scope)
        if free_columns(value) or set_call_depth(value):
            message = "DEFAULT expression must not contain column references or return a set"
            raise SqlError(SqlState.DATATYPE_MISMATCH, message, node.position)
        if isinstance(node, s.Cast) and type.domain and value.type.domain == type.domain:
            # The caller checks the domain, and its error is then that of the clause.
            return cast_explicitly(validate_expression(node.operand, scope), type, scope.context)
        return value
    message = (
        "can only specify a constant, non-aggregate function, or operator expression for DEFAULT"
    )
    raise SqlError(SqlState.DATATYPE_MISMATCH, message, node.position)


def _as_returned(value: Expr, type: Type, context: Context) -> Expr:
    """A string that is too long is refused, where an explicit cast would cut it."""
    is_string = type.category in (Category.STRING, Category.BIT_STRING)
    if not can_coerce(
        value.type, type, CastContext.ASSIGNMENT if is_string else CastContext.EXPLICIT
    ):
        message = (
            f"cannot cast behavior expression of type {value.type.sql_name} to {type.sql_name}"
        )
        raise SqlError(SqlState.CANNOT_COERCE, message)
    return coerce(value, type, context, explicit=not is_string)
