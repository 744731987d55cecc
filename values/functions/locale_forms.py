"""The functions that know letters or search texts, in the forms that a collation gives them.

As declared, they are those of the builtin locale C.UTF-8. A form that depends on more than an
`Alphabet` takes its first argument as a `Collated` type, and finds the locale there.
"""

import re
from collections.abc import Callable
from ctypes import c_void_p
from dataclasses import replace
from functools import cache, partial
from typing import Any, NamedTuple, cast

import regex

from ...native.characters import is_ascii, recased
from ...native.registers import Flag
from ...native.strings import Text
from ..collations import COLLATED, Collated
from ..collators import libc_function, libc_locale
from ..compiled.collating import recased_by_icu
from ..compiled.site import Partial, Site, SiteFacts, constant_text
from ..datum import Datum
from ..errors import SqlError, SqlState
from ..letter_case import ascii_lower, ascii_upper
from ..libraries import icu
from ..locales import Alphabet, Locale, is_portable
from ..types import TEXT
from . import arrays as arrays
from . import characters, nondeterministic
from . import internals as internals
from . import strings as strings
from .declare import DECLARED, CallSite, Function
from .patterns import like
from .patterns import matching as matching

_ASCII_WORD = re.compile(r"[A-Za-z0-9]+")
_WORD_OR_GAP: Any = regex.compile(r"[\p{Alphabetic}\p{Nd}]+|[^\p{Alphabetic}\p{Nd}]+")
_CASES = ("upper", "lower", "casefold", "initcap")
_ASCII_CASES: dict[str, Callable[[str], str]] = {
    "upper": ascii_upper,
    "lower": ascii_lower,
    "casefold": ascii_lower,
    "initcap": lambda text: _ASCII_WORD.sub(lambda it: it[0].capitalize(), text),
}
_BY_ICU = {"upper": "ToUpper", "lower": "ToLower", "casefold": "FoldCase"}
_REGULAR = ("~", "!~", "~*", "!~*")
_ILIKE = ("~~*", "!~~*")


class LocaleForm(NamedTuple):
    function: Function
    takes_locale: bool = False


def depends_on_locale(function: Function) -> bool:
    return function in _FORMS


def sql_name(function: Function) -> str:
    """That of the function of which it is a form, if it is one."""
    return function.name.partition(" ")[2] if function in _ALL_FORMS else function.name


def form_under(function: Function, locale: Locale) -> LocaleForm:
    """The form that a function which `depends_on_locale` has in this locale."""
    forms, alphabet = _FORMS[function], locale.alphabet
    if not locale.deterministic and function in _REFUSALS:
        return LocaleForm(_REFUSALS[function])
    if not locale.deterministic and function.name not in _CASES:
        return LocaleForm(forms[None], takes_locale=True)
    if alphabet in forms:
        return LocaleForm(forms[alphabet])
    if alphabet is not Alphabet.SIMPLE and function.name in (*_CASES, *_ILIKE):
        return LocaleForm(forms[None], takes_locale=True)
    return LocaleForm(function)


# Case.


def changed_case(name: str, locale: Locale, text: str) -> str:
    if locale.alphabet is Alphabet.ICU:
        own, where = icu().UnicodeString(text), icu().Locale.forLanguageTag(locale.name)
        if name == "casefold":
            return str(own.foldCase(_is_turkic(locale)))
        change = {"upper": own.toUpper, "lower": own.toLower, "initcap": own.toTitle}[name]
        return str(change(where))
    if name == "initcap":
        return "".join(map(partial(_capitalized, locale), _WORD_OR_GAP.findall(text)))
    if locale.alphabet is Alphabet.FULL:
        return getattr(text, name)()
    if _is_turkic(locale):
        text = text.replace("i", "İ") if name == "upper" else text.replace("I", "ı")  # noqa: RUF001
    return characters.upper(text) if name == "upper" else characters.lower(text)


def _capitalized(locale: Locale, word: str) -> str:
    if locale.alphabet is Alphabet.FULL:
        return word[0].title() + word.lower()[len(word[0].lower()) :]
    return changed_case("upper", locale, word[0]) + changed_case("lower", locale, word[1:])


@cache
def _is_turkic(locale: Locale) -> bool:
    """Its `i` and `I` are different letters. No other locale changes the case of ASCII."""
    if locale.alphabet is Alphabet.ICU:
        return (locale.name or "").partition("-")[0] in ("tr", "az")
    if locale.alphabet is Alphabet.FULL or is_portable(locale.ctype or "C"):
        return False
    return libc_function("towupper_l")(ord("i"), c_void_p(libc_locale(locale.ctype))) != ord("I")


def _locale_of(site: CallSite) -> Locale:
    return cast(Collated, site.argument_types[0]).locale


def _case(name: str, site: CallSite, text: str) -> str:
    return changed_case(name, _locale_of(site), text)


def _case_form(name: str, site: Site, text: Text) -> Text:
    code, locale = site.code, cast(Collated, site.types[0]).locale
    simple = characters.upper if name == "upper" else characters.lower
    if locale.alphabet is Alphabet.LIBC:
        if _is_turkic(locale):
            site.decline_if(text.find(Text.static(code, b"i" if name == "upper" else b"I")) >= 0)
        return recased(text, simple)
    is_plain = code.flag(False) if _is_turkic(locale) else is_ascii(text.address, text.length)
    address, length = code.variable(0), code.variable(0)
    with code.when(is_plain):
        plain = recased(text, simple)
        address.value, length.value = plain.address, plain.length
    with code.when(~is_plain):
        where = (locale.name or "") if locale.alphabet is Alphabet.ICU else ""
        other = recased_by_icu(
            site, text, f"ucasemap_utf8{_BY_ICU[name]}", where, _is_turkic(locale)
        )
        address.value, length.value = other.address, other.length
    return Text(address.value, length.value)


