"""A `CatalogReader` over given relations, for planning without a database."""

from howdah.catalog.objects import Database
from howdah.catalog.reader import TableStatistics
from howdah.values.functions import overloads
from howdah.values.types import TYPES_BY_NAME


class FakeCatalog:
    """Has the built-in types and functions, these relations, and nothing else."""

    extensions = ()
    database = Database(oid=5, name="postgres")

    def __init__(self, *relations):
        self.relations = relations

    def relation(self, name):
        return next((each for each in self.relations if each.name == name[-1]), None)

    def object(self, oid):
        return next((each for each in self.relations if each.oid == oid), None)

    def type(self, name):
        return TYPES_BY_NAME.get(name[-1])

    def functions(self, name):
        return overloads(name[-1])

    def statistics(self, oid):
        return TableStatistics(1000, {})

    def domain(self, name):
        return None

    def installed(self, name):
        return None

    def schema(self, name):
        return None

    def policies(self, table, role_oid):
        return None

    def indexes(self, table_oid):
        return ()

    def views_on(self, oids):
        return ()
