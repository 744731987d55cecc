"""Random templates write and read what PostgreSQL's do, also for texts that do not fit them."""

import os
import random

import psycopg
import pytest

from howdah.values.errors import SqlError

CASES = int(os.environ.get("HOWDAH_TEMPLATE_CASES", 150))

FIELDS = """
    YYYY YYYY YYY YY Y,YYY IYYY IY CC BC MM MM Mon MONTH rm DD DD DDD IDDD D ID Dy day W WW IW J Q
    HH24 HH12 am MI SS SSSS MS US FF2 TZ TZH TZM OF FX
"""
BETWEEN = ["", "", " ", " ", "-", ": ", "  ", "T", '"x "', "0"]


def template(chance):
    return "".join(
        chance.choice(["", "", "", "FM"]) + name + chance.choice([""] * 9 + ["th"]) + gap
        for name in chance.choices(FIELDS.split(), k=chance.randint(1, 4))
        for gap in [chance.choice(BETWEEN)]
    )


def damaged(chance, text):
    at = chance.randrange(len(text) + 1)
    return text[:at] + chance.choice(["", " ", "-", "7", "x"]) + text[at + chance.randint(0, 1) :]


@pytest.fixture
def agreed(session, oracle):
    with psycopg.connect(oracle, autocommit=True) as connection:

        def agreed(sql, *excused):
            try:
                expected = connection.execute(sql).fetchone()[0]
            except psycopg.Error as error:
                expected = error.sqlstate
            try:
                got = session.query(sql)[0][0]
            except SqlError as error:
                got = error.state
            assert got in (expected, *excused), sql
            return got

        agreed("select set_config('timezone', 'America/St_Johns', false)")
        yield agreed


def test_templates(agreed):
    chance = random.Random(1)
    for _ in range(CASES):
        written = template(chance)
        seconds = chance.choice([chance.uniform(0, 2e9), chance.uniform(-1e11, 1e11)])
        text = agreed(f"select to_char(to_timestamp({seconds}), '{written}')")
        for each in (text, damaged(chance, text)):
            agreed(f"select to_timestamp('{each}', '{written}')::text")
        span = (
            f"{chance.randint(-30, 30)} mon {chance.randint(-40, 40)} day {seconds % 2e5 - 1e5} s"
        )
        agreed(f"select to_char(interval '{span}', '{written}')", "0A000")
