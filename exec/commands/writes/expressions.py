"""A table's stored expressions, for the rows that no plan computes: by index or by cascade."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field, replace

import numpy as np

from ....catalog.objects import Attribute, Index, StoredSql, Table
from ....catalog.reader import CatalogReader
from ....catalog.routines import routine_of
from ....planner.facts import Facts
from ....planner.inlining import NotInlined, inlined
from ....planner.plan.evaluate import compile_expression
from ....planner.plan.expressions import Call, Cast, Column, Expr, Parameter, Ref
from ....planner.plan.properties import calls_routine, free_columns, substitute, volatility
from ....planner.plan.tree import descendants
from ....planner.validate import collation_of, equality_type, read_expression, read_in_domain
from ....storage.arrays import Mask
from ....storage.keys import KeyDefinition
from ....values.casts import converter, find_cast
from ....values.codecs import STANDARD, codec
from ....values.collations import Collation, bare, versions_in
from ....values.columns import Chunk
from ....values.datum import Datum
from ....values.environment import Environment
from ....values.errors import unsupported
from ....values.types import BOOL, Type
from ....values.volatility import Volatility
from ...transactions.context import TransactionContext
from .batch import Batch, rows_of

RowFunction = Callable[[Sequence[Datum]], Datum]


def compute(
    stored: StoredSql, type: Type, table: Table, batch: Batch, context: TransactionContext
) -> Chunk:
    """A default for each row of `batch`."""
    columns = _columns_of(table)
    expression = read_expression(stored, table, columns, type, context.catalog, context)
    function = compile_expression(expression, columns, context, ())
    return codec(type).to_column([function(row) for row in batch.rows(table.columns)])


def row_completion(
    table: Table, context: TransactionContext
) -> Callable[[Sequence[Datum]], tuple[tuple[Datum, ...], dict[str, Datum]]]:
    """What gives a row its generated columns, and the result of each check by name."""
    columns = _columns_of(table)

    def compiled(stored: StoredSql, type: Type) -> RowFunction:
        expression = read_expression(stored, table, columns, type, context.catalog, context)
        return compile_expression(expression, columns, context, ())

    generated = [each.generated and compiled(each.generated, each.type) for each in table.columns]
    checks = {each.name: compiled(each.condition, BOOL) for each in table.checks if each.enforced}
    domains = [
        compile_expression(
            read_in_domain(Ref(column), it.type, context.catalog, context), columns, context, ()
        )
        for it, column in zip(table.columns, columns, strict=True)
        if it.type.has_domain
    ]

    def complete(given: Sequence[Datum]) -> tuple[tuple[Datum, ...], dict[str, Datum]]:
        row = tuple(it(given) if it else value for it, value in zip(generated, given, strict=True))
        for test in domains:
            test(row)
        return row, {name: holds(row) for name, holds in checks.items()}

    return complete


def convert(column: Chunk, source: Type, target: Type, environment: Environment) -> Chunk:
    """Cast as an assignment does."""
    if source == target:
        return column
    cast = converter(source, target, False, environment)
    return codec(target).to_column([cast(each) for each in codec(source).from_column(column)])


@dataclass(frozen=True, slots=True)
class _IndexKeys:
    """The keys of an index that has expressions, or a WHERE."""

    index_oid: int
    types: tuple[Type, ...]
    spelling: str = field(compare=False)
    attributes: tuple[Attribute, ...] = field(compare=False)
    parts: tuple[RowFunction, ...] = field(compare=False)
    predicate: RowFunction | None = field(compare=False)

    def apply(self, columns: Sequence[Chunk], count: int) -> tuple[Sequence[Chunk], Mask]:
        rows = rows_of(columns, self.attributes, count)
        included = [not self.predicate or self.predicate(row) is True for row in rows]
        pairs = list(zip(rows, included, strict=True))
        values = [
            codec(type).to_column([part(row) if is_in else None for row, is_in in pairs])
            for part, type in zip(self.parts, self.types, strict=True)
        ]
        return values, np.array(included, np.bool_)


@dataclass(frozen=True, slots=True)
class _Conversion:
    sources: tuple[Type, ...]
    types: tuple[Type, ...]

    @property
    def spelling(self) -> str:
        return repr((self, versions_in(self.types)))

    def apply(self, columns: Sequence[Chunk], count: int) -> tuple[Sequence[Chunk], Mask]:
        triples = zip(columns, self.sources, map(bare, self.types), strict=True)
        return [convert(*each, STANDARD) for each in triples], np.ones(count, np.bool_)


def key_type(type: Type, collation: Collation | None, catalog: CatalogReader) -> Type:
    """The type in which a key's values are found equal."""
    return equality_type([Ref(Column.new("key", type, None, collation))], catalog)


