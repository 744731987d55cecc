"""Each of the five rules on a query of the kind that BI tools write, with the rule on and off."""

import argparse
import sys
from functools import partial
from typing import Any

from .measure import agree, median_milliseconds
from .peers import Wire, howdah

SETUP = """
create table visits as
select n as id,
       n % 7 + 1 as tenant,
       (n::bigint * 7919 % 50021)::int as visitor,
       'page ' || n::bigint * 31 % 4001 as page,
       date '2024-01-01' + (n % 731) as day,
       (n::bigint * 104729 % 100000 * 0.01)::numeric(8, 2) as price,
       n % 9 + 1 as quantity
from generate_series(1, {rows}) n
"""

QUERIES = {
    # A semantic layer expands each measure on its own, in whatever order its author wrote it.
    "share_equal_expressions": """
        select tenant,
               count(distinct case when quantity > 2 and price > 10 then visitor end) as buyers,
               sum(price * quantity) as revenue,
               sum(quantity * price)
                   / count(distinct case when 10 < price and 2 < quantity then visitor end) as each
        from visits group by tenant
    """,
    # A grid pages through two sources, each tagged with the workbook's parameters.
    "pull_up_union_constants": """
        select 'Europe, Middle East and Africa' as region, 'Euro' as currency, id, price
        from visits where quantity < 5
        union all
        select 'Europe, Middle East and Africa', 'Euro', id, price from visits where quantity > 4
        order by price, id limit 100 offset 200000
    """,
    # A dashboard's filters are also among its dimensions.
    "pull_up_group_constants": """
        select report, tenant, visitor, sum(price) as revenue
        from (select 'Revenue by visitor' as report, * from visits) v
        where tenant = 3 group by report, tenant, visitor order by revenue desc, visitor limit 20
    """,
    # Table calculations are nested, one subquery each.
    "merge_windows": """
        select max(running), max(place), max(pages) from (
            select *, rank() over (partition by tenant, quantity order by day) as place from (
                select *, count(*) over (partition by page order by day) as pages from (
                    select *, sum(price) over (partition by quantity, tenant order by day) running
                    from visits
                ) a
            ) b
        ) c
    """,
    # A rank within each group, beside each row's share of the group.
    "share_window_sorts": """
        select max(total), max(pages), max(place) from (
            select sum(price) over (partition by tenant) as total,
                   count(*) over (partition by quantity) as pages,
                   rank() over (partition by tenant order by price) as place
            from visits
        ) ranked
    """,
}


def fires(server: Wire, rule: str, query: str) -> bool:
    document: Any = server.run(f"explain (format json) {query}")[0][0]
    return rule in {each["Rule"] for each in document[0].get("Rewrites", [])}


def run_without(server: Wire, disabled: str, query: str) -> Any:
    server.run(f"set howdah.disabled_rules = '{disabled}'")
    return server.run(query)


def main() -> int:
    parser = argparse.ArgumentParser(prog="python -m bench.rules", description=__doc__)
    parser.add_argument("--rows", type=int, default=2_000_000)
    parser.add_argument("--runs", type=int, default=5, help="timed runs, after one to warm up")
    options = parser.parse_args()
    sound = True
    with howdah() as server:
        server.run(SETUP.format(rows=options.rows))
        print(f"The rules on {options.rows:,} rows, the median of {options.runs} warm runs")
        print(f"{'rule':26}{'on ms':>9}{'off ms':>9}{'off / on':>10}")
        for rule, query in QUERIES.items():
            actions = [partial(run_without, server, disabled, query) for disabled in ("", rule)]
            server.run("reset howdah.disabled_rules")
            note = "" if fires(server, rule, query) else "  THE RULE DID NOT FIRE"
            note += "" if agree(*(action() for action in actions)) else "  THE ANSWERS DIFFER"
            sound &= not note
            on, off = median_milliseconds(actions, options.runs)
            print(f"{rule:26}{on:9.1f}{off:9.1f}{off / on:10.2f}{note}", flush=True)
    return 0 if sound else 1


if __name__ == "__main__":
    sys.exit(main())
