"""Row security: what a table's policies ask of the rows that a statement reads and writes."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace

from ....catalog.objects import Policy, PolicyCommand, Relation, StoredSql, Table
from ....values.errors import SqlError, SqlState
from ....values.functions import builtin
from ....values.settings import Settings
from ....values.types import BOOL, TEXT
from ...parse import syntax as s
from ...plan.expressions import FALSE, TRUE, Call, Case, Expr, Literal, When
from ...plan.properties import conjunction, disjunction
from ..context import Context
from ..names.clauses import Clause
from .names import stored_expression
from .reading import expression_over


def require_row_security_on(table: Table, settings: Settings) -> None:
    """A backup turns it off, to fail rather than miss rows."""
    if not settings.flag("row_security"):
        message = f'query would be affected by row-level security policy for table "{table.name}"'
        raise SqlError(SqlState.INSUFFICIENT_PRIVILEGE, message)


@dataclass(frozen=True, slots=True)
class RowSecurity:
    """A row passes if one permissive policy and every restrictive one lets it."""

    table: Table
    policies: Sequence[Policy]
    context: Context

    @staticmethod
    def of(relation: Relation, context: Context) -> RowSecurity | None:
        """None if the role whose privileges count in `context` sees every row."""
        if not (isinstance(relation, Table) and context.findings.will_run):
            return None
        policies = context.resolver.catalog.policies(relation, context.role_oid)
        if policies is None:
            return None
        require_row_security_on(relation, context.environment.settings)
        return RowSecurity(relation, sorted(policies, key=lambda each: each.name), context)

    def shows(self, row: Sequence[Expr], commands: Sequence[PolicyCommand]) -> Expr:
        """Whether a stored row is there for all of `commands`."""
        tests = [it for each in commands for it in self._tests(each, row, is_new=False)]
        return conjunction(dict.fromkeys(holds for _, holds in tests))

    def checks(
        self,
        row: Sequence[Expr],
        command: PolicyCommand,
        where: Expr | None = None,
        *,
        stored_as: str | None = None,
    ) -> Iterator[Expr]:
        """Conditions that fail for a new row that `command` may not write, or may not select.

        With `stored_as`, the row is a stored one that cannot be skipped, and messages call it so.
        """
        subject, clause = (stored_as, " (USING expression)") if stored_as else ("new", "")
        for name, holds in self._tests(command, row, is_new=not stored_as):
            policy = f'policy "{name}"' if name else "policy"
            message = (
                f"{subject} row violates row-level security {policy}{clause} "
                f'for table "{self.table.name}"'
            )
            allowed = Case((When(where, holds),), TRUE, BOOL) if where else holds
            yield Call(builtin("$check_policy"), (allowed, Literal(message, TEXT)), BOOL)

    def _tests(
        self, command: PolicyCommand, row: Sequence[Expr], *, is_new: bool
    ) -> list[tuple[str | None, Expr]]:
        """The permissive policies as one, and then each restrictive one with its name."""
        uses_check = is_new and command is not PolicyCommand.SELECT
        applying = [
            (each, stored)
            for each in self.policies
            if each.command in (command, PolicyCommand.ALL)
            if (stored := (each.check if uses_check else None) or each.using)
        ]
        if not any(each.permissive for each, _ in applying):
            return [(None, FALSE)]
        conditions = [(each, self._condition(stored, row)) for each, stored in applying]
        permissive = [holds for each, holds in conditions if each.permissive]
        restrictive = ((each.name, holds) for each, holds in conditions if not each.permissive)
        return [(None, disjunction(permissive)), *restrictive]

    def _condition(self, stored: StoredSql, row: Sequence[Expr]) -> Expr:
        opened, table = self.context.open_views, self.table
        nodes = s.walk(stored_expression(stored)) if table.oid in opened else ()
        if any(isinstance(each, s.Query) for each in nodes):
            message = f'infinite recursion detected in policy for relation "{table.name}"'
            raise SqlError(SqlState.INVALID_OBJECT_DEFINITION, message)
        context = replace(self.context, open_views=(*opened, table.oid))
        return expression_over(stored, table, row, BOOL, context, Clause.POLICY)
