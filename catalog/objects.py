"""The objects that a database holds. They are immutable, and refer to each other by id."""

from collections.abc import Iterable
from dataclasses import dataclass, field, replace
from enum import StrEnum
from typing import TypeAlias

from ..values.collations import Collation
from ..values.datum import Datum
from ..values.errors import SqlError, SqlState
from ..values.locales import STANDARD_LOCALE, Locale
from ..values.ranges import family_of
from ..values.types import BOOL, INT8, TYPES_BY_OID, Category, Field, Type
from ..values.volatility import Volatility
from .privileges import Acl, DefaultAcl
from .roles import Membership, Preset

FIRST_USER_OID = 16384
BOOTSTRAP_ROLE_OID = 10
PG_CATALOG_OID = 11
FIRST_DATABASE_OID = 5
PUBLIC_SCHEMA_OID = 2200

ROW_ID = 0
"""The column id of a table's hidden row id, a bigint that a row keeps for life."""

WHOLE_ROW = 0
"""Among the columns that a table's own expression uses: the row, whatever columns it has."""


class NameKind(StrEnum):
    RELATION = "relation"
    TYPE = "type"
    ROUTINE = "routine"
    EXTENSION = "extension"
    COLLATION = "collation"


@dataclass(frozen=True, slots=True)
class BoundName:
    """What a name in stored SQL meant when it was written."""

    kind: NameKind
    written: tuple[str, ...]
    oid: int
    columns: tuple[tuple[int, str], ...] = ()
    """The id and the name of each column that the relation had then."""
    used_columns: tuple[int, ...] = ()


@dataclass(frozen=True, slots=True)
class Files:
    """Files that are read where they are."""

    paths: tuple[str, ...]
    """Each is a file, a folder or a pattern, as a path or a URL."""
    format: str
    options: tuple[tuple[str, str], ...] = ()

    @property
    def description(self) -> str:
        return ", ".join(self.paths)


@dataclass(frozen=True, slots=True)
class Provided:
    """Rows that whoever started the server supplies, for as long as it runs."""

    description: str


@dataclass(frozen=True, slots=True)
class StoredSql:
    """A view's query, a default or a check: its text, with every name tied to an id.

    The text is read against `names`, never against today's names. So it follows a rename, ignores
    the search path, and its `*` does not grow.
    """

    text: str
    names: tuple[BoundName, ...] = ()
    constants: tuple[tuple[str, int, str], ...] = ()
    """Each literal whose reading depends on the session or the moment: its text, its type's OID,
    and its value then in the standard text form."""
    files: tuple[tuple[Files, tuple[Field, ...]], ...] = ()
    """What each call such as `read_csv` reads, and the columns that it found there then."""


class Identity(StrEnum):
    ALWAYS = "a"
    BY_DEFAULT = "d"


@dataclass(frozen=True, slots=True)
class Attribute:
    """A column of a relation."""

    id: int
    """PostgreSQL's `attnum`: from 1, and never reused."""
    name: str
    type: Type
    not_null: bool = False
    """No row has a NULL here. A constraint that is NOT VALID has only its name."""
    default: StoredSql | None = None
    """For an identity column, the call of its sequence."""
    generated: StoredSql | None = None
    identity: Identity | None = None
    comment: str | None = None
    missing: Datum = None
    """Its value in the rows that were written before it was added."""
    not_null_name: str | None = None
    """The name of its NOT NULL constraint."""
    not_null_comment: str | None = None
    not_null_inheritable: bool = True
    not_null_local: bool = True
    virtual: bool = False
    """It is generated and was declared VIRTUAL. It is stored all the same."""
    acl: Acl = ()
    """What is granted on it besides what is granted on its relation."""
    collation: Collation | None = None
    """If it is not its type's."""
    local: bool = True
    """Its table declares it, and does not only inherit it."""

    @property
    def refuses_null(self) -> bool:
        return self.not_null or self.not_null_name is not None

    @property
    def hands_down_not_null(self) -> bool:
        return self.refuses_null and self.not_null_inheritable


