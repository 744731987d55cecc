"""The table from types to their codecs. Every file of this package is loaded to fill it."""

import importlib
import pkgutil
from collections.abc import Callable
from functools import cache
from pathlib import Path
from typing import Any, TypeAlias, TypeVar

from ..environment import STANDARD, Environment
from ..errors import unsupported
from ..types import Category, Type
from .base import Codec

AnyCodec: TypeAlias = Codec[Any]
Maker: TypeAlias = Callable[[Type, Environment], AnyCodec]
CodecClass = TypeVar("CodecClass", bound=Maker)

_CLASSES: dict[int | Category, Maker] = {}


def codec_for(*types: Type | Category) -> Callable[[CodecClass], CodecClass]:
    """Declare the codec of these types, or of a category's types that have none of their own."""

    def declare(codec_class: CodecClass) -> CodecClass:
        for each in types:
            _CLASSES[each.oid if isinstance(each, Type) else each] = codec_class
        return codec_class

    return declare


def codec(type: Type, environment: Environment = STANDARD) -> AnyCodec:
    """The codec of `type`, with its modifier, under the session's settings."""
    classes = _classes()
    found = classes.get(type.oid) or classes.get(type.category)
    if found is None:
        raise unsupported(f"a value of type {type.sql_name}")
    return found(type, environment)


@cache
def _classes() -> dict[int | Category, Maker]:
    for module in pkgutil.iter_modules([str(Path(__file__).parent)]):
        importlib.import_module(f".{module.name}", __package__)
    return _CLASSES
