"""COLLATE. Every collation that exists here orders by code point, so it changes no order."""

from ....values.errors import SqlError, SqlState, unsupported
from ....values.types import UNKNOWN, Category, Type
from ...parse import syntax as s
from ...plan.expressions import Expr
from ..dispatch import expression, validate_expression
from ..names.scopes import ClauseScope

_DEFAULT = ("default", "pg_c_utf8", "C.utf8")
_OTHER_CASE_RULES = ("C", "POSIX", "ucs_basic", "pg_unicode_fast")
_READS_CASE = frozenset(["upper", "lower", "initcap", "casefold", "~~*", "!~~*", "~*", "!~*"])


@expression(s.Collate)
def collate(node: s.Collate, scope: ClauseScope) -> Expr:
    value = validate_expression(node.operand, scope)
    check_collation(node.collation, value.type, node.position)
    return value


def check_collation(collation: s.Name, type: Type, position: int | None) -> None:
    if (type.element or type).category is not Category.STRING and not type.is_a(UNKNOWN):
        message = f"collations are not supported by type {type.sql_name}"
        raise SqlError(SqlState.DATATYPE_MISMATCH, message, position)
    *schema, name = collation
    if name not in _DEFAULT + _OTHER_CASE_RULES or schema not in ([], ["pg_catalog"]):
        raise SqlError(
            SqlState.UNDEFINED_OBJECT,
            f'collation "{".".join(collation)}" for encoding "UTF8" does not exist',
            position,
            hint='Text is ordered by code point, as in the collation "C".',
        )


def check_case_rules(name: str, call: s.Call | s.Operator) -> None:
    """Only the default collation's mapping between upper and lower case is built."""
    if name in _READS_CASE:
        for each in s.walk(call):
            if isinstance(each, s.Collate) and each.collation[-1] in _OTHER_CASE_RULES:
                raise unsupported(f'{name} under COLLATE "{each.collation[-1]}"', each.position)
