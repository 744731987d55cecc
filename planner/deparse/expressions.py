"""Expressions, with the casts that the validator put in."""

from collections.abc import Iterable

from ...catalog.collations import collation_name
from ...values.types import RECORD, UNKNOWN, Type
from ..parse import quote_identifier
from ..parse import syntax as s
from ..plan.properties import free_columns
from ..validate.names.lookup import find_namespace
from . import calls, json, json_queries, predicates, queries, references
from .constants import constant
from .context import Precedence, PrintContext, Shown
from .names import domain_name, relation_name, type_name

_ARM_STEP = 4


def show(node: s.Expression, at: PrintContext) -> Shown:
    """Without the cast that its surroundings add. A constant shows its type all the same."""
    reading = at.transcript.reading(node)
    match node:
        case s.Literal():
            return Shown(constant(node, at))
        case s.Parameter(number):
            return Shown(f"${number}")
        case s.ColumnRef(parts):
            assert reading
            if at.context.variables and not free_columns(reading.value):
                is_bare = at.routine and len(parts) == 1
                return Shown(dotted((at.routine or "", *parts) if is_bare else parts))
            return Shown(references.reference(node, reading.scope, at))
        case s.Star(qualifier):
            row = reading and find_namespace(qualifier, reading.scope)
            return Shown(references.whole_row(row, at) if row else f"{dotted(qualifier)}.*")
        case s.FieldSelect(operand, name):
            return Shown(f"({text(operand, at)}).{_field(operand, name, at) if name else '*'}")
        case s.Subscript():
            return Shown(_subscript(node, at))
        case s.Cast():
            return _written_cast(node, at)
        case s.Collate(operand, collation):
            resolver = at.context.resolver
            found = resolver.collation(collation)
            name = collation_name(found, resolver.catalog) if found else dotted(collation)
            collated = f"{at.inside(show(operand, at))} COLLATE {name}"
            return at.compound(collated, Precedence.LOOSE)
        case s.Array(elements):
            return Shown(f"ARRAY[{arguments(elements, at)}]")
        case s.Row():
            return Shown(_row(node, reading and reading.wanted, at))
        case s.Case():
            return Shown(_case(node, at))
        case s.SpecialForm() | s.Call():
            return calls.call(node, at)
        case s.JsonConstructor() | s.JsonFormatted() | s.IsJson():
            return json.show(node, at)
        case s.JsonQuery():
            return Shown(json_queries.query(node, at))
        case s.ScalarQuery(query):
            return Shown(f"({queries.subquery(query, at)})", Precedence.TEST)
        case s.ArrayQuery(query):
            return Shown(f"ARRAY({queries.subquery(query, at)})", Precedence.TEST)
        case s.Exists(query):
            return Shown(f"(EXISTS ({queries.subquery(query, at)}))", Precedence.TEST)
        case _:
            return predicates.operation(node, at)


def text(node: s.Expression, at: PrintContext) -> str:
    return show(node, at).text


def dotted(name: s.Name) -> str:
    return ".".join(map(quote_identifier, name))


def argument(node: s.Expression, at: PrintContext) -> Shown:
    """An expression's text, with the implicit cast that its context adds."""
    reading = at.transcript.reading(node)
    return as_type(node, reading.wanted, at) if reading and reading.wanted else show(node, at)


def arguments(nodes: Iterable[s.Expression], at: PrintContext) -> str:
    return ", ".join(argument(each, at).text for each in nodes)


def as_type(node: s.Expression, type: Type, at: PrintContext) -> Shown:
    own, reading = at.type_of(node), at.transcript.reading(node)
    is_read_otherwise = reading and reading.wanted and not reading.wanted.is_a(type)
    if isinstance(node, s.Literal) and own.is_a(UNKNOWN) and is_read_otherwise:
        # BETWEEN and IN read a literal once for each comparison, and the transcript has the first.
        return Shown(constant(node, at, written_type=type))
    leaves_domain = own.domain and not type.domain
    if (own.is_a(UNKNOWN, type) and not leaves_domain) or (type.element or type).is_a(RECORD):
        return show(node, at)
    return cast(show(node, at), type_name(type.plain, at.catalog), at)


