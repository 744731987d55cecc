"""Random writes to small tables. What each leaves does not depend on the order of rows."""

from dataclasses import replace

from tests.fuzz.expressions import Scope
from tests.fuzz.fragments import listed, sql
from tests.fuzz.kinds import INT
from tests.fuzz.tables import COLUMNS

_FAILS = ("22", "23")
"""A value may not fit its column."""


def random_write(queries, table):
    """It returns some columns, and keeps the values of `id` apart."""
    make, random = queries.make, queries.random
    target, rows = queries.read(table, Scope(depth=int(make.chance(0.3))))
    alias = str(rows.own[0]).partition(".")[0]
    other = random.choice([each for each in queries.small_tables if each.has_key] or [None])
    source, joined = queries.read(other, rows) if other else ("", rows)
    both = replace(rows, own=rows.own + joined.own)
    link = f"{joined.own[0]} = {make.among(rows.own, INT)}"

    def assigned(scope):
        names = dict.fromkeys(_name(make.column(rows)) for _ in range(2))
        names = [each for each in names if each != "id"] or ["b"]
        return listed(sql("{} = {}", it, _storable(make, scope, COLUMNS[it])) for it in names)

    def copied(scope):
        id = f"{scope.own[0]} + {random.choice([0, 3, 30])}"
        is_unique = dict(table.columns)["id"] != "int"
        return ", ".join([id if is_unique else "null", *map(str, scope.own[1:])])

    into = f"{table.name} as {alias} ({', '.join(COLUMNS)})"
    match random.randrange(7 if other else 3):
        case 0:
            write = sql("delete from {} where {}", target, make.condition(rows))
        case 1:
            write = sql("update {} set {} where {}", target, assigned(rows), make.condition(rows))
        case 2 | 3:
            own, old = queries.read(table, Scope())
            action = "do nothing"
            if table.has_key and make.chance(0.7):
                new = tuple(replace(it, parts=(f"excluded.{_name(it)}",)) for it in rows.own)
                met = Scope(rows.own + new)
                action = sql("(id) do update set {} where {}", assigned(met), make.condition(met))
            template = "insert into {} select {} from {} where {} on conflict {}"
            write = sql(template, into, copied(old), own, make.condition(old, 1), action)
        case 4:
            template = "update {} set {} from {} where {} and {}"
            write = sql(template, target, assigned(both), source, link, make.condition(both, 1))
        case 5:
            template = "delete from {} using {} where {} and {}"
            write = sql(template, target, source, link, make.condition(both, 1))
        case _:
            write = sql(
                "merge into {} using {} on {} when matched and {} then delete when matched "
                "then update set {} when not matched by source and {} then update set {}",
                *(target, source, link, make.condition(both, 1), assigned(both)),
                *(make.condition(rows, 1), assigned(rows)),
            )
    versions = (random.choice([alias, "old", "new"]) for _ in range(3))
    returned = ", ".join(f"{each}.{_name(make.column(rows))}" for each in versions)
    return sql("{} returning {}", write, returned, fails=_FAILS)


def _name(column):
    return str(column).partition(".")[2]


def _storable(make, scope, kind):
    """Integers stay small, so that arithmetic on them cannot overflow later."""
    if kind is INT:
        return sql("{} % 50", make.of(scope, kind))
    return make.leaf(scope, kind) if kind.normal_form else make.of(scope, kind).settled()
