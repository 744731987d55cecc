"""Random tables: of several segments, with deleted and updated rows, and a column of each kind."""

from dataclasses import dataclass, replace

from tests.fuzz.kinds import INT, KINDS, quoted

COLUMNS = {"id": INT, "b": INT, **KINDS}
"""The `id` of each row differs, unless it is NULL."""

SMALL_SIZES = (0, 1, 4, 8, 8, 12, 12, 20, 20, 30)


@dataclass(frozen=True)
class Table:
    name: str
    columns: tuple
    """Pairs of a name and the rest of its definition."""
    rows: tuple
    segments: int
    """How many files the rows are spread over. As many rows again as one has stay in the log."""
    changes: tuple

    @property
    def has_key(self):
        return "primary key" in dict(self.columns).get("id", "")

    def statements(self):
        yield f"create table {self.name} ({', '.join(map(' '.join, self.columns))})"
        size = max(1, -(-len(self.rows) // (self.segments + 1)))
        for number, start in enumerate(range(0, len(self.rows), size)):
            rows = ", ".join(f"({', '.join(each)})" for each in self.rows[start : start + size])
            yield f"insert into {self.name} values {rows}"
            if number < self.segments:
                yield f"vacuum {self.name}"
        yield from self.changes

    def with_only(self, names):
        kept = [at for at, (name, _) in enumerate(self.columns) if name in names] or [0]
        rows = tuple(tuple(row[at] for at in kept) for row in self.rows)
        return replace(self, columns=tuple(self.columns[at] for at in kept), rows=rows)

    def shrinks(self):
        if self.changes:
            yield replace(self, changes=())
        if self.segments:
            yield replace(self, segments=0)
        count = len(self.rows)
        while count:
            for at in range(0, len(self.rows), count):
                yield replace(self, rows=self.rows[:at] + self.rows[at + count :])
            count //= 2


def random_table(name, size, random):
    key = random.choice(["primary key", "primary key", "primary key", "unique", ""])
    ids = [str(id) if key == "primary key" or random.random() > 0.1 else None for id in range(size)]
    columns, cells = [("id", f"int {key}".strip())], [ids]
    for column, kind in list(COLUMNS.items())[1:]:
        nulls = random.choice([0, 0, 0.1, 0.2, 0.2, 0.6])
        required = " not null" * (not nulls and random.random() < 0.6)
        columns.append((column, random.choice(kind.declared or [kind.type]) + required))
        cells.append(_values(kind, size, nulls, random))
    rows = tuple(tuple(map(quoted, row)) for row in zip(*cells, strict=True))
    changes = (
        f"delete from {name} where id % 7 = {random.randrange(7)}",
        f"update {name} set b = coalesce(a, 9) + 1 where id % 19 = {random.randrange(19)}",
    )
    chosen = tuple(each for each in changes if random.random() < 0.6)
    return Table(name, tuple(columns), rows, random.choice([0, 1, 2, 2, 3]), chosen)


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
