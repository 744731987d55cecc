"""Writes the list of functions in docs/sql.md: `python -m tests.values.functions.reference`."""

import importlib
import textwrap
from pathlib import Path

from howdah.values.functions import all_functions
from howdah.values.functions.declare import Kind

PAGE = Path(__file__).parents[3] / "docs" / "sql.md"
MARK = "<!-- The rest is generated: python -m tests.values.functions.reference -->\n"
HEADINGS = {
    "Operators": Kind.OPERATOR,
    "Scalar functions": Kind.SCALAR,
    "Set-returning functions": Kind.SET_RETURNING,
    "Aggregates": Kind.AGGREGATE,
    "Aggregates with WITHIN GROUP": Kind.ORDERED_SET,
    "Window functions": Kind.WINDOW,
}


def current_page():
    # Functions of the session and the catalog are declared where their state is.
    importlib.import_module("howdah.exec.session")
    sections = [section(heading, kind) for heading, kind in HEADINGS.items()]
    return PAGE.read_text().partition(MARK)[0] + MARK + "".join(sections)


def section(heading, kind):
    names = sorted(
        name
        for name, overloads in all_functions().items()
        if not name.startswith("$") and any(each.kind is kind for each in overloads)
    )
    listed = textwrap.fill(" ".join(f"`{name}`" for name in names), 100, break_on_hyphens=False)
    return f"\n### {heading}\n\n{listed}\n"


if __name__ == "__main__":
    PAGE.write_text(current_page())
