"""Finding the cast between two types: a declared one, or one that follows from their shapes."""

import importlib
import pkgutil
from collections.abc import Callable, Mapping
from dataclasses import replace
from functools import cache, partial
from pathlib import Path
from typing import Any

from ..codecs import STANDARD, codec
from ..collations import COLLATED, bare
from ..compiled.site import Compiled, SiteFacts, form_for, same_data
from ..datum import Array, Datum
from ..environment import Environment
from ..errors import SqlError, SqlState
from ..ranges import family_of
from ..types import (
    BPCHAR,
    DATE,
    INT2VECTOR,
    INTEGERS,
    INTERVAL,
    NAME,
    OBJECT_NAMES,
    OIDVECTOR,
    RECORD,
    TEXT,
    TIME,
    TIMESTAMP,
    TIMESTAMPTZ,
    TIMETZ,
    UNKNOWN,
    VARCHAR,
    Category,
    Type,
)
from ..volatility import Volatility
from .declare import (
    CONVERTERS,
    DECLARED,
    FITTERS,
    PRINTERS,
    READERS,
    CastContext,
    CastRule,
    CastSite,
    unchanged,
)
from .modifiers import before_fitting, with_modifier_effects
from .ranges import TO_MULTIRANGE

Converter = Callable[[Datum], Datum]

_SAME = CastRule(CastContext.IMPLICIT, unchanged, can_fail=False, lossless=True)
_TEXT_FORM_VARIES = (
    *(DATE, TIME, TIMETZ, TIMESTAMP, TIMESTAMPTZ, INTERVAL),
    *(RECORD, *OBJECT_NAMES),
)
_COLLATING = CastRule(CastContext.IMPLICIT, unchanged, can_fail=False, compiled=same_data)
"""It keeps the value but not the order, so it is not lossless."""


def find_cast(source: Type, target: Type) -> CastRule:
    """The cast, with what the target's modifier adds to it; raises if there is none."""
    rule = _find(source, target)
    if rule is None:
        message = f"cannot cast type {source.sql_name} to {target.sql_name}"
        raise SqlError(SqlState.CANNOT_COERCE, message)
    return with_modifier_effects(rule, source, target)


def cast_context(source: Type, target: Type) -> CastContext | None:
    """The least explicit context in which the cast is applied, or None if there is no cast."""
    rule = _find(source, target)
    return None if rule is None else rule.context


def converter(
    source: Type, target: Type, explicit: bool = False, environment: Environment = STANDARD
) -> Converter:
    """The cast as a function of one value, which may be NULL."""
    source, target = bare(source), bare(target)
    rule = find_cast(source, target)
    convert = rule.definition
    if rule.contextual:
        convert = partial(convert, CastSite(environment, source, target, explicit))
    if target.modifier < 0 or source == target:
        return lambda value: None if value is None else convert(value)
    fit = codec(target, environment).fit

    def convert_and_fit(value: Datum) -> Datum:
        converted = None if value is None else convert(value)
        return None if converted is None else fit(converted, explicit=explicit)

    return convert_and_fit


def goes_through_text(source: Type, target: Type) -> bool:
    """Whether the cast prints the value and reads it as the other type."""
    return find_cast(source, target).definition is _print_and_read


def keeps_its_data(source: Type, target: Type) -> bool:
    """Whether generated code holds a value alike in both types. The target has no modifier."""
    ours, theirs = ([each.type for each in bare(it).fields] for it in (source, target))
    if ours and ours == theirs:
        return True
    if source.element and target.element:
        # An array is held as text, which is not the same for a real and its double.
        pair = source.element, target.element
        is_spelled_alike = bare(source.element).is_a(bare(target.element)) or any(
            all(each.is_a(*family) for each in pair) for family in (INTEGERS, (TEXT, VARCHAR))
        )
        return is_spelled_alike and not source.is_a(INT2VECTOR, OIDVECTOR) and keeps_its_data(*pair)
    if source.is_a(BPCHAR) and source.modifier >= 0 and target.is_a(TEXT, VARCHAR):
        return True
    is_unchanged = find_cast(source, target).definition is unchanged and not source.is_a(BPCHAR)
    return is_unchanged or (source.is_a(target) and not source.fields)


def compiled_cast(facts: SiteFacts) -> Callable[..., Any] | None:
    """The form of a cast to a type without a modifier, or of one that only applies a modifier."""
    [source], target = facts.types, facts.result
    if target.modifier >= 0:
        return _form_in(FITTERS, target, facts) if source.is_a(target) else None
    if source.element and target.element:
        return _form_in(CONVERTERS, target, facts)
    if not goes_through_text(source, target):
        return form_for(find_cast(source, target).compiled, facts)
    if target.is_a(TEXT, VARCHAR, BPCHAR):
        return compiled_printer(source, facts)
    return compiled_reader(target, facts) if source.category is Category.STRING else None


