"""Logs the statements that `log_statement` asks for."""

from ...planner.parse import quote_literal
from ...planner.parse import syntax as s
from ...system.monitoring.redaction import names_a_secret, redacted
from ...system.monitoring.shapes import LONGEST_TEXT
from ...values.codecs import codec
from .execution import Execution


def log_statement(statement: s.Statement, context: Execution) -> None:
    if _is_wanted(statement.command, context.settings["log_statement"]):
        pairs = zip(context.parameters, context.parameter_types, strict=True)
        shown = [
            "NULL" if value is None else quote_literal(codec(type, context).render(value))
            for value, type in pairs
        ]
        listed = ", ".join(f"${number} = {text}" for number, text in enumerate(shown, 1))
        listed = "withheld" if shown and names_a_secret(statement.text) else redacted(listed)
        context.state.tracker.log("running", statement.text, {"parameters": listed[:LONGEST_TEXT]})


def _is_wanted(command: s.Command, level: str) -> bool:
    match level:
        case "ddl":
            return isinstance(command, s.Definition)
        case "mod":
            return isinstance(command, s.Definition | s.Write | s.CopyFrom)
        case _:
            return level == "all"
