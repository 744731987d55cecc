"""ALTER, of every kind of object."""

from ....values.errors import unsupported
from ....values.keywords import RESERVED
from .. import syntax as s
from ..parser import Parser, syntax_error
from . import (
    columns,
    constraints,
    definitions,
    expressions,
    grants,
    indexes,
    objects,
    options,
    partitions,
    policies,
    routines,
    sequences,
    settings,
    sources,
    subscriptions,
    triggers,
    types,
)

_WITH_COLUMNS = (s.ObjectKind.TABLE, s.ObjectKind.VIEW, s.ObjectKind.MATERIALIZED_VIEW)
_RELATIONS = (*_WITH_COLUMNS, s.ObjectKind.INDEX, s.ObjectKind.SEQUENCE)
_BARE_HINTS = ("set logged", "set unlogged", "set without oids")
_ROW_SECURITY = {
    "enable row level security": (True, None),
    "disable row level security": (False, None),
    "force row level security": (None, True),
    "no force row level security": (None, False),
}
_OUT_OF_SCOPE = (*("of", "not of", "enable", "disable", "depends on", "no depends on"),)


def alter(p: Parser) -> s.Definition | s.AlterPresets:
    position = p.position
    p.advance()
    if p.accept("default privileges"):
        return grants.alter_default_privileges(p, position)
    if p.accept("trigger"):
        return triggers.alter_trigger(p, position)
    if p.accept("subscription"):
        return subscriptions.alter(p, position)
    if p.accept("policy"):
        return policies.alter_policy(p, position)
    if p.accept("statistics"):
        return indexes.alter_statistics(p, position)
    kind = objects.object_kind(p, "ALTER", position)
    if kind is s.ObjectKind.EXTENSION:
        raise unsupported("ALTER EXTENSION", position)
    if kind is s.ObjectKind.ROLE and p.peek() != "rename":
        return _alter_role(p, position)
    if_exists = kind in _RELATIONS and p.accept("if exists")
    name = sources.relation(p) if kind is s.ObjectKind.TABLE else objects.name_of(p, kind)
    if kind is s.ObjectKind.TYPE and (p.at("add value") or p.at("rename value")):
        return _alter_enum(p, name, position)
    if p.accept("rename"):
        return _rename(p, kind, name, position, if_exists=if_exists)
    if p.begins("owner to"):
        return s.SetOwner(kind, name, options.role(p), if_exists, position=position)
    if kind not in objects.UNQUALIFIED and p.accept("set schema"):
        return s.SetSchema(kind, name, p.name(), if_exists, position=position)
    if kind in s.ROUTINE_KINDS and (given := routines.options(p)) != s.RoutineOptions():
        if given.body is not None or given.language or kind is s.ObjectKind.AGGREGATE:
            raise syntax_error(f"ALTER {kind} cannot change that", position)
        p.accept("restrict")
        return s.AlterRoutine(kind, name, given, position=position)
    if kind is s.ObjectKind.SEQUENCE and p.key in sequences.OPTION_WORDS:
        return s.AlterSequence(name, sequences.sequence_options(p), if_exists, position=position)
    if kind is s.ObjectKind.TYPE and p.peek() == "attribute":
        return s.AlterTable(kind, name, p.list_of(_attribute_action), position=position)
    if kind is s.ObjectKind.DOMAIN:
        return _alter_domain(p, name, position)
    if kind is s.ObjectKind.INDEX and p.begins("attach partition"):
        return s.AlterTable(kind, name, (s.Link(p.object_name()),), position=position)
    if kind in _RELATIONS:
        return s.AlterTable(kind, name, p.list_of(_action), if_exists, position=position)
    if (kind is s.ObjectKind.COLLATION and p.accept("refresh version")) or (
        kind is s.ObjectKind.DATABASE and p.accept("refresh collation version")
    ):
        return s.RefreshCollationVersion(kind, name, position=position)
    if kind is s.ObjectKind.DATABASE and not p.at("set tablespace"):
        if p.key in ("set", "reset"):
            return s.AlterPresets(kind, None, name.last, _preset(p), position=position)
        return s.AlterDatabase(name.last, definitions.database_options(p), position=position)
    if kind is s.ObjectKind.SCHEMA or p.key == ";":
        raise p.error()
    raise unsupported(f"ALTER {kind} ... {p.key.upper()}", p.position)


def _alter_role(p: Parser, position: int) -> s.AlterRole | s.GrantRole | s.AlterPresets:
    role = None if p.accept("all") else options.role(p)
    database = p.name() if p.accept("in database") else None
    if role is None or database or p.key in ("set", "reset"):
        return s.AlterPresets(s.ObjectKind.ROLE, role, database, _preset(p), position=position)
    if action := p.accept_any("add user", "drop user"):
        members = p.list_of(options.role)
        return s.GrantRole(action == "drop user", (role,), members, position=position)
    return s.AlterRole(role, definitions.role_options(p), position=position)


