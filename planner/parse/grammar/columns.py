"""The definition of a column."""

from dataclasses import replace

from ....catalog.objects import Identity
from .. import syntax as s
from ..parser import Parser, syntax_error
from . import constraints, expressions, options, sequences, types

_CLAUSES = (
    *("constraint", "not", "null", "default", "generated"),
    *("check", "unique", "primary", "references", "collate"),
)


def column_definition(p: Parser) -> s.ColumnDefinition:
    position = p.position
    column = s.ColumnDefinition(p.name(), types.type_name(p), position=position)
    for hint in ("storage", "compression"):
        if p.accept(hint):
            options.column_storage(p, hint)
    while p.key in _CLAUSES:
        column = _with_clause(p, column)
    return column


def column_options(p: Parser) -> s.ColumnDefinition:
    """A partition's column, whose type is its parent's."""
    position = p.position
    column = s.ColumnDefinition(p.name(), s.TypeName(()), position=position)
    p.begins("with options")
    while p.key in _CLAUSES:
        column = _with_clause(p, column)
    return column


def domain_definition(p: Parser) -> s.ColumnDefinition:
    """A domain is declared as a column called VALUE would be."""
    value = s.ColumnDefinition("value", types.type_name(p))
    while p.key in _CLAUSES:
        value = _with_clause(p, value)
    return value


def field_definition(p: Parser) -> s.ColumnDefinition:
    position, name, type = p.position, p.name(), types.type_name(p)
    return s.ColumnDefinition(name, type, collation=options.collation(p), position=position)


def _with_clause(p: Parser, column: s.ColumnDefinition) -> s.ColumnDefinition:
    position = p.position
    if p.key == "collate":
        if column.collation:
            raise syntax_error("multiple COLLATE clauses not allowed", position)
        return replace(column, collation=options.collation(p))
    name = p.name() if p.accept("constraint") else None
    if p.key in ("default", "generated"):
        return _with_value(p, column)
    if p.key in ("not", "null"):
        not_null = p.choose({"not null": True, "null": False})
        inheritable = not (not_null and p.accept("no inherit"))
        column = _with_nullability(column, position, not_null=not_null)
        if inheritable and not (name and not_null):
            return column
        constraint = s.NotNullConstraint(
            name, column.name, inheritable=inheritable, position=position
        )
    else:
        constraint = constraints.column_constraint(p, name, column.name, position)
    return replace(column, constraints=(*column.constraints, constraint))


def _with_nullability(
    column: s.ColumnDefinition, position: int, *, not_null: bool
) -> s.ColumnDefinition:
    if column.not_null not in (None, not_null):
        message = f'conflicting NULL/NOT NULL declarations for column "{column.name}"'
        raise syntax_error(message, position)
    return replace(column, not_null=not_null)


def _with_value(p: Parser, column: s.ColumnDefinition) -> s.ColumnDefinition:
    position = p.position
    if column.default or column.generated or column.identity:
        message = (
            "more than one default, identity or generation expression "
            f'specified for column "{column.name}"'
        )
        raise syntax_error(message, position)
    if p.accept("default"):
        return replace(column, default=p.source(expressions.restricted_expression))
    if "identity" in (p.peek(3), p.peek(4)) and p.peek(3) != "(":
        column = replace(column, identity=sequences.identity(p))
        return _with_nullability(column, position, not_null=True)
    if sequences.generated_when(p) is not Identity.ALWAYS:
        raise syntax_error("for a generated column, GENERATED ALWAYS must be specified", position)
    p.expect("as")
    generated = enclosed_source(p)
    return replace(
        column, generated=generated, stored=p.accept_any("stored", "virtual") == "stored"
    )


def enclosed_source(p: Parser) -> s.Spelled[s.Expression]:
    return p.enclosed(lambda p: p.source(expressions.expression))
