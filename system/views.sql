-- The views of pg_catalog, with PostgreSQL 18's columns, and Howdah's own.
-- A column whose type Howdah lacks is text.

CREATE TABLE howdah_rules (
    name text, description text, essential bool, fired int8
) WITH (oid = 15000);

CREATE TABLE howdah_subscriptions (
    subname name, state text, lag_seconds float8, retained_wal_bytes int8, error text
) WITH (oid = 15020);

CREATE TABLE howdah_subscription_objects (
    subname name, object text, state text, detail text
) WITH (oid = 15021);

CREATE TABLE pg_available_extension_versions (
    name name, version text, installed bool, superuser bool, trusted bool, relocatable bool,
    schema name, requires name[], comment text
) WITH (oid = 12085);

CREATE TABLE pg_available_extensions (
    name name, default_version text, installed_version text, comment text
) WITH (oid = 12081);

CREATE TABLE pg_cursors (
    name text, statement text, is_holdable bool, is_binary bool, is_scrollable bool,
    creation_time timestamptz
) WITH (oid = 12077);

CREATE TABLE pg_file_settings (
    sourcefile text, sourceline int4, seqno int4, name text, setting text, applied bool, error text
) WITH (oid = 12110);

CREATE TABLE pg_group (
    groname name, grosysid oid, grolist oid[]
) WITH (oid = 12010);

CREATE TABLE pg_ident_file_mappings (
    map_number int4, file_name text, line_number int4, map_name text, sys_name text,
    pg_username text, error text
) WITH (oid = 12118);

CREATE TABLE pg_indexes (
    schemaname name, tablename name, indexname name, tablespace name, indexdef text
) WITH (oid = 12043);

CREATE TABLE pg_locks (
    locktype text, database oid, relation oid, page int4, tuple int2, virtualxid text,
    transactionid xid, classid oid, objid oid, objsubid int2, virtualtransaction text, pid int4,
    mode text, granted bool, fastpath bool, waitstart timestamptz
) WITH (oid = 12073);

CREATE TABLE pg_matviews (
    schemaname name, matviewname name, matviewowner name, tablespace name, hasindexes bool,
    ispopulated bool, definition text
) WITH (oid = 12038);

CREATE TABLE pg_policies (
    schemaname name, tablename name, policyname name, permissive text, roles name[], cmd text,
    qual text, with_check text
) WITH (oid = 12018);

CREATE TABLE pg_prepared_statements (
    name text, statement text, prepare_time timestamptz, parameter_types regtype[],
    result_types regtype[], from_sql bool, generic_plans int8, custom_plans int8
) WITH (oid = 12095);

CREATE TABLE pg_prepared_xacts (
    transaction xid, gid text, prepared timestamptz, owner name, database name
) WITH (oid = 12090);

CREATE TABLE pg_publication_tables (
    pubname name, schemaname name, tablename name, attnames name[], rowfilter text
) WITH (oid = 12068);

CREATE TABLE pg_replication_origin_status (
    local_id oid, external_id text, remote_lsn pg_lsn, local_lsn pg_lsn
) WITH (oid = 12343);

CREATE TABLE pg_replication_slots (
    slot_name name, plugin name, slot_type text, datoid oid, database name, temporary bool,
    active bool, active_pid int4, xmin xid, catalog_xmin xid, restart_lsn pg_lsn,
    confirmed_flush_lsn pg_lsn, wal_status text, safe_wal_size int8, two_phase bool,
    two_phase_at pg_lsn, inactive_since timestamptz, conflicting bool, invalidation_reason text,
    failover bool, synced bool
) WITH (oid = 12261);

CREATE TABLE pg_roles (
    rolname name, rolsuper bool, rolinherit bool, rolcreaterole bool, rolcreatedb bool,
    rolcanlogin bool, rolreplication bool, rolconnlimit int4, rolpassword text,
    rolvaliduntil timestamptz, rolbypassrls bool, rolconfig text[], oid oid
) WITH (oid = 12000);

CREATE TABLE pg_rules (
    schemaname name, tablename name, rulename name, definition text
) WITH (oid = 12023);