ROW_ID_ATTRIBUTE = Attribute(ROW_ID, "row_id", INT8, not_null=True)


@dataclass(frozen=True, slots=True)
class Key:
    """A primary key or a unique constraint."""

    oid: int
    name: str
    columns: tuple[int, ...]
    index_oid: int
    primary: bool = False
    nulls_distinct: bool = True
    comment: str | None = None
    deferrable: bool = False
    """Rows may share it for a time, so no plan relies on it."""


@dataclass(frozen=True, slots=True)
class Check:
    oid: int
    name: str
    condition: StoredSql
    valid: bool = True
    comment: str | None = None
    enforced: bool = True
    local: bool = True
    """Its table declares it, and does not only inherit it."""
    inheritable: bool = True


class ReferentialAction(StrEnum):
    NO_ACTION = "a"
    RESTRICT = "r"
    CASCADE = "c"
    SET_NULL = "n"
    SET_DEFAULT = "d"


@dataclass(frozen=True, slots=True)
class ForeignKey:
    oid: int
    name: str
    columns: tuple[int, ...]
    target_oid: int
    target_columns: tuple[int, ...]
    on_delete: ReferentialAction = ReferentialAction.NO_ACTION
    on_update: ReferentialAction = ReferentialAction.NO_ACTION
    match_full: bool = False
    valid: bool = True
    comment: str | None = None
    on_delete_columns: tuple[int, ...] = ()
    """Those that ON DELETE SET NULL or SET DEFAULT sets, if not all."""
    enforced: bool = True
    deferrable: bool = False
    initially_deferred: bool = False


class Timing(StrEnum):
    BEFORE = "BEFORE"
    AFTER = "AFTER"
    INSTEAD_OF = "INSTEAD OF"


class Event(StrEnum):
    INSERT = "INSERT"
    DELETE = "DELETE"
    UPDATE = "UPDATE"
    TRUNCATE = "TRUNCATE"


@dataclass(frozen=True, slots=True)
class Trigger:
    oid: int
    name: str
    function_oid: int
    timing: Timing
    events: tuple[Event, ...]
    for_each_row: bool
    columns: tuple[int, ...] = ()
    """Those of UPDATE OF."""
    when: StoredSql | None = None
    arguments: tuple[str, ...] = ()
    firing: str = "O"
    """`pg_trigger.tgenabled`: at the Origin, on a Replica, Always, or Disabled."""
    old_table: str | None = None
    new_table: str | None = None
    is_constraint: bool = False
    deferrable: bool = False
    initially_deferred: bool = False
    comment: str | None = None
    inherited: bool = False
    """It is a partition's copy of its parent's."""

    @property
    def is_before(self) -> bool:
        return self.timing is Timing.BEFORE


class PolicyCommand(StrEnum):
    """`pg_policy.polcmd`."""

    ALL = "*"
    SELECT = "r"
    INSERT = "a"
    UPDATE = "w"
    DELETE = "d"


@dataclass(frozen=True, slots=True)
class Policy:
    """Which rows of a table some roles may see and write."""

    oid: int
    name: str
    command: PolicyCommand
    permissive: bool
    roles: tuple[int, ...]
    using: StoredSql | None = None
    check: StoredSql | None = None
    comment: str | None = None


@dataclass(frozen=True, slots=True, kw_only=True)
class CatalogObject:
    oid: int
    name: str
    parent_oid: int = 0
    """The schema of a relation or type, the database of a schema, and 0 otherwise."""
    owner_oid: int = BOOTSTRAP_ROLE_OID
    comment: str | None = None
    acl: Acl | None = None
    """None until something is granted or revoked, which means the default for its kind."""
    subscription_oid: int = 0
    """That of the subscription that made it. Once that is dropped, it means nothing."""


