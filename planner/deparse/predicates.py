"""Operators and tests. BETWEEN and IN are printed as what they stand for, as PostgreSQL does."""

from collections.abc import Sequence

from ...values.functions import extension_overloads, overloads
from ...values.types import CITEXT, HSTORE, RECORD, UNKNOWN, Type, array_of
from ..parse import quote_identifier
from ..parse import syntax as s
from ..plan.expressions import Comparison
from ..plan.properties import free_columns
from ..validate.expressions.operators import COMPARISONS
from ..validate.types.common import common_type
from ..validate.types.comparisons import comparison_types
from ..validate.types.overloads import operator_fits
from . import expressions, queries
from .context import Precedence, PrintContext, Shown
from .names import type_name

_ARITHMETIC = {**dict.fromkeys("+-", Precedence.SUM), **dict.fromkeys("*/%", Precedence.PRODUCT)}
_TESTS = (Precedence.PRODUCT, Precedence.SUM, Precedence.TEST)
_BARE_INSIDE = {
    Precedence.NOT: _TESTS,
    Precedence.AND: (*_TESTS, Precedence.NOT, Precedence.AND),
    Precedence.OR: (*_TESTS, Precedence.NOT, Precedence.AND, Precedence.OR),
}


def operation(node: s.Expression, at: PrintContext) -> Shown:
    match node:
        case s.Operator(name, None, operand):
            name = _spelled(name, (at.type_of(operand),), at)
            return at.compound(
                f"{name} {at.inside(expressions.argument(operand, at))}", Precedence.TEST
            )
        case s.Operator(name, left, right) if left:
            return _binary(name, left, right, at)
        case s.And(operands) | s.Or(operands):
            shape = Precedence.AND if isinstance(node, s.And) else Precedence.OR
            return _joined(shape, [expressions.show(each, at) for each in operands], at)
        case s.Not(operand):
            return _negated(expressions.show(operand, at), at)
        case s.Is(operand, test, negated):
            subject = at.inside(expressions.show(operand, at))
            return at.compound(f"{subject} IS {'NOT ' * negated}{test}", Precedence.TEST)
        case s.IsDistinct(left, right, negated):
            first, second = map(at.inside, _compared(Comparison.EQ, left, right, at))
            test = at.compound(f"{first} IS DISTINCT FROM {second}", Precedence.TEST)
            return _negated(test, at) if negated else test
        case s.Between():
            return _between(node, at)
        case s.InList():
            return _in_list(node, at)
        case s.QuantifiedArray(name, left, array, every):
            subject = at.inside(expressions.argument(left, at))
            name = _spelled(name, (at.type_of(left), at.type_of(array).element or UNKNOWN), at)
            return _quantified(subject, name, _array(array, at), at, every=every)
        case s.QuantifiedQuery(name, left, query, every):
            test = f"{name} ALL" if every else "IN" if name == "=" else f"{name} ANY"
            subject = at.inside(expressions.show(left, at))
            if isinstance(left, s.Row) and len(left.fields) > 1:
                subject = subject.removeprefix("ROW")
            return Shown(f"({subject} {test} ({queries.subquery(query, at)}))", Precedence.TEST)
        case _:
            raise AssertionError(f"stored SQL cannot hold {type(node).__name__}")


def _binary(name: str, left: s.Expression, right: s.Expression, at: PrintContext) -> Shown:
    if name in COMPARISONS:
        first, second = _compared(COMPARISONS[name], left, right, at)
    else:
        first, second = expressions.argument(left, at), expressions.argument(right, at)
    shape = _ARITHMETIC.get(name, Precedence.TEST)
    tighter = (Precedence.PRODUCT,) if shape is Precedence.SUM else ()
    name = _spelled(name, (at.type_of(left), at.type_of(right)), at)
    on_the_left = () if shape is Precedence.TEST else (*tighter, shape)
    return at.compound(
        f"{at.inside(first, on_the_left)} {name} {at.inside(second, tighter)}", shape
    )


def _spelled(name: str, types: tuple[Type, ...], at: PrintContext) -> str:
    """Without its schema, an extension's operator would be missed, or read as that of text."""
    types = tuple(each.plain for each in types)
    if name in COMPARISONS:
        own = next((each for each in (CITEXT, HSTORE) if each in types), None)
        is_own = own and all(each.is_a(own, UNKNOWN) for each in types)
        return _of_extension(name, own.name, at) if own and is_own else name
    fits = operator_fits((*overloads(name), *extension_overloads(name)), types)
    extension = fits[0].function.extension if len(fits) == 1 else None
    return _of_extension(name, extension, at) if extension else name