CREATE TABLE pg_seclabels (
    objoid oid, classoid oid, objsubid int4, objtype text, objnamespace oid, objname text,
    provider text, label text
) WITH (oid = 12099);

CREATE TABLE pg_sequences (
    schemaname name, sequencename name, sequenceowner name, data_type regtype, start_value int8,
    min_value int8, max_value int8, increment_by int8, cycle bool, cache_size int8, last_value int8
) WITH (oid = 12048);

CREATE TABLE pg_settings (
    name text, setting text, unit text, category text, short_desc text, extra_desc text,
    context text, vartype text, source text, min_val text, max_val text, enumvals text[],
    boot_val text, reset_val text, sourcefile text, sourceline int4, pending_restart bool
) WITH (oid = 12104);

CREATE TABLE pg_shadow (
    usename name, usesysid oid, usecreatedb bool, usesuper bool, userepl bool, usebypassrls bool,
    passwd text, valuntil timestamptz, useconfig text[]
) WITH (oid = 12005);

CREATE TABLE pg_stat_activity (
    datid oid, datname name, pid int4, leader_pid int4, usesysid oid, usename name,
    application_name text, client_addr inet, client_hostname text, client_port int4,
    backend_start timestamptz, xact_start timestamptz, query_start timestamptz,
    state_change timestamptz, wait_event_type text, wait_event text, state text, backend_xid xid,
    backend_xmin xid, query_id int8, query text, backend_type text
) WITH (oid = 12226);

CREATE TABLE pg_stat_all_indexes (
    relid oid, indexrelid oid, schemaname name, relname name, indexrelname name, idx_scan int8,
    last_idx_scan timestamptz, idx_tup_read int8, idx_tup_fetch int8
) WITH (oid = 12187);

CREATE TABLE pg_stat_all_tables (
    relid oid, schemaname name, relname name, seq_scan int8, last_seq_scan timestamptz,
    seq_tup_read int8, idx_scan int8, last_idx_scan timestamptz, idx_tup_fetch int8,
    n_tup_ins int8, n_tup_upd int8, n_tup_del int8, n_tup_hot_upd int8, n_tup_newpage_upd int8,
    n_live_tup int8, n_dead_tup int8, n_mod_since_analyze int8, n_ins_since_vacuum int8,
    last_vacuum timestamptz, last_autovacuum timestamptz, last_analyze timestamptz,
    last_autoanalyze timestamptz, vacuum_count int8, autovacuum_count int8, analyze_count int8,
    autoanalyze_count int8, total_vacuum_time float8, total_autovacuum_time float8,
    total_analyze_time float8, total_autoanalyze_time float8
) WITH (oid = 12146);

CREATE TABLE pg_stat_archiver (
    archived_count int8, last_archived_wal text, last_archived_time timestamptz, failed_count int8,
    last_failed_wal text, last_failed_time timestamptz, stats_reset timestamptz
) WITH (oid = 12289);

CREATE TABLE pg_stat_bgwriter (
    buffers_clean int8, maxwritten_clean int8, buffers_alloc int8, stats_reset timestamptz
) WITH (oid = 12293);

CREATE TABLE pg_stat_checkpointer (
    num_timed int8, num_requested int8, num_done int8, restartpoints_timed int8,
    restartpoints_req int8, restartpoints_done int8, write_time float8, sync_time float8,
    buffers_written int8, slru_written int8, stats_reset timestamptz
) WITH (oid = 12297);

CREATE TABLE pg_stat_database (
    datid oid, datname name, numbackends int4, xact_commit int8, xact_rollback int8,
    blks_read int8, blks_hit int8, tup_returned int8, tup_fetched int8, tup_inserted int8,
    tup_updated int8, tup_deleted int8, conflicts int8, temp_files int8, temp_bytes int8,
    deadlocks int8, checksum_failures int8, checksum_last_failure timestamptz,
    blk_read_time float8, blk_write_time float8, session_time float8, active_time float8,
    idle_in_transaction_time float8, sessions int8, sessions_abandoned int8, sessions_fatal int8,
    sessions_killed int8, parallel_workers_to_launch int8, parallel_workers_launched int8,
    stats_reset timestamptz
) WITH (oid = 12270);

