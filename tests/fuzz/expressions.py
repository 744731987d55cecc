"""Random expressions. Only `failing` and `mistyped` make one that can give an error."""

import re
from dataclasses import dataclass, replace
from functools import lru_cache

from tests.fuzz import functions
from tests.fuzz.fragments import listed, literal, optional, parameter, sql, value
from tests.fuzz.kinds import BOOL, HSTORE, INT, INTS, KINDS, MOMENTS, NUMBERS, TEXT, TEXTS, quoted

_KINDS = [kind for kind in KINDS.values() for _ in range(kind.weight)]
_COMPARISONS = ("=", "=", "=", "<>", "<", "<=", ">", ">=")
_DIRECTIONS = ("", "", "", " desc", " desc", " nulls first", " desc nulls last")
_AGGREGATE = re.compile(r"^(?P<before>round\(\()?(?P<call>.*?\))(?P<after>::.*| \+ pi\(\).*|)$")


@lru_cache(1024)
def _weighted(kinds):
    return [each for each in _KINDS if each in kinds]


@dataclass(frozen=True)
class Scope:
    own: tuple = ()
    outer: tuple = ()
    computed: tuple = ()
    """Aggregates, window calls and the like, which a subquery cannot repeat."""
    depth: int = 0
    """How many more levels of queries there may be."""
    ctes: tuple = ()
    key: tuple = ()
    """Some of `own` that no two rows share, if such are known."""

    def nested(self):
        return Scope((), self.own + self.outer, (), self.depth - 1, self.ctes)

    def plain(self):
        """For an expression without subqueries that reads this query's own columns."""
        return Scope(self.own, key=self.key)