def compiled_printer(type: Type, facts: SiteFacts) -> Callable[..., Any] | None:
    """A form from the type's data to its text."""
    return _form_in(PRINTERS, type, facts)


def compiled_reader(type: Type, facts: SiteFacts) -> Callable[..., Any] | None:
    """A form from text to the type's data."""
    return _form_in(READERS, type, facts)


def _form_in(
    forms: Mapping[int | Category, Compiled], type: Type, facts: SiteFacts
) -> Callable[..., Any] | None:
    declared_casts()
    return form_for(forms.get(type.oid) or forms.get(type.category), facts)


@cache
def declared_casts() -> dict[tuple[int, int], CastRule]:
    """The casts between particular types, by their OIDs: the rows of `pg_cast`."""
    for module in pkgutil.iter_modules([str(Path(__file__).parent)]):
        importlib.import_module(f".{module.name}", __package__)
    return DECLARED


def _find(source: Type, target: Type) -> CastRule | None:
    if source.is_a(COLLATED) or target.is_a(COLLATED):
        source, target = bare(source), bare(target)
        return _COLLATING if source.is_a(target) else _find(source, target)
    if source.is_a(RECORD) and target.is_a(RECORD):
        return _between_rows(source, target)
    if source.is_a(target) and source.element is None:
        return _SAME
    if declared := declared_casts().get((source.oid, target.oid)):
        return declared
    if source.element and target.element:
        if target.is_a(INT2VECTOR, OIDVECTOR):
            return _SAME if source.is_a(target) else None
        return _between_arrays(source.element, target.element)
    if source.category is Category.RANGE and target.is_a(family_of(source)[2]):
        return TO_MULTIRANGE
    return _through_text(source, target)


def _between_arrays(source: Type, target: Type) -> CastRule | None:
    rule = _find(source, target)
    if rule is None or rule.definition is unchanged:
        return rule
    return replace(rule, definition=_convert_array, contextual=True)


def _convert_array(site: CastSite, array: Array) -> Array:
    source, target = site.source.element, site.target.element
    assert source and target
    convert = converter(source, before_fitting(target), site.explicit, site.environment)
    return replace(array, elements=tuple(map(convert, array.elements)))


def _between_rows(source: Type, target: Type) -> CastRule | None:
    if not target.fields or source.fields == target.fields:
        return _SAME
    if len(source.fields) != len(target.fields):
        return None
    pairs = [(a.type, b.type) for a, b in zip(source.fields, target.fields, strict=True)]
    if any(_find(*pair) is None for pair in pairs):
        return None
    rules = [find_cast(*pair) for pair in pairs]
    return CastRule(
        max(rule.context for rule in rules),
        _convert_row,
        max(rule.volatility for rule in rules),
        can_fail=any(rule.can_fail for rule in rules),
        lossless=all(rule.lossless for rule in rules),
        contextual=True,
    )


def _convert_row(site: CastSite, row: tuple[Datum, ...]) -> tuple[Datum, ...]:
    return tuple(
        converter(source.type, target.type, site.explicit, site.environment)(value)
        for source, target, value in zip(site.source.fields, site.target.fields, row, strict=True)
    )


def _through_text(source: Type, target: Type) -> CastRule | None:
    """Any type prints into a string on assignment, and is read from one on request."""
    if source.is_a(UNKNOWN):
        context = CastContext.IMPLICIT
    elif target.category is Category.STRING:
        context = CastContext.ASSIGNMENT
    elif source.category is Category.STRING:
        context = CastContext.EXPLICIT
    else:
        return None
    varies = _text_form_varies(source) or _text_form_varies(target)
    return CastRule(
        context,
        _print_and_read,
        Volatility.STABLE if varies else Volatility.IMMUTABLE,
        can_fail=target.category is not Category.STRING,
        contextual=True,
    )


def _text_form_varies(type: Type) -> bool:
    varying = (Category.ARRAY, Category.ENUM, Category.RANGE)
    return type.is_a(*_TEXT_FORM_VARIES) or type.category in varying


def _print_and_read(site: CastSite, value: Datum) -> Datum:
    text = codec(site.source, site.environment).render(value)
    if site.target.category is Category.STRING and not site.target.is_a(NAME, BPCHAR):
        return text
    # An interval's modifier says how its text is read: '1' is a day in `interval day`.
    target = site.target if site.target.is_a(INTERVAL) else site.target.plain
    return codec(target, site.environment).parse(text)
