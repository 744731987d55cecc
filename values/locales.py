"""A locale: how one provider orders texts, and which characters it takes for letters."""

import re
from dataclasses import dataclass
from enum import Enum, StrEnum, auto

_C = ("C", "POSIX")
_C_UTF8 = re.compile(r"C\.UTF-?8", re.IGNORECASE)


class LocaleProvider(StrEnum):
    """`pg_collation.collprovider`."""

    DEFAULT = "d"
    BUILTIN = "b"
    LIBC = "c"
    ICU = "i"


class Alphabet(Enum):
    """Whose idea of case, and of classes such as `[[:alpha:]]`, holds."""

    ASCII = auto()
    SIMPLE = auto()
    """Unicode's, one character for one, with POSIX's digits and punctuation."""
    FULL = auto()
    """Unicode's, in which `ß` becomes `SS`."""
    LIBC = auto()
    ICU = auto()


_BUILTIN = {"C": Alphabet.ASCII, "C.UTF-8": Alphabet.SIMPLE, "PG_UNICODE_FAST": Alphabet.FULL}


@dataclass(frozen=True, slots=True)
class Locale:
    provider: LocaleProvider
    name: str | None = None
    """That of a builtin or an ICU locale."""
    collate: str | None = None
    """With `ctype`, libc's. A database has both, whatever its provider."""
    ctype: str | None = None
    rules: str | None = None
    deterministic: bool = True
    """Texts are equal only if their bytes are."""

    @property
    def orders_bytes(self) -> bool:
        """Its order is that of the code points, so it needs no library."""
        if self.provider is LocaleProvider.LIBC:
            return is_portable(self.collate or "C")
        return self.provider is LocaleProvider.BUILTIN

    @property
    def alphabet(self) -> Alphabet:
        if self.provider is LocaleProvider.LIBC:
            return Alphabet.ASCII if self.ctype in _C else Alphabet.LIBC
        return Alphabet.ICU if self.provider is LocaleProvider.ICU else _BUILTIN[self.name or "C"]


def is_portable(name: str) -> bool:
    """Whether a locale of libc's is the same on every machine."""
    return name in _C or bool(_C_UTF8.fullmatch(name))


def builtin_name(written: str) -> str | None:
    name = "C.UTF-8" if written == "C.UTF8" else written
    return name if name in _BUILTIN else None


STANDARD_LOCALE = Locale(LocaleProvider.BUILTIN, "C.UTF-8", "C.UTF-8", "C.UTF-8")
"""A database's, unless it is given another."""
