"""Two-way mappings between Python values and JSON, and the ways to combine them."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass
from enum import Enum
from typing import Any, TypeAlias

Json: TypeAlias = Any
"""What the `json` module reads and writes."""


@dataclass(frozen=True, slots=True)
class JsonForm:
    write: Callable[[Any], Json]
    read: Callable[[Json], Any]
    attributes: tuple[str, ...] = ()
    """Of a `record`, those that are stored."""


PLAIN = JsonForm(lambda value: value, lambda stored: stored)
"""A string, an integer, a boolean or None."""


def optional(form: JsonForm) -> JsonForm:
    return JsonForm(
        lambda value: None if value is None else form.write(value),
        lambda stored: None if stored is None else form.read(stored),
    )


def tuple_of(form: JsonForm) -> JsonForm:
    return JsonForm(
        lambda values: [form.write(each) for each in values],
        lambda stored: tuple(form.read(each) for each in stored),
    )


def choice(members: Mapping[str, Enum]) -> JsonForm:
    """An enumeration, by the stored word for each member."""
    words = {member: word for word, member in members.items()}
    return JsonForm(words.__getitem__, members.__getitem__)


def record(make: Callable[..., object], fields: Mapping[str, tuple[str, JsonForm]]) -> JsonForm:
    """A dataclass, by the attribute and the form behind each stored key.

    A key that an earlier release did not write leaves its attribute at the default.
    """

    def write(value: object) -> Json:
        return {key: form.write(getattr(value, name)) for key, (name, form) in fields.items()}

    def read(stored: Json) -> object:
        present = (key for key in fields if key in stored)
        return make(**{fields[key][0]: fields[key][1].read(stored[key]) for key in present})

    return JsonForm(write, read, tuple(name for name, _ in fields.values()))