def cast(operand: Shown, type: str, at: PrintContext) -> Shown:
    return Shown(f"{at.inside(operand) if at.pretty else f'({operand.text})'}::{type}")


def _written_cast(node: s.Cast, at: PrintContext) -> Shown:
    operand, target = node.operand, at.type_of(node)
    resolver = at.context.resolver
    if isinstance(operand, s.Call) and not operand.arguments and operand.position == node.position:
        return Shown(f"{text(operand, at)}({target.modifier})")  # Such as CURRENT_TIME(2).
    if domain := resolver.domain(node.type.name):
        if isinstance(operand, s.Literal) and at.type_of(operand).is_a(UNKNOWN):
            if node.type.is_array:
                return Shown(constant(operand, at, written_type=target))
            inner = Shown(constant(operand, at, written_type=target.plain))
        else:
            inner = show(operand, at)
        return cast(inner, domain_name(domain, at.catalog) + "[]" * node.type.is_array, at)
    if isinstance(operand, s.Literal) and at.type_of(operand).is_a(UNKNOWN):
        return Shown(constant(operand, at, written_type=target))
    if resolver.type(node.type.name) is None and (found := resolver.relation(node.type.name)):
        name = relation_name(found.relation, at.catalog) + "[]" * node.type.is_array
        if isinstance(operand, s.Row):
            return Shown(f"{text(operand, at)}::{name}")
        if at.type_of(operand).relation_oid != found.relation.oid:
            return cast(show(operand, at), name, at)
    if isinstance(operand, s.Array) and target.element:
        suffix = (
            "" if operand.elements and target.modifier < 0 else f"::{type_name(target, at.catalog)}"
        )
        return Shown(text(operand, at) + suffix)
    if at.type_of(operand) == target and not any(at.type_of(operand).domains):
        return show(operand, at)
    return cast(show(operand, at), type_name(target, at.catalog), at)


def _row(node: s.Row, wanted: Type | None, at: PrintContext) -> str:
    """A bare literal has its field's type, and a column that the relation has gained is NULL."""
    types = [each.type for each in wanted.fields] if wanted else []
    count = len(at.type_of(node).fields)

    def field(each: s.Expression, type: Type | None) -> str:
        if type and isinstance(each, s.Row):
            return _row(each, type, at)
        if type and isinstance(each, s.Literal) and at.type_of(each).is_a(UNKNOWN):
            return constant(each, at, written_type=type.plain)
        return text(each, at)

    typed = types if count == len(node.fields) <= len(types) else [None] * len(node.fields)
    return f"ROW({', '.join([*map(field, node.fields, typed), *['NULL'] * (len(types) - count)])})"


def _field(operand: s.Expression, name: str, at: PrintContext) -> str:
    """As it is called today."""
    row = at.type_of(operand)
    place = at.context.resolver.field_place(row, name)
    return quote_identifier(name if place is None else row.fields[place].name)


def _subscript(node: s.Subscript, at: PrintContext) -> str:
    operand = text(node.operand, at)
    reading = at.transcript.reading(node.operand)
    is_variable = at.context.variables and reading and not free_columns(reading.value)
    is_column = isinstance(node.operand, s.ColumnRef) and not is_variable
    steps = "".join(bounds(each, at) for each in node.bounds)
    return (operand if is_column else f"({operand})") + steps


def bounds(node: s.Bounds, at: PrintContext) -> str:
    lower, upper = (text(each, at) if each else "" for each in (node.lower, node.upper))
    return f"[{lower}{':' * node.is_slice}{upper}]"


def _case(node: s.Case, at: PrintContext) -> str:
    inner = at.deeper(_ARM_STEP)
    lines = ["CASE" + (f" {show(node.operand, inner).text}" if node.operand else "")]
    for arm in node.whens:
        lines.append(f"WHEN {text(arm.condition, inner)} THEN {argument(arm.result, inner).text}")
    if node.otherwise:
        lines.append(f"ELSE {argument(node.otherwise, inner).text}")
    else:
        lines.append(f"ELSE NULL::{type_name(at.type_of(node).plain, at.catalog)}")
    return f"{at.line()}{inner.line().join(lines)}{at.line()}END"
