"""Random patterns choose the same matches and groups as in PostgreSQL."""

import os
import random

import psycopg
import pyarrow as pa
import pytest

from howdah.values.environment import STANDARD
from howdah.values.functions import builtin
from howdah.values.functions.declare import CallSite
from howdah.values.functions.patterns import matching
from howdah.values.types import BOOL, TEXT

SITE = CallSite(STANDARD, (TEXT, TEXT), BOOL)
CASES = int(os.environ.get("HOWDAH_REGEX_CASES", 160))

QUANTIFIERS = ["", "", "", "*", "+", "?", "*?", "+?", "??", "{2}", "{1,2}", "{0,2}?", "{1,1}?"]
CONSTRAINTS = ["^", "$", r"\y", r"\m", r"\Y", "(?=a)", "(?!b)", "(?<=a)", "(?<!b+)"]


def pattern(chance, depth=2):
    def atom():
        roll = chance.random()
        if roll < 0.08:
            return chance.choice(CONSTRAINTS)
        if roll < 0.4 and depth:
            body = chance.choice(["({})", "({})", "(?:{})"]).format(pattern(chance, depth - 1))
        else:
            body = chance.choice(["a", "a", "b", "b", ".", "[ab]", " ", r"\w", "[^a]"])
        return body + chance.choice(QUANTIFIERS)

    branches = range(chance.choice([1, 1, 1, 2]))
    return "|".join("".join(atom() for _ in range(chance.randint(0, 3))) for _ in branches)


def cases():
    chance = random.Random(1)
    for _ in range(CASES):
        written = pattern(chance)
        if chance.random() < 0.1:
            written = f"({pattern(chance, 0)}){pattern(chance, 0)}\\1{chance.choice(QUANTIFIERS)}"
        yield written, ["".join(chance.choices("aabb Aé\n", k=size)) for size in (0, 2, 4, 7)]


def test_matches_and_groups(oracle):
    sql = r"""
        select regexp_replace(t, %(p)s, '<\&|\1|\2|\3>', %(f)s || 'g'),
               regexp_match(t, %(p)s, %(f)s),
               regexp_split_to_array(t, %(p)s, %(f)s), regexp_like(t, %(p)s, %(f)s)
        from unnest(%(t)s::text[]) t
    """
    with psycopg.connect(oracle, autocommit=True) as connection:
        for number, (written, texts) in enumerate(cases()):
            flags = ["", "", "i", "n"][number % 4]
            expected = connection.execute(sql, {"p": written, "f": flags, "t": texts})
            for text, row in zip(texts, expected, strict=True):
                groups = matching.match(SITE, text, written, flags)
                assert row == (
                    matching.replace(SITE, text, written, r"<\&|\1|\2|\3>", flags + "g"),
                    groups and list(groups.elements),
                    list(matching.split(SITE, text, written, flags)),
                    matching.like(SITE, text, written, flags),
                ), (written, text, flags)


@pytest.mark.parametrize(
    ("name", "extra"),
    [
        ("~", ()),
        ("!~*", ()),
        ("substring", ()),
        ("regexp_replace", (r"<\&\1\2\\\x",)),
        ("regexp_replace", (r"[\1]0", "gi")),
    ],
)
def test_the_kernels_agree_with_the_definitions(name, extra):
    function = builtin(name, *[TEXT] * (2 + len(extra)))
    site, used = CallSite(STANDARD, function.parameters, function.result), 0
    for written, texts in cases():
        if (found := function.kernel(site, pa.array([None, *texts]), written, *extra)) is not None:
            expected = [function.definition(site, text, written, *extra) for text in texts]
            assert found.to_pylist() == [None, *expected], written
            used += 1
    assert used > CASES / 20


def test_a_pattern_that_defeats_backtracking():
    assert not matching.like(SITE, "a" * 200 + "cb", "^(a|aa|a?a)+b")
    assert matching.count(SITE, "ab " * 500, r"(\w+\s?)+?") == 1000
