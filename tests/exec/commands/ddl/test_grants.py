"""What recorded SQL cannot hold, because roles and databases outlive a test's database."""

import pytest

from howdah.catalog.objects import Attribute, Table
from howdah.catalog.privileges import PUBLIC, Grant, lettered
from howdah.catalog.stored.objects import decode_object, encode_object
from howdah.values.errors import SqlError
from howdah.values.types import INT4

ACLS = "select relacl::text, attacl::text from pg_class c join pg_attribute on attrelid = c.oid"


@pytest.fixture
def granted(session):
    session.query("""
        create role "an auditor" superuser login;
        create table ledger (amount int);
        grant select, update (amount) on ledger to "an auditor" with grant option""")
    yield session
    session.query('drop table ledger; drop role if exists "an auditor"')


def acls(session):
    [row] = session.query(f"{ACLS} where relname = 'ledger'")
    return [each and each.replace("\\", "").replace('"', "") for each in row]


def test_a_grantee_cannot_be_dropped_until_its_privileges_are_revoked(granted):
    granted.query('revoke select on ledger from "an auditor"')
    with pytest.raises(SqlError) as refusal:
        granted.query('drop role "an auditor"')
    assert (refusal.value.state, refusal.value.detail) == ("2BP01", "privileges for table ledger")
    granted.query('revoke update on ledger from "an auditor"; drop role "an auditor"')
    assert acls(granted) == ["{postgres=arwdDxtm/postgres}", None]


def test_a_new_owner_takes_over_the_grants_of_the_old(granted):
    granted.query('alter table ledger owner to "an auditor"')
    assert acls(granted) == ["{an auditor=ar*wdDxtm/an auditor}", "{an auditor=w*/an auditor}"]


def test_a_database_shows_its_grants(session):
    [[name]] = session.query("select current_database()")
    session.query(f'revoke connect on database "{name}" from public')
    [[acl]] = session.query("select datacl from pg_database where datname = current_database()")
    assert acl == "{=T/postgres,postgres=CTc/postgres}"


@pytest.mark.parametrize(
    "statement",
    [
        "revoke execute on function abs(int) from public",
    ],
)
def test_what_would_promise_a_protection_is_refused(session, statement):
    with pytest.raises(SqlError) as refusal:
        session.query(statement)
    assert refusal.value.state == "0A000"


@pytest.mark.parametrize("acl", [None, (), (Grant(7, 10, lettered("rm"), lettered("m")),)])
def test_grants_are_stored(acl):
    column = Attribute(1, "amount", INT4, acl=(Grant(PUBLIC, 10, lettered("w")),))
    table = Table(oid=20000, name="ledger", columns=(column,), last_column_id=1, acl=acl)
    assert decode_object(encode_object(table)) == table