CREATE TABLE pg_stat_database_conflicts (
    datid oid, datname name, confl_tablespace int8, confl_lock int8, confl_snapshot int8,
    confl_bufferpin int8, confl_deadlock int8, confl_active_logicalslot int8
) WITH (oid = 12275);

CREATE TABLE pg_stat_gssapi (
    pid int4, gss_authenticated bool, principal text, encrypted bool, credentials_delegated bool
) WITH (oid = 12257);

CREATE TABLE pg_stat_io (
    backend_type text, object text, context text, reads int8, read_bytes numeric, read_time float8,
    writes int8, write_bytes numeric, write_time float8, writebacks int8, writeback_time float8,
    extends int8, extend_bytes numeric, extend_time float8, hits int8, evictions int8, reuses int8,
    fsyncs int8, fsync_time float8, stats_reset timestamptz
) WITH (oid = 12301);

CREATE TABLE pg_stat_progress_analyze (
    pid int4, datid oid, datname name, relid oid, phase text, sample_blks_total int8,
    sample_blks_scanned int8, ext_stats_total int8, ext_stats_computed int8,
    child_tables_total int8, child_tables_done int8, current_child_table_relid oid,
    delay_time float8
) WITH (oid = 12309);

CREATE TABLE pg_stat_progress_basebackup (
    pid int4, phase text, backup_total int8, backup_streamed int8, tablespaces_total int8,
    tablespaces_streamed int8
) WITH (oid = 12329);

CREATE TABLE pg_stat_progress_cluster (
    pid int4, datid oid, datname name, relid oid, command text, phase text, cluster_index_relid oid,
    heap_tuples_scanned int8, heap_tuples_written int8, heap_blks_total int8,
    heap_blks_scanned int8, index_rebuild_count int8
) WITH (oid = 12319);

CREATE TABLE pg_stat_progress_copy (
    pid int4, datid oid, datname name, relid oid, command text, type text, bytes_processed int8,
    bytes_total int8, tuples_processed int8, tuples_excluded int8, tuples_skipped int8
) WITH (oid = 12333);

CREATE TABLE pg_stat_progress_create_index (
    pid int4, datid oid, datname name, relid oid, index_relid oid, command text, phase text,
    lockers_total int8, lockers_done int8, current_locker_pid int8, blocks_total int8,
    blocks_done int8, tuples_total int8, tuples_done int8, partitions_total int8,
    partitions_done int8
) WITH (oid = 12324);

CREATE TABLE pg_stat_progress_vacuum (
    pid int4, datid oid, datname name, relid oid, phase text, heap_blks_total int8,
    heap_blks_scanned int8, heap_blks_vacuumed int8, index_vacuum_count int8,
    max_dead_tuple_bytes int8, dead_tuple_bytes int8, num_dead_item_ids int8, indexes_total int8,
    indexes_processed int8, delay_time float8
) WITH (oid = 12314);

CREATE TABLE pg_stat_replication (
    pid int4, usesysid oid, usename name, application_name text, client_addr inet,
    client_hostname text, client_port int4, backend_start timestamptz, backend_xmin xid, state text,
    sent_lsn pg_lsn, write_lsn pg_lsn, flush_lsn pg_lsn, replay_lsn pg_lsn, write_lag interval,
    flush_lag interval, replay_lag interval, sync_priority int4, sync_state text,
    reply_time timestamptz
) WITH (oid = 12231);

CREATE TABLE pg_stat_replication_slots (
    slot_name text, spill_txns int8, spill_count int8, spill_bytes int8, stream_txns int8,
    stream_count int8, stream_bytes int8, total_txns int8, total_bytes int8,
    stats_reset timestamptz
) WITH (oid = 12266);

CREATE TABLE pg_stat_slru (
    name text, blks_zeroed int8, blks_hit int8, blks_read int8, blks_written int8, blks_exists int8,
    flushes int8, truncates int8, stats_reset timestamptz
) WITH (oid = 12236);

