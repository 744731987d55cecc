"""Random functions in SQL and PL/pgSQL, some of which the planner can put into a query."""

from dataclasses import dataclass

from tests.fuzz.expressions import Scope
from tests.fuzz.fragments import Sql, listed, sql
from tests.fuzz.kinds import CASELESS, INT, SWEDISH

_PROGRAMS = (
    "begin if {test} then return {a}; end if; return {b}; end",
    "declare y {type} := {a}; begin if not {test} then y := {b}; end if; return y; end",
    "declare y {type}; begin if {test} then y := {a}; elsif x1 is null then return {b}; end if; "
    "return y; end",
    "declare y {type}; begin for k in 1..2 loop y := {a}; exit when {test}; y := {b}; end loop; "
    "return y; end",
)


@dataclass(frozen=True)
class Routine:
    name: str
    parameters: tuple
    results: tuple
    """The columns of its set, or else its one value."""
    returns_set: bool
    definition: str

    def __str__(self):
        return self.definition

    def call(self, arguments):
        cast = (sql("{}::{}", each.settled(), _type(each.kind)) for each in arguments)
        return sql("{}({})", self.name, listed(cast))


def random_routine(name, queries, *, returns_set):
    make, random = queries.make, queries.random
    parameters = tuple(Sql((f"x{at}",), kind=_kind(make)) for at in range(2))
    kind = random.choice([parameters[0].kind, _kind(make)])
    language, returns, results = "sql", _type(kind), (Sql(kind=kind),)
    if returns_set:
        query = queries.query(Scope(outer=parameters), [kind, INT])
        body = f"select c0::{returns}, c1::bigint from ({query}) q"
        returns, results = f"table (c0 {returns}, c1 bigint)", query.columns
    elif make.chance(0.5):
        value = make.of(Scope(parameters, depth=make.chance(0.2)), kind, 3)
        body = f"select {value.settled()}::{returns}"
    else:
        scope, language = Scope(parameters), "plpgsql"
        a, b = (f"{make.of(scope, kind)}::{returns}" for _ in range(2))
        # PL/pgSQL ends the condition of an IF at the first THEN outside brackets.
        test = f"({make.condition(scope, 1)})"
        body = random.choice(_PROGRAMS).format(type=returns, a=a, b=b, test=test)
    head = f"{name}({', '.join(f'{each} {_type(each.kind)}' for each in parameters)})"
    traits = random.choice(["stable", "stable", "stable strict", "volatile"])
    definition = f"create function {head} returns {returns} language {language} {traits}"
    kinds = tuple(each.kind for each in parameters)
    return Routine(name, kinds, results, returns_set, f"{definition} as $body${body}$body$")


def _kind(make):
    """The collation of one argument would become that of all, and some calls refuse it."""
    while (kind := make.kind()) in (SWEDISH, CASELESS):
        pass
    return kind


def _type(kind):
    return "bigint" if kind is INT else kind.type
