"""Random queries, shaped to meet each rule and each way of decorrelating. Each has one answer."""

import itertools
from dataclasses import replace
from typing import NamedTuple

from tests.fuzz import functions
from tests.fuzz.expressions import Expressions, Scope
from tests.fuzz.fragments import Sql, listed, optional, sql, value
from tests.fuzz.kinds import BOOL, INT, INTS, TEXT
from tests.fuzz.routines import random_routine
from tests.fuzz.tables import COLUMNS, SMALL_SIZES
from tests.fuzz.windows import Windows
from tests.fuzz.writes import random_write

_JOINS = (*["join"] * 4, *["left join"] * 3, "right join", "full join", "full join", "cross join")
_SET_OPERATORS = (
    *["union all"] * 4,
    *("union", "union", "intersect", "intersect all", "except", "except all"),
)
_GROUPINGS = (
    *["{0}"] * 8,
    *("rollup ({0})", "cube ({0})", "grouping sets (({0}), ())", "grouping sets ({0}, ({0}))"),
    "distinct rollup ({0}), rollup ({0})",
)
_LONGEST = (350, 500, 500, 1000)
"""A long query takes the time of many short ones, and seldom has a row left to compare."""


def settled(query):
    """`query` with the columns whose form is open put into one form."""
    if not any(each.loose for each in query.columns):
        return query
    items = (replace(each, parts=(f"c{at}",)).settled() for at, each in enumerate(query.columns))
    return sql("select {} from ({}) q", ", ".join(map(str, items)), query, ordered=query.ordered)


class View(NamedTuple):
    name: str
    query: Sql
    is_kept: bool
    """Whether Howdah makes it incremental."""


class _Summary(NamedTuple):
    """The parts of an incremental view that groups."""

    source: str
    keys: list
    calls: list


