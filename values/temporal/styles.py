"""The DateStyle setting, taken apart."""

from enum import StrEnum
from functools import cache
from typing import NamedTuple

from ..settings import Settings


class Layout(StrEnum):
    ISO = "ISO"
    SQL = "SQL"
    POSTGRES = "Postgres"
    GERMAN = "German"


class Order(StrEnum):
    MDY = "MDY"
    DMY = "DMY"
    YMD = "YMD"


class DateStyle(NamedTuple):
    layout: Layout
    order: Order


def date_style(settings: Settings) -> DateStyle:
    return _split(settings["datestyle"])


@cache
def _split(setting: str) -> DateStyle:
    layout, order = setting.split(", ")
    return DateStyle(Layout(layout), Order(order))
