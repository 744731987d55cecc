"""A slice from DataFusion has no offset of its own: its first string starts within the data."""

import numpy as np
import pyarrow as pa

from howdah.values.environment import STANDARD
from howdah.values.errors import SqlError
from howdah.values.functions import all_functions
from howdah.values.functions.declare import CallSite, Kind
from howdah.values.types import BOOL, INT4, TEXT

PLAIN = pa.array(["Web 1", "db1", "", "b"])
OFFSETS = pa.py_buffer(np.array([4, 9, 12, 12, 13], np.int32))
SHIFTED = pa.Array.from_buffers(pa.string(), 4, [None, OFFSETS, pa.py_buffer(b"skipWeb 1db1bmore")])
CONSTANTS = {TEXT: "b", INT4: 2, BOOL: True}
KERNELS = [
    each
    for overloads in all_functions().values()
    for each in overloads
    if each.kernel
    and each.kind in (Kind.SCALAR, Kind.OPERATOR)
    and each.parameters[:1] == (TEXT,)
    and set(each.parameters) <= CONSTANTS.keys()
]


def outcome(function, column):
    site = [CallSite(STANDARD, function.parameters, function.result)] * function.contextual
    try:
        found = function.kernel(*site, column, *map(CONSTANTS.get, function.parameters[1:]))
    except SqlError as error:
        return error.state
    return None if found is None else found.to_pylist()


def test_every_kernel_reads_it_as_any_column():
    assert SHIFTED == PLAIN
    assert {"upper", "lower", "~~*"} <= {each.name for each in KERNELS}
    assert [it for it in KERNELS if outcome(it, SHIFTED) != outcome(it, PLAIN)] == []
