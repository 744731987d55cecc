"""A helper in PL/pgSQL, beside the same CASE written out."""

from contextlib import ExitStack
from functools import partial

from ..figures import Figure, Findings
from ..measure import median_milliseconds, require_agreement
from ..options import Options
from ..peers import howdah

SETUP = """
create table parcels as
select (n::bigint * 7919 % 5000)::int as grams, n % 3 = 0 as is_abroad
from generate_series(1, {rows}) n;

create function postage(grams int, is_abroad bool) returns int language plpgsql immutable as $$
begin
    if grams < 100 then return 1; end if;
    if is_abroad then grams := grams * 2; end if;
    if grams < 2000 then return 5; end if;
    return 5 + grams / 1000;
end $$
"""
CALLED = "select sum(postage(grams, is_abroad)) from parcels"
WRITTEN_OUT = """
select sum(case when grams < 100 then 1
                when is_abroad then case when grams * 2 < 2000 then 5 else 5 + grams * 2 / 1000 end
                when grams < 2000 then 5 else 5 + grams / 1000 end)
from parcels
"""


class Helpers:
    def __init__(self, options: Options, stack: ExitStack) -> None:
        self._runs = options.runs
        self._server = stack.enter_context(howdah())
        self._server.run(SETUP.format(rows=options.rows(5_000_000)))

    def inlining(self) -> Findings:
        actions = [partial(self._server.run, each) for each in (WRITTEN_OUT, CALLED)]
        require_agreement("the helper", actions)
        written, called = median_milliseconds(actions, self._runs, calls=5)
        name = "a PL/pgSQL helper over 5 million rows"
        return Findings([Figure(name, called, written, "ms", "its CASE", 1.2)])
