"""The name that a result column gets when it has no alias."""

from ...parse import syntax as s
from ..names.scopes import SelectScope

_NO_NAME = "?column?"


def label(node: s.Expression, select: SelectScope) -> str:
    return _own_name(node, select) or _fallback_name(node) or _NO_NAME


def _own_name(node: s.Expression | None, select: SelectScope) -> str | None:
    """The name of a column or a function, which shows through casts and the ELSE of a CASE."""
    match node:
        case s.ColumnRef(parts) | s.Call(parts) | s.Star(parts):
            return parts[-1]
        case s.FieldSelect(name=name):
            return name
        case s.Cast(inner) | s.Collate(inner) | s.Subscript(inner) | s.Case(otherwise=inner):
            return _own_name(inner, select)
        case s.JsonConstructor(call):
            return call.name[-1]
        case s.JsonQuery(output=output):
            return output.function
        case s.SpecialForm(form):
            return form.value
        case s.ScalarQuery():
            return select.subquery_labels[node.position]
        case s.Exists():
            return "exists"
        case s.Array() | s.ArrayQuery():
            return "array"
        case s.Row():
            return "row"
        case _:
            return None


def _fallback_name(node: s.Expression) -> str | None:
    match node:
        case s.Cast(type=type):
            return type.name[-1]
        case s.Case():
            return "case"
        case s.Collate(inner) | s.Subscript(inner):
            return _fallback_name(inner)
        case _:
            return None
