"""Random queries, shaped to meet each rule and each way of decorrelating. Each has one answer."""

import itertools
from dataclasses import replace

from tests.fuzz.expressions import Expressions, Scope
from tests.fuzz.fragments import Kind, Sql, listed, optional, sql, value

_JOINS = ("join", "join", "join", "left join", "left join", "right join", "full join")
_SET_OPERATORS = ("union all",) * 4 + ("union", "union", "intersect", "except", "except all")
_FRAMES = (
    "",
    " range between unbounded preceding and unbounded following",
    " groups between 1 preceding and current row",
)
_LONGEST = (350, 500, 500, 1000)
"""A long query takes the time of many short ones, and seldom has a row left to compare."""
_NORMAL_FORMS = {
    Kind.NUMERIC: "trim_scale({})",
    Kind.FLOAT: "({} + 0)",
    Kind.INTERVAL: "justify_hours({})",
}


def settled(query):
    """`query` with the columns whose form is open put into one form."""
    if not any(each.loose for each in query.columns):
        return query
    items = (
        _NORMAL_FORMS[each.kind].format(f"c{at}") if each.loose else f"c{at}"
        for at, each in enumerate(query.columns)
    )
    return sql("select {} from ({}) q", ", ".join(items), query, ordered=query.ordered)


class Queries:
    def __init__(self, random, tables):
        self.random = random
        self.tables = tables
        self.make = Expressions(random, self)
        self.chance = self.make.chance
        self._numbers = itertools.count(1)

    def statement(self):
        longest = self.random.choice(_LONGEST)
        while True:
            query = self.query(Scope(depth=self.random.choice([0, 1, 1, 1, 2, 2])))
            if len(str(query)) <= longest:
                return settled(query)

    def query(self, scope, kinds=None):
        kinds = kinds or [self.make.kind() for _ in range(self.random.randint(1, 4))]
        shapes = [self._plain, self._grouped, self._windowed, self._combined, self._limited]
        shapes += [self._paired, self._with] if scope.depth > 0 else []
        weights = [6, 4, 3, 3, 1, 2, 2][: len(shapes)]
        return self.random.choices(shapes, weights)[0](scope, kinds)

    def scalar_subquery(self, scope, kind):
        inner = scope.nested()
        match self.random.randrange(7):
            case 0:
                query = self._limited(inner, [kind], count=1)
            case 1:
                source, inner = self._table(inner)
                key = self.make.leaf(replace(scope, computed=()), Kind.INT)
                item = self.make.of(inner, kind)
                query = self._select(
                    [item], sql(" from {} where {} = {}", source, inner.own[0], key)
                )
            case 2:
                rows = self.query(inner, [kind])
                guarded = "case when (select count(*) from ({}) g) = 1 then ({}) end"
                # As text, so that shrinking cannot change one copy and not the other.
                return self._valued(rows, guarded, str(rows), str(rows))
            case 3 if kind is Kind.TEXT:
                rows = self.query(inner, [self.random.choice([Kind.INT, Kind.TEXT])])
                return value(kind, "array(select * from ({}) e order by 1)::text", rows)
            case _:
                source, inner = self._from_where(inner)
                total = replace(inner, own=(), computed=(self.make.aggregate(inner, kind),))
                item = self.make.of(replace(total, outer=()), kind, 1)
                is_bare = self.chance(0.6) or total.computed[0] not in item.pieces()
                query = self._select([total.computed[0] if is_bare else item], source)
        return self._valued(query, "({})", query)

    def subquery_test(self, scope):
        if self.chance(0.4):
            word = self.random.choice(["exists", "not exists"])
            return value(Kind.BOOL, "({} ({}))", word, self.query(scope.nested(), [Kind.INT]))
        kinds = [self.make.kind() for _ in range(self.random.choice([1, 1, 1, 2]))]
        operands = listed(self.make.of(scope, kind, 1) for kind in kinds)
        quantified = f"{self.make.comparison()} {self.random.choice(['any', 'all'])}"
        word = self.random.choice(["in", "not in", quantified])
        return value(Kind.BOOL, "(({}) {} ({}))", operands, word, self.query(scope.nested(), kinds))

    def _valued(self, query, template, *arguments):
        [column] = query.columns
        return replace(value(column.kind, template, *arguments), loose=column.loose)

    def _select(self, items, rest, distinct=""):
        named = listed(sql("{} as c{}", item, at) for at, item in enumerate(items))
        columns = tuple(each.loosened() if distinct else each for each in items)
        return sql("select {}{}{}", distinct, named, rest, columns=columns)

    def _items(self, scope, kinds):
        items = []
        for kind in kinds:
            earlier = [each for each in items if each.kind is kind]
            if earlier and self.chance(0.25):
                items.append(self.random.choice(earlier))
            else:
                items.append(self.make.of(scope, kind, self.random.choice([0, 1, 2])))
        return items

    def _plain(self, scope, kinds):
        source, scope = self._from_where(scope)
        distinct = optional("distinct ") if self.chance(0.15) else ""
        return self._select(self._items(scope, kinds), source, distinct)

    def _paired(self, scope, kinds):
        """Two inputs under a filter that says something about each, or about their join."""
        (left, ours), (right, theirs) = self._source(scope), self._source(scope)
        kind = self.make.kind(ours.own, theirs.own)
        a, b = self.make.among(ours.own, kind), self.make.among(theirs.own, kind)
        both = [value(Kind.BOOL, "({} and {})", *map(self.make.fixed, (a, b))) for _ in range(2)]
        tested = self.random.choice([b, *theirs.own[:2]])
        join, condition = self.random.choice(
            [
                ("left join", value(Kind.BOOL, "({} is null)", tested)),
                ("join", value(Kind.BOOL, "({} or {})", *both)),
                ("join", value(Kind.BOOL, "({} is not null and {} is not null)", a, b)),
            ]
        )
        source = sql("{} {} {} on {} = {}", left, join, right, a, b)
        source, scope = self._where(source, replace(scope, own=ours.own + theirs.own), [condition])
        return self._select(self._items(scope, kinds), source)

    def _grouped(self, scope, kinds):
        inner = self._from(scope)
        keys = self.random.sample(inner[1].own, min(len(inner[1].own), self.random.randint(0, 3)))
        fixed = [self.make.fixed(key) for key in keys[:1] if self.chance(0.5)]
        source, rows = self._where(*inner, fixed)
        calls = tuple(self.make.aggregate(rows, kind) for kind in [*kinds, Kind.INT])
        groups = replace(rows, own=tuple(key.loosened() for key in keys), computed=calls)
        form = self.random.choice(["{}"] * 5 + ["rollup ({})", "grouping sets (({}), ())"])
        group_by = " group by " + (form.format(", ".join(map(str, keys))) if keys else "()")
        having = optional(" having {}", self.make.condition(groups, 1)) if self.chance(0.3) else ""
        return self._select(self._items(groups, kinds), sql("{}{}{}", source, group_by, having))

    def _windowed(self, scope, kinds):
        source, scope = self._from_where(scope)
        keys = [str(self.random.choice(scope.own)) for _ in range(3)]
        splits = self.random.choice([[2], [2], [1], [0, 1, 2]])
        items = [
            self._window_call(scope, kind, keys, self.random.choice(splits))
            if self.chance(0.8)
            else self.make.leaf(scope, kind)
            for kind in kinds
        ]
        return self._select(items, source)

    def _window_call(self, scope, kind, keys, split):
        """The calls of a query take their keys from one list, so that their sorts are alike."""
        partition = self.random.sample(keys[:split], split)
        order = keys[split : split + self.random.choice([0, 1, 1])]
        window = f"partition by {', '.join(partition)}" if partition else ""
        if order:
            direction = self.random.choice(["", "", "", " desc", " nulls first"])
            window += f" order by {order[0]}{direction}"
        if kind is Kind.INT and self.chance(0.5):
            return value(kind, f"{self.random.choice(['rank', 'dense_rank'])}() over ({window})")
        call = self.make.aggregate(scope.plain(), kind, windowed=True)
        frame = self.random.choice(_FRAMES) if order else ""
        return replace(value(kind, "{} over ({}{})", str(call), window, frame), loose=call.loose)

    def _combined(self, scope, kinds):
        constants = {at: self.make.constant(k) for at, k in enumerate(kinds) if self.chance(0.35)}

        def branch():
            if self.chance(0.1):
                return self._combined(replace(scope, depth=scope.depth - 1), kinds)
            if not constants:
                return self.query(replace(scope, depth=scope.depth - 1), kinds)
            source, inner = self._from_where(scope)
            items = self._items(inner, kinds)
            chosen = [constants.get(at, i) if self.chance(0.9) else i for at, i in enumerate(items)]
            return self._select(chosen, source)

        left, right, operator = branch(), branch(), self.random.choice(_SET_OPERATORS)
        columns = tuple(
            a.loosened() if b.loose or operator != "union all" else a
            for a, b in zip(left.columns, right.columns, strict=True)
        )
        return sql("({}) {} ({})", left, operator, right, columns=columns, simpler=(left, right))

    def _limited(self, scope, kinds, count=None):
        query = self.random.choice([self._plain, self._plain, self._grouped])(scope, kinds)
        order = ", ".join(
            f"{at + 1}{self.random.choice(['', ' desc'])}" for at in range(len(kinds))
        )
        limit = f"limit {count or self.random.randint(0, 4)}{' offset 1' * self.chance(0.3)}"
        columns = tuple(each.loosened() for each in query.columns)
        return sql("{} order by {} {}", query, order, limit, columns=columns, ordered=True)

    def _with(self, scope, kinds):
        name = f"w{next(self._numbers)}"
        if self.chance(0.25):
            start = self.make.leaf(scope, Kind.INT)
            operator = self.random.choice(["union", "union all"])
            step = f"{operator} select c0 + 1 from {name} where c0 < 3 and c0 > -3"
            body = self._select([value(Kind.INT, "({})::int", start)], f" {step}")
            head = f"with recursive {name} as"
        else:
            body = self.query(replace(scope, depth=scope.depth - 1))
            head = f"with {name} as {self.random.choice(['', '', 'materialized'])}"
        shape = self.random.choice([self._plain, self._grouped, self._paired])
        query = shape(replace(scope, ctes=(*scope.ctes, (name, body.columns))), kinds)
        return sql("{} ({}) {}", head, body, query, columns=query.columns, simpler=(query,))

    def _from_where(self, scope):
        return self._where(*self._from(scope), [])

    def _where(self, source, scope, conditions):
        if scope.outer:
            links = self.random.choice([0, 1, 1, 1, 2])
            conditions += [self.make.link(scope.own, scope.outer) for _ in range(links)]
        conditions += [
            self.make.condition(scope) for _ in range(self.random.choice([0, 0, 1, 1, 2]))
        ]
        more = listed((optional(" and {}", each) for each in conditions), "")
        return sql(
            " from {}{}", source, optional(" where true{}", more) if conditions else ""
        ), scope

    def _from(self, scope):
        source, joined = self._source(scope)
        for _ in range(self.random.choice([0, 0, 0, 1, 1, 2] if scope.depth >= 0 else [0])):
            join = self.random.choice(_JOINS)
            if join in ("join", "left join") and scope.depth > 0 and self.chance(0.3):
                right, added = self._derived(joined.nested(), "lateral ")
                link = "true" if self.chance(0.7) else self.make.link(joined.own, added.own)
            else:
                right, added = self._source(scope)
                link = self._join_key(join, joined, added)
            joined = replace(scope, own=joined.own + added.own)
            extra = optional(" and {}", self.make.condition(joined, 1)) if self.chance(0.3) else ""
            source = sql("{} {} {} on {}{}", source, join, right, link, extra, simpler=(source,))
        return source, joined

    def _join_key(self, join, left, right):
        if join != "full join":
            return self.make.link(left.own, right.own)
        # PostgreSQL has no other way to run it.
        return f"{self.make.among(left.own, Kind.INT)} = {self.make.among(right.own, Kind.INT)}"

    def _source(self, scope):
        if scope.ctes and self.chance(0.75):
            name, columns = self.random.choice(scope.ctes)
            return self._aliased(scope, name, _numbered(columns))
        if scope.depth > 0 and self.chance(0.3):
            source, inner = self._derived(replace(scope, own=(), depth=scope.depth - 1))
            return source, replace(scope, own=inner.own)
        return self._table(scope)

    def _table(self, scope):
        table = self.random.choice(self.tables)
        columns = [(name, Sql(kind=kind)) for name, kind in table.columns]
        return self._aliased(scope, table.name, columns)

    def _derived(self, scope, prefix=""):
        if scope.outer and self.chance(0.15):
            kinds = [self.make.kind(), Kind.INT]
            rows = [self._items(replace(scope, depth=0), kinds) for _ in range(2)]
            columns = [a if a.loose else b for a, b in zip(*rows, strict=True)]
            template = "{}(select * from (values ({}), ({})) v (c0, c1))"
            return self._aliased(
                scope, sql(template, prefix, *map(listed, rows)), _numbered(columns)
            )
        if scope.outer and self.chance(0.1):
            stop = self.make.leaf(scope, Kind.INT)
            series = sql("{}(select generate_series(1, ({})::int % 4) as c0)", prefix, stop)
            return self._aliased(scope, series, _numbered([Sql(kind=Kind.INT)]))
        query = self.query(scope)
        if self.chance(0.1):
            query = sql("select * from ({}) s order by 1", query, columns=query.columns)
        return self._aliased(scope, sql("{}({})", prefix, query), _numbered(query.columns))

    def _aliased(self, scope, source, columns):
        alias = f"r{next(self._numbers)}"
        own = tuple(Sql((f"{alias}.{name}",), kind=c.kind, loose=c.loose) for name, c in columns)
        return sql("{} {}", source, alias), replace(scope, own=own)


def _numbered(columns):
    return [(f"c{at}", column) for at, column in enumerate(columns)]