class Queries:
    def __init__(self, random, tables):
        self.random = random
        self.tables = tables
        self.views = []
        self.routines = []
        self.make = Expressions(random, self)
        self.chance = self.make.chance
        self.small_tables = [each for each in tables if len(each.rows) <= max(SMALL_SIZES)]
        self._numbers = itertools.count(1)
        self._large = [each for each in tables if each not in self.small_tables]
        self._summary = None

    def add_view(self, name):
        """Later queries may read it. It reads only small tables."""
        query = self._short(lambda: self.query(Scope(depth=self.random.choice([0, 0, 1]))))
        self.views.append(View(name, query, self.chance(0.5)))

    def add_summary(self, name):
        """An incremental view, which can answer some of the later queries on its tables."""

        tried = []

        def grouped():
            source, rows = self._from(Scope())
            source = (
                f" from {source} where {self.make.condition(rows) if self.chance(0.4) else 'true'}"
            )
            keys = [self.make.column(rows) for _ in range(self.random.randint(1, 3))]
            calls = [self.make.aggregate(rows, self.make.kind()).frozen() for _ in range(4)]
            tried.append(_Summary(source, keys, calls))
            rest = f"{source} group by {', '.join(map(str, keys))}"
            return self._select([*(each.loosened() for each in keys), *calls], rest)

        self.views.append(View(name, self._short(grouped), is_kept=True))
        self._summary = tried[-1]

    def add_routine(self, name, *, returns_set):
        self.routines.append(
            self._short(lambda: random_routine(name, self, returns_set=returns_set))
        )

    def write(self):
        return self._short(lambda: random_write(self, self.random.choice(self.small_tables)), 1500)

    def _short(self, make, longest=700):
        while len(str(made := make())) > longest or self._large_reads(made):
            pass
        return made

    def statement(self):
        longest = self.random.choice(_LONGEST)
        self.make.has_parameters = False
        write = self.write() if self.chance(0.05) else None
        self.make.has_parameters = not write and self.chance(0.2)
        if not write and self.chance(0.12):
            return self._digested(self._failing())
        reads = int(bool(self._large) and not write)
        depths = [0, 0, 1] if self._large else [0, 0, 1, 1, 1, 2, 2]
        while True:
            query = self.query(Scope(depth=self.random.choice(depths)))
            if len(str(query)) <= longest and self._large_reads(query) == reads:
                query = self._digested(settled(query))
                return sql("begin;\n{};\n{}", write, query, simpler=(query,)) if write else query

    def _digested(self, query):
        """To fetch every row of a table with copies would take far longer than to compute it."""
        if all(each.copies == 1 for each in self.tables):
            return query
        return sql("select count(*), sum(hashtext(q::text)) from ({}) q", query)

    def _large_reads(self, query):
        return sum(str(query).count(f"{each.name} r") for each in self._large)

    def _failing(self):
        """A query that may fail. SQL leaves open which rows reach a WHERE clause or a subquery, so
        what fails is in the outermost select list, which every row of the result must reach."""
        source, scope = self._table(Scope())
        source, scope = self._where(source, scope, [])
        item = self.make.failing(scope)
        match self.random.randrange(10):
            case 0 | 1:
                item = self.make.mistyped(scope)
            case 2 | 3:
                item = value(
                    item.kind, "case when {} then {} end", self.make.condition(scope), item
                )
            case 4:
                item = value(item.kind, "coalesce({}, {})", self.make.leaf(scope, item.kind), item)
            case 5:
                item = sql(
                    "count({}) filter (where {})", item, self.make.condition(scope), kind=INT
                )
            case 6:
                inner, rows = self._from_where(replace(scope.nested(), depth=-1))
                item = value(INT, "(select {}{})", rows.own[0], inner, fails=("21000",))
                item = replace(item, kind=rows.own[0].kind, simpler=())
        return settled(self._select([item], source))

    def query(self, scope, kinds=None):
        is_free, width = kinds is None, self.random.randint(1, 4)
        kinds = kinds or [self.make.kind() for _ in range(width)]
        shapes = {self._plain: 6, self._grouped: 6, self._windowed: 5, self._combined: 3}
        shapes |= {self._limited: 2, self._first_of_each: 1, self._top_of_each: 1}
        shapes |= {self._paired: 2, self._with: 3} if scope.depth > 0 else {}
        shapes |= {self._regrouped: 1} if self._summary and not scope.outer else {}
        shape = self.random.choices([*shapes], [*shapes.values()])[0]
        if shape == self._regrouped and is_free:
            kinds = [each.kind for each in self.random.sample(self._summary.calls, width)]
        return shape(scope, kinds)

    def scalar_subquery(self, scope, kind):
        inner = scope.nested()
        match self.random.randrange(7):
            case 0:
                query = self._limited(inner, [kind], count=1)
            case 1:
                source, inner = self._table(inner)
                key = self.make.leaf(replace(scope, computed=()), INT)
                item = self.make.of(inner, kind)
                query = self._select(
                    [item], sql(" from {} where {} = {}", source, inner.own[0], key)
                )
            case 2:
                rows = self.query(inner, [kind])
                guarded = "case when (select count(*) from ({}) g) = 1 then ({}) end"
                # As text, so that shrinking cannot change one copy and not the other.
                return self._valued(rows, guarded, str(rows), str(rows))
            case 3 if kind is TEXT:
                rows = self.query(inner, [self.random.choice([INT, TEXT])])
                return value(kind, "array(select * from ({}) e order by 1)::text", rows)
            case _:
                source, inner = self._from_where(inner)
                total = replace(inner, own=(), computed=(self.make.aggregate(inner, kind),))
                if total.computed[0].kind is not kind:
                    return self.make.leaf(scope, kind)
                item = self.make.of(replace(total, outer=()), kind, 1)
                is_bare = self.chance(0.6) or total.computed[0] not in item.pieces()
                query = self._select([total.computed[0] if is_bare else item], source)
        return self._valued(query, "({})", query)

    def subquery_test(self, scope):
        if self.chance(0.4):
            word = self.random.choice(["exists", "not exists"])
            return value(BOOL, "({} ({}))", word, self.query(scope.nested(), [INT]))
        kinds = [self.make.kind() for _ in range(self.random.choice([1, 1, 1, 2]))]
        operands = listed(self.make.of(scope, kind, 1) for kind in kinds)
        quantified = f"{self.make.comparison(*kinds)} {self.random.choice(['any', 'all'])}"
        word = self.random.choice(["in", "not in", quantified])
        return value(BOOL, "(({}) {} ({}))", operands, word, self.query(scope.nested(), kinds))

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
        both = [value(BOOL, "({} and {})", *map(self.make.fixed, (a, b))) for _ in range(2)]
        tested = self.random.choice([b, *theirs.own[:2]])
        join, condition = self.random.choice(
            [
                ("left join", value(BOOL, "({} is null)", tested)),
                ("join", value(BOOL, "({} or {})", *both)),
                ("join", value(BOOL, "({} is not null and {} is not null)", a, b)),
            ]
        )
        source = sql("{} {} {} on {} = {}", left, join, right, a, b)
        source, scope = self._where(
            source, replace(scope, own=ours.own + theirs.own, key=()), [condition]
        )
        return self._select(self._items(scope, kinds), source)

    def _grouped(self, scope, kinds):
        source, rows = self._from(scope)
        keys = [
            self.make.of(rows.plain(), self.make.kind(rows.own), 1).frozen()
            if not scope.outer and scope.depth <= 0 and self.chance(0.25)
            else self.make.column(rows)
            for _ in range(self.random.choice([0, 1, 1, 1, 2, 2, 3]))
        ]
        keys += [self.make.among(rows.own, each) for each in kinds[:1] if self.chance(0.4)]
        keys = [each for each in keys if any(str(column) in str(each) for column in rows.own)]
        fixed = [self.make.fixed(key) for key in keys[:1] if self.chance(0.25)]
        source, rows = self._where(source, rows, fixed)
        calls = [self.make.aggregate(rows, kind) for kind in [*kinds, INT]]
        names, form = ", ".join(map(str, keys)), self.random.choice(_GROUPINGS)
        if keys and form != "{0}":
            calls.append(Sql((f"grouping({names})",), kind=INT))
        groups = replace(rows, own=tuple(each.loosened() for each in keys), computed=tuple(calls))
        group_by = " group by " + (form.format(names) if keys else "()")
        having = optional(" having {}", self.make.condition(groups, 1)) if self.chance(0.2) else ""
        return self._select(self._items(groups, kinds), sql("{}{}{}", source, group_by, having))

    def _regrouped(self, scope, kinds):
        """The summary's rows and aggregates, by fewer keys and with more conditions on them."""
        source, keys, calls = self._summary
        test = self.make.condition(Scope(tuple(keys)), 1)
        kept = self.random.sample(keys, self.random.randint(0, len(keys)))
        groups = Scope(tuple(each.loosened() for each in kept), computed=tuple(calls))
        names = ", ".join(map(str, kept))
        group_by = self.random.choice(_GROUPINGS).format(names) if kept else "()"
        more = optional(" and {}", test) if self.chance(0.5) else ""
        shown = [*groups.own, *calls]
        items = [self.make.among(shown, kind) for kind in kinds]
        return self._select(items, sql("{}{} group by {}", source, more, group_by))

    def _windowed(self, scope, kinds):
        # A frame that is computed from its definition takes the square of the rows.
        source, scope = self._table(scope) if self._large else self._from(scope, 1)
        source, scope = self._where(source, scope, [])
        windows = Windows(self.make, scope)
        calls = [windows.call(kind) if self.chance(0.8) else Sql() for kind in kinds]
        items = [
            value(kind, "{}", call) if call.kind is kind else self.make.leaf(windows.scope, kind)
            for call, kind in zip(calls, kinds, strict=True)
        ]
        return self._select(items, source)

    def _top_of_each(self, scope, kinds):
        source, scope = self._from_where(scope)
        windows = Windows(self.make, scope)
        items = [self.make.leaf(windows.scope, kind) for kind in kinds]
        ranked = self._select([*items, windows.rank()], source)
        names = ", ".join(f"c{at}" for at in range(len(kinds)))
        test = f"c{len(kinds)} {self.random.choice(['= 1', '= 2', '<= 1', '<= 3', '< 3', '> 1'])}"
        return sql("select {} from ({}) k where {}", names, ranked, test, columns=tuple(items))

    def _first_of_each(self, scope, kinds):
        source, scope = self._from_where(scope)
        items = self._items(scope, kinds)
        key = self.make.column(scope)
        order = [key, self.make.column(scope), *(scope.key or range(1, len(items) + 1))]
        rest = sql("{} order by {}", source, self._order(order))
        query = self._select(items, rest, f"distinct on ({key}) ")
        return replace(query, columns=tuple(items)) if scope.key else query

    def _order(self, keys):
        return ", ".join(f"{each}{self.make.direction()}" for each in keys)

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
        places = self.random.sample(range(1, len(kinds) + 1), len(kinds))
        offset = f" offset {self.random.choice([1, 1, 3])}" * self.chance(0.3)
        if count is None and self.chance(0.15):
            ties = f"fetch first {self.random.randint(1, 4)} rows with ties"
            return sql(
                "{} order by {} {}", query, self._order(places[:1]), ties, columns=query.columns
            )
        limit = f"limit {count or self.random.choice([0, 1, 1, 2, 3, 10, 100, 'all'])}{offset}"
        columns = tuple(each.loosened() for each in query.columns)
        order = self._order(places)
        return sql("{} order by {} {}", query, order, limit, columns=columns, ordered=True)

    def _with(self, scope, kinds):
        name = f"w{next(self._numbers)}"
        if self.chance(0.35):
            body = self._recursion(scope, name)
            head = f"with recursive {name} as"
        else:
            body = self.query(replace(scope, depth=scope.depth - 1))
            head = f"with {name} as {self.random.choice(['', '', 'materialized'])}"
        shape = self.random.choice([self._plain, self._plain, self._grouped, self._paired])
        query = shape(replace(scope, ctes=(*scope.ctes, (name, body.columns))), kinds)
        return sql("{} ({}) {}", head, body, query, columns=query.columns, simpler=(query,))

    def _recursion(self, scope, name):
        """A count that carries a value along, or a walk over a table that has cycles."""
        start = sql("{}::int", self.make.leaf(scope, INT), kind=INT)
        table = self.random.choice(self.small_tables)
        edges = f"from {name} join {table.name} edge on edge.id = c0"
        match self.random.randrange(3):
            case 0:
                return self._select([start], f" union select edge.b::int {edges}")
            case 1:
                step = f" union all select edge.b::int, c1 || c0 {edges} where c0 <> all (c1)"
                return self._select([start, Sql(("array[]::int[]",), kind=INTS)], step)
        kind = self.make.kind()
        carried = Sql(("c1",), kind=kind).loosened()
        first, then = self.make.leaf(scope, kind), self.make.of(Scope((carried,)), kind, 1)
        operator = self.random.choice(["union", "union all"])
        step = sql(
            " {} select c0 + 1, {}::{} from {} where c0 < 3 and c0 > -3",
            *(operator, then, kind.type, name),
        )
        return self._select([start, sql("{}::{}", first, kind.type, kind=kind).loosened()], step)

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

    def _from(self, scope, most_joins=2):
        source, joined = self._source(scope)
        joins = self.random.choice([0, 0, 0, 1, 1, 1 if self._large else most_joins])
        for number in range(joins if scope.depth >= 0 else 0):
            join = self.random.choice(_JOINS)
            may_look_left = join in ("join", "left join")
            if may_look_left and self.chance(0.15):
                (right, added), link = self._function(joined.nested()), "true"
            elif may_look_left and scope.depth > 0 and self.chance(0.3):
                right, added = self._derived(joined.nested(), "lateral ")
                link = "true" if self.chance(0.7) else self.make.link(joined.own, added.own)
            else:
                right, added = self._source(scope)
                is_nested = scope.depth > 0 and join != "full join" and self.chance(0.12)
                link = (
                    self._through(joined, added)
                    if is_nested
                    else self._join_key(join, joined, added)
                )
            are_tables = not number and len(joined.own) == len(added.own) == len(COLUMNS)
            key = joined.key + added.key if joined.key and added.key else ()
            joined = replace(scope, own=joined.own + added.own, key=key)
            extra = optional(" and {}", self.make.condition(joined, 1)) if self.chance(0.3) else ""
            on = "" if join == "cross join" else sql(" on {}{}", link, extra)
            if on and are_tables and self.chance(0.15):
                shared = self.random.sample([*COLUMNS], self.random.randint(1, 2))
                on = f" using ({', '.join(shared)})"
            source = sql("{} {} {}{}", source, join, right, on, simpler=(source,))
        return source, joined

    def _through(self, left, right):
        """A subquery as the only link between two inputs."""
        if self.chance(0.3):
            both = replace(left, own=left.own + right.own)
            return value(BOOL, "(exists ({}))", self.query(both.nested(), [INT]))
        left, right = self.random.sample([left, right], 2)
        test = self.random.choice(["in ({})", "= (select c0 from ({}) q order by 1 limit 1)"])
        rows = self.query(left.nested(), [INT])
        return value(BOOL, f"({{}} {test})", self.make.among(right.own, INT), rows)

    def _join_key(self, join, left, right):
        if join != "full join":
            return self.make.link(left.own, right.own)
        # PostgreSQL has no other way to run it.
        kind = self.make.kind(left.own, right.own)
        a, b = self.make.among(left.own, kind), self.make.among(right.own, kind)
        return f"{a} = {b}" if a in left.own and b in right.own else "false"

    def _source(self, scope):
        if scope.ctes and self.chance(0.75):
            name, columns = self.random.choice(scope.ctes)
            return self._aliased(scope, name, _numbered(columns))
        if self.views and self.chance(0.08):
            name, query, _ = self.random.choice(self.views)
            source = Sql((name,), simpler=(sql("({})", query),))
            return self._aliased(scope, source, _numbered(query.columns))
        if scope.depth > 0 and self.chance(0.3):
            source, inner = self._derived(replace(scope, own=(), key=(), depth=scope.depth - 1))
            return source, replace(scope, own=inner.own, key=())
        return self._table(scope)

    def _table(self, scope):
        return self.read(self.random.choice(self.tables), scope)

    def read(self, table, scope):
        columns = [(name, Sql(kind=kind)) for name, kind in COLUMNS.items()]
        source, scope = self._aliased(scope, table.name, columns)
        return source, replace(scope, key=scope.own[:1] if table.has_key else ())

    def _function(self, scope):
        if (own := [each for each in self.routines if each.returns_set]) and self.chance(0.25):
            routine = self.random.choice(own)
            call = routine.call(self.make.leaf(scope, each) for each in routine.parameters)
            return self._aliased(scope, call, _numbered(routine.results))
        call = self.random.choice(functions.SETS)
        template, kinds = call.spelled(self.random)
        arguments = (self.make.leaf(scope, each).settled() for each in kinds)
        columns = _numbered(Sql(kind=each) for each in call.results)
        source, scope = self._aliased(scope, sql(template, *arguments), columns)
        return sql("{} ({})", source, ", ".join(name for name, _ in columns)), scope

    def _derived(self, scope, prefix=""):
        if self.chance(0.15 if scope.outer else 0.05):
            kinds = [self.make.kind(), INT]
            rows = [self._items(replace(scope, depth=0), kinds) for _ in range(2)]
            columns = [a if a.loose else b for a, b in zip(*rows, strict=True)]
            template = "{}(select * from (values ({}), ({})) v (c0, c1))"
            return self._aliased(
                scope, sql(template, prefix, *map(listed, rows)), _numbered(columns)
            )
        if scope.outer and self.chance(0.1):
            stop = self.make.leaf(scope, INT)
            series = sql("{}(select generate_series(1, ({})::int % 4) as c0)", prefix, stop)
            return self._aliased(scope, series, _numbered([Sql(kind=INT)]))
        query = self.query(scope)
        if self.chance(0.1):
            query = sql("select * from ({}) s order by 1", query, columns=query.columns)
        return self._aliased(scope, sql("{}({})", prefix, query), _numbered(query.columns))

    def _aliased(self, scope, source, columns):
        alias = f"r{next(self._numbers)}"
        own = tuple(Sql((f"{alias}.{name}",), kind=c.kind, loose=c.loose) for name, c in columns)
        return sql("{} {}", source, alias), replace(scope, own=own, key=())


def _numbered(columns):
    return [(f"c{at}", column) for at, column in enumerate(columns)]
