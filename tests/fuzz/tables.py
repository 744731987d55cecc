"""Random tables: of several segments, with deleted and updated rows, and a column of each kind."""

from dataclasses import dataclass, replace

from tests.fuzz.kinds import INT, KINDS, quoted

COLUMNS = {"id": INT, "b": INT, **KINDS}
"""The `id` of each row differs, unless it is NULL."""

SMALL_SIZES = (0, 1, 4, 8, 8, 12, 12, 20, 20, 30)
MOST_WRITTEN_OUT = 500
"""A larger table has copies of so many rows, each with an `id` of its own."""

_HASHED = ("id", "a", "b", "big", "s", "ch", "bin", "p", "d", "tm", "tz", "u", "ip", "ints")
_WEIGHTED = [name for name, kind in COLUMNS.items() for _ in range(kind.weight)]


@dataclass(frozen=True)
class Table:
    name: str
    columns: tuple
    """Pairs of a name and the rest of its definition."""
    rows: tuple
    segments: int
    """How many files the rows are spread over. As many rows again as one has stay in the log."""
    changes: tuple
    split_by: str = ""
    bounds: tuple = ()
    """Those of its partitions."""
    copies: int = 1

    @property
    def has_key(self):
        return "primary key" in dict(self.columns).get("id", "")

    def statements(self):
        split = f" partition by {self.split_by}" * bool(self.split_by)
        yield f"create table {self.name} ({', '.join(map(' '.join, self.columns))}){split}"
        for at, bound in enumerate(self.bounds):
            yield f"create table {self.name}_{at} partition of {self.name} {bound}"
        size = max(1, -(-len(self.rows) // (self.segments + 1)))
        for number, start in enumerate(range(0, len(self.rows), size)):
            rows = ", ".join(f"({', '.join(each)})" for each in self.rows[start : start + size])
            yield f"insert into {self.name} values {rows}"
            if number < self.segments:
                yield f"vacuum {self.name}"
        if self.copies > 1:
            names = [name for name, _ in self.columns]
            copied = ", ".join([f"id + {MOST_WRITTEN_OUT} * copy", *names[1:]])
            series = f"generate_series(1, {self.copies - 1}) copy"
            yield f"insert into {self.name} select {copied} from {self.name}, {series}"
        yield from self.changes

    def with_only(self, names):
        kept = [at for at, (name, _) in enumerate(self.columns) if name in names] or [0]
        rows = tuple(tuple(row[at] for at in kept) for row in self.rows)
        return replace(self, columns=tuple(self.columns[at] for at in kept), rows=rows)

    def shrinks(self):
        if self.copies > 1:
            yield replace(self, copies=1)
        for at in range(len(self.changes)):
            yield replace(self, changes=self.changes[:at] + self.changes[at + 1 :])
        if self.split_by:
            yield replace(self, split_by="", bounds=())
        if self.segments:
            yield replace(self, segments=0)
        count = len(self.rows)
        while count:
            for at in range(0, len(self.rows), count):
                yield replace(self, rows=self.rows[:at] + self.rows[at + count :])
            count //= 2


def random_table(name, size, random):
    size, copies = min(size, MOST_WRITTEN_OUT), max(1, size // MOST_WRITTEN_OUT)
    key = random.choice(["primary key", "primary key", "primary key", "unique", ""])
    ids = [str(id) if key == "primary key" or random.random() > 0.1 else None for id in range(size)]
    columns, cells = [("id", f"int {key}".strip())], [ids]
    for column, kind in list(COLUMNS.items())[1:]:
        nulls = random.choice([0, 0, 0.1, 0.2, 0.2, 0.6])
        required = " not null" * (not nulls and random.random() < 0.6)
        columns.append((column, random.choice(kind.declared or [kind.type]) + required))
        cells.append(_values(kind, size, nulls, random))
    rows = tuple(tuple(map(quoted, row)) for row in zip(*cells, strict=True))
    divided = ("id" if key else random.choice(_WEIGHTED)) if random.random() < 0.3 else None
    split = _partitioning(divided, random) if divided else ("", ())
    changes = tuple(each for each in _changes(name, divided, random) if random.random() < 0.6)
    return Table(
        name, tuple(columns), rows, random.choice([0, 1, 2, 2, 3]), changes, *split, copies
    )


def _partitioning(column, random):
    """Every value has a partition."""
    edge = quoted(random.choice(COLUMNS[column].edges))
    match random.choice(["hash" if column in _HASHED else "list", "list", "range", "range"]):
        case "hash" as method:
            bounds = [f"for values with (modulus 4, remainder {each})" for each in range(4)]
        case "list" as method:
            bounds = [f"for values in ({edge})", "for values in (null)", "default"]
        case method:
            halves = [f"from (minvalue) to ({edge})", f"from ({edge}) to (maxvalue)"]
            kept = random.sample(halves, random.randint(1, 2))
            bounds = [*(f"for values {each}" for each in kept), "default"]
    return f"{method} ({column})", tuple(bounds)


def _changes(table, divided, random):
    """One column is made anew, so that the older segments lack it."""
    name = random.choice([each for each in _WEIGHTED if each not in ("id", divided)])
    added = f"{name} {COLUMNS[name].type} default {quoted(random.choice(COLUMNS[name].edges))}"
    if random.random() < 0.3:
        yield f"alter table {table} drop {name}, add {added}"
    for _ in range(3):
        keys = dict.fromkeys(random.choices(_WEIGHTED, k=random.choice([1, 1, 1, 2])))
        yield f"create index on {table} ({', '.join(keys)})"
    yield f"delete from {table} where id % 7 = {random.randrange(7)}"
    yield f"update {table} set b = coalesce(a, 9) + 1 where id % 19 = {random.randrange(19)}"


def _values(kind, count, nulls, random):
    """Columns differ in which edges they have, as their storage and their code depend on that."""
    edges = random.sample(kind.edges, min(len(kind.edges), random.choice([2, 4, 7, 30])))
    shares = [0, 0, 0.3] if count <= max(SMALL_SIZES) else [0, 0.5, 0.95, 1]
    ordinary = random.choice(shares) if kind.draw else 0

    def one():
        if random.random() < nulls:
            return None
        return kind.draw(random) if random.random() < ordinary else random.choice(edges)

    values = [one() for _ in range(count)]
    # In runs, so that each segment has bounds and a dictionary of its own.
    return sorted(values, key=str) if random.random() < 0.25 else values
