"""Writes the kept findings into the documentation, wherever it has markers for them.

<!-- bench: summary -->     every figure with its target
<!-- bench: PART -->        the times of that part's queries
<!-- /bench -->             ends either
"""

import re
from collections.abc import Mapping
from pathlib import Path

from .chart import chart
from .figures import Findings
from .tables import details, summary

PAGE = Path(__file__).resolve().parent.parent / "docs" / "performance.md"

_BLOCK = re.compile(r"(<!-- bench: ([\w-]+) -->\n).*?(<!-- /bench -->)", re.DOTALL)


def publish(findings: Mapping[str, Findings]) -> None:
    for page in (PAGE, PAGE.with_name("cluster.md")):
        page.write_text(filled(page.read_text(), findings))
    if "tpch" in findings and (timings := findings["tpch"].timings):
        PAGE.with_suffix(".svg").write_text(chart("TPC-H at scale 1, warm", timings))


def filled(page: str, findings: Mapping[str, Findings]) -> str:
    tables = {part: details(each.timings) for part, each in findings.items() if each.timings}
    tables["summary"] = summary(figure for each in findings.values() for figure in each.figures)

    def fill(block: re.Match[str]) -> str:
        opening, name, closing = block.groups()
        return f"{opening}\n{tables[name]}\n\n{closing}" if name in tables else block[0]

    return _BLOCK.sub(fill, page)
