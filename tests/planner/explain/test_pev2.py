"""PEV2, the parser behind explain.dalibo.com, reads our plans without dropping a node."""

import json
import os
import shutil
import subprocess
from pathlib import Path

import pytest

from tests.planner.explain.plans import QUERIES, SHOP, steps_of, text


def read_by_pev2(plans):
    directory = os.environ.get("HOWDAH_PEV2")
    if not directory or not shutil.which("node"):
        pytest.skip("set HOWDAH_PEV2 to a directory where `npm install pev2@1.21.0` was run")
    script = Path(__file__).with_name("count_nodes.mjs")
    done = subprocess.run(
        ["node", script], input=json.dumps(plans), cwd=directory, capture_output=True, text=True
    )
    assert done.returncode == 0, done.stderr
    return json.loads(done.stdout)


def test_text_and_json_have_the_same_nodes(session):
    session.sql(SHOP)
    variants = [f"{o}, format {f}" for o in ("costs", "analyze, verbose") for f in ("text", "json")]
    cases = [(query, options) for query in QUERIES for options in variants]
    found = read_by_pev2([text(session, *case) for case in cases])
    counts = {query: len(steps_of(session, query)) for query in QUERIES}
    assert dict(zip(cases, map(len, found), strict=True)) == {c: counts[c[0]] for c in cases}
