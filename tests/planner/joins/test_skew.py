"""Estimates for columns whose values are not spread evenly."""

import json

import pytest

from howdah.storage.manifests import decode_manifest, encode_manifest
from tests.planner.explain.plans import document
from tests.planner.joins.test_order import joins

ROWS = """
select n as id,
    case when n % 100 = 0 then 'lost' when n % 10 = 0 then 'late' else 'delivered' end as status,
    case when n % 2 = 0 then md5('0') else md5((n % 999)::text) end::uuid as tenant,
    case when n % 5 > 0 then 0 else n end as refund,
    (n % 1000 / 100.0) ^ 4 as price,
    case when n % 997 = 0 then 'NaN' else exp(n % 100 / 10.0)::float8 end as weight,
    case when n = 7 then 'infinity' when n % 50 = 0 then date '1900-01-01'
        else date '2024-01-01' + n % 300 end as day,
    case when n % 4 > 0 then n % 20 = 1 end as is_gift,
    repeat('long ', 10) || case when n % 8 > 0 then 0 else n end as path,
    n % 200 as even
from generate_series({}, {}) n
"""
CONDITIONS = (
    "status = 'delivered'",
    "status = 'late'",
    "status <> 'delivered'",
    "status in ('late', 'lost')",
    "status = any ('{delivered,lost}')",
    "tenant = md5('0')::uuid",
    "refund = 0",
    "refund > 0",
    "refund >= 0",
    "refund between 5000 and 15000",
    "price < 100",
    "weight > 1000",
    "weight < 10",
    "day >= '2024-06-01' and day < '2024-08-01'",
    "day < timestamp '2024-02-01'",
    "is_gift",
    "not is_gift",
    "path = repeat('long ', 10) || '0'",
    "even = 7",
    "id > 19000",
)


@pytest.fixture
def parcels(session):
    """Two files, and some rows in the log."""
    session.sql(f"create table parcels as {ROWS.format(1, 12000)}")
    session.sql(f"insert into parcels {ROWS.format(12001, 18000)}")
    session.sql(f"insert into parcels {ROWS.format(18001, 20000)}")
    return session


def estimate(session, source):
    return document(session, f"select * from {source}")["Plan"]["Plan Rows"]


def test_estimates_are_near_the_counts(parcels):
    for condition in CONDITIONS:
        [(count,)] = parcels.query(f"select count(*) from parcels where {condition}")
        found = estimate(parcels, f"parcels where {condition}")
        assert found == pytest.approx(int(count), rel=0.3), condition


def test_a_value_that_is_not_common_is_rare(parcels):
    assert estimate(parcels, "parcels where tenant = md5('5')::uuid") < 30
    assert estimate(parcels, "parcels where status = 'mislaid'") < 300


def test_a_common_value_makes_one_group(parcels):
    groups = "(select refund from parcels group by 1 offset 0 limit 9999) g"
    assert estimate(parcels, f"{groups} where refund = 0") < 5


def test_skew_decides_the_join_order(parcels):
    parcels.sql("create table kept as select n as id from generate_series(1, 6000) n")
    query = "select * from parcels join kept using (id) where status = '{}'"
    assert joins(parcels, query.format("delivered")) == ("parcels", "Inner", "kept")
    assert joins(parcels, query.format("lost")) == ("kept", "Inner", "parcels")


def segments(session, store):
    [(oid,)] = session.query("select 'parcels'::regclass::oid")
    return [each.segment for each in store.state.tables[int(oid)].view.data.settled]


def test_samples_are_stored_in_the_manifest(parcels, shared_store):
    manifest = segments(parcels, shared_store)[0].manifest
    assert len(manifest.samples) == 10
    assert decode_manifest(encode_manifest(manifest)).samples == manifest.samples


def test_segments_without_samples_are_taken_to_be_even(parcels, shared_store):
    for segment in segments(parcels, shared_store):
        stored = json.loads(encode_manifest(segment.manifest))
        del stored["samples"]
        segment.manifest = decode_manifest(json.dumps(stored))
    assert estimate(parcels, "parcels where status = 'lost'") == pytest.approx(20000 / 3, rel=0.01)


@pytest.mark.parametrize(
    "key",
    [
        "at::date",
        "date_trunc('month', at)",
        "date_trunc('week', at at time zone 'Asia/Tokyo')",
        "extract(dow from at)",
        "n % 17",
        "n > 5",
        "case when n < 9 then 'few' when n < 99 then 'some' else 'many' end",
    ],
)
def test_a_function_limits_the_number_of_groups(session, key):
    session.sql("""create table visits as
        select n, timestamptz '2024-01-01' + n * interval '3 hours' as at
        from generate_series(0, 2900) n""")
    groups = f"(select {key}, count(*) from visits group by 1) g"
    [(count,)] = session.query(f"select count(*) from {groups}")
    assert estimate(session, groups) == pytest.approx(int(count), rel=0.1)
