"""Calls a registered function that takes and returns Arrow arrays, a batch of rows at a time."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from typing import Annotated, Any, cast, get_args, get_origin

import pyarrow as pa

from ...formats.arrow_form import frame_column
from ...formats.pieces import repeated
from ...formats.typed.columns import from_arrow, type_of
from ...formats.widening import common_type
from ...values import types as t
from ...values.codecs import STANDARD, codec
from ...values.columns import Chunk
from ...values.datum import Datum
from ...values.errors import SqlError, SqlState
from ...values.types import Field, Type
from .conversions import chosen_type
from .faults import raised_by

_TYPES: Mapping[object, tuple[Type, ...]] = {
    pa.BooleanArray: (t.BOOL,),
    pa.Int16Array: (t.INT2,),
    pa.Int32Array: (t.INT4,),
    pa.Int64Array: (t.INT8,),
    pa.FloatArray: (t.FLOAT4,),
    pa.DoubleArray: (t.FLOAT8,),
    pa.Decimal128Array: (t.NUMERIC,),
    pa.StringArray: (t.TEXT,),
    pa.BinaryArray: (t.BYTEA,),
    pa.Date32Array: (t.DATE,),
    pa.Time64Array: (t.TIME,),
    pa.TimestampArray: (t.TIMESTAMP, t.TIMESTAMPTZ),
    pa.DurationArray: (t.INTERVAL,),
}

_arrow: Any = pa


def array_type(annotation: object, what: str) -> Type | None:
    """The SQL type of the values, if the annotation is of an Arrow array."""
    kind, *notes = get_args(annotation) if get_origin(annotation) is Annotated else [annotation]
    name = next((each for each in notes if isinstance(each, str)), None)
    if kind is not _arrow.Array:
        return chosen_type(_TYPES[kind], name, what) if kind in _TYPES else None
    if name is None:
        raise TypeError(f'{what} needs a type, as in pa.Int64Array or Annotated[pa.Array, "text"]')
    return chosen_type(tuple(it for each in _TYPES.values() for it in each), name, what)


@dataclass(frozen=True, slots=True)
class ArrayCaller:
    name: str
    python: Callable[..., object]
    inputs: Sequence[Type]
    output: Type

    def value(self, *datums: Datum) -> Datum:
        columns = [
            codec(type).to_column([it]) for type, it in zip(self.inputs, datums, strict=True)
        ]
        return codec(self.output).from_column(self._call(columns))[0]

    def column(self, *arguments: Any) -> Chunk | None:
        """Each is a column, or the datum of a constant."""
        is_column = [isinstance(each, _arrow.Array) for each in arguments]
        if not any(is_column):
            return None
        length = len(arguments[is_column.index(True)])
        return self._call(
            [
                each if is_one else repeated(codec(type).to_column([each]), length)
                for each, type, is_one in zip(arguments, self.inputs, is_column, strict=True)
            ]
        )

    def _call(self, columns: Sequence[Chunk]) -> Chunk:
        pairs = zip(columns, self.inputs, strict=True)
        arrays = [frame_column([each], type, STANDARD).chunk(0) for each, type in pairs]
        try:
            found = self.python(*arrays)
            is_chunked = isinstance(found, _arrow.ChunkedArray)
            result: Any = cast(Any, found).combine_chunks() if is_chunked else _arrow.array(found)
        except (Exception, SystemExit) as fault:
            raise raised_by(f"function {self.name}", fault) from None
        own, what = type_of(result.type), f"the result of {self.name}"
        if len(result) != len(columns[0]):
            message = f"{what} has {len(result)} values for {len(columns[0])} rows"
            raise SqlError(SqlState.DATATYPE_MISMATCH, message)
        is_alike = own == self.output or common_type(own, self.output) != t.TEXT
        if not is_alike and result.null_count < len(result):
            message = f"{what} must be {self.output.sql_name}, but is Arrow's {result.type}"
            raise SqlError(SqlState.DATATYPE_MISMATCH, message)
        return from_arrow(result, Field(self.name, self.output))
