"""Turns what the morsels have counted and added up into the columns of SQL's aggregates."""

from dataclasses import dataclass, field, replace

import numpy as np
import pyarrow as pa
from datafusion import col

from ....storage.data import same_form
from ....values.columns import Chunk, Vector
from ....values.kernels import Numbers
from ....values.types import INT8, NUMERIC, Type
from ..engine import Engine, new_name
from ..morsels.strips import DTYPES, chunk_of, null_of, widened
from ..scalar.division import quotients_of
from ..scalar.forms import from_vector, measured
from ..scalar.value import LIMITS, Value
from .handover import is_numeric

_INT64 = DTYPES[pa.int64()]


def is_reducible(name: str, argument: Value, type: Type, most: int) -> bool:
    """Whether `reduced_from` and `Results.total` compute this aggregate over `most` rows."""
    if not is_numeric(argument) or argument.tag is not None:
        return False
    if name in ("sum", "avg"):
        fits = argument.bounds.magnitude * most <= LIMITS[pa.int64()].high
        return fits and type.is_a(NUMERIC, INT8)
    return name in ("min", "max") and same_form(argument.type, type)


def is_summed(name: str) -> bool:
    """The others are maximized."""
    return name in ("sum", "avg")


def reduced_from(name: str, numbers: Numbers, *, nullable: bool) -> Numbers:
    """What is to be added up or maximized."""
    if is_summed(name):
        return numbers * (numbers != null_of(numbers)) if nullable else numbers
    numbers = widened(numbers, _INT64, nullable=nullable)
    # Negated, NULL stays what it is: below all else.
    return -numbers if name == "min" else numbers


@dataclass(slots=True)
class Results:
    engine: Engine
    vectors: dict[str, Vector] = field(default_factory=dict[str, Vector])

    def stored(self, like: Value, chunk: Chunk) -> Value:
        name = new_name()
        self.vectors[name] = chunk
        return measured(replace(like.stored_as(name), arrow=chunk.type), chunk)

    def column(self, type: Type, chunk: Chunk) -> Value:
        value, stored = from_vector(new_name(), type, chunk)
        self.vectors |= stored
        return value

    def count(self, counts: Numbers) -> Value:
        like = Value(col("count"), INT8, pa.int64(), scale=0)
        return self.stored(like, chunk_of(counts, nullable=False))

    def total(
        self, name: str, argument: Value, type: Type, totals: Numbers, counts: Numbers | None
    ) -> Value:
        """`counts` are of the values in each total. A sum that always has some needs none."""
        if is_summed(name) and counts is not None:
            totals = np.where(counts > 0, totals, null_of(_INT64))
        chunk = chunk_of(-totals if name == "min" else totals, nullable=True)
        chunk = chunk if argument.dictionary is None else chunk.cast(argument.arrow)
        total = self.stored(replace(argument, type=type), chunk)
        if name != "avg":
            return total
        assert counts is not None
        operands = total, self.count(counts)
        columns = [chunk, chunk_of(counts, nullable=False)]
        return self.column(NUMERIC, quotients_of(self.engine, operands, columns))