def _of_extension(name: str, extension: str, at: PrintContext) -> str:
    installed = at.catalog.installed(extension)
    schema = installed and at.catalog.object(installed.parent_oid)
    if schema is None or schema.name in at.context.environment.settings.search_path:
        return name
    return f"OPERATOR({quote_identifier(schema.name)}.{name})"


def _compared(
    operator: Comparison, left: s.Expression, right: s.Expression, at: PrintContext
) -> tuple[Shown, Shown]:
    """The plan casts both sides to one type, where PostgreSQL's operator may take two."""
    if isinstance(left, s.Row) or not (
        at.transcript.reading(left) and at.transcript.reading(right)
    ):
        return expressions.show(left, at), expressions.show(right, at)
    first, second = comparison_types(operator, at.type_of(left), at.type_of(right)).parameters
    return expressions.as_type(left, first, at), expressions.as_type(right, second, at)


def _joined(shape: Precedence, operands: Sequence[Shown], at: PrintContext) -> Shown:
    if len(operands) == 1:
        return operands[0]
    parts = (at.inside(each, _BARE_INSIDE[shape]) for each in operands)
    return at.compound(f" {shape.name} ".join(parts), shape)


def _negated(operand: Shown, at: PrintContext) -> Shown:
    return at.compound(f"NOT {at.inside(operand, _BARE_INSIDE[Precedence.NOT])}", Precedence.NOT)


def _between(node: s.Between, at: PrintContext) -> Shown:
    names = ("<", ">") if node.negated else (">=", "<=")
    inner, outer = (
        (Precedence.OR, Precedence.AND) if node.negated else (Precedence.AND, Precedence.OR)
    )
    ranges = [(node.low, node.high), *([(node.high, node.low)] if node.symmetric else [])]
    tests = (
        [_binary(name, node.operand, bound, at) for name, bound in zip(names, bounds, strict=True)]
        for bounds in ranges
    )
    return _joined(outer, [_joined(inner, each, at) for each in tests], at)


def _array(node: s.Expression, at: PrintContext) -> Shown:
    """A subquery keeps its cast, or ANY would go over its rows."""
    shown, inner = expressions.argument(node, at), node
    while isinstance(inner, s.Cast):
        inner = inner.operand
    if isinstance(inner, s.ScalarQuery) and shown == expressions.show(inner, at):
        return Shown(f"{at.inside(shown)}::{type_name(at.type_of(node), at.catalog)}")
    return shown


def _quantified(subject: str, name: str, array: Shown, at: PrintContext, *, every: bool) -> Shown:
    return at.compound(
        f"{subject} {name} {'ALL' if every else 'ANY'} ({at.inside(array)})", Precedence.LOOSE
    )


def _in_list(node: s.InList, at: PrintContext) -> Shown:
    name, shape = ("<>", Precedence.AND) if node.negated else ("=", Precedence.OR)
    constants = [each for each in node.items if _reads_no_column(each, at)]
    element = common_type([at.type_of(each) for each in (node.operand, *constants)])
    is_row = isinstance(node.operand, s.Row)
    if is_row or len(constants) < 2 or element is None or element.element or element.is_a(RECORD):
        return _joined(shape, [_binary(name, node.operand, each, at) for each in node.items], at)
    others = (each for each in node.items if not _reads_no_column(each, at))
    tests = [_binary(name, node.operand, each, at) for each in others]
    return _joined(shape, [_in_array(node, name, constants, element, at), *tests], at)


def _reads_no_column(node: s.Expression, at: PrintContext) -> bool:
    reading = at.transcript.reading(node)
    return reading is not None and not free_columns(reading.value)


def _in_array(
    node: s.InList, name: str, items: Sequence[s.Expression], element: Type, at: PrintContext
) -> Shown:
    left, right = comparison_types(Comparison.EQ, at.type_of(node.operand), element).parameters
    array = Shown(f"ARRAY[{', '.join(expressions.as_type(it, element, at).text for it in items)}]")
    if not element.is_a(right, UNKNOWN):
        array = expressions.cast(array, type_name(array_of(right), at.catalog), at)
    subject = at.inside(expressions.as_type(node.operand, left, at))
    return _quantified(subject, _spelled(name, (left, right), at), array, at, every=node.negated)
