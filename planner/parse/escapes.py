"""The escapes of `E'...'` and `U&'...'` strings."""

import re

from ...values.errors import SqlError, SqlState

_BACKSLASH = re.compile(
    r"\\(?:(?P<octal>[0-7]{1,3})|x(?P<hex>[0-9A-Fa-f]{1,2})"
    r"|(?P<unicode>u[0-9A-Fa-f]{4}|U[0-9A-Fa-f]{8})|(?P<other>.))|''",
    re.DOTALL,
)
_CONTROLS = {"b": "\b", "f": "\f", "n": "\n", "r": "\r", "t": "\t", "v": "\v"}
_SURROGATES = re.compile("[\ud800-\udfff]+")
_UNICODE_HINT = "Unicode escapes must be \\uXXXX or \\UXXXXXXXX."


def decode_backslashes(parts: list[str]) -> str:
    """The value of an E string, from what stands between the quotes on each of its lines."""
    value = bytearray()
    for part in parts:
        pending = ""
        position = 0
        for escape in _BACKSLASH.finditer(part):
            pending += part[position : escape.start()]
            position = escape.end()
            if escape["octal"] or escape["hex"]:
                byte = int(escape["octal"], 8) if escape["octal"] else int(escape["hex"], 16)
                value += _join_surrogates(pending).encode() + bytes([byte & 0xFF])
                pending = ""
            else:
                pending += _escaped_character(escape)
        value += _join_surrogates(pending + part[position:]).encode()
    return _decode_utf8(value)


def _escaped_character(escape: re.Match[str]) -> str:
    if escape["unicode"]:
        return _code_point(escape["unicode"][1:])
    character = escape["other"] or "'"
    if character in "uU":
        state = SqlState.INVALID_ESCAPE_SEQUENCE
        raise SqlError(state, "invalid Unicode escape", hint=_UNICODE_HINT)
    return _CONTROLS.get(character, character)


def _decode_utf8(value: bytearray) -> str:
    try:
        text = value.decode()
    except UnicodeDecodeError as error:
        bad = value[error.start : error.end]
    else:
        if "\0" not in text:
            return text
        bad = b"\0"
    shown = " ".join(f"0x{byte:02x}" for byte in bad)
    message = f'invalid byte sequence for encoding "UTF8": {shown}'
    raise SqlError(SqlState.CHARACTER_NOT_IN_REPERTOIRE, message)


def decode_unicode(text: str, mark: str) -> str:
    """The value of a U& string or identifier whose escapes begin with `mark`."""
    if len(mark.encode()) != 1 or mark in "0123456789abcdefABCDEF+'\" \t\n\r\f\v":
        raise SqlError(SqlState.SYNTAX_ERROR, "invalid Unicode escape character")

    def replace(escape: re.Match[str]) -> str:
        if escape[1] is None:
            hint = "Unicode escapes must be \\XXXX or \\+XXXXXX."
            raise SqlError(SqlState.SYNTAX_ERROR, "invalid Unicode escape", hint=hint)
        return mark if escape[1] == mark else _code_point(escape[1])

    lead = re.escape(mark)
    pattern = rf"{lead}({lead}|[0-9A-Fa-f]{{4}}|\+[0-9A-Fa-f]{{6}})?"
    return _join_surrogates(re.sub(pattern, replace, text))


def _code_point(digits: str) -> str:
    number = int(digits, 16)
    if not 0 < number <= 0x10FFFF:
        raise SqlError(SqlState.SYNTAX_ERROR, "invalid Unicode escape value")
    return chr(number)


def _join_surrogates(text: str) -> str:
    try:
        return _SURROGATES.sub(
            lambda run: run[0].encode("utf-16", "surrogatepass").decode("utf-16"), text
        )
    except UnicodeDecodeError:
        raise SqlError(SqlState.SYNTAX_ERROR, "invalid Unicode surrogate pair") from None
