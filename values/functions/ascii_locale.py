"""The functions that know letters, in the form that they have under the collation "C"."""

import re
from collections.abc import Iterator
from dataclasses import replace
from functools import partial

from ..compiled.site import Partial
from ..datum import Datum
from ..letter_case import ascii_lower, ascii_upper
from ..types import TEXT
from . import characters as characters
from .declare import DECLARED, CallSite, Function
from .patterns import like as like
from .patterns import matching as matching

_WORD = re.compile(r"[A-Za-z0-9]+")
_MATCHERS = ("~", "!~", "~*", "!~*", "~~*", "!~~*")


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

    compiled = function.compiled
    if isinstance(compiled, Partial):
        compiled = Partial(
            *(partial(it, is_ascii=True) for it in (compiled.applies, compiled.form))
        )
    elif compiled:
        compiled = partial(compiled, is_ascii=True)
    return replace(
        function, definition=definition, kernel=function.kernel and kernel, compiled=compiled
    )


def _forms() -> Iterator[tuple[Function, Function]]:
    cases = {"upper": ascii_upper, "lower": ascii_lower, "casefold": ascii_lower}
    for name, overloads in list(DECLARED.items()):
        for each in overloads:
            if name in cases and each.parameters == (TEXT,):
                compiled = partial(characters.change_case, cases[name])
                yield each, replace(each, definition=cases[name], compiled=compiled)
            elif name == "initcap":
                yield each, replace(each, definition=_capitalize_words)
            elif (name in _MATCHERS and len(each.parameters) == 2) or "pattern" in each.names:
                yield each, _matching(each)


ASCII_FORMS = {each: replace(form, name=f"$ascii {each.name}") for each, form in _forms()}
for _form in ASCII_FORMS.values():
    DECLARED[_form.name].append(_form)