def _preset(p: Parser) -> s.Set | s.Reset:
    if p.key not in ("set", "reset"):
        raise p.error()
    position = p.position
    change = settings.set_(p) if p.key == "set" else settings.reset_or_show(p)
    if not isinstance(change, s.Set | s.Reset):
        raise unsupported("this form of SET in ALTER", position)
    return change


def _alter_enum(p: Parser, name: s.ObjectName, position: int) -> s.Definition:
    if p.accept("rename value"):
        old = p.string()
        p.expect("to")
        return s.RenameEnumLabel(name, old, p.string(), position=position)
    p.expect("add value")
    if_not_exists = p.begins("if not exists")
    label = p.string()
    side = p.accept_any("before", "after")
    neighbor = p.string() if side else None
    return s.AddEnumLabel(name, label, neighbor, side == "before", if_not_exists, position=position)


def _alter_domain(p: Parser, name: s.ObjectName, position: int) -> s.AlterDomain:
    if p.accept("set default"):
        action = s.SetDefault("value", p.source(expressions.expression))
    elif p.accept("drop default"):
        action = s.SetDefault("value", None)
    elif phrase := p.accept_any("set not null", "drop not null"):
        action = s.SetNotNull("value", phrase.startswith("set"))
    elif p.accept("drop constraint"):
        if_exists = p.accept("if exists")
        action = s.DropConstraint(p.name(), if_exists, options.cascades(p))
    elif p.accept("validate constraint"):
        action = s.ValidateConstraint(p.name())
    else:
        p.expect("add")
        if p.at("not null") or (p.key == "constraint" and p.peek(2) == "not"):
            label = p.name() if p.accept("constraint") else None
            p.expect("not null")
            action = s.AddConstraint(s.NotNullConstraint(label, "value"))
        else:
            action = s.AddConstraint(constraints.table_constraint(p))
    return s.AlterDomain(name, action, position=position)


def _rename(
    p: Parser, kind: s.ObjectKind, name: s.ObjectName, position: int, *, if_exists: bool
) -> s.Rename:
    column = constraint = None
    if kind is s.ObjectKind.TYPE and p.key == "constraint":
        raise unsupported("ALTER TYPE ... RENAME CONSTRAINT", position)
    if kind is s.ObjectKind.TYPE and p.accept("attribute"):
        column = p.name()
    elif kind in (s.ObjectKind.TABLE, s.ObjectKind.DOMAIN) and p.accept("constraint"):
        constraint = p.name()
    elif kind in _WITH_COLUMNS and p.key != "to":
        p.accept("column")
        column = p.name()
    p.expect("to")
    new_name = p.name(RESERVED) if kind is s.ObjectKind.ROLE else p.name()
    if kind is s.ObjectKind.TYPE and column:
        options.cascades(p)
    return s.Rename(kind, name, new_name, column, constraint, if_exists, position=position)


def _attribute_action(p: Parser) -> s.TableAction:
    """CASCADE is for typed tables, of which there are none."""
    position = p.position
    match p.expect_any("add attribute", "drop attribute", "alter attribute"):
        case "add attribute":
            action = s.AddColumn(columns.field_definition(p), False, position=position)
        case "drop attribute":
            if_exists = p.accept("if exists")
            return s.DropColumn(p.name(), if_exists, options.cascades(p), position=position)
        case _:
            name = p.name()
            p.expect_any("type", "set data type")
            type_name, collation = types.type_name(p), options.collation(p)
            # No value is stored, so the two types need no cast.
            using: s.Spelled[s.Expression] = s.Spelled(s.Literal(s.LiteralKind.NULL), "NULL")
            action = s.SetColumnType(name, type_name, using, collation, position=position)
    options.cascades(p)
    return action


def _action(p: Parser) -> s.TableAction:
    position = p.position
    if hint := _table_hint(p) or triggers.switch(p):
        return hint
    if phrase := p.accept_any(*_ROW_SECURITY):
        return s.SetRowSecurity(*_ROW_SECURITY[phrase], position=position)
    if phrase := p.accept_any("attach partition", "inherit"):
        table = p.object_name()
        return s.Link(
            table, None if phrase == "inherit" else partitions.bound(p), position=position
        )
    if phrase := p.accept_any("detach partition", "no inherit"):
        action = s.Unlink(p.object_name(), phrase != "no inherit", position=position)
        p.accept("concurrently")
        return action
    if refused := p.accept_any(*_OUT_OF_SCOPE):
        raise unsupported(f"ALTER TABLE ... {refused.upper()}", position)
    if p.begins("validate constraint"):
        return s.ValidateConstraint(p.name(), position=position)
    if p.accept("alter constraint"):
        name = p.name()
        if phrase := p.accept_any("inherit", "no inherit"):
            return s.AlterConstraint(name, inheritable=phrase == "inherit", position=position)
        said = constraints.attributes(p)
        return s.AlterConstraint(
            name, said.enforced, said.deferrable, said.initially_deferred, position=position
        )
    return p.choose({"add": _add, "drop": _drop, "alter": _alter_column})(p, position)


