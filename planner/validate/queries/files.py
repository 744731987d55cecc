"""`read_parquet`, `read_csv` and their like, whose columns are those of their files."""

from ....catalog.objects import Files
from ....values import types
from ....values.errors import SqlError, SqlState, unsupported
from ...parse import syntax as s
from ..context import Context
from ..names.namespaces import FunctionNamespace, full_scan
from ..types.names import named_type

_FORMATS = {
    f"read_{each}": each
    for each in ("parquet", "csv", "json", "arrow", "excel", "delta", "iceberg")
}


def file_call(node: s.FunctionRef) -> s.Call | None:
    call = node.functions[0].call
    if not isinstance(call, s.Call) or call.name[-1] not in _FORMATS:
        return None
    if len(node.functions) > 1 or node.ordinality:
        raise unsupported(f"{call.name[-1]} with ROWS FROM or WITH ORDINALITY", node.position)
    return call if call.name[:-1] in ((), ("pg_catalog",)) else None


def file_namespace(node: s.FunctionRef, call: s.Call, context: Context) -> FunctionNamespace:
    files, resolver = _files(call), context.resolver
    declared = [
        types.Field(each.name, named_type(each.type, resolver))
        for each in node.functions[0].columns
    ]
    try:
        table = resolver.file_table(files, declared)
    except SqlError as error:
        raise error.at(call.position) from None
    context.findings.cacheable = False
    alias = node.alias.name if node.alias else call.name[-1]
    return FunctionNamespace(alias, *full_scan(table, alias, node.alias))


def _files(call: s.Call) -> Files:
    name, named = call.name[-1], call.argument_names
    is_plain = call == s.Call(call.name, call.arguments, named)
    if len(call.arguments) - len(named) != 1 or not is_plain:
        raise SqlError(
            SqlState.UNDEFINED_FUNCTION,
            f"{name} takes a path or an array of paths, and then options by name",
            call.position,
            hint=f"For example: {name}('sales/*', types => 'zip text').",
        )
    first, *values = call.arguments
    paths = first.elements if isinstance(first, s.Array) and first.elements else [first]
    options = zip(named, (_constant(each, name) for each in values), strict=True)
    return Files(tuple(_constant(each, name) for each in paths), _FORMATS[name], tuple(options))


def _constant(node: s.Expression, function: str) -> str:
    """The columns must be known before any parameter has a value."""
    if not isinstance(node, s.Literal) or node.kind is s.LiteralKind.NULL:
        raise unsupported(f"an argument of {function} that is not a literal", node.position)
    return node.text
