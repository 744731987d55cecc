"""Serves files in place."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass

from ...exec.session import Engine
from ...exec.session.provided import provide
from ...formats.tables import Options, tables_in
from ...values.environment import DetachedEnvironment
from ...values.errors import Notice


@dataclass(frozen=True, slots=True, weakref_slot=True, kw_only=True, eq=False)
class _Telling(DetachedEnvironment):
    tell: Callable[[str], object]

    def notify(self, notice: Notice) -> None:
        self.tell(notice.message)


def provide_files(
    engine: Engine,
    locations: Sequence[str],
    format: str | None,
    options: Options,
    tell: Callable[[str], object],
) -> list[str]:
    """The names of the tables. `tell` hears what a user should know of how they are read."""
    tables = tables_in(locations, format, options, tell, in_place=True)
    providers = [engine.external.served(each, _Telling(tell=tell)) for each in tables.values()]
    for name, provider in zip(tables, providers, strict=True):
        provide(engine, "public", name, provider, is_inferred=True)
    return list(tables)
