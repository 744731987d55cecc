"""Runs generated queries, and shrinks those whose answers differ."""

from collections import Counter
from dataclasses import dataclass, field, replace
from random import Random

from howdah.planner.optimizer import rule_summaries
from tests.fuzz.fragments import Sql
from tests.fuzz.queries import Queries, settled
from tests.fuzz.tables import random_table

QUERIES_PER_SEED = 50
_MOST_SHRINKING_RUNS = 400


@dataclass(frozen=True)
class Difference:
    tables: tuple
    query: Sql
    outcomes: dict
    """By who gave them. The first is taken to be right."""

    @property
    def symptom(self):
        """Who is wrong, and with which error. It must last while the case shrinks."""
        expected, *others = self.outcomes.values()
        return [(each != expected, (each.error or "")[:5]) for each in others]

    def __str__(self):
        scripts = [each.script() for each in self.tables if f"{each.name} " in str(self.query)]
        answers = [f"-- {name}: {each.error or each}" for name, each in self.outcomes.items()]
        return "\n".join([*scripts, f"{self.query};", *answers])


@dataclass
class Tally:
    compared: int = 0
    refused: int = 0
    """Queries for which the reference has an error, and so no rows to compare."""
    with_rows: int = 0
    fired: Counter = field(default_factory=Counter)

    def __str__(self):
        head = f"{self.compared} compared ({self.with_rows} with rows), {self.refused} refused"
        return "\n".join([head, *(f"{count:8} {rule}" for rule, count in self.fired.items())])


class Campaign:
    """Without `postgres`, the answers with the rules off are the reference."""

    def __init__(self, howdah, postgres=None):
        self._howdah = howdah
        self._postgres = postgres
        self._loaded = {}
        self.tally = Tally()

    def run(self, seed):
        """The differences among the queries of one seed, as small as they can be made."""
        random = Random(seed)
        tables = tuple(random_table(f"t{number}", random) for number in range(3))
        queries = Queries(random, tables)
        for _ in range(QUERIES_PER_SEED):
            query = queries.statement()
            before = _fired()
            outcomes = self._outcomes(tables, query)
            self._count(next(iter(outcomes.values())), before)
            if _differ(outcomes):
                yield self._shrunk(Difference(tables, query, outcomes))

    def _count(self, expected, fired_before):
        self.tally.refused += bool(expected.error)
        self.tally.compared += not expected.error
        self.tally.with_rows += bool(expected.rows)
        self.tally.fired.update({rule: n - fired_before[rule] for rule, n in _fired().items()})

    def _outcomes(self, tables, query):
        for table in tables:
            if self._loaded.get(table.name) != table:
                self._loaded[table.name] = table
                for engine in filter(None, [self._howdah, self._postgres]):
                    engine.load(table.script())
        outcomes = {"PostgreSQL": self._postgres.answer(str(query))} if self._postgres else {}
        for name, disabled in ("rules off", "all"), ("rules on", ""):
            if not outcomes or not next(iter(outcomes.values())).error:
                outcomes[name] = self._howdah.answer(str(query), disabled)
        return outcomes if query.ordered else {k: v.unordered() for k, v in outcomes.items()}

    def _shrunk(self, difference):
        tried = set()
        while len(tried) < _MOST_SHRINKING_RUNS:
            for candidate in _smaller(difference):
                if (key := (candidate.tables, str(candidate.query))) in tried:
                    continue
                tried.add(key)
                outcomes = self._outcomes(candidate.tables, candidate.query)
                candidate = replace(candidate, outcomes=outcomes)
                if _differ(candidate.outcomes) and candidate.symptom == difference.symptom:
                    difference = candidate
                    break
            else:
                break
        return difference


def _differ(outcomes):
    return len(set(outcomes.values())) > 1


def _smaller(difference):
    query, tables = difference.query, difference.tables
    nested = (settled(each) for each in query.pieces() if each.columns)
    for smaller in (*nested, *query.shrinks()):
        if len(str(smaller)) < len(str(query)):
            yield replace(difference, query=smaller)
    for at, table in enumerate(tables):
        for smaller in table.shrinks() if f"{table.name} " in str(query) else ():
            yield replace(difference, tables=(*tables[:at], smaller, *tables[at + 1 :]))


def _fired():
    return {each.name: each.fired for each in rule_summaries() if not each.essential}
