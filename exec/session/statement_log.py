"""Logs the statements that `log_statement` asks for."""

import logging

from ...planner.parse import quote_literal
from ...planner.parse import syntax as s
from ...values.codecs import codec
from .execution import Execution

_log = logging.getLogger("howdah")


def log_text(pid: int, sql: str) -> None:
    """A whole text, before it is parsed, so that one with a syntax error is seen too."""
    _log.info("[%d] statement: %s", pid, sql)


def log_statement(statement: s.Statement, context: Execution) -> None:
    if _is_wanted(statement.command, context.settings["log_statement"]):
        log_text(context.state.pid, statement.text)
        pairs = zip(context.parameters, context.parameter_types, strict=True)
        shown = [
            "NULL" if value is None else quote_literal(codec(type, context).render(value))
            for value, type in pairs
        ]
        if shown:
            listed = ", ".join(f"${number} = {text}" for number, text in enumerate(shown, 1))
            _log.info("[%d] parameters: %s", context.state.pid, listed)


def _is_wanted(command: s.Command, level: str) -> bool:
    match level:
        case "ddl":
            return isinstance(command, s.Definition)
        case "mod":
            return isinstance(command, s.Definition | s.Write | s.CopyFrom)
        case _:
            return level == "all"
