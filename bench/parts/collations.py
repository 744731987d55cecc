"""A sort by an ICU collation, beside the same by code point."""

from contextlib import ExitStack
from functools import partial

from ..figures import Figure, Findings
from ..measure import median_milliseconds
from ..options import Options
from ..peers import howdah

SETUP = """
create table people as
select translate(left(md5(n::text), 12), '0123456789a', 'éüAEIOUrstå') as latin,
       translate(left(md5(n::text), 12), '0123456789abcdef', 'бвгджзилмнптфцчш') as cyrillic
from generate_series(1, {rows}) n
"""
SORT = 'select max(n) from (select rank() over (order by {} collate "{}") as n from people) x'


class Collations:
    def __init__(self, options: Options, stack: ExitStack) -> None:
        self._runs = options.runs
        self._server = stack.enter_context(howdah())
        self._server.run(SETUP.format(rows=options.rows(1_000_000)))

    def sorts(self) -> Findings:
        def figure(script: str) -> Figure:
            queries = (SORT.format(script, each) for each in ("en-x-icu", "C"))
            icu, plain = median_milliseconds(
                [partial(self._server.run, each) for each in queries], self._runs
            )
            return Figure(f"an ICU sort of {script.title()} text", icu, plain, "ms", '"C"', 2)

        return Findings([figure("latin"), figure("cyrillic")])
