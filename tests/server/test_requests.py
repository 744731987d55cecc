import struct

import pytest

from tests.server.client import SYNC, bind, describe, execute, fields, message, parse, query


@pytest.fixture
def table(client):
    assert client.say(query("create temp table t (n int primary key)"))[0] == "C CREATE TABLE"


def count(client):
    return client.say(query("select count(*) from t"))[1]


def test_a_script_stops_at_its_first_error(client):
    assert client.say(query("select 1, null; select nope; select 3")) == [
        *("T", "D 1|NULL", "C SELECT 1"),
        *("E 42703", "Z I"),
    ]


def test_a_syntax_error_stops_the_whole_script(client):
    [(_, error), _] = client.exchange(query("select 'é'; select from where"))
    assert (fields(error)["C"], fields(error)["P"]) == ("42601", "25")


def test_empty_queries(client):
    assert client.say(query(" ; -- nothing")) == ["I", "Z I"]
    replies = client.say(parse(""), bind(), describe("P"), execute(), SYNC)
    assert replies == ["1", "2", "n", "I", "Z I"]


def test_rows_without_columns(client):
    assert client.say(query("select from generate_series(1, 2)"))[1:4] == ["D ", "D ", "C SELECT 2"]


def test_describe_infers_types_and_runs_nothing(client, table):
    sql = "insert into t values ($1) returning n, $2 || 'x'"
    replies = dict(client.exchange(parse(sql, "s"), describe("S", "s"), SYNC))
    assert replies["t"] == struct.pack("!hII", 2, 23, 25)
    assert struct.unpack_from("!hI", replies["T"], 8) == (1, 23)
    assert count(client) == "D 0"


def test_a_parameter_of_a_type_that_is_not_built(client):
    point = 600
    assert client.say(parse("select $1", oids=[point]), SYNC) == ["E 0A000", "Z I"]


def test_binary_parameters_and_results(client):
    arguments = bind(struct.pack("!i", 64), b"1", formats=[1, 0], results=[1, 0])
    replies = client.say(parse("select $1 + 1, $2::bool", oids=[23]), arguments, execute(), SYNC)
    assert replies[2] == "D \0\0\0A|t"


def test_a_portal_is_suspended_at_its_row_limit(client):
    start = parse("select generate_series(1, 3)") + bind(portal="p")
    assert client.say(start, *[execute("p", 2)] * 3, SYNC) == [
        *("1", "2", "D 1", "D 2", "s"),
        *("D 3", "C SELECT 1", "C SELECT 0", "Z I"),
    ]
    assert client.say(execute("p"), SYNC) == ["E 34000", "Z I"]


def test_a_portal_reads_the_data_of_its_bind(client, table):
    client.say(query("begin"), parse("select count(*) from t"), bind(portal="p"), SYNC)
    client.say(query("insert into t values (1)"))
    assert client.say(execute("p"), SYNC) == ["D 0", "C SELECT 1", "Z T"]


def test_a_portal_has_the_settings_of_its_first_execute(client):
    start = parse("select current_setting('timezone')") + bind(portal="p")
    client.say(query("begin"), start, SYNC)
    client.say(query("set local timezone = 'Asia/Tokyo'"))
    assert client.say(execute("p"), SYNC) == ["D Asia/Tokyo", "C SELECT 1", "Z T"]


def test_a_pipeline_fails_as_one_and_recovers_at_sync(client, table):
    def insert(n):
        return bind(b"%d" % n, statement="i") + execute()

    client.say(parse("insert into t values ($1)", "i"), SYNC)
    assert client.say(insert(1), insert(1), insert(2), SYNC, insert(3), SYNC) == [
        *("2", "C INSERT 0 1", "2", "E 23505", "Z I"),
        *("2", "C INSERT 0 1", "Z I"),
    ]
    assert client.say(query("table t"))[1:3] == ["D 3", "C SELECT 1"]


def test_a_write_runs_once(client, table):
    replies = client.say(parse("insert into t values (1)"), bind(), execute(), execute(), SYNC)
    assert replies[2:4] == ["C INSERT 0 1", "E 55000"]


