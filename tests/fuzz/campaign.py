"""Runs generated queries in every mode, and shrinks those whose answers differ."""

import re
import time
from collections import Counter
from dataclasses import dataclass, field, replace

from howdah.planner.optimizer import rule_summaries
from tests.fuzz.databases import Database
from tests.fuzz.engines import TIMED_OUT, Refused
from tests.fuzz.fragments import Sql
from tests.fuzz.kinds import DEFINITIONS
from tests.fuzz.modes import MODES
from tests.fuzz.queries import settled

_SHRINKING_SECONDS = 20
_MOST_ROWS = 5000
"""A longer answer takes the time of a hundred queries."""
_ROWS_SHOWN = 6
_NO_PLAN = ("could not implement recursive UNION", "FULL JOIN is only supported with")
"""PostgreSQL says so of types that it cannot hash. The modes are then compared with each other."""


@dataclass(frozen=True)
class Difference:
    database: Database
    query: Sql
    outcomes: dict
    """By who gave them. The first is taken to be right."""

    @property
    def wrong(self):
        expected, *_ = self.outcomes.values()
        return [who for who, it in self.outcomes.items() if not _agree(expected, it, self.query)]

    @property
    def symptom(self):
        """Who is wrong, and with which error. It must last while the case shrinks."""
        expected, *_ = self.outcomes.values()
        return expected.state, [(who, self.outcomes[who].state) for who in self.wrong]

    def __str__(self):
        database, _ = self.database.cut_to(self.query)
        statements = [
            *database.definitions(keeps_views=True),
            *map(str, database.writes),
            *self.query.statements(),
        ]
        statements[:0] = [text for name, text in DEFINITIONS.items() if name in str(statements)]
        statements[:0] = [f"set timezone = '{database.zone}'"] * (database.zone != "UTC")
        expected, *_ = self.outcomes.values()
        wrong = self.outcomes[self.wrong[0]]
        answers = (
            f"-- {who}: {_described(it, expected if who in self.wrong else wrong)}"
            for who, it in self.outcomes.items()
        )
        return "\n".join([*(f"{each};" for each in statements), *answers])


@dataclass
class Tally:
    queries: Counter = field(default_factory=Counter)
    """By what the reference made of them: `rows`, `no rows`, `too large`, or a SQLSTATE."""
    fired: Counter = field(default_factory=Counter)
    seconds: Counter = field(default_factory=Counter)

    def add(self, other):
        for name, counts in vars(other).items():
            getattr(self, name).update(counts)

    def __str__(self):
        return "\n".join(
            f"{name.capitalize()}: " + ", ".join(f"{k} {n:.0f}" for k, n in counts.most_common())
            for name, counts in vars(self).items()
        )


