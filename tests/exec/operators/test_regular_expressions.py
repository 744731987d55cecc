"""Automata choose the matches and groups that the definitions do."""

import os
import random

import pytest

from tests.values.regular.test_against_postgresql import pattern

from .forms import assert_same_query, fill, interpreted

CASES = int(os.environ.get("HOWDAH_REGEX_CASES", 25))
TEXTS = [
    *("http://www.a.org/x?utm_source=ads&p=1", "https://www./", "https://é.рф/\n", "http://a", ""),
    *("Ünï 12-345 K_x", 'a "b",{c}', "NULL", None),
]


@pytest.mark.parametrize(
    "call",
    [
        r"regexp_replace(a, '^https?://(?:www\.)?([^/]+)/.*$', '\1')",
        r"regexp_replace(a, '(\w)(\w*)|(\d)', '\2\\\1\&\9\x', 'g')",
        "regexp_replace(a, 'x*', '-', 'g')",
        "substring(a from 'utm_source=([a-z]+)')",
        r"regexp_match(a, '(\S+?) ?(\d+)?(.*)$')",
        r"regexp_count(a, '\m[[:alpha:]а-я]'), regexp_substr(a, '\d+-'), regexp_like(a, 'ü', 'i')",  # noqa: RUF001
        r"""a ~ 'utm', a !~* '^HTTP.*\.ORG', a collate "C" ~ '^\w', a::char(9) ~ ' $'""",
        r"regexp_split_to_array(a, '\W*'), regexp_split_to_array(a, '/|$')",
        "regexp_split_to_table(a, '[/?&=]')",
        r"regexp_matches(a, '(\w)(\d)?|$', 'g')",
        r"regexp_matches(a, '\w+')",
        "a similar to '%(org|рф)/_%'",
    ],
)
def test_everyday_patterns_are_compiled(session, call):
    fill(session, "a text", [(each,) for each in TEXTS])
    assert interpreted(session, f"select {call} from t") == []
    assert_same_query(session, f"select {call} from t")


@pytest.mark.parametrize("written", [r"(a)\1", "(?=ab)", "(a|b)*a(a|b){20}", "("])
def test_other_patterns_are_left_to_the_definition(session, written):
    fill(session, "a text", [("aab" * 9,)])
    assert_same_query(session, f"select substring(a from '{written}') from t")
    assert_same_query(session, f"select regexp_split_to_table(a, '{written}') from t")


def test_random_patterns(session):
    chance = random.Random(2)
    texts = ["".join(chance.choices("aabb Aé\n", k=size % 9)) for size in range(30)]
    fill(session, "a text", [(each,) for each in texts])
    for number in range(CASES):
        written, flags = pattern(chance), ["", "", "i", "n"][number % 4]
        replaced = rf"regexp_replace(a, '{written}', '<\&|\1|\2|\3>', 'g{flags}')"
        others = f"regexp_like(a, '{written}', '{flags}'), regexp_match(a, '{written}')"
        others += f", regexp_split_to_array(a, '{written}')"
        assert_same_query(session, f"select {replaced}, {others} from t")


def test_a_few_patterns_that_vary_by_row(session):
    session.sql("""create table t as select id, (array['é', 'b', 'a'])[id % 4] || id as a,
        (array['^a', '(.)\\1', 'É|7$', '[0-4]{3}'])[id % 5] as p
        from generate_series(1, 3000) id""")
    assert_same_query(session, "select a ~ p, a ~* p, regexp_replace(a, p, '-') from t order by id")
