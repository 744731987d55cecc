"""Plain paths as generated code: members and single indexes, followed in the text of a jsonb."""

from collections.abc import Sequence
from decimal import Decimal
from typing import NamedTuple

from .....native.registers import Flag
from .....native.strings import Text, concatenated
from ....compiled.site import Facts, Site, constant_text
from ....json import compiled
from ....jsonpath.reader import read_path
from ....jsonpath.tree import Chain, Constant, Member, Step, Subscripts, Symbol, Wildcard


class PlainPath(NamedTuple):
    steps: Sequence[str | int]
    """The index -1 is `last`."""
    is_lax: bool
    ends_in_elements: bool
    """`[*]` follows the steps."""


def plain_path(facts: Facts) -> PlainPath | None:
    """The call's second argument, if it is constant and plain."""
    if not isinstance(text := facts.known(1), str):
        return None
    path = read_path(text)
    head, steps = (
        (path.root.head, path.root.steps) if isinstance(path.root, Chain) else (path.root, ())
    )
    ends_in_elements = bool(steps) and steps[-1] is Wildcard.ELEMENTS
    plain = list(map(_plain_step, steps[: len(steps) - ends_in_elements]))
    if head is not Symbol.ROOT or None in plain:
        return None
    return PlainPath([each for each in plain if each is not None], path.is_lax, ends_in_elements)


def leads_to_one_item(facts: Facts) -> bool:
    return (path := plain_path(facts)) is not None and not path.ends_in_elements


def _plain_step(step: Step) -> str | int | None:
    match step:
        case Member(name):
            return name
        case Subscripts(((Symbol.LAST,),)):
            return -1
        case Subscripts(((Constant(Decimal() as index),),)) if 0 <= index < 2**31:
            return int(index)
        case _:
            return None


def followed(site: Site, jsonb: Text) -> tuple[Text, Flag]:
    """The part at the path's steps, and whether there is one.

    What is not there in strict mode, and an array that lax mode would look into for a member, are
    left to the definition.
    """
    path, part = plain_path(site), jsonb
    assert path
    address, length = site.code.variable(jsonb.address), site.code.variable(jsonb.length)
    with site.code.block() as done:
        for step in path.steps:
            is_array = part.byte(0) == ord("[")
            if isinstance(step, str):
                site.decline_if(is_array)
                part = compiled.member(part, constant_text(site, step.encode()))
            else:
                element = compiled.element(part, site.code.int(step))
                if path.is_lax and step <= 0:
                    at = is_array.pick(element.address, part.address)
                    element = part.part(at, is_array.pick(element.length, part.length))
                part = element
            address.value, length.value = part.address, part.length
            done.leave(part.length == 0)
    if not path.is_lax:
        site.decline_if(length.value == 0)
    return jsonb.part(address.value, length.value), length.value != 0


def all_items(site: Site, jsonb: Text) -> Text:
    """What the path yields, as an array."""
    path, (part, is_found), code = plain_path(site), followed(site, jsonb), site.code
    assert path
    if not path.ends_in_elements:
        return concatenated(Text.static(code, b"["), part, Text.static(code, b"]"))
    site.decline_if(is_found & (part.byte(0) != ord("[")))
    return jsonb.part(
        is_found.pick(part.address, code.static(b"[]")), is_found.pick(part.length, 2)
    )