def _table_hint(p: Parser) -> s.StorageHint | None:
    position = p.position
    if p.at("set ("):
        p.advance()
        return s.StorageHint(options=options.storage_options(p), position=position)
    if p.accept("reset"):
        names = tuple(each.name for each in options.storage_options(p))
        return s.StorageHint(reset=names, position=position)
    if p.accept("set tablespace"):
        options.tablespace(p)
    elif p.accept("set access method"):
        if not p.accept("default"):
            options.access_method(p)
    elif p.accept("cluster on"):
        return s.StorageHint(index=p.name(), clusters=True, position=position)
    elif p.accept("set without cluster"):
        return s.StorageHint(clusters=True, position=position)
    elif p.accept("replica identity using index"):
        return s.StorageHint(index=p.name(), replica_identity="i", position=position)
    elif p.accept("replica identity"):
        word = p.expect_any("default", "full", "nothing")
        return s.StorageHint(replica_identity=word[0], position=position)
    elif not p.accept_any(*_BARE_HINTS):
        return None
    return s.StorageHint(position=position)


def _add(p: Parser, position: int) -> s.TableAction:
    if constraints.at_table_constraint(p):
        return s.AddConstraint(constraints.table_constraint(p), position=position)
    p.accept("column")
    if_not_exists = p.accept("if not exists")
    return s.AddColumn(columns.column_definition(p), if_not_exists, position=position)


def _drop(p: Parser, position: int) -> s.TableAction:
    action = (
        s.DropConstraint if p.accept_any("constraint", "column") == "constraint" else s.DropColumn
    )
    if_exists = p.accept("if exists")
    return action(p.name(), if_exists, options.cascades(p), position=position)


def _alter_column(p: Parser, position: int) -> s.TableAction:
    p.accept("column")
    if p.at_number():
        p.signed_integer()  # An index's expression has no name.
        if not (p.at("set statistics") and _column_hint(p)):
            raise p.error()
        return s.StorageHint(position=position)
    start, column = p.position, p.name()
    if p.accept_any("type", "set data type"):
        type_name, collation = types.type_name(p), options.collation(p)
        using = p.source(expressions.expression) if p.accept("using") else None
        return s.SetColumnType(column, type_name, using, collation, position=position)
    if p.accept("set default"):
        return s.SetDefault(column, p.source(expressions.expression), position=position)
    if p.accept("set not null"):
        return s.SetNotNull(column, True, position=position)
    if p.accept("set expression as"):
        return s.SetExpression(column, columns.enclosed_source(p), position=position)
    if p.accept("drop"):
        return _drop_from_column(p, column, position)
    if p.accept("add"):
        return s.AddIdentity(column, sequences.identity(p), position=position)
    if _column_hint(p):
        return s.StorageHint(s.Identifier(column, position=start), position=position)
    return _alter_identity(p, column, position)


def _drop_from_column(p: Parser, column: str, position: int) -> s.TableAction:
    match p.expect_any("default", "not null", "expression", "identity"):
        case "default":
            return s.SetDefault(column, None, position=position)
        case "not null":
            return s.SetNotNull(column, False, position=position)
        case "expression":
            return s.SetExpression(column, None, p.begins("if exists"), position=position)
        case _:
            return s.DropIdentity(column, p.begins("if exists"), position=position)


def _column_hint(p: Parser) -> bool:
    if p.key in ("set", "reset") and p.peek() == "(":
        p.advance()
        options.storage_options(p)
    elif hint := p.accept_any("set storage", "set compression"):
        options.column_storage(p, hint.removeprefix("set "))
    elif not p.accept("set statistics"):
        return False
    elif not p.accept("default"):
        p.signed_integer()
    return True


def _alter_identity(p: Parser, column: str, position: int) -> s.AlterIdentity:
    kind = None
    found: list[s.SequenceOption] = []
    while not (kind or found) or p.key in ("set", "restart"):
        if p.key != "restart":
            p.expect("set")
            if p.key in ("as", "restart", "owned"):
                raise p.error("sequence option not supported here")
        if p.key == "generated":
            kind = sequences.generated_when(p)
        else:
            found.append(sequences.sequence_option(p))
    return s.AlterIdentity(column, kind, sequences.without_repeats(found), position=position)