class Campaign:
    """`announce` is told of each query before Howdah runs it, in case that ends the process."""

    def __init__(self, howdah, postgres=None, modes=MODES, announce=lambda mode, query: None):
        self._howdah = howdah
        self._postgres = postgres
        self._modes = modes
        self._announce = announce
        self.tally = Tally()

    def run(self, database, queries):
        """The differences among the answers to `queries`."""
        before = _fired()
        answers = self._answers(database, queries, self._modes)
        self.tally.fired.update({rule: n - before[rule] for rule, n in _fired().items()})
        for outcomes in answers:
            self.tally.queries[_class_of(next(iter(outcomes.values())))] += 1
        differences = (Difference(database, *each) for each in zip(queries, answers, strict=True))
        return [each for each in differences if each.wrong]

    def _answers(self, database, queries, modes):
        answers = [{} for _ in queries]

        def ask(engine, name):
            start = time.monotonic()
            for query, outcomes in zip(queries, answers, strict=True):
                if not any(_class_of(each) == "too large" for each in [*outcomes.values()][:1]):
                    self._announce(name, query)
                    outcomes[name] = engine.answer(query)
            self.tally.seconds[name] += time.monotonic() - start

        if self._postgres:
            self._postgres.load(database)
            ask(self._postgres, "PostgreSQL")
            for outcomes in answers:
                if outcomes["PostgreSQL"].message.startswith(_NO_PLAN):
                    outcomes.clear()
        self._howdah.load(database)
        for mode in modes:
            with self._howdah.running_in(mode):
                ask(self._howdah, mode.name)
        return answers

    def shrunk(self, difference):
        """As small as it can be made in a short time."""
        tried, deadline = set(), time.monotonic() + _SHRINKING_SECONDS
        tally, self.tally = self.tally, Tally()
        needed = [next(iter(difference.outcomes)), *difference.wrong]
        modes = [each for each in self._modes if each.name in needed]
        candidates = _smaller(difference)
        while time.monotonic() < deadline and (candidate := next(candidates, None)):
            database, query = candidate
            if (key := (database, str(query))) in tried:
                continue
            tried.add(key)
            try:
                [outcomes] = self._answers(database, [query], modes)
            except Refused:  # The change broke a view or an update.
                continue
            if Difference(database, query, outcomes).symptom == difference.symptom:
                difference = Difference(database, query, difference.outcomes | outcomes)
                candidates = _smaller(difference)
        [outcomes] = self._answers(difference.database, [difference.query], self._modes)
        self.tally = tally
        again = replace(difference, outcomes=outcomes)
        return again if again.wrong else difference


def _class_of(outcome):
    if outcome.state == TIMED_OUT or len(outcome.rows) > _MOST_ROWS:
        return "too large"
    return outcome.state or ("rows" if any(outcome.rows) else "no rows")


def _agree(expected, got, query):
    if got.state == "XX000":
        return False
    if expected.state and got.state and expected.state != got.state:
        # Where rows fail in different ways, any of them may be the first.
        possible = tuple(state for each in query.pieces() for state in each.fails)
        return expected.state.startswith(possible) and got.state.startswith(possible)
    return (expected.types, expected.rows, expected.state) == (got.types, got.rows, got.state)


def _described(outcome, other):
    if outcome.state:
        return f"ERROR {outcome.state} {outcome.message}"
    if not other.state and outcome.types != other.types:
        return f"types {outcome.types}"
    own = list((Counter(outcome.rows) - Counter(other.rows)).elements())
    if len(outcome.rows) <= _ROWS_SHOWN or not own:
        return f"{len(outcome.rows)} rows {list(outcome.rows[:_ROWS_SHOWN])}"
    return f"{len(outcome.rows)} rows, of which these differ: {own[:_ROWS_SHOWN]}"


def _smaller(difference):
    """Databases with queries. A change of tables costs a load, so the query shrinks before rows."""
    query, whole = difference.query, difference.database
    nested = (settled(each) for each in query.pieces() if each.columns)
    for smaller in (*nested, *query.shrinks()):
        if len(str(smaller)) < len(str(query)) or _views_in(smaller) < _views_in(query):
            yield whole, smaller
    for at in range(len(whole.writes)):
        yield replace(whole, writes=whole.writes[:at] + whole.writes[at + 1 :]), query
    database, words = whole.cut_to(query)
    if any(each.is_kept for each in database.views):
        yield (
            replace(database, views=tuple(it._replace(is_kept=False) for it in database.views)),
            query,
        )
    tables = database.tables
    for extra in (), ("id", "a", "b"):
        cut = (it if extra else replace(it, changes=(), split_by="", bounds=()) for it in tables)
        narrow = tuple(each.with_only({*words, *extra}) for each in cut)
        if narrow != tables:
            yield replace(database, tables=narrow), query
    for at, table in enumerate(tables):
        for smaller in table.shrinks():
            yield replace(database, tables=(*tables[:at], smaller, *tables[at + 1 :])), query
    if database.zone != "UTC":
        yield replace(database, zone="UTC"), query


def _views_in(query):
    return max(re.findall(r"\bv\d+ r", str(query)), default="")


def _fired():
    return {each.name: each.fired for each in rule_summaries() if not each.essential}
