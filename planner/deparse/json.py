"""SQL/JSON's constructors and predicate."""

from ..parse import syntax as s
from . import calls, expressions, queries
from .context import Precedence, PrintContext, Shown
from .names import type_name


def show(node: s.JsonConstructor | s.JsonFormatted | s.IsJson, at: PrintContext) -> Shown:
    match node:
        case s.JsonConstructor():
            return Shown(_constructor(node, at))
        case s.JsonFormatted(operand):
            return Shown(f"{expressions.text(operand, at)} FORMAT JSON")
        case s.IsJson(operand, shape, unique_keys):
            words = [at.inside(expressions.show(operand, at)), "IS JSON"]
            words += [shape.upper()] * (shape != "value") + ["WITH UNIQUE KEYS"] * unique_keys
            return at.compound(" ".join(words), Precedence.TEST)


def _constructor(node: s.JsonConstructor, at: PrintContext) -> str:
    call, word = node.call, node.call.name[0]
    texts = [expressions.text(each, at) for each in call.arguments]
    if word.startswith("json_object"):
        texts = [f"{key} : {value}" for key, value in zip(texts[::2], texts[1::2], strict=True)]
    parts = [queries.subquery(node.query, at) if node.query else ", ".join(texts)]
    if call.order_by:
        parts.append(
            f"ORDER BY {calls.sort_keys(call.order_by, lambda k: expressions.text(k, at))}"
        )
    if node.absent_on_null != word.startswith("json_array"):
        parts.append("ABSENT ON NULL" if node.absent_on_null else "NULL ON NULL")
    if node.unique_keys:
        parts.append("WITH UNIQUE KEYS")
    if word not in ("json", "json_scalar"):
        parts.append(f"RETURNING {type_name(at.type_of(node), at.catalog)}")
    text = f"{word.upper()}({' '.join(parts)})"
    if call.filter:
        text += f" FILTER (WHERE {expressions.text(call.filter, at)})"
    return f"{text} OVER {calls.window(call.over, at)}" if call.over else text
