"""Every setting: those that take effect, those that describe the server, and hints."""

import sys
from collections.abc import Mapping
from dataclasses import replace

from .definition import SettingContext, SettingDefinition, SettingType

SERVER_VERSION = "18.0"

_ISOLATION_LEVELS = "serializable|repeatable read|read committed|read uncommitted"
_MESSAGE_LEVELS = "debug5|debug4|debug3|debug2|debug1|log|info|notice|warning|error"
_HINT = "Accepted for compatibility. It has no effect."


def _switch(name: str, default: str, description: str = _HINT) -> SettingDefinition:
    return SettingDefinition(name, default, description, SettingType.BOOL)


def _choice(name: str, default: str, choices: str, description: str = _HINT) -> SettingDefinition:
    return SettingDefinition(
        name, default, description, SettingType.ENUM, choices=tuple(choices.split("|"))
    )


def _integer(
    name: str, default: str, description: str = _HINT, *, unit: str | None = None, minimum: int = 0
) -> SettingDefinition:
    return SettingDefinition(
        name, default, description, SettingType.INTEGER, minimum=minimum, unit=unit
    )


def _real(name: str, default: str) -> SettingDefinition:
    return SettingDefinition(
        name, default, _HINT, SettingType.REAL, minimum=-1, maximum=sys.float_info.max
    )


def _timeout(name: str, what: str) -> SettingDefinition:
    return _integer(name, "0", f"The longest that {what}, or 0 for no limit.", unit="ms")


def _reported(definition: SettingDefinition) -> SettingDefinition:
    return replace(definition, reported=True)


def _only(definition: SettingDefinition, *others: str) -> SettingDefinition:
    return replace(definition, supported=(definition.default, *others))


def _guarded(definition: SettingDefinition) -> SettingDefinition:
    return replace(definition, scope=SettingContext.SUPERUSER)


def _unlisted(definition: SettingDefinition) -> SettingDefinition:
    return replace(definition, listed=False)


def _locale(name: str, what: str) -> SettingDefinition:
    definition = SettingDefinition(name, "C", f"The locale of {what}.")
    return _only(definition, "POSIX", "C.UTF-8", "C.utf8", "")


_FORMATS = (
    _choice("bytea_output", "hex", "escape|hex", "How bytea is printed."),
    _reported(SettingDefinition("client_encoding", "UTF8", "The client's character set.")),
    _reported(
        SettingDefinition("DateStyle", "ISO, MDY", "How dates are printed, and their fields read.")
    ),
    replace(
        _integer("extra_float_digits", "1", "Above 0, floats print exactly.", minimum=-15),
        maximum=3,
    ),
    _reported(
        _choice(
            "IntervalStyle",
            "postgres",
            "postgres|postgres_verbose|sql_standard|iso_8601",
            "How intervals are printed.",
        )
    ),
    _reported(
        SettingDefinition("TimeZone", "UTC", "The zone in which timestamps are read and printed.")
    ),
    _only(SettingDefinition("timezone_abbreviations", "Default", "The set of zone abbreviations.")),
    _locale("lc_monetary", "money amounts"),
    _locale("lc_numeric", "formatted numbers"),
    _locale("lc_time", "formatted dates"),
)

_SESSION = (
    _reported(SettingDefinition("application_name", "", "What the client calls itself.")),
    _choice("client_min_messages", "notice", _MESSAGE_LEVELS, "The lowest level that is sent."),
    SettingDefinition("howdah.disabled_rules", "", "The rewrites that are switched off, or all."),
    SettingDefinition(
        "howdah.substitute_collation", "", "What a copy takes for one that it cannot have."
    ),
    _choice("howdah.distribute", "auto", "auto|always|never", "When a query goes to the cluster."),
    _guarded(
        _choice("log_statement", "none", "none|ddl|mod|all", "Which statements the server logs.")
    ),
    _guarded(
        _integer(
            "log_min_duration_statement",
            "-1",
            "Statements that take this long are logged; none at -1.",
            unit="ms",
            minimum=-1,
        )
    ),
    _guarded(
        _choice(
            "log_min_error_statement",
            "error",
            f"{_MESSAGE_LEVELS}|fatal|panic",
            "Above error, statements that fail are not logged.",
        )
    ),
    _guarded(
        _choice(
            "log_min_messages",
            "warning",
            f"{_MESSAGE_LEVELS}|fatal|panic",
            "At log, errors are not logged. Above it, statements and durations are not either.",
        )
    ),
    _guarded(_switch("log_duration", "off", "Whether each statement's duration is logged.")),
    _guarded(_switch("track_activities", "on", "Whether others see the session's statement.")),
    SettingDefinition(
        "restrict_nonsystem_relation_kind", "", "With view, users' views cannot be used."
    ),
    _switch("row_security", "on", "If off, a query that a policy would filter is an error."),
    _reported(
        SettingDefinition("search_path", '"$user", public', "Where unqualified names are sought.")
    ),
    _unlisted(SettingDefinition("role", "none", "The current role.")),
    _unlisted(_reported(SettingDefinition("session_authorization", "", "The session's role."))),
    _timeout("statement_timeout", "a statement may run"),
    _timeout("lock_timeout", "a statement may wait for a lock"),
    _timeout("transaction_timeout", "a transaction may last"),
    _timeout("idle_in_transaction_session_timeout", "a transaction may be idle"),
    _timeout("idle_session_timeout", "a session may be idle"),
    _integer(
        "client_connection_check_interval",
        "300ms",
        "How long a statement goes on after its client has gone, or 0 for no limit.",
        unit="ms",
    ),
    _integer("tcp_keepalives_count", "0", "How many keepalives may go unanswered."),
    _integer("tcp_keepalives_idle", "0", "The silence before the first keepalive.", unit="s"),
    _integer("tcp_keepalives_interval", "0", "The time between keepalives.", unit="s"),
    _integer("tcp_user_timeout", "0", "How long sent data may go unacknowledged.", unit="ms"),
)

