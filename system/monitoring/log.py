"""Writes the server's log. Every line about a statement passes here, to lose its passwords."""

import logging
from collections.abc import Mapping
from typing import TypeAlias

from ...values.errors import SqlError, SqlState
from .redaction import redacted, without_credentials
from .shapes import LONGEST_TEXT

Fields: TypeAlias = Mapping[str, str | float | None]
"""What is known of an event, under the names that PostgreSQL's JSON log has."""

_logger = logging.getLogger("howdah")


def log(message: str, fields: Fields, statement: str | None = None) -> None:
    _write(logging.INFO, message, {**fields, "statement": statement and _shown(statement)})


def log_error(error: SqlError, severity: str, fields: Fields, statement: str | None = None) -> None:
    """Only a fault of our own is an error to `logging`, which a host program sees by default."""
    is_fault = error.state is SqlState.INTERNAL_ERROR
    message, detail, cause = error.message, error.detail, error.__cause__ if is_fault else None
    if statement and _may_quote(error) and redacted(statement) != statement:
        message, detail = "the message is withheld, as it may quote a password", None
    more = {
        "error_severity": severity,
        "state_code": error.state.value,
        "detail": detail and without_credentials(detail)[:LONGEST_TEXT],
        "statement": statement and _shown(statement),
    }
    level = logging.ERROR if is_fault else logging.INFO
    _write(level, without_credentials(message)[:LONGEST_TEXT], {**fields, **more}, cause)


def is_logging() -> bool:
    return _logger.isEnabledFor(logging.INFO)


def _may_quote(error: SqlError) -> bool:
    """A message that points into the text quotes it, and one about data quotes the value."""
    return error.position is not None or error.state.value.startswith(("22", "23"))


def _shown(statement: str) -> str:
    text = redacted(statement)
    return text if len(text) <= LONGEST_TEXT else f"{text[:LONGEST_TEXT]}..."


def _write(level: int, message: str, fields: Fields, cause: BaseException | None = None) -> None:
    known = {name: value for name, value in fields.items() if value not in (None, "")}
    for name in known.keys() & {"user", "dbname"}:  # A client may take a whole URL for a name.
        known[name] = without_credentials(str(known[name]))
    _logger.log(level, "%s", message, exc_info=cause, extra={"fields": known})
