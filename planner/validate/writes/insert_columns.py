"""The column list of an INSERT, which turns given values into a whole row."""

from collections.abc import Sequence
from dataclasses import replace
from functools import cache

from ....catalog.objects import Attribute, Identity
from ....values.errors import SqlError, SqlState
from ...parse import syntax as s
from ...plan.expressions import Expr
from ..building import null
from ..context import Context
from ..names.scopes import ClauseScope
from ..provenance import position_of
from ..results import Command
from ..stored.reading import default_of
from .assignments import check_default_allowed, generated_error, stored_value
from .target import TargetNamespace


class InsertColumns:
    def __init__(
        self,
        table: TargetNamespace,
        listed: Sequence[s.ColumnTarget],
        overriding: s.Overriding | None,
        context: Context,
    ) -> None:
        self._target = table
        self._table = table.table
        self._view_defaults = table.view_defaults
        self._context = context
        self._overriding = overriding
        self._listed = listed
        self._targets = listed or [s.ColumnTarget(each.name) for each in table.fields]
        self._attribute = cache(table.attribute)
        self._defaults: dict[int, Expr] = {}
        for index, target in enumerate(listed):
            self._attribute(target)
            if any(e.name == target.name and not (e.path and target.path) for e in listed[:index]):
                message = f'column "{target.name}" specified more than once'
                raise SqlError(SqlState.DUPLICATE_COLUMN, message, target.position)

    def assigned(self, values: Sequence[Expr | None], scope: ClauseScope) -> dict[int, Expr]:
        """What one row of values, with None for DEFAULT, puts in the columns, by their ids."""
        self._check_count(values)
        row: dict[int, Expr] = {}
        for target, value in zip(self._targets, values, strict=False):
            attribute = self._attribute(target)
            if value is None:
                check_default_allowed(target)
                row[attribute.id] = self.default(attribute)
                continue
            old = row.get(attribute.id) or null(attribute.type) if target.path else value
            row[attribute.id] = stored_value(target, attribute, old, value, scope)
            if (attribute.identity or attribute.generated) and not self._accepts(attribute):
                row[attribute.id] = self.default(attribute)
        return row

    def completed(self, given: dict[int, Expr]) -> list[Expr]:
        self._target.note_write(Command.INSERT, given)
        return [given.get(each.id) or self.default(each) for each in self._table.columns]

    def default(self, attribute: Attribute) -> Expr:
        if attribute.id not in self._defaults:
            from_view = self._view_defaults.get(attribute.id)
            if from_view and self._accepts(attribute):
                attribute = replace(attribute, default=from_view)
            self._defaults[attribute.id] = default_of(attribute, self._table, self._context)
        return self._defaults[attribute.id]

    def _accepts(self, attribute: Attribute) -> bool:
        """Whether a value given for a generated or identity column is used, or else dropped."""
        message = f'cannot insert a non-DEFAULT value into column "{attribute.name}"'
        if attribute.generated:
            raise generated_error(message, attribute)
        if attribute.identity is Identity.ALWAYS and self._overriding is None:
            raise generated_error(message, attribute, "Use OVERRIDING SYSTEM VALUE to override.")
        return self._overriding is not s.Overriding.USER

    def _check_count(self, values: Sequence[Expr | None]) -> None:
        if len(values) > len(self._targets):
            extra = values[len(self._targets)]
            message = "INSERT has more expressions than target columns"
            raise SqlError(SqlState.SYNTAX_ERROR, message, extra and position_of(extra))
        if len(values) < len(self._listed):
            message = "INSERT has more target columns than expressions"
            raise SqlError(SqlState.SYNTAX_ERROR, message, self._listed[len(values)].position)
