"""Each of the five rules on a query of the kind that BI tools write, with the rule on and off."""

from contextlib import ExitStack
from functools import partial

from ..figures import Findings, Timings
from ..measure import Failure, Rows, median_milliseconds, require_agreement
from ..options import Options
from ..peers import howdah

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


class Visits:
    def __init__(self, options: Options, stack: ExitStack) -> None:
        self._runs = options.runs
        self._server = stack.enter_context(howdah())
        self._server.run(SETUP.format(rows=options.rows(2_000_000)))

    def rules(self) -> Findings:
        found: dict[str, list[float]] = {}
        for rule, query in QUERIES.items():
            [[document]] = self._run_without("", f"explain (format json) {query}")
            if rule not in {each["Rule"] for each in document[0].get("Rewrites", [])}:
                raise Failure(f"{rule} did not fire")
            actions = [partial(self._run_without, disabled, query) for disabled in (rule, "")]
            require_agreement(rule, actions)
            found[f"`{rule}`"] = median_milliseconds(actions, self._runs)
        return Findings([], Timings(["rule off", "rule on"], found))

    def _run_without(self, disabled: str, query: str) -> Rows:
        self._server.run(f"set howdah.disabled_rules = '{disabled}'")
        return self._server.run(query)