def _has_simple_words(facts: SiteFacts) -> bool:
    """ICU has rules of its own for where a word ends, even in ASCII."""
    locale = cast(Collated, facts.types[0]).locale
    return locale.alphabet is not Alphabet.ICU and not _is_turkic(locale)


def _capitalized_if_ascii(site: Site, text: Text) -> Text:
    site.decline_if(~is_ascii(text.address, text.length))
    return characters.capitalize_ascii(site, text)


def _ilike(name: str, site: CallSite, text: str, pattern: str) -> bool:
    text, pattern = (_case("lower", site, each) for each in (text, pattern))
    return like.like(text, pattern, site.environment) != name.startswith("!")


def _ilike_form(name: str, site: Site, text: Text, pattern: Text) -> Flag:
    if isinstance(known := site.known(1), str):
        known = changed_case("lower", cast(Collated, site.types[0]).locale, known)
        pattern = constant_text(site, known.encode())
    else:
        pattern = _case_form("lower", site, pattern)
    found = like.matches(site, _case_form("lower", site, text), pattern, known)
    return ~found if name.startswith("!") else found


# Patterns.


def _in_alphabet(function: Function, alphabet: Alphabet) -> Function:
    def definition(site: CallSite, *arguments: Datum) -> Datum:
        return function.definition(replace(site, alphabet=alphabet), *arguments)

    def kernel(site: CallSite, *arguments: object) -> object:
        """The kernel is right for a pattern of ASCII, and gives other rows to the definition."""
        patterns = [each for each in arguments if isinstance(each, str)]
        if function.kernel and all(it.isascii() and "[:" not in it for it in patterns):
            return function.kernel(replace(site, alphabet=alphabet), *arguments)
        return None

    compiled = function.compiled
    if isinstance(compiled, Partial):
        compiled = Partial(
            *(partial(it, alphabet=alphabet) for it in (compiled.applies, compiled.form))
        )
    elif compiled:
        compiled = partial(compiled, alphabet=alphabet)
    return replace(
        function, definition=definition, kernel=function.kernel and kernel, compiled=compiled
    )


def _taking_locale(function: Function, definition: Any, compiled: Any = None) -> Function:
    return replace(function, definition=definition, contextual=True, kernel=None, compiled=compiled)


def _forms(function: Function) -> dict[Alphabet | None, Function] | None:
    """By alphabet, and under None the one that takes a locale."""
    name = function.name
    if not function.parameters or function.parameters[0].category is not TEXT.category:
        return None
    if name in _CASES:
        change = _ASCII_CASES[name]
        if name == "initcap":
            compiled = characters.capitalize_ascii
            form = Partial(_has_simple_words, _capitalized_if_ascii)
        else:
            compiled, form = partial(characters.change_case, change), partial(_case_form, name)
        return {
            Alphabet.ASCII: replace(function, definition=change, compiled=compiled),
            None: _taking_locale(function, partial(_case, name), form),
        }
    if name in _ILIKE:
        return {
            Alphabet.ASCII: _in_alphabet(function, Alphabet.ASCII),
            None: _taking_locale(function, partial(_ilike, name), partial(_ilike_form, name)),
        }
    if (name in _REGULAR and len(function.parameters) == 2) or "pattern" in function.names:
        return {it: _in_alphabet(function, it) for it in Alphabet if it is not Alphabet.SIMPLE}
    if name in nondeterministic.DEFINITIONS:
        return {None: _taking_locale(function, nondeterministic.DEFINITIONS[name])}
    return {} if name in ("starts_with", "^@") else None


def _refusal(function: Function) -> Function:
    """Its form under a nondeterministic collation. As in PostgreSQL, that fails only for a row."""
    what = "regular expressions" if Alphabet.ICU in _FORMS[function] else "substring searches"
    what = "ILIKE" if function.name in _ILIKE else what

    def refuse(*_: object) -> Datum:
        message = f"nondeterministic collations are not supported for {what}"
        raise SqlError(SqlState.FEATURE_NOT_SUPPORTED, message)

    return replace(function, definition=refuse, can_fail=True, kernel=None, compiled=None)


def _declared(label: str, form: Function) -> Function:
    """Under a name of its own, by which a cluster's workers find it."""
    form = replace(form, name=f"${label} {form.name}")
    DECLARED[form.name].append(form)
    return form


_FORMS = {
    function: {
        alphabet: _declared(alphabet.name.lower() if alphabet else COLLATED.name, form)
        for alphabet, form in forms.items()
    }
    for function in [each for overloads in DECLARED.values() for each in overloads]
    if (forms := _forms(function)) is not None
}
_REFUSALS = {
    function: _declared("refused", _refusal(function))
    for function in _FORMS
    if function.name not in (*_CASES, *nondeterministic.DEFINITIONS)
}
_ALL_FORMS = {*_REFUSALS.values(), *(form for forms in _FORMS.values() for form in forms.values())}
