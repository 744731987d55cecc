"""What `tests/sql/row_security.test` cannot show: large tables, plans, time and other sessions."""

import time
from concurrent.futures import ThreadPoolExecutor

import pytest

from howdah.exec.session import Engine
from howdah.exec.transactions.store import Store
from howdah.server.embedded.files import provide_files
from tests.catalog.access.test_secrets import failure

SECURE = """
    alter table pay enable row level security; grant all on pay to ann;
    create policy own on pay to ann using (id = 2)
"""
POLICIES = [
    "tenant = current_setting('app.tenant')::int",
    "tenant in (select tenant from members where who = current_user)",
    "exists (select from members m where m.tenant = big.tenant) or id < 0",
]
LEAKY = [
    "select count(*) from big where word::int >= 0",
    "select count(*) from big where kind::int >= 0 and id > 0",
    "select count(*) from big where 1 / (tenant - 2) < 0",
    "select count(word::int + kind::int) from big",
    "select count(*) from big a join big b on a.word::int = b.id",
    "select count(*) from big, members m where kind::int * 0 + 1 = m.tenant",
    "select count(*) from big where id in (select word::int from big)",
    "select sum(n) from (select count(*) n from big group by kind having kind::int >= 0) s",
    "select count(*) from (select word::int n from big union all select 0) s where n > 0",
    "with s as materialized (table big) select count(*) from s where word::int > 0",
    "with s as (update big set id = id where kind::int >= 0 returning 1) select count(*) from s",
]


@pytest.fixture(scope="module")
def tenant(tmp_path_factory):
    """A session of one tenant, in whose rows alone the words are numbers."""
    with Store.open(tmp_path_factory.mktemp("data")) as store, Engine(store).connect() as session:
        session.sql("""
            create role ann; create table members as select 'ann'::name who, 1 tenant;
            create table big as select g id, g % 2 + 1 tenant,
                repeat('x', g % 2) || g word, repeat('x', g % 2) || g % 5 kind
            from generate_series(1, 100000) g;
            alter table big enable row level security; create policy own on big using (true);
            grant all on big, members to ann; set app.tenant = 1
        """)
        yield session


@pytest.mark.parametrize("policy", POLICIES)
def test_no_expression_meets_a_hidden_row(tenant, policy):
    tenant.sql(f"reset role; alter policy own on big using ({policy}); set role ann")
    for sql in LEAKY:
        assert tenant.query(sql) == [("50000",)], sql


def test_a_policy_costs_what_the_same_condition_does(tenant):
    sql = """explain (costs off) select kind, count(*) from big
        where {} id between 7 and 9 + length(current_user) and kind like '1%' group by kind"""
    tenant.sql(f"reset role; alter policy own on big using ({POLICIES[0]})")
    written = tenant.query(sql.format(f"{POLICIES[0]} and"))
    tenant.sql("set role ann")
    assert tenant.query(sql.format("")) == written


def test_a_new_policy_reaches_an_old_snapshot_and_a_cached_plan(admin, ann):
    admin.sql("grant all on pay to ann")
    ann.sql("begin isolation level repeatable read; prepare p as select count(*) from pay")
    assert ann.query("execute p") == [("2",)]
    admin.sql(SECURE)
    assert ann.query("execute p") == [("1",)]
    admin.sql("alter role ann bypassrls")
    assert ann.query("execute p") == [("2",)]


def test_errors_and_copy_show_no_hidden_values(admin, ann):
    admin.sql(SECURE)
    for sql, state in (("set secret = 'hush'", "23505"), ("set n = 0", "23514")):
        error = failure(ann, f"update pay {sql}")
        assert (error.state, error.detail) == (state, None)
    assert ann.sql("copy pay to stdout")[0].tag == "COPY 1"
    assert failure(ann, "copy pay from stdin").state == "0A000"


def test_a_row_that_is_hidden_meanwhile_is_not_changed(admin, ann):
    admin.sql(f"{SECURE}; alter policy own on pay using (n = 1)")
    admin.sql("begin; update pay set n = 2 where id = 1")
    with ThreadPoolExecutor() as pool:
        waiting = pool.submit(ann.query, "delete from pay returning id")
        while admin.query(f"select pg_blocking_pids({ann.pid})") == [("{}",)]:
            assert not waiting.done()
            time.sleep(0.01)
        admin.sql("commit")
    assert waiting.result() == [("2",)]


def test_a_role_is_kept_by_its_policies(admin):
    admin.sql("create policy a on pay to ann, bob using (true); create policy b on pay to bob")
    assert "target of policy" in failure(admin, "drop role bob").detail
    admin.sql("drop owned by bob; drop role bob")
    assert admin.query("select policyname, roles from pg_policies") == [("a", "{ann}")]


def test_policies_survive_a_restart_also_on_served_files(tmp_path):
    (file := tmp_path / "pay.csv").write_text("id\n1\n2\n")
    for sql in (f"create role ann; {SECURE}", "select"):
        with Store.open(tmp_path / "data") as store, (served := Engine(store)).connect() as session:
            provide_files(served, [str(file)], None, [], print)
            assert session.query(f"{sql}; set role ann; table pay") == [("2",)]


def test_estimates_tell_nothing_of_hidden_values(tenant):
    tenant.sql(f"reset role; alter policy own on big using ({POLICIES[0]}); set role ann")
    for present, absent in (("kind = 'x1'", "kind = 'x9'"), ("id > 5", "id > 500000")):
        lines = [tenant.query(f"explain select from big where {it}")[0] for it in (present, absent)]
        assert lines[0] == lines[1]
