"""A random database, with the queries that are put to it."""

import re
from dataclasses import dataclass, replace
from random import Random

from tests.fuzz.queries import Queries
from tests.fuzz.tables import MOST_WRITTEN_OUT, SMALL_SIZES, random_table

QUERIES_PER_SEED = 250
_ZONES = ("UTC", "UTC", "America/New_York", "Asia/Kolkata", "Australia/Lord_Howe")


@dataclass(frozen=True)
class Database:
    zone: str = "UTC"
    tables: tuple = ()
    views: tuple = ()
    routines: tuple = ()
    writes: tuple = ()
    """They are committed once the views exist. One that fails changes nothing."""

    def definitions(self, *, keeps_views):
        """PostgreSQL has no incremental views, so it gets plain ones."""
        for table in self.tables:
            yield from table.statements()
        for view in self.views:
            kind = "incremental materialized view" if view.is_kept and keeps_views else "view"
            yield f"create {kind} {view.name} as {view.query}"
        yield from (each.definition for each in self.routines)

    def cut_to(self, query):
        """With only what `query` and the writes need, and the words of all their SQL."""
        words = _words(query, *self.writes)
        routines, views = [], []
        for routine in reversed(self.routines):
            if routine.name in words:
                words |= _words(routine.definition)
                routines.insert(0, routine)
        for view in reversed(self.views):
            if view.name in words or (view.is_kept and _aliases(view.query) & _aliases(query)):
                words |= _words(view.query)
                views.insert(0, view)
        tables = tuple(each for each in self.tables if each.name in words)
        return replace(self, tables=tables, views=tuple(views), routines=tuple(routines)), words


def generate(seed, count=QUERIES_PER_SEED, large_rows=MOST_WRITTEN_OUT):
    """Every fourth seed has a large table, or every seed if that has copied rows. Each query then
    reads it once."""
    random = Random(seed)
    sizes = [random.choice(SMALL_SIZES), random.choice(SMALL_SIZES[2:])]
    has_large = seed % 4 == 3 or large_rows > MOST_WRITTEN_OUT
    sizes.append(large_rows if has_large else random.choice(SMALL_SIZES[2:]))
    tables = tuple(random_table(f"t{at}", size, random) for at, size in enumerate(sizes))
    queries = Queries(random, tables)
    for number in range(3):
        queries.add_view(f"v{number}")
    queries.add_summary("v3")
    for number in range(6):
        queries.add_routine(f"f{number}", returns_set=number == 5)
    writes = tuple(queries.write() for _ in range(3))
    objects = tuple(queries.views), tuple(queries.routines)
    database = Database(random.choice(_ZONES), tables, *objects, writes)
    return database, [queries.statement() for _ in range(count)]


def _words(*pieces):
    return {word for each in pieces for word in re.findall(r"\w+", str(each))}


def _aliases(query):
    """A query that a view may answer has that view's aliases."""
    return set(re.findall(r"\br\d+\b", str(query)))
