"""ICU and the C library, opened for one locale. The process's own locale is never touched.

Generated code calls the same functions with the same handles: see `compiled.collating`.
"""

import ctypes
import locale as python_locale
import platform
from ctypes import byref, c_char_p, c_int32, c_size_t, c_void_p
from functools import cache, partial
from typing import Any

from .errors import SqlError, SqlState
from .libraries import icu
from .locales import Locale, LocaleProvider, is_portable

_LONGEST_NAME = 256
_USUAL_SETTINGS = {0: (16,), 1: (21,), 2: (16,), 3: (16,), 5: (0, 1, 2), 7: (16,)}
"""By `UColAttribute`: no backward accents, no ignored punctuation, no case first, no case level,
a strength up to tertiary, and digits that are no numbers."""
_ALL_CATEGORIES = 0x3F
"""LC_CTYPE_MASK to LC_MESSAGES_MASK, in whichever order the C library has them."""


class Collator:
    """Neither it nor its handle is ever closed, because generated code holds the address."""

    handle: int
    version: str | None

    def key(self, text: str) -> bytes:
        """Ordered as the texts are, and equal for those that tie. It has no zero byte."""
        raise NotImplementedError


class IcuCollator(Collator):
    def __init__(self, name: str, rules: str | None) -> None:
        status = c_int32()
        self.handle = icu_function("ucol_open", c_void_p)(name.encode(), byref(status))
        _check(status, f'could not open collator for locale "{name}"')
        if rules:
            length = c_int32()
            own = icu_function("ucol_getRules", c_void_p)(c_void_p(self.handle), byref(length))
            text = ctypes.string_at(own, 2 * length.value) + rules.encode("utf-16-le")
            self.handle = icu_function("ucol_openRules", c_void_p)(
                text, len(text) // 2, -1, -1, None, byref(status)
            )
            _check(status, f'could not open collator for locale "{name}" with rules "{rules}"')
        parts = ctypes.create_string_buffer(4)
        icu_function("ucol_getVersion", None)(c_void_p(self.handle), parts)
        self.version = ".".join(map(str, parts.raw[:2] + parts.raw[2:].rstrip(b"\0")))
        self._sort_key = icu_function("ucol_getSortKey")

    def key(self, text: str) -> bytes:
        units, size = text.encode("utf-16-le"), 4 * len(text) + 16
        while True:
            out = ctypes.create_string_buffer(size)
            size = self._sort_key(c_void_p(self.handle), units, len(units) // 2, out, size)
            if size <= len(out):
                return out.value

    def has_usual_settings(self) -> bool:
        """Its keys have at most three levels, each in the usual form."""
        setting = partial(icu_function("ucol_getAttribute"), c_void_p(self.handle))
        return all(setting(it, byref(c_int32())) in usual for it, usual in _USUAL_SETTINGS.items())

    def tailored(self) -> list[str]:
        """The characters and sequences that it orders otherwise than Unicode's root does."""
        status = c_int32()
        found = icu_function("ucol_getTailoredSet", c_void_p)(c_void_p(self.handle), byref(status))
        spell = partial(icu_function("uset_toPattern"), c_void_p(found))
        size = spell(None, 0, 1, byref(c_int32()))
        pattern = ctypes.create_string_buffer(2 * size)
        spell(pattern, size, 1, byref(status))
        icu_function("uset_close", None)(c_void_p(found))
        return list(icu().UnicodeSet(pattern.raw.decode("utf-16-le")))


class LibcCollator(Collator):
    def __init__(self, name: str) -> None:
        self.handle = libc_locale(name)
        self.version = platform.libc_ver()[1] or None
        self._transform = libc_function("strxfrm_l", c_size_t)

    def key(self, text: str) -> bytes:
        data, size = text.encode(), 8 * len(text) + 16
        while True:
            out = ctypes.create_string_buffer(size)
            size = self._transform(out, data, c_size_t(size), c_void_p(self.handle)) + 1
            if size <= len(out):
                return out.value


@cache
def collator(locale: Locale) -> Collator:
    """The collator of a locale that does not order by bytes."""
    if locale.provider is LocaleProvider.ICU:
        return IcuCollator(locale.name or "", locale.rules)
    return LibcCollator(locale.collate or "")


def version_of(locale: Locale) -> str | None:
    """The version of the locale's order on this machine. It raises if the locale is missing."""
    if locale.provider is LocaleProvider.LIBC and not is_portable(locale.ctype or "C"):
        libc_locale(locale.ctype or "")
    if locale.orders_bytes:
        return "1" if locale.provider is LocaleProvider.BUILTIN else None
    return collator(locale).version


def icu_function(name: str, result: Any = c_int32) -> Any:
    function = _icu_library()[f"{name}_{icu().ICU_VERSION.partition('.')[0]}"]
    function.restype = result
    return function


@cache
def _icu_library() -> ctypes.CDLL:
    """PyICU's extension, through which the libraries that it links are found."""
    return ctypes.CDLL(icu()._icu_.__file__)


def _check(status: c_int32, failure: str) -> None:
    if status.value > 0:
        cause = icu_function("u_errorName", c_char_p)(status).decode()
        raise SqlError(SqlState.INVALID_PARAMETER_VALUE, f"{failure}: {cause}")


def language_tag(name: str) -> str:
    """The standard form of an ICU locale's name: `de@collation=phonebook` is `de-u-co-phonebk`."""
    out, status = ctypes.create_string_buffer(_LONGEST_NAME + 1), c_int32()
    icu_function("uloc_toLanguageTag")(name.encode(), out, _LONGEST_NAME, 1, byref(status))
    _check(status, f'could not convert locale name "{name}" to language tag')
    return out.value.decode()


@cache
def icu_locales() -> tuple[str, ...]:
    return tuple(sorted(map(language_tag, icu().Locale.getAvailableLocales())))


@cache
def case_map(name: str, options: int) -> int:
    """The address of ICU's `UCaseMap`."""
    status = c_int32()
    handle = icu_function("ucasemap_open", c_void_p)(name.encode(), options, byref(status))
    _check(status, f'could not open locale "{name}"')
    return handle


def libc_function(name: str, result: Any = c_int32) -> Any:
    function = ctypes.CDLL(None)[name]
    function.restype = result
    return function


@cache
def libc_locale(name: str) -> int:
    """The address of a `locale_t`. A name is never a path, nor the environment's locale."""
    is_name = name and "/" not in name and len(name) < _LONGEST_NAME
    new = libc_function("newlocale", c_void_p)
    handle: int | None = new(_ALL_CATEGORIES, name.encode(), None) if is_name else None
    if not handle:
        raise SqlError(
            SqlState.INVALID_PARAMETER_VALUE,
            f'could not create locale "{name}"',
            detail="The operating system has no data for it.",
            hint="Install the locale, or use ICU, which Howdah carries.",
        )
    codeset = libc_function("nl_langinfo_l", c_char_p)(python_locale.CODESET, c_void_p(handle))
    if codeset != b"UTF-8":
        message = f'encoding "UTF8" does not match locale "{name}"'
        raise SqlError(SqlState.INVALID_PARAMETER_VALUE, message)
    return handle


@cache
def libc_locales() -> tuple[str, ...]:
    """Such as `en_US`: those that this machine has for UTF-8."""
    names = {each.partition(".")[0] for each in python_locale.locale_alias.values()}
    return tuple(sorted(it for it in names if "_" in it and _has_libc_locale(f"{it}.utf8")))


def _has_libc_locale(name: str) -> bool:
    try:
        return bool(libc_locale(name))
    except SqlError:
        return False


def address_of(function: Any) -> int:
    return ctypes.cast(function, c_void_p).value or 0
