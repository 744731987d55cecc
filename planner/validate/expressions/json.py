"""SQL/JSON's constructors and predicate, as calls of the functions that do the same work."""

from collections.abc import Callable, Sequence

from ....values.errors import SqlError, SqlState
from ....values.functions import builtin
from ....values.types import BOOL, BYTEA, JSON, JSONB, NAME, TEXT, Category, Type
from ...parse import syntax as s
from ...plan.expressions import Call, Expr, Literal
from ..context import Context
from ..dispatch import expression, validate_expression
from ..names.scopes import ClauseScope
from ..provenance import position_of
from ..stored.domains import within
from ..types.coercion import cast_explicitly, coerce, resolved
from ..types.names import named_domain, type_or_row
from .aggregates import aggregate_call
from .windows import window_call

_UTF8 = Literal("UTF8", NAME)


def _is_serialized(type: Type) -> bool:
    return type.category is Category.STRING or type.is_a(BYTEA)


def _as_text(value: Expr, construct: str, context: Context) -> Expr:
    if not (_is_serialized(value.type) or value.type.is_a(JSON, JSONB)):
        message = f"cannot use type {value.type.sql_name} in {construct}"
        raise SqlError(SqlState.DATATYPE_MISMATCH, message, position_of(value))
    if value.type.is_a(BYTEA):
        return Call(builtin("convert_from"), (value, _UTF8), TEXT)
    return coerce(value, TEXT, context)


def _as_json(value: Expr, construct: str, context: Context) -> Expr:
    if value.type.is_a(JSON, JSONB):
        return value
    return coerce(_as_text(value, construct, context), JSON, context)


def _argument(node: s.Expression, scope: ClauseScope) -> Expr:
    return resolved(validate_expression(node, scope), scope.context)


@expression(s.JsonFormatted)
def formatted(node: s.JsonFormatted, scope: ClauseScope) -> Expr:
    value = _argument(node.operand, scope)
    if node.has_encoding and not value.type.is_a(BYTEA):
        message = "JSON ENCODING clause is only allowed for bytea input type"
        raise SqlError(SqlState.DATATYPE_MISMATCH, message, node.position)
    return _as_json(value, "a FORMAT JSON clause", scope.context)


@expression(s.IsJson)
def predicate(node: s.IsJson, scope: ClauseScope) -> Expr:
    text = _as_text(_argument(node.operand, scope), "IS JSON predicate", scope.context)
    options = Literal(node.shape, TEXT), Literal(node.unique_keys, BOOL)
    return Call(builtin("$is_json"), (text, *options), BOOL)


@expression(s.JsonConstructor)
def constructor(node: s.JsonConstructor, scope: ClauseScope) -> Expr:
    if node.query:
        return _array_of_query(node, node.query, scope)
    arguments = [_argument(each, scope) for each in node.call.arguments]
    value = _CONSTRUCTORS[node.call.name[0]](node, arguments, scope)
    domain = node.returning and named_domain(node.returning, scope.context.resolver)
    return (
        within(_returned_type(node, JSON, scope.context), value, scope.context) if domain else value
    )


def _array_of_query(node: s.JsonConstructor, query: s.Query, scope: ClauseScope) -> Expr:
    at = node.position
    validate_expression(s.ScalarQuery(query, position=at), scope)  # It must have one column.
    call = s.Call(("json_arrayagg",), (s.ColumnRef(("value",), position=at),), position=at)
    elements = s.JsonConstructor(call, absent_on_null=True, returning=node.returning, position=at)
    select = s.Select((s.Target(elements),), (s.SubqueryRef(query, s.Alias("rows", ("value",))),))
    return validate_expression(s.ScalarQuery(s.Query(select), position=at), scope)


def _returned_type(node: s.JsonConstructor, default: Type, context: Context) -> Type:
    if node.returning is None:
        return default
    return type_or_row(node.returning, context.resolver, context.findings.notices.append)


def _returned(value: Expr, type: Type, context: Context) -> Expr:
    if type.is_a(BYTEA):
        return Call(builtin("convert_to"), (coerce(value, TEXT, context), _UTF8), BYTEA)
    # Not an explicit cast, which would cut what is too long for a varchar(n).
    convert = coerce if _is_serialized(type) else cast_explicitly
    return convert(value, type, context)


def _container(node: s.JsonConstructor, arguments: Sequence[Expr], scope: ClauseScope) -> Expr:
    """An object or an array. It is jsonb if that is asked for, or else if an argument is."""
    word, context = node.call.name[0], scope.context
    has_jsonb = any(each.type.is_a(JSONB) for each in arguments)
    wanted = _returned_type(node, JSONB if has_jsonb else JSON, context)
    type = JSONB if wanted.is_a(JSONB) else JSON
    if word.endswith("agg"):
        return _returned(_aggregate(node, arguments, type, scope), wanted, context)
    options = [Literal(node.absent_on_null, BOOL)]
    if word == "json_object":
        options.append(Literal(node.unique_keys, BOOL))
    return _returned(Call(builtin(f"${word}"), (*options, *arguments), type), wanted, context)


def _aggregate(
    node: s.JsonConstructor, arguments: Sequence[Expr], type: Type, scope: ClauseScope
) -> Expr:
    name = type.name + ("_agg" if len(arguments) == 1 else "_object_agg")
    name += "_unique" * node.unique_keys + "_strict" * node.absent_on_null
    bound = Call(builtin(name), tuple(arguments), type)
    if node.call.over:
        return window_call(node.call, bound, scope)
    return aggregate_call(node.call, arguments, bound, scope)


def _parsed(node: s.JsonConstructor, arguments: Sequence[Expr], scope: ClauseScope) -> Expr:
    value, context = arguments[0], scope.context
    if _is_serialized(value.type):
        value = _as_json(value, "JSON()", context)
    elif node.unique_keys:
        message = "cannot use non-string types with WITH UNIQUE KEYS clause"
        raise SqlError(SqlState.DATATYPE_MISMATCH, message)
    value = cast_explicitly(value, JSON, context)
    return Call(builtin("$with_unique_keys"), (value,), JSON) if node.unique_keys else value


def _scalar(node: s.JsonConstructor, arguments: Sequence[Expr], scope: ClauseScope) -> Expr:
    return Call(builtin("to_json"), tuple(arguments), JSON)


def _serialized(node: s.JsonConstructor, arguments: Sequence[Expr], scope: ClauseScope) -> Expr:
    context = scope.context
    value = _as_json(arguments[0], "JSON_SERIALIZE()", context)
    wanted = _returned_type(node, TEXT, context)
    if not _is_serialized(wanted):
        message = f"cannot use type {wanted.sql_name} in RETURNING clause of JSON_SERIALIZE()"
        hint = "Try returning a string type or bytea."
        raise SqlError(SqlState.DATATYPE_MISMATCH, message, hint=hint)
    return _returned(value, wanted, context)


_CONSTRUCTORS: dict[str, Callable[[s.JsonConstructor, Sequence[Expr], ClauseScope], Expr]] = {
    **dict.fromkeys(("json_object", "json_objectagg", "json_array", "json_arrayagg"), _container),
    "json": _parsed,
    "json_scalar": _scalar,
    "json_serialize": _serialized,
}
