"""The messages that the server sends, as bytes. Those for rows are in `rows`."""

import struct
from collections.abc import Mapping, Sequence

from ...catalog.columns import ResultColumn
from ...exec.session.prepared import RESULT_TYPE_CHANGED
from ...values.encodings import Encoding
from ...values.errors import Notice, SqlError

_FIELD = struct.Struct("!IhIhih")


def message(kind: bytes, body: bytes = b"") -> bytes:
    return kind + (len(body) + 4).to_bytes(4) + body


NO_ENCRYPTION = b"N"
START_TLS = b"S"
AUTHENTICATION_OK = message(b"R", bytes(4))
PARSE_COMPLETE = message(b"1")
BIND_COMPLETE = message(b"2")
CLOSE_COMPLETE = message(b"3")
NO_DATA = message(b"n")
PORTAL_SUSPENDED = message(b"s")
EMPTY_QUERY = message(b"I")
COPY_DONE = message(b"c")


def negotiate_version(minor: int, unknown_options: Sequence[str]) -> bytes:
    names = b"".join(name.encode() + b"\0" for name in unknown_options)
    return message(b"v", struct.pack("!hhi", 3, minor, len(unknown_options)) + names)


def sasl_request(mechanisms: Sequence[str]) -> bytes:
    names = b"".join(each.encode() + b"\0" for each in mechanisms)
    return message(b"R", (10).to_bytes(4) + names + b"\0")


def sasl_continue(data: bytes) -> bytes:
    return message(b"R", (11).to_bytes(4) + data)


def sasl_final(data: bytes) -> bytes:
    return message(b"R", (12).to_bytes(4) + data)


def key_data(pid: int, secret: bytes) -> bytes:
    return message(b"K", pid.to_bytes(4) + secret)


def parameter_status(name: str, value: str, encoding: Encoding) -> bytes:
    return message(b"S", _string(name, encoding) + _string(value, encoding))


def ready_for_query(status: str) -> bytes:
    return b"Z\0\0\0\5" + status.encode()


def command_complete(tag: str) -> bytes:
    return message(b"C", tag.encode() + b"\0")


def parameter_description(oids: Sequence[int]) -> bytes:
    return message(b"t", len(oids).to_bytes(2) + b"".join(each.to_bytes(4) for each in oids))


def row_description(
    columns: Sequence[ResultColumn], binary: Sequence[bool], encoding: Encoding
) -> bytes:
    parts = [len(columns).to_bytes(2)]
    for column, is_binary in zip(columns, binary, strict=True):
        origin, type = (column.table_oid, column.attribute_id), column.type
        parts.append(encoding.encode(column.name) + b"\0")
        oid = column.listed_type_oid or type.oid
        parts.append(_FIELD.pack(*origin, oid, type.size, type.modifier, is_binary))
    return message(b"T", b"".join(parts))


def copy_in_response(binary: bool, column_count: int) -> bytes:
    return message(b"G", _copy_formats(binary, column_count))


def copy_out_response(binary: bool, column_count: int) -> bytes:
    return message(b"H", _copy_formats(binary, column_count))


def notification(pid: int, channel: str, payload: str, encoding: Encoding) -> bytes:
    return message(b"A", pid.to_bytes(4) + _string(channel, encoding) + _string(payload, encoding))


def error_response(error: SqlError, severity: str, encoding: Encoding) -> bytes:
    fields = {
        **_common_fields(error, severity),
        b"P": None if error.position is None else str(error.position + 1),
        b"W": error.context,
        b"s": error.schema,
        b"t": error.table,
        b"c": error.column,
        b"n": error.constraint,
        b"d": error.datatype,
        # JDBC and asyncpg prepare a statement again only if this routine of PostgreSQL is named.
        b"R": "RevalidateCachedQuery" if error.message == RESULT_TYPE_CHANGED else None,
    }
    return message(b"E", _fields(fields, encoding))


def notice_response(notice: Notice, encoding: Encoding) -> bytes:
    return message(b"N", _fields(_common_fields(notice, notice.severity), encoding))


def _common_fields(report: SqlError | Notice, severity: str) -> Mapping[bytes, str | None]:
    return {
        b"S": severity,
        b"V": severity,
        b"C": report.state,
        b"M": report.message,
        b"D": report.detail,
        b"H": report.hint,
    }


def _fields(fields: Mapping[bytes, str | None], encoding: Encoding) -> bytes:
    given = (code + _string(text, encoding) for code, text in fields.items() if text is not None)
    return b"".join(given) + b"\0"


def _copy_formats(binary: bool, column_count: int) -> bytes:
    return binary.to_bytes(1) + column_count.to_bytes(2) + binary.to_bytes(2) * column_count


def _string(text: str, encoding: Encoding) -> bytes:
    """Never fails, as there would be no way left to report that."""
    return text.replace("\0", "\\0").encode(encoding.python_name, "replace") + b"\0"
