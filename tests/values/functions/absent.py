"""Writes the names of PostgreSQL's functions and settings that Howdah lacks.

HOWDAH_ORACLE=postgresql://... python -m tests.values.functions.absent
"""

import importlib
import os
import textwrap
from pathlib import Path

import psycopg

from howdah.values import functions, settings
from howdah.values.types import TYPES_BY_NAME

TEMPLATE = '''"""PostgreSQL's {} that Howdah lacks, so that an error can say so.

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


def absent_settings(connection):
    listed = connection.execute("select lower(name) from pg_settings where name not like '%.%'")
    return {name for (name,) in listed} - settings.DEFINITIONS.keys()


if __name__ == "__main__":
    with psycopg.connect(os.environ["HOWDAH_ORACLE"]) as oracle:
        for package, find in ((functions, absent_names), (settings, absent_settings)):
            module = Path(package.__file__).with_name("absent.py")
            names = textwrap.fill(" ".join(sorted(find(oracle))), 100)
            module.write_text(TEMPLATE.format(module.parent.name, names))
