"""Random tables, with the values that rewrites get wrong: NULLs, duplicates, 1.0 beside 1.00."""

from dataclasses import dataclass, replace

from tests.fuzz.fragments import Kind

VALUES = {
    Kind.INT: ["0", "1", "1", "2", "2", "3", "-1"],
    Kind.NUMERIC: ["0", "1", "1.0", "1.00", "2.5", "2.50", "-1.5", "2"],
    # Sums of these are exact, in any order.
    Kind.FLOAT: ["0", "-0", "1", "0.5", "2.5", "-1"],
    Kind.TEXT: ["", "a", "a", "b", "ab", "B"],
    Kind.INTERVAL: ["0", "1 day", "24 hours", "12 hours", "2 days"],
    Kind.BOOL: ["true", "false"],
}
_DECLARED = {
    Kind.INT: ["int", "int", "int", "smallint", "bigint"],
    Kind.NUMERIC: ["numeric", "numeric", "numeric(6,2)"],
    Kind.FLOAT: ["float8"],
    Kind.TEXT: ["text", "varchar(5)"],
    Kind.INTERVAL: ["interval"],
    Kind.BOOL: ["bool"],
}
_COLUMNS = {"a": Kind.INT, "b": Kind.INT, "n": Kind.NUMERIC, "f": Kind.FLOAT, "s": Kind.TEXT}
_SIZES = [0, 1, 3, 5, 6, 8, 8, 12]


@dataclass(frozen=True)
class Table:
    name: str
    definition: str
    rows: tuple

    columns = (("id", Kind.INT), *_COLUMNS.items(), ("i", Kind.INTERVAL), ("p", Kind.BOOL))
    """The `id` of each row differs, unless it is NULL."""

    def script(self):
        create = f"drop table if exists {self.name}; create table {self.name} ({self.definition});"
        if not self.rows:
            return create
        return f"{create} insert into {self.name} values {', '.join(self.rows)};"

    def shrinks(self):
        for at in range(len(self.rows)):
            yield replace(self, rows=self.rows[:at] + self.rows[at + 1 :])


def random_table(name, random):
    key = random.choice(["primary key", "primary key", "unique", ""])
    others = [(column, kind, random.random() < 0.2) for column, kind in Table.columns[1:]]
    definitions = [
        f"{column} {random.choice(_DECLARED[kind])}{' not null' * required}"
        for column, kind, required in others
    ]

    def cell(text, required):
        return f"'{text}'" if required or random.random() > 0.2 else "null"

    def row(id):
        cells = [cell(random.choice(VALUES[kind]), required) for _, kind, required in others]
        return f"({', '.join([cell(id, key == 'primary key'), *cells])})"

    rows = tuple(map(row, range(random.choice(_SIZES))))
    return Table(name, ", ".join([f"id int {key}", *definitions]), rows)