def key_in_types(attributes: tuple[Attribute, ...], types: tuple[Type, ...]) -> KeyDefinition:
    sources = tuple(each.type for each in attributes)
    derivation = None if types == sources else _Conversion(sources, types)
    return KeyDefinition(attributes, derivation=derivation)


def index_definition(index: Index, table: Table, catalog: CatalogReader) -> KeyDefinition:
    plain = [each.column for each in index.columns if isinstance(each.column, int)]
    if len(plain) == len(index.columns) and index.predicate is None:
        attributes = tuple(map(table.column, plain))
        pairs = zip(attributes, index.columns, strict=True)
        types = tuple(
            key_type(it.type, key.collation or it.collation, catalog) for it, key in pairs
        )
        return replace(key_in_types(attributes, types), nulls_distinct=index.nulls_distinct)

    columns = _columns_of(table)

    def read(source: int | StoredSql, type: Type | None) -> Expr:
        if isinstance(source, int):
            return Ref(columns[table.columns.index(table.column(source))])
        return read_expression(source, table, columns, type, catalog, STANDARD)

    parts = [read(each.column, None) for each in index.columns]
    predicate = index.predicate and read(index.predicate, BOOL)
    bodies = ""
    if any(map(calls_routine, filter(None, [*parts, predicate]))):
        parts = [_with_bodies(each, catalog) for each in parts]
        predicate = predicate and _with_bodies(predicate, catalog)
        # Stored keys are of no use once a function is replaced.
        ids: dict[Column, Expr] = {
            it: Parameter(of.id, it.type) for it, of in zip(columns, table.columns, strict=True)
        }
        bodies = repr([substitute(each, ids) for each in filter(None, [*parts, predicate])])
    used = frozenset[Column]().union(*map(free_columns, filter(None, [*parts, predicate])))
    inputs = [each for each in columns if each in used]
    attributes = tuple(table.columns[columns.index(each)] for each in inputs)
    types = tuple(
        key_type(it.type, key.collation or collation_of(it.type, it), catalog)
        for it, key in zip(parts, index.columns, strict=True)
    )
    steps = (it for each in filter(None, [*parts, predicate]) for it in descendants(each, Expr))
    used_types = (*types, *(each.type for each in steps))
    derivation = _IndexKeys(
        index.oid,
        types,
        repr((index.columns, index.predicate, types, versions_in(used_types))) + bodies,
        attributes,
        tuple(compile_expression(each, inputs, STANDARD, ()) for each in parts),
        predicate and compile_expression(predicate, inputs, STANDARD, ()),
    )
    return KeyDefinition(attributes, index.nulls_distinct, derivation)


def _with_bodies(node: Expr, catalog: CatalogReader) -> Expr:
    """An index is computed outside any session, so each call of a user's function is inlined."""
    node = node.map_parts(Expr, lambda each: _with_bodies(each, catalog))
    if not isinstance(node, Call) or (routine := routine_of(node.function)) is None:
        return node
    try:
        body = inlined(node, Facts(catalog, STANDARD))
        if _reads_session(body):
            raise NotInlined("depends on the session")
    except NotInlined as why:
        raise unsupported(f"a unique index on {routine.name}(), which {why},") from None
    return body


def _reads_session(node: Expr) -> bool:
    """A function that is only declared STABLE, such as `unaccent`, does not."""
    if volatility(node) is Volatility.IMMUTABLE:
        return False
    if isinstance(node, Cast):
        is_own = find_cast(node.operand.type, node.type).volatility is not Volatility.IMMUTABLE
    else:
        function = node.function if isinstance(node, Call) else None
        is_own = function and function.contextual and function.volatility > Volatility.IMMUTABLE
    return bool(is_own) or any(map(_reads_session, node.parts(Expr)))


def _columns_of(table: Table) -> list[Column]:
    return [Column.new(each.name, each.type, None, each.collation) for each in table.columns]
