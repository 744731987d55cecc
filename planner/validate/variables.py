"""The variables of a function's body, which its statements read as parameters."""

from typing import NamedTuple

from ...catalog.objects import StoredSql, Table
from ..parse import syntax as s


class Variables(NamedTuple):
    """What a statement inside a routine can name, beyond the catalog."""

    names: tuple[tuple[s.Name, int], ...] = ()
    """The number of the parameter behind each name. `$1` is a name too."""
    conflict: str = "use_column"
    """What a name means that is also a column: `use_column`, `use_variable` or `error`."""
    bound: StoredSql | None = None
    """What its other names meant, if the body was tied to them when it was defined."""
    tables: tuple[Table, ...] = ()
    """A trigger's transition tables."""

    def number(self, name: s.Name) -> int | None:
        return next((number for known, number in self.names if known == name), None)
