"""What the columns of any new relation must be like."""

from collections.abc import Iterable, Sequence

from ....catalog.columns import ResultColumn, require_room, storable
from ....catalog.objects import Attribute, Table
from ....catalog.reader import CatalogReader
from ....values.collations import INDETERMINATE
from ....values.errors import SqlError, SqlState
from ....values.types import Type


def result_attributes(
    columns: Sequence[ResultColumn],
    names: Sequence[str],
    catalog: CatalogReader,
    *,
    is_view: bool = False,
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

    def held(name: str, type: Type) -> Type:
        """A view may hold a table's rows. An external table's columns change with its files."""
        relation = catalog.object((type.element or type).relation_oid)
        is_of_table = isinstance(relation, Table) and not relation.source
        return type if is_view and is_of_table else storable(name, type, catalog)

    return tuple(
        Attribute(id, name, held(name, column.type), collation=column.collation)
        for id, (name, column) in enumerate(zip(all_names, columns, strict=True), 1)
    )


def require_distinct(names: Iterable[str]) -> None:
    seen: set[str] = set()
    for name in names:
        if name in seen:
            raise SqlError(SqlState.DUPLICATE_COLUMN, f'column "{name}" specified more than once')
        seen.add(name)
    require_room(len(seen))