CREATE TABLE pg_stat_ssl (
    pid int4, ssl bool, version text, cipher text, bits int4, client_dn text, client_serial numeric,
    issuer_dn text
) WITH (oid = 12253);

CREATE TABLE pg_stat_statements (
    userid oid, dbid oid, toplevel bool, queryid int8, query text, plans int8,
    total_plan_time float8, min_plan_time float8, max_plan_time float8, mean_plan_time float8,
    stddev_plan_time float8, calls int8, total_exec_time float8, min_exec_time float8,
    max_exec_time float8, mean_exec_time float8, stddev_exec_time float8, rows int8,
    shared_blks_hit int8, shared_blks_read int8, shared_blks_dirtied int8, shared_blks_written int8,
    local_blks_hit int8, local_blks_read int8, local_blks_dirtied int8, local_blks_written int8,
    temp_blks_read int8, temp_blks_written int8, stats_since timestamptz,
    minmax_stats_since timestamptz
) WITH (oid = 15001);

CREATE TABLE pg_stat_statements_info (
    dealloc int8, stats_reset timestamptz
) WITH (oid = 15002);

CREATE TABLE pg_stat_subscription (
    subid oid, subname name, worker_type text, pid int4, leader_pid int4, relid oid,
    received_lsn pg_lsn, last_msg_send_time timestamptz, last_msg_receipt_time timestamptz,
    latest_end_lsn pg_lsn, latest_end_time timestamptz
) WITH (oid = 12248);

CREATE TABLE pg_stat_subscription_stats (
    subid oid, subname name, apply_error_count int8, sync_error_count int8,
    confl_insert_exists int8, confl_update_origin_differs int8, confl_update_exists int8,
    confl_update_missing int8, confl_delete_origin_differs int8, confl_delete_missing int8,
    confl_multiple_unique_conflicts int8, stats_reset timestamptz
) WITH (oid = 12347);

CREATE TABLE pg_stat_user_functions (
    funcid oid, schemaname name, funcname name, calls int8, total_time float8, self_time float8
) WITH (oid = 12279);

CREATE TABLE pg_stat_user_indexes (
    relid oid, indexrelid oid, schemaname name, relname name, indexrelname name, idx_scan int8,
    last_idx_scan timestamptz, idx_tup_read int8, idx_tup_fetch int8
) WITH (oid = 12196);

CREATE TABLE pg_stat_user_tables (
    relid oid, schemaname name, relname name, seq_scan int8, last_seq_scan timestamptz,
    seq_tup_read int8, idx_scan int8, last_idx_scan timestamptz, idx_tup_fetch int8,
    n_tup_ins int8, n_tup_upd int8, n_tup_del int8, n_tup_hot_upd int8, n_tup_newpage_upd int8,
    n_live_tup int8, n_dead_tup int8, n_mod_since_analyze int8, n_ins_since_vacuum int8,
    last_vacuum timestamptz, last_autovacuum timestamptz, last_analyze timestamptz,
    last_autoanalyze timestamptz, vacuum_count int8, autovacuum_count int8, analyze_count int8,
    autoanalyze_count int8, total_vacuum_time float8, total_autovacuum_time float8,
    total_analyze_time float8, total_autoanalyze_time float8
) WITH (oid = 12165);

CREATE TABLE pg_stat_wal (
    wal_records int8, wal_fpi int8, wal_bytes numeric, wal_buffers_full int8,
    stats_reset timestamptz
) WITH (oid = 12305);

CREATE TABLE pg_stat_wal_receiver (
    pid int4, status text, receive_start_lsn pg_lsn, receive_start_tli int4, written_lsn pg_lsn,
    flushed_lsn pg_lsn, received_tli int4, last_msg_send_time timestamptz,
    last_msg_receipt_time timestamptz, latest_end_lsn pg_lsn, latest_end_time timestamptz,
    slot_name text, sender_host text, sender_port int4, conninfo text
) WITH (oid = 12240);

