"""RETURNING, with OLD and NEW."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass, replace

from ....values.errors import SqlError, SqlState
from ...parse import syntax as s
from ...plan.expressions import FALSE, Expr
from ..building import null, only_if
from ..names.clauses import Clause
from ..names.namespaces import Namespace, RowNamespace
from ..names.scopes import SelectScope
from ..queries.select_list import SelectList
from ..rows import Target
from .target import TargetNamespace


@dataclass(frozen=True, slots=True)
class RowVersion:
    """A row before or after the write. It exists where `present` holds, or always."""

    values: Sequence[Expr]
    present: Expr | None = None
    is_stored: bool = False
    """It is a version of a stored row, and so has a ctid before it is written."""
    is_old: bool = False

    @staticmethod
    def absent(target: TargetNamespace) -> RowVersion:
        return RowVersion([null(each.type) for each in target.table.columns], FALSE)

    @staticmethod
    def stored(target: TargetNamespace, present: Expr | None = None) -> RowVersion:
        return RowVersion(target.old_values(), present, is_stored=True, is_old=True)

    def namespace(self, name: str, target: TargetNamespace) -> RowNamespace:
        fields = target.fields_for(self.values)
        if self.present:
            fields = [replace(f, expression=only_if(self.present, f.expression)) for f in fields]

        def system(name: str) -> Expr | None:
            if name == "tableoid" and not self.is_old:
                return target.home()
            return target.system_column(name) if self.is_stored else None

        return RowNamespace(name, fields, target.relation or target.table, self.present, system)


def returning(
    node: s.Returning | None,
    target: TargetNamespace,
    current: RowVersion,
    old: RowVersion,
    new: RowVersion,
    select: SelectScope,
    after: Sequence[Namespace] = (),
    before: Sequence[Namespace] = (),
) -> tuple[Target, ...]:
    """The table's own name means the `current` row. `*` has it between the other namespaces."""
    if node is None:
        return ()
    visible = [*before, select.add(current.namespace(target.alias, target)), *after]
    taken = {each.name for namespace in visible for each in namespace.named()}
    for alias in filter(None, (node.old_alias, node.new_alias)):
        if alias in taken:
            message = f'table name "{alias}" specified more than once'
            raise SqlError(SqlState.DUPLICATE_ALIAS, message, node.position)
        taken.add(alias)
    for version, alias, default in ((old, node.old_alias, "old"), (new, node.new_alias, "new")):
        if alias or default not in taken:
            visible.append(select.add(version.namespace(alias or default, target)))
            visible[-1].qualified_only = True
    targets = SelectList(node.targets, select.clause(Clause.RETURNING, visible)).targets
    if not targets:
        raise SqlError(SqlState.SYNTAX_ERROR, "RETURNING must have at least one column")
    return tuple(targets)
