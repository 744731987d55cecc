"""The DateStyle setting, taken apart."""

from enum import StrEnum
from functools import cache
from typing import NamedTuple

from ..settings import Settings


class DateLayout(StrEnum):
    ISO = "ISO"
    SQL = "SQL"
    POSTGRES = "Postgres"
    GERMAN = "German"


class DateOrder(StrEnum):
    MDY = "MDY"
    DMY = "DMY"
    YMD = "YMD"


class DateStyle(NamedTuple):
    layout: DateLayout
    order: DateOrder


def date_style(settings: Settings) -> DateStyle:
    return split_style(settings["datestyle"])


@cache
def split_style(setting: str) -> DateStyle:
    layout, order = setting.split(", ")
    return DateStyle(DateLayout(layout), DateOrder(order))
