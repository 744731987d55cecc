"""Words, numbers, strings, operators and comments."""

import pytest

from howdah.planner.parse import parse, parse_expression, parse_name, quote_identifier
from howdah.planner.parse import syntax as s
from howdah.values.errors import SqlError


@pytest.mark.parametrize(
    ("written", "value"),
    [
        ("'it''s'", "it's"),
        (r"'a\n'", "a\\n"),
        (r"E'a\n\'\x41\101\q'", "a\n'AAq"),
        (r"e'\303\251 \u00e9 \ud83d\udc18'", "é é 🐘"),
        ("'one'\n  -- between\n 'two'", "onetwo"),
        ("E'a'\n'\\t'", "a\t"),
        ("$$it's -- $x$ $$", "it's -- $x$ "),
        ("$tag$a$$b$tag$", "a$$b"),
        ("$$$$", ""),
        (r"U&'\00e9\+01F418\\'", "é🐘\\"),
        ("U&'!00e9' UESCAPE '!'", "é"),
    ],
)
def test_strings(written, value):
    assert parse_expression(written) == s.Literal(s.LiteralKind.STRING, value)


@pytest.mark.parametrize(
    ("written", "kind", "text"),
    [
        ("1_000", "integer", "1000"),
        ("007", "integer", "7"),
        ("0x1F", "integer", "31"),
        ("0o17", "integer", "15"),
        ("0b1_01", "integer", "5"),
        ("- 5", "integer", "-5"),
        ("- -5", "integer", "5"),
        (".5", "decimal", ".5"),
        ("1.e-3", "decimal", "1.e-3"),
    ],
)
def test_numbers(written, kind, text):
    assert parse_expression(written) == s.Literal(s.LiteralKind(kind), text)


@pytest.mark.parametrize(
    ("written", "spaced"),
    [
        ("a=-1", "a = (-1)"),
        ("a*-+b", "a * (-(+b))"),
        ("a!=b", "a <> b"),
        ("a+--c\nb", "a + b"),
        ("a*/*c*/b", "a * b"),
        ("a /*/* inner */ + 1 */ - b", "a - b"),
        ("a@-b", "a operator(@-) b"),
    ],
)
def test_where_an_operator_ends(written, spaced):
    assert parse_expression(written) == parse_expression(spaced)


def test_only_ascii_letters_fold():
    assert parse_expression('ÄB$1."Cd""e".U&"\\0061"') == s.ColumnRef(("Äb$1", 'Cd"e', "a"))


def test_a_long_name_is_cut_between_characters_with_a_notice():
    (statement,) = parse(f"select 1 as {'é' * 40}")
    assert statement.command.body.targets[0].alias == "é" * 31
    assert [notice.state for notice in statement.notices] == ["42622"]


@pytest.mark.parametrize(
    ("written", "state"),
    [
        *((text, "42601") for text in ("'a", '"a', '""', "$a$ b", "/* /* */", "1a", "0x", "1__0")),
        *((text, "42601") for text in ("$1a", "$99999999999", "{# a #}", "$", r"E'\ud83d'")),
        (r"U&'\12'", "42601"),
        (r"E'\u12'", "22025"),
        (r"E'\xff'", "22021"),
        (r"E'\0'", "22021"),
    ],
)
def test_a_bad_token_is_pointed_at(written, state):
    with pytest.raises(SqlError) as caught:
        parse(f"select 1, {written}")
    assert (caught.value.state, caught.value.position) == (state, 10)


@pytest.mark.parametrize("name", ["plain", "select", "Upper", 'q"q', "a.b", "é", "1a"])
def test_a_quoted_name_reads_back(name):
    assert parse_expression(quote_identifier(name)) == s.ColumnRef((name,))
    assert parse_name(f" s . {quote_identifier(name)}") == ("s", name)


@pytest.mark.parametrize("text", ["", "a.", "a b", '"a'])
def test_a_bad_name_in_a_string(text):
    with pytest.raises(SqlError, match="invalid name syntax"):
        parse_name(text)
