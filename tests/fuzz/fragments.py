"""Pieces of SQL that know their type, and what simpler pieces could take their place."""

import re
from dataclasses import dataclass, replace
from functools import cached_property

from tests.fuzz.kinds import Kind

_PARAMETER = re.compile(r"«([^¦]*)¦([^¦]*)¦([^»]*)»")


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
    fails: tuple = ()
    """The SQLSTATEs, or their first characters, that this piece gives for some values."""

    def __str__(self):
        return self._text

    @cached_property
    def _text(self):
        return "".join(map(str, self.parts))

    def loosened(self):
        return replace(self, loose=bool(self.kind.normal_form))

    def settled(self):
        """The same value, in a form that is fixed."""
        return sql(self.kind.normal_form, self, kind=self.kind) if self.loose else self

    def frozen(self):
        """For a piece that is written twice: shrinking must not change one copy only."""
        return replace(self, parts=(str(self),), simpler=())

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

    def statements(self):
        """What runs this query. One with parameters is prepared, and run with two sets of them.
        One that writes begins a transaction."""
        found = list(dict.fromkeys(_PARAMETER.findall(str(self))))
        if not found:
            return str(self).split(";\n")
        text = _PARAMETER.sub(lambda it: f"${found.index(it.groups()) + 1}::{it[1]}", str(self))
        _, *runs = zip(*found, strict=True)
        return [f"prepare q as {text}", *(f"execute q ({', '.join(each)})" for each in runs)]


def sql(template, *arguments, **properties):
    """`template` with `arguments` in place of its `{}`s."""
    texts = template.split("{}")
    parts = [part for pair in zip(texts, arguments, strict=False) for part in pair]
    return Sql((*parts, texts[-1]), **properties)


def value(kind, template, *arguments, fails=()):
    """An expression, which can shrink to an argument of its own type or to NULL."""
    typed = [each for each in arguments if isinstance(each, Sql) and each.kind]
    loose = bool(kind.normal_form) and any(each.loose for each in typed)
    simpler = (*(each for each in typed if each.kind is kind), literal(kind, "null"))
    return sql(template, *arguments, kind=kind, loose=loose, simpler=simpler, fails=fails)


def literal(kind, text):
    return Sql((f"{text}::{kind.type}",), kind=kind)


def parameter(kind, first, second):
    literals = literal(kind, first), literal(kind, second)
    return Sql((f"«{kind.type}¦{first}¦{second}»",), literals, kind)


def optional(template, *arguments):
    return sql(template, *arguments, simpler=(Sql(),))


def listed(items, separator=", "):
    items = list(items)
    return sql(separator.join(["{}"] * len(items)), *items)