_TRANSACTIONS = (
    _choice("transaction_isolation", "read committed", _ISOLATION_LEVELS, "The isolation level."),
    _switch("transaction_read_only", "off", "Whether the transaction is read-only."),
    _switch("transaction_deferrable", "off", "Whether the transaction is deferrable."),
    _choice(
        "default_transaction_isolation",
        "read committed",
        _ISOLATION_LEVELS,
        "The isolation level of new transactions.",
    ),
    _reported(
        _switch("default_transaction_read_only", "off", "Whether new transactions are read-only.")
    ),
    _switch("default_transaction_deferrable", "off", "Whether new transactions are deferrable."),
)

_DIALECT = (
    _only(_switch("array_nulls", "on", "NULL in an array's text is a null.")),
    _only(
        _choice("backslash_quote", "safe_encoding", "safe_encoding|on|off", "Escapes of quotes."),
        "on",
    ),
    _unlisted(_only(_switch("default_with_oids", "off", "New tables have an oid column."))),
    _only(_switch("exit_on_error", "off", "An error ends the session.")),
    _only(_switch("quote_all_identifiers", "off", "Generated SQL quotes every name.")),
    _guarded(
        _choice(
            "session_replication_role", "origin", "origin|replica|local", "Which triggers fire."
        )
    ),
    _reported(
        _only(_switch("standard_conforming_strings", "on", "Backslashes in strings are literal."))
    ),
    _only(_switch("transform_null_equals", "off", "x = NULL means x IS NULL.")),
    _only(_choice("password_encryption", "scram-sha-256", "md5|scram-sha-256", "The hash used.")),
)

ROLE_OID = "role oid"
SESSION_ROLE_OID = "session role oid"

_FACTS = (
    _unlisted(SettingDefinition(ROLE_OID, "0", "The current role.")),
    _unlisted(SettingDefinition(SESSION_ROLE_OID, "0", "The session's role.")),
    _integer("block_size", "8192", "The size of a PostgreSQL page."),
    _reported(_switch("in_hot_standby", "off", "Whether the server is a standby.")),
    _reported(_switch("integer_datetimes", "on", "Times are whole microseconds.")),
    _unlisted(_reported(_switch("is_superuser", "off", "Whether the role is a superuser."))),
    _integer("max_function_args", "100", "The most arguments of a function."),
    _integer("max_identifier_length", "63", "The longest name, in bytes."),
    _integer("max_index_keys", "32", "The most columns of an index."),
    _reported(SettingDefinition("server_encoding", "UTF8", "The character set of stored text.")),
    _reported(
        SettingDefinition("server_version", SERVER_VERSION, "The PostgreSQL version followed.")
    ),
    _integer("server_version_num", "180000", "The PostgreSQL version followed, as a number."),
)

_SERVER = (
    _integer("max_connections", "200", "The most sessions at one time.", minimum=1),
    _only(_integer("max_prepared_transactions", "0", "Two-phase commit is not built.")),
    _switch("ssl", "off", "Whether connections can be encrypted."),
    _switch("autovacuum", "on", "Storage is compacted in the background."),
    _switch("fsync", "on", "A commit waits for the disk."),
    _only(_choice("wal_level", "minimal", "minimal|replica|logical", "Replication is not built.")),
    _only(
        SettingDefinition("shared_preload_libraries", "", "None is loaded."), "pg_stat_statements"
    ),
)

_PLAN_METHODS = """
    async_append bitmapscan distinct_reordering gathermerge group_by_reordering hashagg hashjoin
    incremental_sort indexonlyscan indexscan material memoize mergejoin nestloop parallel_append
    parallel_hash partition_pruning presorted_aggregate self_join_elimination seqscan sort tidscan
"""

