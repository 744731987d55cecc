"""Pieces of SQL that know their type, and what simpler pieces could take their place."""

from dataclasses import dataclass, replace
from enum import StrEnum


class Kind(StrEnum):
    INT = "int"
    NUMERIC = "numeric"
    FLOAT = "float8"
    TEXT = "text"
    INTERVAL = "interval"
    BOOL = "bool"

    @property
    def has_forms(self):
        """Equal values can print differently, as 1.0 and 1.00 do, or 0 and -0."""
        return self in (Kind.NUMERIC, Kind.FLOAT, Kind.INTERVAL)


@dataclass(frozen=True)
class Sql:
    parts: tuple = ()
    simpler: tuple = ()
    kind: Kind | None = None
    loose: bool = False
    """SQL fixes its value but not its form: it is, say, the least of 1.0 and 1.00."""
    columns: tuple = ()
    """For a query, the expressions of its columns, which are named c0, c1 and so on."""
    ordered: bool = False
    """For a query, whether it fixes the order of its rows."""

    def __str__(self):
        return "".join(map(str, self.parts))

    def loosened(self):
        return replace(self, loose=self.kind.has_forms)

    def pieces(self):
        yield self
        for part in self.parts:
            if isinstance(part, Sql):
                yield from part.pieces()

    def shrinks(self):
        """Each text that differs from this one by one simpler piece, the largest changes first."""
        yield from self.simpler
        for at, part in enumerate(self.parts):
            for smaller in part.shrinks() if isinstance(part, Sql) else ():
                yield replace(self, parts=(*self.parts[:at], smaller, *self.parts[at + 1 :]))


def sql(template, *arguments, **properties):
    """`template` with `arguments` in place of its `{}`s."""
    texts = template.split("{}")
    parts = [part for pair in zip(texts, arguments, strict=False) for part in pair]
    return Sql((*parts, texts[-1]), **properties)


def value(kind, template, *arguments):
    """An expression, which can shrink to an argument of its own type or to NULL."""
    typed = [each for each in arguments if isinstance(each, Sql) and each.kind]
    loose = kind.has_forms and any(each.loose for each in typed)
    simpler = (*(each for each in typed if each.kind is kind), Sql((f"null::{kind}",), kind=kind))
    return sql(template, *arguments, kind=kind, loose=loose, simpler=simpler)


def optional(template, *arguments):
    return sql(template, *arguments, simpler=(Sql(),))


def listed(items, separator=", "):
    items = list(items)
    return sql(separator.join(["{}"] * len(items)), *items)
