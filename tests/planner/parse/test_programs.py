"""The parser of PL/pgSQL answers damaged programs with SQL errors, never with a fault."""

import random
import re
from pathlib import Path

from howdah.planner.parse.plpgsql import RoutineSignature, parse_program
from howdah.values.errors import SqlError

SCRIPTS = sorted((Path(__file__).parents[2] / "sql").glob("routines_*.test"))
BODIES = [
    re.findall(r"'[^']*'|\w+|:=|\.\.|<<|>>|\S", body)
    for script in SCRIPTS
    for body in re.findall(r"\$\$(.*?)\$\$", script.read_text(), re.DOTALL)
    if "begin" in body
]


def damaged(draw):
    tokens = list(draw.choice(BODIES))
    for _ in range(draw.choice([1, 1, 2, 4])):
        at, other = draw.randrange(len(tokens) + 1), draw.choice(BODIES)
        start = draw.randrange(len(other))
        tokens[at : at + draw.choice([0, 1, 1, 3, 100])] = other[start : start + draw.randrange(4)]
    return " ".join(tokens)


def test_no_program_causes_a_fault():
    draw, accepted = random.Random(0), 0
    for _ in range(3000):
        body = damaged(draw)
        signature = RoutineSignature(
            "f", ("new", "old", "n", "x"), *draw.choices([False, True], k=4)
        )
        try:
            parse_program(body, signature)
            accepted += 1
        except SqlError:
            pass
    assert accepted > 30
