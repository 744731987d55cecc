"""citext: the operators and functions of text that ignore case when they are given that type."""

import importlib
from collections.abc import Callable
from dataclasses import replace
from functools import partial

from ...datum import Datum
from ...letter_case import folded, upper_of
from ...types import BOOL, CITEXT, INT4, TEXT, array_of
from ..declare import DECLARED, EXTENDED, CallSite, function, operator, set_returning
from ..patterns import matching
from ..strings import BYTE_COMPARISONS

for module in ("..aggregates", "..patterns.like"):
    importlib.import_module(module, __package__)  # Their declarations are copied here.

_function, _set_returning = function.of("citext"), set_returning.of("citext")

for name in ("~~", "!~~", "~", "!~"):
    ignoring_case = next(it for it in DECLARED[f"{name}*"] if it.parameters == (TEXT, TEXT))
    for spelling in (name, f"{name}*"):
        EXTENDED[spelling] += [
            replace(ignoring_case, name=spelling, parameters=(CITEXT, pattern), extension="citext")
            for pattern in (CITEXT, TEXT)
        ]

for name in ("min", "max"):
    of_text = next(it for it in DECLARED[name] if it.parameters == (TEXT,))
    EXTENDED[name].append(replace(of_text, parameters=(CITEXT,), result=CITEXT, extension="citext"))


def _compare_folded(compare: Callable[[str, str], bool], left: str, right: str) -> bool:
    return compare(folded(left), folded(right))


for name, compare in BYTE_COMPARISONS.items():
    operator.of("citext")(name, (CITEXT, CITEXT), BOOL, can_fail=False)(
        partial(_compare_folded, compare)
    )


def _ignoring_case(definition: Callable[..., Datum], count: int, *arguments: Datum) -> Datum:
    """The flags come after `count` arguments, and may ask for case to count after all."""
    return definition(*arguments[:count], "".join(map(str, ("i", *arguments[count:]))))


for declare, name, result, definition, parameters in (
    (_function, "regexp_match", array_of(TEXT), matching.match, ()),
    (_set_returning, "regexp_matches", array_of(TEXT), matching.each_match, ()),
    (_function, "regexp_replace", TEXT, matching.replace, (TEXT,)),
    (_function, "regexp_split_to_array", array_of(TEXT), matching.split_to_array, ()),
    (_set_returning, "regexp_split_to_table", TEXT, matching.split, ()),
):
    for flags in ((), (TEXT,)):
        declare(name, (CITEXT, CITEXT, *parameters, *flags), result, contextual=True)(
            partial(_ignoring_case, definition, 3 + len(parameters))
        )


@_function("strpos", [CITEXT, CITEXT], INT4, can_fail=False)
def position(text: str, part: str) -> int:
    return folded(text).find(folded(part)) + 1


@_function("replace", [CITEXT, CITEXT, CITEXT], TEXT, contextual=True)
def replaced(site: CallSite, text: str, old: str, new: str) -> str:
    return matching.replace(site, text, f"***={old}", new, "gi")


@_function("split_part", [CITEXT, CITEXT, INT4], TEXT, contextual=True)
def part(site: CallSite, text: str, delimiter: str, number: int) -> str | None:
    return dict(enumerate(matching.split(site, text, f"***={delimiter}", "i"), 1)).get(number)


@_function("translate", [CITEXT, CITEXT, TEXT], TEXT)
def translated(text: str, old: str, new: str) -> str:
    translate = DECLARED["translate"][0].definition
    return str(translate(translate(text, folded(old), new), "".join(map(upper_of, old)), new))