@pytest.mark.parametrize(
    ("messages", "state"),
    [
        (parse("select 1; select 2"), "42601"),
        (parse("select $2::int"), "42P18"),
        (parse("select $1", oids=[999_999]), "42704"),
        (parse("select 1", "s") * 2, "42P05"),
        (bind(statement="nope"), "26000"),
        (parse("select $1::int") + bind(), "08P01"),
        (parse("select $1::int") + bind(b"x"), "22P02"),
        (parse("select $1::text") + bind(b"\xff"), "22021"),
        (parse("select $1::text") + bind(b"a\0b"), "22021"),
        (parse("select 1") + bind(results=[2]), "22023"),
        (parse("select 1") + bind(results=[0, 0]), "08P01"),
        (parse("select 1") + bind(portal="p") * 2, "42P03"),
        (describe("X"), "08P01"),
        (message(b"B", b"short"), "08P01"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_a_bad_request_costs_only_its_cycle(client, messages, state):
    assert client.say(messages, execute(), SYNC)[-2:] == [f"E {state}", "Z I"]
    assert client.say(query("select 1"))[1] == "D 1"


def test_a_prepared_statement_follows_the_schema_but_keeps_its_columns(client, table):
    client.say(parse("select n from t", "one"), parse("select * from t", "all"), SYNC)
    client.say(query("alter table t add m int; insert into t values (5, 6)"))
    assert client.say(bind(statement="one"), execute(), SYNC)[1] == "D 5"
    [(_, error), _] = client.exchange(bind(statement="all"), execute(), SYNC)
    assert (fields(error)["C"], fields(error)["R"]) == ("0A000", "RevalidateCachedQuery")


def test_the_failed_state(client):
    assert client.say(query("begin; select nope"))[-1] == "Z E"
    assert client.say(parse("select 1"), SYNC) == ["E 25P02", "Z E"]
    assert client.say(parse("commit"), bind(), execute(), SYNC)[2:] == ["C ROLLBACK", "Z I"]


def test_changes_of_settings_are_reported_once_they_are_made_or_undone(client):
    assert client.say(query("begin; set datestyle = german"))[2] == "S DateStyle=German, DMY"
    assert client.say(query("rollback")) == ["C ROLLBACK", "S DateStyle=ISO, MDY", "Z I"]


def test_notices_heed_client_min_messages(client):
    assert client.say(query("commit")) == ["N 25P01", "C COMMIT", "Z I"]
    client.say(query("set client_min_messages = error"))
    assert client.say(query("commit")) == ["C COMMIT", "Z I"]


def test_copy_in_and_out(client, table):
    data = message(b"d", b"1\n2") + SYNC + message(b"d", b"3\n") + message(b"c")
    assert client.say(query("copy t from stdin"), data) == ["G", "C COPY 2", "Z I"]
    replies = client.exchange(query("copy (table t order by n) to stdout"))
    assert replies[1:5] == [("d", b"1\n"), ("d", b"23\n"), ("c", b""), ("C", b"COPY 2\0")]


def test_a_copy_that_the_client_gives_up(client, table):
    data = message(b"d", b"1\n") + message(b"f", b"never mind\0") + message(b"d", b"2\n")
    assert client.say(query("copy t from stdin"), data) == ["G", "E 57014", "Z I"]
    assert count(client) == "D 0"


def test_an_internal_fault_keeps_its_traceback_in_the_log(client, monkeypatch, caplog):
    monkeypatch.setattr("howdah.exec.session.execution.optimize", lambda *_: {}["oops"])
    [(_, error), ready] = client.exchange(query("select 1"))
    assert (fields(error)["C"], ready) == ("XX000", ("Z", b"I"))
    assert b"Traceback" not in error
    assert "Traceback" in caplog.text


def test_a_statement_that_is_too_deep(client):
    assert client.say(query("select " + "not " * 25_000 + "true")) == ["E 54001", "Z I"]
