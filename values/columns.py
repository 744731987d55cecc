"""How a column of SQL values is held in Arrow.

| type                    | Arrow type                                                        |
|-------------------------|-------------------------------------------------------------------|
| bool, integers, floats  | the same; oids and `reg*` are int64                               |
| strings, json(b), enums | string; a char(n) is held without its padding                     |
| bytea, uuid             | binary                                                            |
| date, time              | date32, time64[us]                                                |
| timestamp, timestamptz  | timestamp[us], timestamp[us, UTC]                                 |
| interval, array, row    | string, in a lossless text form that no setting changes           |
| numeric                 | one of three forms, chosen by the values in the column            |

A bpchar without a length keeps its trailing spaces, so it is compared through its key.

The forms of numeric, of which the first two hold finite values only:

- fixed: decimal64(18, s) or decimal128(38, s), where every display scale is `s`;
- tagged: a struct of such a decimal, `value`, and each value's display `scale`, an int8;
- general: string, as PostgreSQL prints it.
"""

from typing import TYPE_CHECKING, Any, TypeAlias

import pyarrow as pa

if TYPE_CHECKING:
    Chunk: TypeAlias = pa.Array[Any]
    Vector: TypeAlias = pa.Array[Any] | pa.ChunkedArray[Any]
else:
    Chunk = pa.Array
    Vector = pa.Array | pa.ChunkedArray
