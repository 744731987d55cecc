"""A dashboard over one wide table of events: its rows and its queries."""

from pathlib import Path

import duckdb

from .datasets import CACHE

SCHEMA = """
create table events (
    id bigint not null, happened timestamp not null, visitor int not null, visit bigint not null,
    kind text not null, country text not null, device text not null, browser text not null,
    campaign text, path text not null, referrer text, status smallint not null,
    milliseconds int not null, score float8 not null, amount numeric(10, 2)
)
"""

# `hash` scatters the values, the same way in every run. Products of two draws skew them.
_ROWS = """
select n as id,
       timestamp '2025-01-01' + to_seconds(n * 31536000 // {rows}) as happened,
       hash(n, 1) % 1000 * (hash(n, 2) % 1000) + hash(n, 3) % 100 as visitor,
       n // 40 * 8 + (hash(n, 4) % 8)::int as visit,
       ['view', 'view', 'view', 'click', 'click', 'search', 'cart', 'purchase'][1 + n % 8] as kind,
       'country ' || hash(n, 5) % 12 * (hash(n, 6) % 12) as country,
       ['phone', 'phone', 'desktop', 'tablet'][1 + (hash(n, 7) % 4)::int] as device,
       'browser ' || hash(n, 8) % 9 as browser,
       case when hash(n, 9) % 3 = 0 then 'campaign ' || hash(n, 10) % 300 end as campaign,
       '/' || ['shop', 'blog', 'help', 'account'][1 + (hash(n, 11) % 4)::int]
           || '/item-' || hash(n, 12) % 200 * (hash(n, 13) % 200) as path,
       case when n % 5 < 2 then 'https://site' || hash(n, 14) % 5000 || '.example/' end as referrer,
       case when hash(n, 15) % 50 = 0 then 500 else 200 end as status,
       hash(n, 16) % 60 * (hash(n, 17) % 60) as milliseconds,
       hash(n, 18) % 100000 / 1000 as score,
       case when n % 8 = 7 then (hash(n, 19) % 50000 / 100)::decimal(10, 2) end as amount
from range({rows}) t (n)
"""

QUERIES = {
    "totals": "select count(*), sum(amount), avg(milliseconds), avg(score) from events",
    "filtered": """select count(*), sum(amount) from events
        where device = 'tablet' and country in ('country 0', 'country 6') and status = 200""",
    "by_day": """select date_trunc('day', happened), count(*), sum(amount) from events
        group by 1 order by 1""",
    "by_month": """select date_trunc('month', happened), device, count(*) from events
        group by 1, 2 order by 1, 2""",
    "last_week": """select extract(hour from happened), kind, count(*) from events
        where happened >= timestamp '2025-12-24' group by 1, 2 order by 1, 2""",
    "visitors": "select count(distinct visitor) from events",
    "visitors_by": """select country, count(distinct visitor), count(*) from events
        where kind = 'purchase' group by 1 order by 1""",
    "top_paths": "select path, count(*) from events group by 1 order by 2 desc, 1 limit 10",
    "top_buyers": """select visitor, sum(amount) from events where amount is not null
        group by 1 order by 2 desc, 1 limit 10""",
    "slowest": "select id, path, milliseconds from events order by 3 desc, 1 limit 20",
    "like": """select browser, count(*) from events
        where path like '/blog/%7' and referrer like '%site1%' group by 1 order by 1""",
    "funnel": """select campaign, count(*) filter (where kind = 'cart'),
            avg(case when status = 500 then 1.0 else 0 end), max(milliseconds)
        from events group by 1 order by 1""",
    "running": """select day, sum(revenue) over (order by day rows 6 preceding)
        from (select happened::date as day, sum(amount) as revenue from events group by 1) d
        order by 1""",
    "first_orders": """select device, count(*) from (
            select device, row_number() over (partition by visitor order by id) as place
            from events where kind = 'purchase') p
        where place = 1 group by 1 order by 1""",
}


def generated(rows: int) -> Path:
    csv = CACHE / f"events-{rows}.csv"
    if not csv.exists():
        CACHE.mkdir(exist_ok=True)
        scratch = csv.with_suffix(".partial")
        duckdb.sql(_ROWS.format(rows=rows)).write_csv(str(scratch), header=True)
        scratch.rename(csv)
    return csv
