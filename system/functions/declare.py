"""Declaring a function that reads the statement's snapshot."""

from collections.abc import Callable, Sequence
from typing import Unpack

from ...values.datum import Datum
from ...values.functions.declare import CallSite, Declarator, Definition, Options, function
from ...values.types import Type
from ...values.volatility import Volatility
from ..context import context_of


def catalog_function(
    name: str,
    parameters: Sequence[Type],
    result: Type,
    declarator: Declarator = function,
    **options: Unpack[Options],
) -> Callable[[Definition], Definition]:
    """The definition takes the `SystemContext`, and then a value per argument."""

    def declare(definition: Definition) -> Definition:
        def in_context(site: CallSite, *arguments: Datum) -> Datum:
            return definition(context_of(site.environment), *arguments)

        settings: Options = {"volatility": Volatility.STABLE, "contextual": True, **options}
        declarator(name, parameters, result, **settings)(in_context)
        return definition

    return declare
