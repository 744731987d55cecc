"""`to_char` on a column of numbers gives what its definition gives."""

import random

from howdah.values.codecs import codec
from howdah.values.errors import SqlError
from howdah.values.functions import builtin
from howdah.values.types import NUMERIC, TEXT

SAMPLES = [
    *("0", "0.00", "1", "-1", "3", "2.5", "-2.5", "9999", "10000", "0.0001", "0.00009999"),
    *("-7.125", "99.995", "123456789.12", "0.5", "-0.04", "120"),
]


def test_number_templates_lay_out_a_column_as_they_do_each_value():
    chance, answered = random.Random(1), 0
    to_char = builtin("to_char", NUMERIC, TEXT)
    pieces = [*"999900,.", "FM", "S", "MI", "PL", "SG", "PR", "L", "€"]
    values = list(map(codec(NUMERIC).parse, SAMPLES))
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