CREATE TABLE pg_stat_xact_user_functions (
    funcid oid, schemaname name, funcname name, calls int8, total_time float8, self_time float8
) WITH (oid = 12284);

CREATE TABLE pg_statio_all_indexes (
    relid oid, indexrelid oid, schemaname name, relname name, indexrelname name,
    idx_blks_read int8, idx_blks_hit int8
) WITH (oid = 12200);

CREATE TABLE pg_statio_all_sequences (
    relid oid, schemaname name, relname name, blks_read int8, blks_hit int8
) WITH (oid = 12213);

CREATE TABLE pg_statio_all_tables (
    relid oid, schemaname name, relname name, heap_blks_read int8, heap_blks_hit int8,
    idx_blks_read int8, idx_blks_hit int8, toast_blks_read int8, toast_blks_hit int8,
    tidx_blks_read int8, tidx_blks_hit int8
) WITH (oid = 12174);

CREATE TABLE pg_statio_user_indexes (
    relid oid, indexrelid oid, schemaname name, relname name, indexrelname name,
    idx_blks_read int8, idx_blks_hit int8
) WITH (oid = 12209);

CREATE TABLE pg_statio_user_sequences (
    relid oid, schemaname name, relname name, blks_read int8, blks_hit int8
) WITH (oid = 12222);

CREATE TABLE pg_statio_user_tables (
    relid oid, schemaname name, relname name, heap_blks_read int8, heap_blks_hit int8,
    idx_blks_read int8, idx_blks_hit int8, toast_blks_read int8, toast_blks_hit int8,
    tidx_blks_read int8, tidx_blks_hit int8
) WITH (oid = 12183);

CREATE TABLE pg_stats (
    schemaname name, tablename name, attname name, inherited bool, null_frac float4,
    avg_width int4, n_distinct float4, most_common_vals anyarray, most_common_freqs float4[],
    histogram_bounds anyarray, correlation float4, most_common_elems anyarray,
    most_common_elem_freqs float4[], elem_count_histogram float4[],
    range_length_histogram anyarray, range_empty_frac float4, range_bounds_histogram anyarray
) WITH (oid = 12053);

CREATE TABLE pg_stats_ext (
    schemaname name, tablename name, statistics_schemaname name, statistics_name name,
    statistics_owner name, attnames name[], exprs text[], kinds "char"[], inherited bool,
    n_distinct text, dependencies text, most_common_vals text[], most_common_val_nulls bool[],
    most_common_freqs float8[], most_common_base_freqs float8[]
) WITH (oid = 12058);

CREATE TABLE pg_stats_ext_exprs (
    schemaname name, tablename name, statistics_schemaname name, statistics_name name,
    statistics_owner name, expr text, inherited bool, null_frac float4, avg_width int4,
    n_distinct float4, most_common_vals anyarray, most_common_freqs float4[],
    histogram_bounds anyarray, correlation float4, most_common_elems anyarray,
    most_common_elem_freqs float4[], elem_count_histogram float4[]
) WITH (oid = 12063);

CREATE TABLE pg_tables (
    schemaname name, tablename name, tableowner name, tablespace name, hasindexes bool,
    hasrules bool, hastriggers bool, rowsecurity bool
) WITH (oid = 12033);

CREATE TABLE pg_timezone_abbrevs (
    abbrev text, utc_offset interval, is_dst bool
) WITH (oid = 12122);

CREATE TABLE pg_timezone_names (
    name text, abbrev text, utc_offset interval, is_dst bool
) WITH (oid = 12126);

CREATE TABLE pg_user (
    usename name, usesysid oid, usecreatedb bool, usesuper bool, userepl bool, usebypassrls bool,
    passwd text, valuntil timestamptz, useconfig text[]
) WITH (oid = 12014);

CREATE TABLE pg_user_mappings (
    umid oid, srvid oid, srvname name, umuser oid, usename name, umoptions text[]
) WITH (oid = 12338);

CREATE TABLE pg_views (
    schemaname name, viewname name, viewowner name, definition text
) WITH (oid = 12028);