class Expressions:
    def __init__(self, random, queries):
        self.random = random
        self.queries = queries
        self.has_parameters = False

    def chance(self, probability):
        return self.random.random() < probability

    def kind(self, *column_sets):
        """A type that each of `column_sets` has a column of, if there is one."""
        present = ({column.kind for column in each} for each in column_sets)
        return self.random.choice(_weighted(frozenset(_KINDS).intersection(*present)) or _KINDS)

    def column(self, scope):
        return self.among(scope.own, self.kind(scope.own))

    def direction(self):
        return self.random.choice(_DIRECTIONS)

    def constant(self, kind):
        first, second = (
            quoted(None if self.chance(0.05) else self.random.choice(kind.edges)) for _ in range(2)
        )
        if self.has_parameters and self.chance(0.7):
            return parameter(kind, first, second)
        return literal(kind, first)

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
        if kind is BOOL and size > 0:
            return self.condition(scope, size)
        if scope.depth > 0 and self.chance(0.1):
            return self.queries.scalar_subquery(scope, kind)
        if size <= 0 or self.chance(0.4):
            return self.leaf(scope, kind)
        if self.chance(0.75):
            return self._call(scope, kind, size)
        a, b = self.of(scope, kind, size - 1), self.of(scope, kind, size - 1)
        match self.random.randrange(5):
            case 0 | 1:
                return value(kind, "coalesce({}, {})", a, b)
            case 2 | 3:
                test = self.condition(scope, size - 1)
                return value(kind, "case when {} then {} else {} end", test, a, b)
            case _:
                return value(kind, "nullif({}, {})", a, b)

    def _call(self, scope, kind, size):
        own = [it for it in self.queries.routines if not it.returns_set]
        if (own := [it for it in own if it.results[0].kind is kind]) and self.chance(0.2):
            routine = self.random.choice(own)
            call = routine.call(self.of(scope, each, size - 1) for each in routine.parameters)
            return value(kind, "{}", call)
        template, kinds = self.random.choice(functions.TOTAL[kind]).spelled(self.random, kind)
        if functions.AGAIN in template:
            first = str(self.among(scope.own, kinds[0]).settled())
            template = template.replace(functions.AGAIN, "{}")
            return value(kind, template, *[first] * template.count("{}"))
        return value(kind, template, *(self.of(scope, it, size - 1).settled() for it in kinds))

    def failing(self, scope):
        """A call that fails for some rows. It reads a column, so planning does not compute it."""
        call = self.random.choice(functions.FAILING)
        kind = self.random.choice(call.results)
        template, (first, *rest) = call.spelled(self.random, kind)
        arguments = [self.among(scope.own, first), *(self.leaf(scope, each) for each in rest)]
        return value(kind, template, *arguments, fails=call.fails)

    def mistyped(self, scope):
        """A call with a column of any type for one argument. Most often no function takes that."""
        kind = self.kind()
        # The hash of a caseless text depends on the version of ICU.
        unfit = (functions.AGAIN, "hashtext")
        calls = [it for it in functions.TOTAL[kind] if not any(w in it.text for w in unfit)]
        template, kinds = self.random.choice(calls).spelled(self.random, kind)
        arguments = [self.among(scope.own, each) for each in kinds]
        arguments[self.random.randrange(len(kinds))] = self.random.choice(scope.own)
        return sql(template, *arguments, kind=kind, fails=("22",))

    def condition(self, scope, size=2):
        if scope.depth > 0 and self.chance(0.22):
            return self.queries.subquery_test(scope)
        kind = self.kind(scope.own + scope.computed)
        match self.random.randrange(15) if size > 0 else self.random.randrange(4, 15):
            case 0 | 1 | 2:
                a, b = self.condition(scope, size - 1), self.condition(scope, size - 1)
                return value(BOOL, "({} {} {})", a, self.random.choice(["and", "or", "or"]), b)
            case 3:
                form = self.random.choice(["(not {})", "({} is not true)", "({} is null)"])
                return value(BOOL, form, self.condition(scope, size - 1))
            case 4:
                form = self.random.choice(["({} is null)", "({} is not null)"])
                return value(BOOL, form, self.of(scope, kind, size - 1))
            case 5:
                items = listed(self.constant(kind) for _ in range(self.random.choice([1, 2, 3, 9])))
                word = self.random.choice(["in", "not in"])
                return value(BOOL, "({} {} ({}))", self.leaf(scope, kind), word, items)
            case 6:
                return self.leaf(scope, BOOL)
            case 7:
                return self.compared(self.leaf(scope, kind), self.constant(self._peer(kind)))
            case 8 | 9:
                return self._call(scope, BOOL, size)
            case 10 if kind is not HSTORE:
                word = self.random.choice(["between", "not between", "between symmetric"])
                x, low, high = (self.leaf(scope, kind) for _ in range(3))
                return value(BOOL, "({} {} {} and {})", x, word, low, high)
            case _:
                other = self.of(scope, self._peer(kind), size - 1)
                return self.compared(self.of(scope, kind, size - 1), other)

    def _peer(self, kind):
        """Most often `kind`, and otherwise one that it can be compared with."""
        family = next((each for each in (NUMBERS, MOMENTS) if kind in each), [kind])
        return self.random.choice(family) if self.chance(0.2) else kind

    def comparison(self, *kinds):
        """hstore has no operators for its order."""
        return self.random.choice(("=", "<>") if HSTORE in kinds else _COMPARISONS)

    def compared(self, a, b):
        operator = "is not distinct from" if self.chance(0.1) else self.comparison(a.kind)
        return value(BOOL, "({} {} {})", a, operator, b)

    def fixed(self, column):
        return value(BOOL, "({} = {})", column, self.constant(column.kind))

    def link(self, these, those):
        """A condition between two sets of columns, which is most often an equality."""
        kind = self.kind(these, those)
        a, b = self.among(these, kind), self.among(those, self._peer(kind))
        if self.chance(0.1):
            return value(BOOL, "({} = {} or {})", a, b, self.link(these, those))
        if self.chance(0.04):
            return value(BOOL, "({} = {} or {} is null and {} is null)", a, b, a, b)
        if self.chance(0.06):
            array, kind, name = self.random.choice([(INTS, INT, "int"), (TEXTS, TEXT, "text")])
            one, other = self.random.sample([these, those], 2)
            test = self.random.choice(["= any ({})", "= any ({})", "in (select unnest({}))"])
            template = f"({{}} {test.format(f'{{}}::{name}[]')})"
            return value(BOOL, template, self.among(one, kind), self.among(other, array))
        if self.chance(0.1) and kind is not HSTORE:
            return value(BOOL, "({} between {} and {})", a, b, self.among(those, kind))
        return value(BOOL, "({} = {})", a, b) if self.chance(0.7) else self.compared(a, b)

    def aggregate(self, scope, kind, over=""):
        """A call of `kind` if there is one, and else a count. `over` makes it a window's."""
        unfit = ("order by", "distinct") if over else ()
        calls = [it for it in functions.AGGREGATES[kind] if not any(w in it.text for w in unfit)]
        if not calls:
            return self.aggregate(scope, INT, over)
        template, kinds = self.random.choice(calls).spelled(self.random, kind)
        arguments = [self._aggregated(scope, each, bool(over)) for each in kinds]
        may_be_distinct = (
            len(kinds) == 1 and not over and not re.search(r"within|array\[", template)
        )
        is_distinct = may_be_distinct and self.chance(0.2)
        picks = re.match("min|max|mode|percentile", template)
        if not picks:
            # Which of 1.0 and 1.00 DISTINCT keeps, or a tie puts first, must not show.
            ties = is_distinct or ("order by *" in template and not scope.key)
            hides = ties and not template.startswith("count")
            arguments = [(each.loosened() if hides else each).settled() for each in arguments]
        if "order by *" in template:
            arguments = [each.frozen() for each in arguments]
            keys = ["{}::int" if "{}::int" in template else "{}"]
            if scope.key and not is_distinct:
                keys = [f"{self.column(scope)}{self.direction()}", *map(str, scope.key)]
            else:
                arguments *= 2
            template = template.replace("*", ", ".join(keys) + self.direction())
        before, call, after = _AGGREGATE.match(template).groups("")
        call = sql(call.replace("(", "(distinct ", is_distinct), *arguments)
        condition = self.condition(scope.plain(), 0)
        filter = optional(" filter (where {})", condition) if self.chance(0.15) else ""
        whole = sql("{}{}{}{}{}", before, call, filter, over, after, kind=kind)
        return whole.loosened() if picks else whole

    def _aggregated(self, scope, kind, is_windowed):
        own = self.among(scope.own, kind)
        # An aggregate that read outer columns only would belong to the outer query.
        if kind is INT and own in scope.own and not is_windowed and self.chance(0.3):
            other = self.leaf(replace(scope, computed=()), kind)
            return sql("({} + {})", *self.random.sample([str(own), other], 2), kind=kind)
        return self.of(scope.plain(), kind, 1) if self.chance(0.25) else own
