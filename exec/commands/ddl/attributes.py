"""What the columns of any new relation must be like."""

from collections.abc import Iterable, Sequence

from ....catalog.columns import ResultColumn, require_room, storable
from ....catalog.objects import Attribute
from ....catalog.reader import CatalogReader
from ....values.collations import INDETERMINATE
from ....values.errors import SqlError, SqlState


def result_attributes(
    columns: Sequence[ResultColumn], names: Sequence[str], catalog: CatalogReader
) -> tuple[Attribute, ...]:
    """The columns of a relation that a query defines. `names` rename the first of them."""
    if len(names) > len(columns):
        raise SqlError(SqlState.SYNTAX_ERROR, "too many column names were specified")
    all_names = [*names, *(each.name for each in columns[len(names) :])]
    require_distinct(all_names)
    for name, column in zip(all_names, columns, strict=True):
        if column.collation is INDETERMINATE:
            raise SqlError(
                SqlState.INDETERMINATE_COLLATION,
                f'no collation was derived for column "{name}" '
                f"with collatable type {column.type.sql_name}",
                hint="Use the COLLATE clause to set the collation explicitly.",
            )
    return tuple(
        Attribute(id, name, storable(name, column.type, catalog), collation=column.collation)
        for id, (name, column) in enumerate(zip(all_names, columns, strict=True), 1)
    )


def require_distinct(names: Iterable[str]) -> None:
    seen: set[str] = set()
    for name in names:
        if name in seen:
            raise SqlError(SqlState.DUPLICATE_COLUMN, f'column "{name}" specified more than once')
        seen.add(name)
    require_room(len(seen))