@dataclass(frozen=True, slots=True, kw_only=True)
class Role(CatalogObject):
    verifier: str | None = None
    """The password, as a SCRAM verifier in PostgreSQL's format."""
    superuser: bool = False
    login: bool = True
    inherit: bool = True
    """The default for the memberships that it is given."""
    createdb: bool = False
    createrole: bool = False
    replication: bool = False
    bypassrls: bool = False
    connection_limit: int = -1
    valid_until: int | None = None
    """When its password expires, as a timestamptz."""
    memberships: tuple[Membership, ...] = ()
    """Its own in other roles."""
    presets: tuple[Preset, ...] = ()


@dataclass(frozen=True, slots=True, kw_only=True)
class Database(CatalogObject):
    locale: Locale = STANDARD_LOCALE
    """What the default collation stands for."""
    collation_version: str | None = "1"
    import_record: str = ""
    """What `howdah import` has brought, in a form of its own."""
    allow_connections: bool = True
    connection_limit: int = -1
    default_acls: tuple[DefaultAcl, ...] = ()
    presets: tuple[Preset, ...] = ()


@dataclass(frozen=True, slots=True, kw_only=True)
class Schema(CatalogObject):
    temporary: bool = False
    """It is one session's. Neither it nor anything in it is ever stored."""
    default_acls: tuple[DefaultAcl, ...] = ()


@dataclass(frozen=True, slots=True, kw_only=True)
class Subscription(CatalogObject):
    """A PostgreSQL that a database follows. Its position there is kept as a sequence's is."""

    connection: str = field(repr=False)
    publications: tuple[str, ...]
    slot: str | None
    enabled: bool
    owns_publication: bool = False
    """It made its publication, keeps that one's list of tables, and drops it in the end."""
    layout: str = ""
    """What its follower knows of the source's tables, in a form of the follower's own."""


class Strategy(StrEnum):
    """`pg_partitioned_table.partstrat`."""

    RANGE = "r"
    LIST = "l"
    HASH = "h"


@dataclass(frozen=True, slots=True)
class Partitioning:
    strategy: Strategy
    keys: tuple[int | StoredSql, ...]
    """Columns' ids, and expressions."""


RangeEnd: TypeAlias = tuple[int, Datum]
"""-1 for MINVALUE, 1 for MAXVALUE, or 0 with a value."""


@dataclass(frozen=True, slots=True)
class RangeBound:
    lower: tuple[RangeEnd, ...]
    upper: tuple[RangeEnd, ...]


@dataclass(frozen=True, slots=True)
class ListBound:
    values: tuple[Datum, ...]


@dataclass(frozen=True, slots=True)
class HashBound:
    modulus: int
    remainder: int


Bound: TypeAlias = RangeBound | ListBound | HashBound


class OnCommit(StrEnum):
    PRESERVE_ROWS = "preserve rows"
    DELETE_ROWS = "delete rows"
    DROP = "drop"


