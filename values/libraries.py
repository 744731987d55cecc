"""Untyped libraries that few queries need, loaded when one does."""

import importlib
from typing import Any


def icu() -> Any:
    return importlib.import_module("icu")


def english_stemmer() -> Any:
    """A new one, for it keeps state."""
    return importlib.import_module("snowballstemmer.english_stemmer").EnglishStemmer()
