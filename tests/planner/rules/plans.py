"""Plans over one table `t`, made without a database."""

from howdah.catalog.objects import Attribute, Key, Table
from howdah.planner.parse import parse
from howdah.planner.validate import validate
from howdah.values.environment import STANDARD
from howdah.values.numeric import numeric_modifier
from howdah.values.types import DATE, FLOAT8, INT4, INT8, NUMERIC, TEXT
from tests.planner.catalog import FakeCatalog

_TYPES = {
    "k": INT4,
    "code": INT4,
    "a": INT4,
    "b": INT4,
    "big": INT8,
    "n": NUMERIC,
    "price": NUMERIC.with_modifier(numeric_modifier(6, 2)),
    "f": FLOAT8,
    "word": TEXT,
    "day": DATE,
}
TABLE = Table(
    oid=20000,
    name="t",
    columns=tuple(
        Attribute(id, name, type, not_null=name == "k")
        for id, (name, type) in enumerate(_TYPES.items(), 1)
    ),
    last_column_id=len(_TYPES),
    keys=(Key(20001, "t_pkey", (1,), 20002, primary=True), Key(20003, "t_code", (2,), 20004)),
)
CATALOG = FakeCatalog(TABLE)


def validated(sql, *parameter_types):
    return validate(parse(sql)[0].command, CATALOG, STANDARD, parameter_types).plan