@dataclass(frozen=True, slots=True, kw_only=True)
class Table(CatalogObject):
    columns: tuple[Attribute, ...]
    last_column_id: int
    keys: tuple[Key, ...] = ()
    checks: tuple[Check, ...] = ()
    foreign_keys: tuple[ForeignKey, ...] = ()
    query: StoredSql | None = None
    """What fills it, if it is a materialized view."""
    populated: bool = True
    fixed_settings: tuple[tuple[str, str], ...] | None = None
    """Those that its query runs under, if it is an incremental view."""
    locale_versions: tuple[tuple[Locale, str | None], ...] = ()
    """Those under which an incremental view's rows were computed."""
    temporary: bool = False
    on_commit: OnCommit = OnCommit.PRESERVE_ROWS
    options: tuple[str, ...] = ()
    """Such as `fillfactor=70`. They are kept to be shown."""
    source: Files | Provided | None = None
    """Where its rows are, if not in the store. Then it is read-only, and has no row ids, no
    constraints and no indexes."""
    inferred: tuple[Field, ...] = ()
    """The columns that its files had at first, which can widen. Empty if it declares its own."""
    triggers: tuple[Trigger, ...] = ()
    """In the order of their names, in which they fire."""
    disabled_keys: tuple[int, ...] = ()
    """The OIDs of the foreign keys, of it or to it, that DISABLE TRIGGER ALL has switched off."""
    policies: tuple[Policy, ...] = ()
    row_security: bool = False
    """Its policies count. Without one, it shows no row."""
    forces_row_security: bool = False
    """They count for its owner too."""
    replica_identity: str = "d"
    """As `pg_class.relreplident` has it. It is kept to be shown, and dumped."""
    is_type: bool = False
    """It is a composite type: it only lends its columns to values, and never has a row."""
    parents: tuple[int, ...] = ()
    """The OIDs of the tables that it inherits from. Columns match theirs by name."""
    inherited: bool = False
    """It has, or once had, a child."""
    partitioning: Partitioning | None = None
    """If it has one, all its rows are its partitions'."""
    is_partition: bool = False
    bound: Bound | None = None
    """A partition without one is the default."""

    @property
    def is_family(self) -> bool:
        """Whether rows that are read or written through it may be another table's."""
        return self.inherited or self.partitioning is not None

    @property
    def is_incremental(self) -> bool:
        return self.fixed_settings is not None

    @staticmethod
    def over(source: Files | Provided, fields: Iterable[Field], oid: int) -> "Table":
        """An external one that has no name yet."""
        columns = tuple(Attribute(id, each.name, each.type) for id, each in enumerate(fields, 1))
        return Table(oid=oid, name="", columns=columns, last_column_id=len(columns), source=source)

    def column(self, id: int) -> Attribute:
        if id == ROW_ID:
            return ROW_ID_ATTRIBUTE
        return next(each for each in self.columns if each.id == id)


@dataclass(frozen=True, slots=True, kw_only=True)
class View(CatalogObject):
    triggers: tuple[Trigger, ...] = ()
    """In the order of their names, in which they fire."""
    columns: tuple[Attribute, ...]
    query: StoredSql
    temporary: bool = False
    options: tuple[str, ...] = ()

    @property
    def as_table(self) -> Table:
        """What stands for it where a table is needed: for its defaults and its triggers."""
        return Table(
            oid=self.oid,
            name=self.name,
            parent_oid=self.parent_oid,
            columns=self.columns,
            last_column_id=len(self.columns),
            triggers=self.triggers,
        )


@dataclass(frozen=True, slots=True, kw_only=True)
class VirtualTable(CatalogObject):
    """A relation whose rows are computed when it is read, such as `pg_class`."""

    columns: tuple[Attribute, ...]


@dataclass(frozen=True, slots=True, kw_only=True)
class Sequence(CatalogObject):
    type: Type
    start: int
    increment: int
    minimum: int
    maximum: int
    cycle: bool = False
    cache: int = 1
    owned_by: tuple[int, int] | None = None
    """A table's OID and a column's id."""
    temporary: bool = False

    @property
    def columns(self) -> tuple[Attribute, ...]:
        """The columns of the one row that selecting from a sequence gives."""
        return (
            Attribute(1, "last_value", INT8, not_null=True),
            Attribute(2, "log_cnt", INT8, not_null=True),
            Attribute(3, "is_called", BOOL, not_null=True),
        )


@dataclass(frozen=True, slots=True)
class IndexColumn:
    column: int | StoredSql
    descending: bool = False
    nulls_first: bool = False
    operator_class: str | None = None
    """None for the default one."""
    collation: Collation | None = None
    """If it is not that of the column or the expression."""


