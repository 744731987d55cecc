"""The character sets that a client can use. Inside the server all text is Unicode."""

import re
from dataclasses import dataclass

from .errors import SqlError, SqlState, unsupported


@dataclass(frozen=True, slots=True)
class Encoding:
    name: str
    python_name: str

    @property
    def is_utf8(self) -> bool:
        """Arrow's strings can be sent as they are."""
        return self.python_name == "utf-8"

    def encode(self, text: str) -> bytes:
        try:
            return text.encode(self.python_name)
        except UnicodeEncodeError as error:
            character = text[error.start].encode(errors="surrogatepass")
            raise _untranslatable(character, "UTF8", self.name) from None

    def decode(self, data: bytes) -> str:
        if b"\0" in data:
            raise self._invalid(b"\0")
        try:
            return data.decode(self.python_name)
        except UnicodeDecodeError as error:
            culprit = data[error.start : error.end]
            if self.is_utf8:
                raise self._invalid(culprit) from None
            raise _untranslatable(culprit, self.name, "UTF8") from None

    def valid_size(self, data: bytes) -> int:
        """How many bytes come before the first that `decode` refuses."""
        data = data.partition(b"\0")[0]
        try:
            data.decode(self.python_name)
        except UnicodeDecodeError as error:
            return error.start
        return len(data)

    def _invalid(self, data: bytes) -> SqlError:
        message = f'invalid byte sequence for encoding "{self.name}": {_hex(data)}'
        return SqlError(SqlState.CHARACTER_NOT_IN_REPERTOIRE, message)


UTF8 = Encoding("UTF8", "utf-8")

_LATIN_PARTS = {1: 1, 2: 2, 3: 3, 4: 4, 5: 9, 6: 10, 7: 13, 8: 14, 9: 15, 10: 16}
"""Each Latin alphabet's part of ISO 8859."""

_LATIN = {part: Encoding(f"LATIN{n}", f"iso8859-{part}") for n, part in _LATIN_PARTS.items()}
_WINDOWS = {page: Encoding(f"WIN{page}", f"cp{page}") for page in (866, 874, *range(1250, 1259))}

_BY_SPELLING = {
    "utf8": UTF8,
    "unicode": UTF8,
    # It asks for no conversion at all.
    "sqlascii": Encoding("SQL_ASCII", "utf-8"),
    **dict.fromkeys(("koi8", "koi8r"), Encoding("KOI8R", "koi8-r")),
    "koi8u": Encoding("KOI8U", "koi8-u"),
    "alt": _WINDOWS[866],
    "win": _WINDOWS[1251],
    **dict.fromkeys(("abc", "tcvn", "tcvn5712", "vscii"), _WINDOWS[1258]),
    **{f"iso8859{part}": Encoding(f"ISO_8859_{part}", f"iso8859-{part}") for part in range(5, 9)},
    **{f"iso8859{part}": each for part, each in _LATIN.items()},
    **{f"windows{page}": each for page, each in _WINDOWS.items()},
    **{each.name.lower(): each for each in (*_LATIN.values(), *_WINDOWS.values())},
}
_BY_NAME = {each.name: each for each in _BY_SPELLING.values()}
_MULTIBYTE = re.compile(
    r"big5|euc(cn|jis2004|jp|kr|tw)|gb18030|gbk|johab|mskanji|muleinternal|s(hift)?jis(2004)?|uhc"
    r"|win(dows)?9(32|36|49|50)"
)


def client_encoding(name: str) -> Encoding:
    """The encoding that PostgreSQL knows by `name`, in any spelling, or raise."""
    if name in _BY_NAME:
        return _BY_NAME[name]
    spelling = re.sub(r"[^a-z0-9]", "", name.lower())
    if spelling in _BY_SPELLING:
        return _BY_SPELLING[spelling]
    if _MULTIBYTE.fullmatch(spelling):
        raise unsupported(f'the encoding "{name}"')
    raise SqlError(SqlState.INVALID_PARAMETER_VALUE, f'"{name}" is not a valid encoding name')


def _untranslatable(data: bytes, source: str, target: str) -> SqlError:
    return SqlError(
        SqlState.UNTRANSLATABLE_CHARACTER,
        f'character with byte sequence {_hex(data)} in encoding "{source}" '
        f'has no equivalent in encoding "{target}"',
    )


def _hex(data: bytes) -> str:
    return " ".join(f"0x{byte:02x}" for byte in data)
