"""The server's log on standard error, as text or as one JSON object to a line."""

import json
import logging
import os
import select
import sys
from datetime import UTC, datetime

from ..system.monitoring.log import Fields
from .failure import printable

_SEVERITIES = {"INFO": "LOG", "CRITICAL": "PANIC"}
_PATIENCE_SECONDS = 1


def start_logging(format: str) -> None:
    handler = _ImpatientHandler()
    handler.setFormatter(JsonFormatter() if format == "json" else TextFormatter())
    logging.basicConfig(handlers=[handler])
    logging.captureWarnings(True)
    logging.getLogger("howdah").setLevel(logging.INFO)


class _Formatter(logging.Formatter):
    def fields(self, record: logging.LogRecord) -> Fields:
        moment = datetime.fromtimestamp(record.created, UTC)
        given: Fields = getattr(record, "fields", {})
        return {
            "timestamp": f"{moment:%Y-%m-%dT%H:%M:%S}.{moment.microsecond // 1000:03}Z",
            "error_severity": _SEVERITIES.get(record.levelname, record.levelname),
            "message": record.getMessage(),
            **given,
            **({"traceback": self.formatException(record.exc_info)} if record.exc_info else {}),
        }


class JsonFormatter(_Formatter):
    def format(self, record: logging.LogRecord) -> str:
        return json.dumps(self.fields(record))


class TextFormatter(_Formatter):
    """Only an entry's first line starts in the first column, so no client can forge an entry."""

    _PARTS = (
        ("timestamp", "{}"),
        ("pid", " [{}]"),
        ("user", " {}"),
        ("dbname", "@{}"),
        ("remote_host", " from {}"),
        ("error_severity", " {}:"),
        ("state_code", " {}:"),
        ("message", " {}"),
        ("statement", "  statement: {}"),
        ("parameters", "  parameters: {}"),
        ("detail", "\ndetail: {}"),
        ("traceback", "\n{}"),
    )

    def format(self, record: logging.LogRecord) -> str:
        fields = self.fields(record)
        text = "".join(form.format(fields[name]) for name, form in self._PARTS if name in fields)
        return printable(text).replace("\n", "\n\t")


class _ImpatientHandler(logging.Handler):
    """Drops entries while nobody reads the pipe, where waiting would stop every session."""

    def __init__(self) -> None:
        super().__init__()
        self._dropped = 0

    def emit(self, record: logging.LogRecord) -> None:
        text = f"{self.format(record)}\n"
        if self._dropped:
            note = {"msg": f"dropped {self._dropped} entries of the log", "levelname": "WARNING"}
            text = f"{self.format(logging.makeLogRecord(note))}\n{text}"
        is_written = self._write(text.encode(errors="backslashreplace"))
        self._dropped = 0 if is_written else self._dropped + 1

    def _write(self, data: bytes) -> bool:
        patience = 0 if self._dropped else _PATIENCE_SECONDS
        try:
            descriptor = sys.stderr.fileno()
            while data and select.select([], [descriptor], [], patience)[1]:
                data = data[os.write(descriptor, data[: select.PIPE_BUF]) :]
                patience = _PATIENCE_SECONDS
        except (OSError, ValueError):
            return False
        return not data