@dataclass(frozen=True, slots=True, kw_only=True)
class Index(CatalogObject):
    """Made by CREATE INDEX, or for a `Key`. Its data is derived from the table when needed."""

    table_oid: int
    columns: tuple[IndexColumn, ...]
    unique: bool = False
    nulls_distinct: bool = True
    method: str = "btree"
    predicate: StoredSql | None = None
    include: tuple[int, ...] = ()
    deferrable: bool = False
    """It is a key's, which need hold only at the end of a statement."""
    initially_deferred: bool = False
    parent_index: int = 0
    """The OID of the partitioned table's index that it is a part of."""
    clustered: bool = False
    is_replica_identity: bool = False
    options: tuple[str, ...] = ()

    @property
    def plain_columns(self) -> tuple[int, ...]:
        """The ids of its keys. There are none if one is an expression, or it leaves out rows."""
        ids = tuple(each.column for each in self.columns if isinstance(each.column, int))
        return ids if len(ids) == len(self.columns) and self.predicate is None else ()


@dataclass(frozen=True, slots=True, kw_only=True)
class EnumType(CatalogObject):
    array_oid: int
    labels: tuple[str, ...]

    @property
    def type(self) -> Type:
        return Type(
            self.oid, self.name, self.name, Category.ENUM, 4, self.array_oid, labels=self.labels
        )


@dataclass(frozen=True, slots=True, kw_only=True)
class Domain(CatalogObject):
    array_oid: int
    base: Type
    not_null: str | None = None
    """The name of that constraint."""
    checks: tuple[Check, ...] = ()
    default: StoredSql | None = None
    collation: Collation | None = None

    @property
    def as_table(self) -> Table:
        """What its checks read: one column, called VALUE."""
        value = Attribute(1, "value", self.base, default=self.default, collation=self.collation)
        value = replace(value, not_null=bool(self.not_null), not_null_name=self.not_null)
        return Table(
            oid=self.oid,
            name=self.name,
            parent_oid=self.parent_oid,
            columns=(value,),
            last_column_id=1,
            checks=self.checks,
        )

    @property
    def held(self) -> Type:
        """The type of its values."""
        return replace(self.base, domain=self.oid)

    @property
    def type(self) -> Type:
        """As the catalogs list it. No value has it."""
        base, name = self.base, self.name
        family = family_of(base) if base.category is Category.RANGE else ()
        return Type(self.oid, name, name, base.category, base.size, self.array_oid, family=family)


@dataclass(frozen=True, slots=True, kw_only=True)
class RangeType(CatalogObject):
    """A range, or the multirange that comes and goes with it."""

    created: Type
    """With the name that it had then."""
    collation: Collation | None = None

    @property
    def type(self) -> Type:
        return replace(self.created, name=self.name, sql_name=self.name)

    @property
    def array_oid(self) -> int:
        return self.created.array_oid

    @property
    def range_oid(self) -> int:
        return self.created.family[1].oid


NamedType: TypeAlias = EnumType | RangeType
"""Those that values have. A domain's values have its base type."""
UserType: TypeAlias = NamedType | Domain


@dataclass(frozen=True, slots=True, kw_only=True)
class UserCollation(CatalogObject):
    locale: Locale
    collation_version: str | None = None
    """That which its library gave when it was made, or last refreshed."""

    @property
    def collation(self) -> Collation:
        return Collation(self.oid, self.name, self.locale)


@dataclass(frozen=True, slots=True, kw_only=True)
class InstalledExtension(CatalogObject):
    """Puts the functions, operators and types of a built-in extension into its schema."""


class Mode(StrEnum):
    """A parameter's mode, by its letter in `pg_proc`."""

    IN = "i"
    OUT = "o"
    INOUT = "b"
    VARIADIC = "v"
    TABLE = "t"


@dataclass(frozen=True, slots=True)
class RoutineParameter:
    name: str
    """Empty if it has none."""
    type: Type
    mode: Mode = Mode.IN
    default: StoredSql | None = None

    @property
    def is_input(self) -> bool:
        return self.mode not in (Mode.OUT, Mode.TABLE)

    @property
    def is_output(self) -> bool:
        return self.mode not in (Mode.IN, Mode.VARIADIC)


