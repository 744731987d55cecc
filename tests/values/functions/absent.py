"""Writes the names of PostgreSQL's functions that Howdah lacks.

HOWDAH_ORACLE=postgresql://... python -m tests.values.functions.absent
"""

import importlib
import os
import textwrap
from pathlib import Path

import psycopg

from howdah.values import functions
from howdah.values.types import TYPES_BY_NAME

MODULE = Path(functions.__file__).with_name("absent.py")
TEMPLATE = '''"""PostgreSQL's functions that Howdah lacks, so that a call can say so.

Generated: python -m tests.values.functions.absent
"""

_NAMES = """
{}
"""

ABSENT = frozenset(_NAMES.split())
'''
CALLABLE = """
    select distinct proname from pg_proc
    where pronamespace = 'pg_catalog'::regnamespace
      and 'internal'::regtype <> all (proargtypes::oid[] || prorettype)
"""


def absent_names(connection):
    importlib.import_module("howdah.exec.session")
    # A type's name can be called, as a cast.
    present = {*functions.all_functions(), *TYPES_BY_NAME}
    return {name for (name,) in connection.execute(CALLABLE)} - present


if __name__ == "__main__":
    with psycopg.connect(os.environ["HOWDAH_ORACLE"]) as oracle:
        names = textwrap.fill(" ".join(sorted(absent_names(oracle))), 100)
    MODULE.write_text(TEMPLATE.format(names))
