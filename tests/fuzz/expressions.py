"""Random expressions. Whatever could fail in them is guarded, so an error is always a fault."""

from dataclasses import dataclass, replace

from tests.fuzz.fragments import Kind, Sql, listed, optional, sql, value
from tests.fuzz.tables import VALUES

NUMBERS = (Kind.INT, Kind.NUMERIC, Kind.FLOAT)
_KINDS = (*[Kind.INT] * 6, *[Kind.NUMERIC] * 3, *[Kind.FLOAT, Kind.TEXT] * 2, Kind.INTERVAL)
_OPERATORS = {Kind.TEXT: ["||"], Kind.INTERVAL: ["+", "-"]}
_COMPARISONS = ("=", "=", "=", "<>", "<", "<=", ">", ">=")


@dataclass(frozen=True)
class Scope:
    own: tuple = ()
    outer: tuple = ()
    computed: tuple = ()
    """Aggregates, window calls and the like, which a subquery cannot repeat."""
    depth: int = 0
    """How many more levels of queries there may be."""
    ctes: tuple = ()

    def nested(self):
        return Scope((), self.own + self.outer, (), self.depth - 1, self.ctes)

    def plain(self):
        """For an expression without subqueries that reads this query's own columns."""
        return Scope(self.own)


class Expressions:
    def __init__(self, random, queries):
        self.random = random
        self.queries = queries

    def chance(self, probability):
        return self.random.random() < probability

    def kind(self, *column_sets):
        """A type that each of `column_sets` has a column of, if there is one."""
        present = [{column.kind for column in each} for each in column_sets]
        shared = [kind for kind in _KINDS if all(kind in each for each in present)]
        return self.random.choice(shared or _KINDS)

    def constant(self, kind):
        text = "null" if self.chance(0.05) else f"'{self.random.choice(VALUES[kind])}'"
        return Sql((f"{text}::{kind}",), kind=kind)

    def among(self, columns, kind):
        fitting = [each for each in columns if each.kind is kind]
        return self.random.choice(fitting) if fitting else self.constant(kind)

    def leaf(self, scope, kind):
        if self.chance(0.12):
            return self.constant(kind)
        if scope.outer and (not scope.own or self.chance(0.2)):
            return self.among(scope.outer, kind)
        return self.among(scope.own + scope.computed * 2, kind)

    def of(self, scope, kind, size=2):
        if kind is Kind.BOOL:
            return self.condition(scope, size)
        if scope.depth > 0 and self.chance(0.12):
            return self.queries.scalar_subquery(scope, kind)
        if size <= 0 or self.chance(0.5):
            return self.leaf(scope, kind)
        a, b = self.of(scope, kind, size - 1), self.of(scope, kind, size - 1)
        match self.random.randrange(7):
            case 0:
                return value(kind, "coalesce({}, {})", a, b)
            case 1:
                test = self.condition(scope, size - 1)
                return value(kind, "case when {} then {} else {} end", test, a, b)
            case 2:
                return value(kind, "nullif({}, {})", a, b)
            case 3:
                return self._conversion(scope, kind)
            case _:
                operators = _OPERATORS.get(kind, ["+", "+", "-", "*"])
                return value(kind, "({} {} {})", a, self.random.choice(operators), b)

    def condition(self, scope, size=2):
        if scope.depth > 0 and self.chance(0.22):
            return self.queries.subquery_test(scope)
        kind = self.kind(scope.own + scope.computed)
        match self.random.randrange(12) if size > 0 else self.random.randrange(4, 12):
            case 0 | 1 | 2:
                a, b = self.condition(scope, size - 1), self.condition(scope, size - 1)
                return value(Kind.BOOL, "({} {} {})", a, self.random.choice(["and", "or"]), b)
            case 3:
                form = self.random.choice(["(not {})", "({} is not true)", "({} is null)"])
                return value(Kind.BOOL, form, self.condition(scope, size - 1))
            case 4:
                form = self.random.choice(["({} is null)", "({} is not null)"])
                return value(Kind.BOOL, form, self.of(scope, kind, size - 1))
            case 5:
                items = listed(self.constant(kind) for _ in range(self.random.randint(1, 3)))
                word = self.random.choice(["in", "not in"])
                return value(Kind.BOOL, "({} {} ({}))", self.leaf(scope, kind), word, items)
            case 6:
                return self.leaf(scope, Kind.BOOL)
            case 7:
                return self.fixed(self.leaf(scope, kind))
            case _:
                other = (
                    self.random.choice(NUMBERS) if kind in NUMBERS and self.chance(0.15) else kind
                )
                return self.compared(
                    self.of(scope, kind, size - 1), self.of(scope, other, size - 1)
                )

    def comparison(self):
        return self.random.choice(_COMPARISONS)

    def compared(self, a, b):
        operator = "is not distinct from" if self.chance(0.1) else self.comparison()
        return value(Kind.BOOL, "({} {} {})", a, operator, b)

    def fixed(self, column):
        return value(Kind.BOOL, "({} = {})", column, self.constant(column.kind))

    def link(self, these, those):
        """A condition between two sets of columns, which is most often an equality."""
        kind = self.kind(these, those)
        a, b = self.among(these, kind), self.among(those, kind)
        return value(Kind.BOOL, "({} = {})", a, b) if self.chance(0.7) else self.compared(a, b)

    def aggregate(self, scope, kind, *, windowed=False):
        own = self.among(scope.own, kind)
        argument = own
        # An aggregate that read outer columns only would belong to the outer query.
        if kind in NUMBERS and own in scope.own and self.chance(0.4):
            other = self.leaf(replace(scope, computed=()), kind)
            operands = self.random.sample([str(own), other], 2)
            argument = replace(
                sql("({} + {})", *operands, kind=kind), loose=own.loose or other.loose
            )
        condition = self.condition(scope.plain(), 0)
        filter = optional(" filter (where {})", condition) if self.chance(0.15) else ""
        distinct = "distinct " if self.chance(0.15) and not windowed else ""
        match kind:
            case Kind.BOOL:
                call = sql("bool_{}({})", self.random.choice(["and", "or"]), argument)
            case Kind.INT if self.chance(0.5):
                counted = sql("{}{}", distinct, self.random.choice(scope.own))
                call = sql("count({})", self.random.choice(["*", counted]))
            case Kind.TEXT if not windowed and self.chance(0.4):
                call = sql("string_agg({}, ',' order by {})", str(own), str(own))
            case _:
                names = ["min", "max"] + ["sum", "sum"] * (kind in NUMBERS)
                name = self.random.choice(names)
                is_exact = (
                    name == "sum" and kind is Kind.NUMERIC and not (distinct or argument.loose)
                )
                call = sql("{}({}{}){}", name, distinct, argument, filter, kind=kind)
                return call if is_exact else call.loosened()
        return sql("{}{}", call, filter, kind=kind)

    def _conversion(self, scope, kind):
        match kind:
            case Kind.INT:
                divisor = str(self.leaf(scope, kind))
                return value(kind, f"case when {divisor} <> 0 then (6 / {divisor})::int end")
            case Kind.INTERVAL:
                return value(kind, "({} * interval '12 hours')", self.leaf(scope, Kind.INT))
            case Kind.TEXT:
                source = self.leaf(scope, self.random.choice([*NUMBERS, Kind.INTERVAL]))
                return self.constant(kind) if source.loose else value(kind, "({})::text", source)
            case _:
                return value(kind, f"({{}})::{kind}", self.leaf(scope, Kind.INT))