class RoutineKind(StrEnum):
    FUNCTION = "f"
    PROCEDURE = "p"
    AGGREGATE = "a"


@dataclass(frozen=True, slots=True)
class AggregateDefinition:
    """How an aggregate is computed. The state is `$1` in both expressions."""

    state_type: Type
    initial: str | None
    step: StoredSql
    final: StoredSql | None


@dataclass(frozen=True, slots=True, kw_only=True)
class Routine(CatalogObject):
    """A function, a procedure or an aggregate. Its types may be out of date: see `current_type`."""

    kind: RoutineKind
    parameters: tuple[RoutineParameter, ...]
    result: Type
    returns_set: bool = False
    language: str = "sql"
    body: str = ""
    bound: StoredSql | None = None
    """The statements of a body that is not a string, which are tied to what they name."""
    volatility: Volatility = Volatility.VOLATILE
    strict: bool = False
    security_definer: bool = False
    leakproof: bool = False
    parallel: str = "unsafe"
    cost: float = 100.0
    rows: float = 0.0
    settings: tuple[tuple[str, str], ...] = ()
    aggregation: AggregateDefinition | None = None

    @property
    def inputs(self) -> tuple[RoutineParameter, ...]:
        return tuple(each for each in self.parameters if each.is_input)

    @property
    def arguments(self) -> tuple[RoutineParameter, ...]:
        """The parameters that a call lists. CALL lists the OUT parameters too."""
        return self.parameters if self.kind is RoutineKind.PROCEDURE else self.inputs

    @property
    def columns(self) -> tuple[Field, ...]:
        """The outputs. A function's only one is no column unless it has a name."""
        outputs = [each for each in self.parameters if each.is_output]
        if len(outputs) == 1 and not outputs[0].name and self.kind is RoutineKind.FUNCTION:
            return ()
        return tuple(Field(it.name or f"column{n}", it.type) for n, it in enumerate(outputs, 1))

    @property
    def returns_row(self) -> bool:
        """Its result is a row of its outputs."""
        return len(self.columns) > (self.kind is not RoutineKind.PROCEDURE)

    @property
    def signature(self) -> tuple[tuple[int, int], ...]:
        """What tells it from its namesakes."""
        return tuple(type_identity(each.type) for each in self.inputs)


def is_users(oid: int) -> bool:
    """Whether a type or a relation is an object in the catalog, as no extension's type is."""
    return oid >= FIRST_USER_OID and oid not in TYPES_BY_OID


def type_identity(type: Type) -> tuple[int, int]:
    """A domain has its base type's OID, and the rows of all tables have the same."""
    return type.oid, type_home(type)


def type_home(type: Type) -> int:
    """The OID of the domain, relation or other type that it, or its element, is declared as."""
    scalar = type.element or type
    return type.domain or scalar.domain or scalar.relation_oid or scalar.oid


Relation: TypeAlias = Table | View | VirtualTable | Sequence | Index
"""These share one namespace per schema."""


def fires_before(table: Table, *events: Event) -> bool:
    """Whether it has a trigger that may change or skip a row, be that switched on or not."""
    before = (each for each in table.triggers if each.is_before and each.for_each_row)
    return any(event in each.events for each in before for event in events)


def refuse_composite(relation: Relation) -> None:
    if isinstance(relation, Table) and relation.is_type:
        raise SqlError(SqlState.WRONG_OBJECT_TYPE, f'"{relation.name}" is a composite type')


def require_stored(table: Table) -> None:
    if table.source:
        raise SqlError(
            SqlState.WRONG_OBJECT_TYPE,
            f'"{table.name}" is an external table, which can only be read',
            detail=f"Its rows come from {table.source.description}.",
            hint="CREATE TABLE AS makes a copy that can be changed, locked and sampled.",
        )
