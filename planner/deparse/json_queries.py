"""JSON_EXISTS, JSON_VALUE, JSON_QUERY and JSON_TABLE."""

from collections.abc import Iterator
from itertools import count

from ...values.types import JSONPATH
from ..parse import quote_identifier, quote_literal
from ..parse import syntax as s
from ..validate.expressions.json_queries import returned_by
from ..validate.queries.json_tables import column_output, column_path
from . import expressions
from .context import PrintContext
from .names import type_name

_STEP = 4


def query(node: s.JsonQuery, at: PrintContext) -> str:
    output = node.output
    is_literal = isinstance(node.path, s.Literal) and node.path.kind is s.LiteralKind.STRING
    path = expressions.argument(node.path, at).text
    words = [f"{expressions.text(node.document, at)},"]
    words.append(path.removesuffix("::jsonpath") if is_literal else path)
    if node.variables:
        words.append(f"PASSING {', '.join(_variable(each, at) for each in node.variables)}")
    if output.function != "json_exists":
        words.append(f"RETURNING {_type(output, at)}")
    return f"{output.function.upper()}({' '.join((*words, *_clauses(output, at)))})"


def _variable(node: s.JsonVariable, at: PrintContext) -> str:
    return f"{expressions.text(node.value, at)} AS {quote_identifier(node.name)}"


def _type(output: s.JsonOutput, at: PrintContext) -> str:
    return type_name(returned_by(output, at.context), at.catalog)


def _clauses(output: s.JsonOutput, at: PrintContext) -> Iterator[str]:
    if output.function == "json_query":
        has_wrapper = output.wrapper not in (None, "without")
        yield (f"with {output.wrapper} wrapper" if has_wrapper else "without wrapper").upper()
        yield f"{output.quotes or 'keep'} quotes".upper()
    for clause, each in {"ON EMPTY": output.on_empty, "ON ERROR": output.on_error}.items():
        if each and each.value:
            yield f"DEFAULT {expressions.text(each.value, at)} {clause}"
        elif each and each.kind not in ("null", "false"):
            yield f"{each.kind.upper()} {clause}"


def table(node: s.JsonTable, at: PrintContext) -> str:
    taken = {it.name for it in s.walk(node.rows) if isinstance(it, s.JsonRows | s.JsonColumn)}
    names = (name for n in count() if (name := f"json_table_path_{n}") not in taken)
    inner = at.deeper(_STEP)
    lines = [f"{expressions.text(node.document, inner)}, {_named_path(node.rows, names, inner)}"]
    if node.variables:
        variables = ",".join(inner.line(_STEP) + _variable(each, inner) for each in node.variables)
        lines.append(f"PASSING{variables}")
    lines.append(_columns(node.rows, names, inner) + " ERROR ON ERROR" * node.raises)
    return f"JSON_TABLE({''.join(inner.line() + each for each in lines)}{at.line()})"


def _path(text: str, at: PrintContext) -> str:
    return quote_literal(str(at.context.read_literal(text, JSONPATH)))


def _named_path(rows: s.JsonRows, names: Iterator[str], at: PrintContext) -> str:
    return f"{_path(rows.path, at)} AS {quote_identifier(rows.name or next(names))}"


def _columns(rows: s.JsonRows, names: Iterator[str], at: PrintContext) -> str:
    inner = at.deeper(_STEP)
    texts = [_column(each, inner) for each in rows.columns if isinstance(each, s.JsonColumn)]
    texts += [
        f"NESTED PATH {_named_path(each, names, inner)}{inner.line()}{_columns(each, names, inner)}"
        for each in rows.columns
        if isinstance(each, s.JsonRows)
    ]
    return f"COLUMNS ({','.join(inner.line() + each for each in texts)}{at.line()})"


def _column(column: s.JsonColumn, at: PrintContext) -> str:
    name = quote_identifier(column.name)
    if column.output is None:
        return f"{name} FOR ORDINALITY"
    output = column_output(column.output, at.context)
    words = [name, _type(output, at)]
    if output.function == "json_exists":
        words.append("EXISTS")
    elif output.is_formatted:
        words.append("FORMAT JSON")
    return " ".join((*words, "PATH", _path(column_path(column), at), *_clauses(output, at)))
