"""The places where an expression can stand, and what each allows in it."""

from enum import Enum


class Clause(Enum):
    """Where an expression stands. Each value is the clause's name in error messages."""

    SELECT = "SELECT"
    WHERE = "WHERE"
    GROUP_BY = "GROUP BY"
    HAVING = "HAVING"
    ORDER_BY = "ORDER BY"
    DISTINCT_ON = "DISTINCT ON"
    LIMIT = "LIMIT"
    OFFSET = "OFFSET"
    JOIN = "JOIN conditions"
    FROM_SUBQUERY = "FROM clause of their own query level"
    FROM_FUNCTION = "functions in FROM"
    TABLESAMPLE = "TABLESAMPLE"
    FILTER = "FILTER"
    WINDOW = "window definitions"
    FRAME = "window frames"
    VALUES = "VALUES"
    INSERTED_ROW = "the VALUES of an INSERT"
    UPDATE = "UPDATE"
    MERGE_WHEN = "MERGE WHEN conditions"
    RETURNING = "RETURNING"
    CYCLE = "CYCLE"
    CHECK = "check constraints"
    POLICY = "policy expressions"
    DEFAULT = "DEFAULT expressions"
    GENERATED = "column generation expressions"
    INDEX = "index expressions"
    INDEX_PREDICATE = "index predicates"
    ROW_EXPRESSION = "expressions over one row"
    TRIGGER_WHEN = "trigger WHEN conditions"
    ARGUMENT = "parameters of a command"

    @property
    def allows_aggregates(self) -> bool:
        return self.allows_windows or self in (Clause.HAVING, Clause.WINDOW)

    @property
    def allows_windows(self) -> bool:
        return self in (Clause.SELECT, Clause.ORDER_BY, Clause.DISTINCT_ON)

    @property
    def allows_set_calls(self) -> bool:
        others = (Clause.GROUP_BY, Clause.WINDOW, Clause.FROM_FUNCTION, Clause.INSERTED_ROW)
        return self.allows_windows or self in others

    @property
    def allows_subqueries(self) -> bool:
        return self not in (
            Clause.CHECK,
            Clause.DEFAULT,
            Clause.GENERATED,
            Clause.INDEX,
            Clause.INDEX_PREDICATE,
            Clause.ROW_EXPRESSION,
            Clause.TRIGGER_WHEN,
            Clause.ARGUMENT,
        )
