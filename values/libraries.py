"""Untyped libraries that few queries need, loaded when one does."""

import importlib
from typing import Any


def icu() -> Any:
    return importlib.import_module("icu")


def stemmers() -> Any:
    return importlib.import_module("Stemmer")
