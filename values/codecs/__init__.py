"""Each type's text, binary and Arrow forms, and its order."""

from ..environment import STANDARD
from .base import Codec, ComparisonKey
from .registry import AnyCodec, codec, codec_for

__all__ = ["STANDARD", "AnyCodec", "Codec", "ComparisonKey", "codec", "codec_for"]
