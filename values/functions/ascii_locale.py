"""The functions that know letters, in the form that they have under the collation "C"."""

import re
from collections.abc import Callable, Iterator, Mapping
from dataclasses import replace
from functools import partial

from ..datum import Datum
from ..kernels import compute
from ..types import TEXT
from . import characters as characters
from .declare import DECLARED, CallSite, Function
from .patterns import like as like
from .patterns import matching as matching
from .vectorize import on_strings

_WORD = re.compile(r"[A-Za-z0-9]+")
_MATCHERS = ("~", "!~", "~*", "!~*", "~~*", "!~~*")


def _upper(value: str) -> str:
    return value.encode().upper().decode()


def _lower(value: str) -> str:
    return value.encode().lower().decode()


def _capitalize_words(value: str) -> str:
    return _WORD.sub(lambda it: it[0].capitalize(), value)


def _matching(function: Function) -> Function:
    def definition(site: CallSite, *arguments: Datum) -> Datum:
        return function.definition(replace(site, is_ascii=True), *arguments)

    def kernel(site: CallSite, *arguments: object) -> object:
        """The kernel is right for a pattern of ASCII, and gives other rows to the definition."""
        if function.kernel and all(each.isascii() for each in arguments if isinstance(each, str)):
            return function.kernel(replace(site, is_ascii=True), *arguments)
        return None

    return replace(function, definition=definition, kernel=function.kernel and kernel)


def _forms() -> Iterator[tuple[Function, Function]]:
    cases: Mapping[str, tuple[Callable[[str], str], str | None]] = {
        "upper": (_upper, "ascii_upper"),
        "lower": (_lower, "ascii_lower"),
        "casefold": (_lower, "ascii_lower"),
        "initcap": (_capitalize_words, None),
    }
    for name, overloads in list(DECLARED.items()):
        for each in overloads:
            if name in cases and each.parameters == (TEXT,):
                definition, arrow_name = cases[name]
                kernel = on_strings(partial(compute, arrow_name)) if arrow_name else None
                yield each, replace(each, definition=definition, kernel=kernel)
            elif (name in _MATCHERS and len(each.parameters) == 2) or "pattern" in each.names:
                yield each, _matching(each)


ASCII_FORMS = {each: replace(form, name=f"$ascii {each.name}") for each, form in _forms()}
for _form in ASCII_FORMS.values():
    DECLARED[_form.name].append(_form)