_HINTS = (
    *(_switch(f"enable_{method}", "on") for method in _PLAN_METHODS.split()),
    *(_switch(f"enable_partitionwise_{step}", "off") for step in ("aggregate", "join")),
    _switch("check_function_bodies", "on"),
    _switch("escape_string_warning", "on"),
    _switch("geqo", "on"),
    _switch("jit", "off"),
    _switch("jit_expressions", "on"),
    _switch("jit_tuple_deforming", "on"),
    _switch("parallel_leader_participation", "on"),
    _switch("synchronize_seqscans", "on"),
    _guarded(_switch("track_counts", "on")),
    _guarded(_switch("track_io_timing", "off")),
    _guarded(_choice("compute_query_id", "auto", "auto|regress|on|off")),
    _choice("constraint_exclusion", "partition", "partition|on|off"),
    _choice("debug_parallel_query", "off", "off|on|regress"),
    _choice("default_toast_compression", "pglz", "pglz|lz4"),
    _choice("plan_cache_mode", "auto", "auto|force_generic_plan|force_custom_plan"),
    _choice("stats_fetch_consistency", "cache", "none|cache|snapshot"),
    _choice("synchronous_commit", "on", "local|remote_write|remote_apply|on|off"),
    _choice("xmlbinary", "base64", "base64|hex"),
    _choice("xmloption", "content", "content|document"),
    _guarded(_integer("deadlock_timeout", "1s", unit="ms", minimum=1)),
    _integer("default_statistics_target", "100", minimum=1),
    _integer("effective_cache_size", "4GB", unit="8kB", minimum=1),
    _integer("effective_io_concurrency", "16"),
    _integer("from_collapse_limit", "8", minimum=1),
    _integer("geqo_threshold", "12", minimum=2),
    _integer("gin_fuzzy_search_limit", "0"),
    _integer("gin_pending_list_limit", "4MB", unit="kB", minimum=64),
    _integer("io_combine_limit", "128kB", unit="8kB", minimum=1),
    _integer("join_collapse_limit", "8", minimum=1),
    _integer("maintenance_io_concurrency", "16"),
    _integer("maintenance_work_mem", "64MB", unit="kB", minimum=64),
    _integer("max_parallel_maintenance_workers", "2"),
    _integer("max_parallel_workers", "8"),
    _integer("max_parallel_workers_per_gather", "2"),
    _guarded(_integer("max_stack_depth", "2MB", unit="kB", minimum=100)),
    _integer("min_parallel_index_scan_size", "512kB", unit="8kB"),
    _integer("min_parallel_table_scan_size", "8MB", unit="8kB"),
    _integer("temp_buffers", "8MB", unit="8kB", minimum=100),
    _integer("temp_file_limit", "-1", unit="kB", minimum=-1),
    _integer("vacuum_cost_delay", "0", unit="ms"),
    _integer("vacuum_cost_limit", "200", minimum=1),
    _integer("vacuum_freeze_min_age", "50000000"),
    _integer("vacuum_freeze_table_age", "150000000"),
    _integer("work_mem", "4MB", unit="kB", minimum=64),
    _real("cpu_index_tuple_cost", "0.005"),
    _real("cpu_operator_cost", "0.0025"),
    _real("cpu_tuple_cost", "0.01"),
    _real("cursor_tuple_fraction", "0.1"),
    _real("hash_mem_multiplier", "2"),
    _real("jit_above_cost", "100000"),
    _real("jit_inline_above_cost", "500000"),
    _real("jit_optimize_above_cost", "500000"),
    _real("parallel_setup_cost", "1000"),
    _real("parallel_tuple_cost", "0.1"),
    _real("random_page_cost", "4"),
    _real("recursive_worktable_factor", "10"),
    _real("seq_page_cost", "1"),
    SettingDefinition("default_table_access_method", "heap", _HINT),
    SettingDefinition("default_tablespace", "", _HINT),
    SettingDefinition(
        "default_text_search_config",
        "pg_catalog.english",
        "The configuration of text search where none is given.",
    ),
    _guarded(SettingDefinition("lc_messages", "C", _HINT)),
    SettingDefinition("temp_tablespaces", "", _HINT),
)

DEFINITIONS: Mapping[str, SettingDefinition] = {
    each.name.lower(): each
    for each in (
        *_FORMATS,
        *_SESSION,
        *_TRANSACTIONS,
        *_DIALECT,
        *(replace(fact, scope=SettingContext.INTERNAL) for fact in _FACTS),
        *(replace(option, scope=SettingContext.SERVER) for option in _SERVER),
        *_HINTS,
    )
}
"""By name in lower case."""
