"""A kernel on numbers and strings gives what its function's definition gives, or declines."""

import random

import pytest

from howdah.values.codecs import codec
from howdah.values.errors import SqlError
from howdah.values.functions import all_functions, builtin
from howdah.values.types import FLOAT4, FLOAT8, INT4, JSONB, NUMERIC, TEXT

SAMPLES = {
    JSONB: [
        *('"a"', '["a"]', "{}", '{"a": null}', '{"a": ""}', '{"a": -1.50, "ab": true}'),
        *('{"": {"a": 1}}', '{"": [[[[{"a": 1}]]]], "a": 2}', '{"": "}", "a": {"a": "x"}}'),
        *(r'{"": "\"a\": 1", "aa": "q\"\n"}', r'{"\"a": 1, "Éßİ,x": "é", ",": [{"ab": 0}]}'),
    ],
    INT4: ["0", "1", "2", "3", "-1", "-2", "7", "40", "-2147483648"],
    FLOAT4: ["0", "-0", "1.5", "-2.5", "NaN", "-Infinity"],
    FLOAT8: ["0", "-0", "0.5", "1.5", "-2.5", "-0.3", "2", "3", "0.7", "1e300", "NaN", "Infinity"],
    NUMERIC: [
        *("0", "0.00", "1", "-1", "3", "2.5", "-2.5", "9999", "10000", "0.0001", "0.00009999"),
        *("-7.125", "99.995", "123456789.12", "999999999999999999", "9" * 38, "1e-20", "NaN"),
    ],
    TEXT: ["", " ", "a", " a b ", "a,b,,c", ",", "aa", "aaab", "ab", "Éßİ,x", "😀a"],
}
FAMILIES = (
    "floats",
    "numeric",
    "strings",
    "characters",
    "vectorize",
    "column_arithmetic",
    "column_division",
)
VECTORIZED = [
    function
    for overloads in all_functions().values()
    for function in overloads
    if function.kernel
    and getattr(function.kernel, "__module__", "").rpartition(".")[2] in FAMILIES
    and all(each in SAMPLES for each in function.parameters)
]


def draw(chance, type, size):
    return [codec(type).parse(text) for text in chance.choices(SAMPLES[type], k=size)]


@pytest.mark.parametrize("function", VECTORIZED, ids=repr)
def test_kernel_agrees_with_definition(function):
    chance, answered = random.Random(1), 0
    for _ in range(400 if function.name in ("/", "->", "->>") else 100):
        constant = [
            index > 0 and chance.random() < 0.7 for index in range(len(function.parameters))
        ]
        columns = [
            draw(chance, type, 1) * 4 if fixed else [*draw(chance, type, 3), None]
            for type, fixed in zip(function.parameters, constant, strict=True)
        ]
        result = function.kernel(
            *(
                values[0] if fixed else codec(type).to_column(values)
                for type, values, fixed in zip(function.parameters, columns, constant, strict=True)
            )
        )
        if result is None:
            continue
        answered += 1
        rows = list(zip(*columns, strict=True))
        try:
            expected = [None if None in row else function.definition(*row) for row in rows]
        except SqlError as error:
            pytest.fail(f"the kernel answered {rows}, where the definition says: {error}")
        assert repr(codec(function.result).from_column(result)) == repr(expected), rows
        result.validate(full=True)
    assert answered


def test_number_templates_lay_out_a_column_as_they_do_each_value():
    chance, answered = random.Random(1), 0
    to_char = builtin("to_char", NUMERIC, TEXT)
    pieces = [*"999900,.", "FM", "S", "MI", "PL", "SG", "PR", "L", "€"]
    values = [
        codec(NUMERIC).parse(text) for text in [*SAMPLES[NUMERIC][:14], "0.5", "-0.04", "120"]
    ]
    for _ in range(300):
        template = "".join(chance.choices(pieces, k=chance.randint(0, 8)))
        try:
            expected = [to_char.definition(each, template) for each in values]
        except SqlError:
            continue
        written = to_char.kernel(codec(NUMERIC).to_column([*values, None]), template)
        assert written.to_pylist() == [*expected, None], template
        answered += 1
    assert answered > 100
