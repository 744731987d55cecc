"""Draws docs/plan.png: a plan from the sample database, in PEV2, in headless Chromium.

npm install --prefix .cache/pev2 pev2@1.21.0
.venv/bin/python docs/draw_plan.py .cache/pev2
"""

import argparse
import json
import os
import shutil
import subprocess
import tempfile
from pathlib import Path
from string import Template

from howdah.cli.sample import SAMPLE_DATABASE, load_sample
from howdah.exec.session import Engine
from howdah.exec.transactions.store import Store

QUERY = """
select c.country, o.channel, count(*)
from customers c left join orders o on o.customer_id = c.id
where o.channel = 'store' and o.ordered_on >= date '2025-01-01'
group by c.country, o.channel
"""
_SIZE = "1120,640"
_PAGE = Template(Path(__file__).with_name("draw_plan.html").read_text())
_OFFLINE = (
    *("--disable-background-networking", "--disable-component-update", "--disable-sync"),
    *("--disable-quic", "--no-first-run"),
)


def explained(data: Path) -> str:
    with Store.open(data) as store:
        load_sample(store)
        session = Engine(store).connect(database=SAMPLE_DATABASE, user="postgres")
        plan = session.query(f"explain (analyze, timing off, summary off) {QUERY}")
        session.close()
    return "\n".join(str(line) for [line] in plan)


def photograph(browser: str, page: Path, picture: Path) -> None:
    # Chromium refuses to run as root inside its sandbox.
    as_root = ["--no-sandbox"] if hasattr(os, "geteuid") and os.geteuid() == 0 else []
    command = [
        *(browser, "--headless", "--disable-gpu", "--hide-scrollbars", *_OFFLINE, *as_root),
        f"--user-data-dir={page.with_name('profile')}",
        f"--window-size={_SIZE}",
        "--virtual-time-budget=10000",
        f"--screenshot={picture}",
        page.as_uri(),
    ]
    subprocess.run(command, check=True, capture_output=True, timeout=120)


def main() -> None:
    parser = argparse.ArgumentParser(description="Draws docs/plan.png.")
    parser.add_argument("pev2", type=Path, help="the directory where npm installed pev2")
    parser.add_argument("--browser", default="chromium")
    options = parser.parse_args()
    modules = options.pev2.resolve() / "node_modules"
    if not (modules / "pev2").is_dir():
        parser.error(f"run `npm install --prefix {options.pev2} pev2@1.21.0` first")
    if not shutil.which(options.browser):
        parser.error(f"{options.browser} is not on PATH")
    with tempfile.TemporaryDirectory() as folder:
        plan = explained(Path(folder, "data"))
        page = Path(folder, "plan.html")
        values = {"plan": json.dumps(plan), "query": json.dumps(QUERY.strip())}
        page.write_text(_PAGE.substitute(values, modules=modules.as_uri()))
        photograph(options.browser, page, Path(__file__).resolve().with_name("plan.png"))


if __name__ == "__main__":
    main()
