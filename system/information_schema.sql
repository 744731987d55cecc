-- The views of information_schema. Each column has the base type of the standard's domain.

CREATE TABLE administrable_role_authorizations (
    grantee name, role_name name, is_grantable varchar(3)
) WITH (oid = 13362);

CREATE TABLE applicable_roles (
    grantee name, role_name name, is_grantable varchar(3)
) WITH (oid = 13357);

CREATE TABLE attributes (
    udt_catalog name, udt_schema name, udt_name name, attribute_name name, ordinal_position int4,
    attribute_default varchar, is_nullable varchar(3), data_type varchar,
    character_maximum_length int4, character_octet_length int4, character_set_catalog name,
    character_set_schema name, character_set_name name, collation_catalog name,
    collation_schema name, collation_name name, numeric_precision int4,
    numeric_precision_radix int4, numeric_scale int4, datetime_precision int4,
    interval_type varchar, interval_precision int4, attribute_udt_catalog name,
    attribute_udt_schema name, attribute_udt_name name, scope_catalog name, scope_schema name,
    scope_name name, maximum_cardinality int4, dtd_identifier name,
    is_derived_reference_attribute varchar(3)
) WITH (oid = 13366);

CREATE TABLE character_sets (
    character_set_catalog name, character_set_schema name, character_set_name name,
    character_repertoire name, form_of_use name, default_collate_catalog name,
    default_collate_schema name, default_collate_name name
) WITH (oid = 13371);

CREATE TABLE check_constraint_routine_usage (
    constraint_catalog name, constraint_schema name, constraint_name name, specific_catalog name,
    specific_schema name, specific_name name
) WITH (oid = 13376);

CREATE TABLE check_constraints (
    constraint_catalog name, constraint_schema name, constraint_name name, check_clause varchar
) WITH (oid = 13381);

CREATE TABLE collation_character_set_applicability (
    collation_catalog name, collation_schema name, collation_name name, character_set_catalog name,
    character_set_schema name, character_set_name name
) WITH (oid = 13391);

CREATE TABLE collations (
    collation_catalog name, collation_schema name, collation_name name, pad_attribute varchar
) WITH (oid = 13386);

CREATE TABLE column_column_usage (
    table_catalog name, table_schema name, table_name name, column_name name, dependent_column name
) WITH (oid = 13396);

CREATE TABLE column_domain_usage (
    domain_catalog name, domain_schema name, domain_name name, table_catalog name,
    table_schema name, table_name name, column_name name
) WITH (oid = 13401);

CREATE TABLE column_options (
    table_catalog name, table_schema name, table_name name, column_name name, option_name name,
    option_value varchar
) WITH (oid = 13623);

CREATE TABLE column_privileges (
    grantor name, grantee name, table_catalog name, table_schema name, table_name name,
    column_name name, privilege_type varchar, is_grantable varchar(3)
) WITH (oid = 13406);

CREATE TABLE column_udt_usage (
    udt_catalog name, udt_schema name, udt_name name, table_catalog name, table_schema name,
    table_name name, column_name name
) WITH (oid = 13411);

CREATE TABLE columns (
    table_catalog name, table_schema name, table_name name, column_name name,
    ordinal_position int4, column_default varchar, is_nullable varchar(3), data_type varchar,
    character_maximum_length int4, character_octet_length int4, numeric_precision int4,
    numeric_precision_radix int4, numeric_scale int4, datetime_precision int4,
    interval_type varchar, interval_precision int4, character_set_catalog name,
    character_set_schema name, character_set_name name, collation_catalog name,
    collation_schema name, collation_name name, domain_catalog name, domain_schema name,
    domain_name name, udt_catalog name, udt_schema name, udt_name name, scope_catalog name,
    scope_schema name, scope_name name, maximum_cardinality int4, dtd_identifier name,
    is_self_referencing varchar(3), is_identity varchar(3), identity_generation varchar,
    identity_start varchar, identity_increment varchar, identity_maximum varchar,
    identity_minimum varchar, identity_cycle varchar(3), is_generated varchar,
    generation_expression varchar, is_updatable varchar(3)
) WITH (oid = 13416);

CREATE TABLE constraint_column_usage (
    table_catalog name, table_schema name, table_name name, column_name name,
    constraint_catalog name, constraint_schema name, constraint_name name
) WITH (oid = 13421);

CREATE TABLE constraint_table_usage (
    table_catalog name, table_schema name, table_name name, constraint_catalog name,
    constraint_schema name, constraint_name name
) WITH (oid = 13426);

CREATE TABLE domain_constraints (
    constraint_catalog name, constraint_schema name, constraint_name name, domain_catalog name,
    domain_schema name, domain_name name, is_deferrable varchar(3), initially_deferred varchar(3)
) WITH (oid = 13431);

CREATE TABLE domain_udt_usage (
    udt_catalog name, udt_schema name, udt_name name, domain_catalog name, domain_schema name,
    domain_name name
) WITH (oid = 13436);

CREATE TABLE domains (
    domain_catalog name, domain_schema name, domain_name name, data_type varchar,
    character_maximum_length int4, character_octet_length int4, character_set_catalog name,
    character_set_schema name, character_set_name name, collation_catalog name,
    collation_schema name, collation_name name, numeric_precision int4,
    numeric_precision_radix int4, numeric_scale int4, datetime_precision int4,
    interval_type varchar, interval_precision int4, domain_default varchar, udt_catalog name,
    udt_schema name, udt_name name, scope_catalog name, scope_schema name, scope_name name,
    maximum_cardinality int4, dtd_identifier name
) WITH (oid = 13440);

CREATE TABLE element_types (
    object_catalog name, object_schema name, object_name name, object_type varchar,
    collection_type_identifier name, data_type varchar, character_maximum_length int4,
    character_octet_length int4, character_set_catalog name, character_set_schema name,
    character_set_name name, collation_catalog name, collation_schema name, collation_name name,
    numeric_precision int4, numeric_precision_radix int4, numeric_scale int4,
    datetime_precision int4, interval_type varchar, interval_precision int4, udt_catalog name,
    udt_schema name, udt_name name, scope_catalog name, scope_schema name, scope_name name,
    maximum_cardinality int4, dtd_identifier name
) WITH (oid = 13613);

CREATE TABLE enabled_roles (
    role_name name
) WITH (oid = 13445);

CREATE TABLE foreign_data_wrapper_options (
    foreign_data_wrapper_catalog name, foreign_data_wrapper_name name, option_name name,
    option_value varchar
) WITH (oid = 13631);

CREATE TABLE foreign_data_wrappers (
    foreign_data_wrapper_catalog name, foreign_data_wrapper_name name,
    authorization_identifier name, library_name varchar, foreign_data_wrapper_language varchar
) WITH (oid = 13635);

CREATE TABLE foreign_server_options (
    foreign_server_catalog name, foreign_server_name name, option_name name, option_value varchar
) WITH (oid = 13643);

CREATE TABLE foreign_servers (
    foreign_server_catalog name, foreign_server_name name, foreign_data_wrapper_catalog name,
    foreign_data_wrapper_name name, foreign_server_type varchar, foreign_server_version varchar,
    authorization_identifier name
) WITH (oid = 13647);

CREATE TABLE foreign_table_options (
    foreign_table_catalog name, foreign_table_schema name, foreign_table_name name,
    option_name name, option_value varchar
) WITH (oid = 13656);

CREATE TABLE foreign_tables (
    foreign_table_catalog name, foreign_table_schema name, foreign_table_name name,
    foreign_server_catalog name, foreign_server_name name
) WITH (oid = 13660);

CREATE TABLE information_schema_catalog_name (
    catalog_name name
) WITH (oid = 13348);

CREATE TABLE key_column_usage (
    constraint_catalog name, constraint_schema name, constraint_name name, table_catalog name,
    table_schema name, table_name name, column_name name, ordinal_position int4,
    position_in_unique_constraint int4
) WITH (oid = 13449);

CREATE TABLE parameters (
    specific_catalog name, specific_schema name, specific_name name, ordinal_position int4,
    parameter_mode varchar, is_result varchar(3), as_locator varchar(3), parameter_name name,
    data_type varchar, character_maximum_length int4, character_octet_length int4,
    character_set_catalog name, character_set_schema name, character_set_name name,
    collation_catalog name, collation_schema name, collation_name name, numeric_precision int4,
    numeric_precision_radix int4, numeric_scale int4, datetime_precision int4,
    interval_type varchar, interval_precision int4, udt_catalog name, udt_schema name,
    udt_name name, scope_catalog name, scope_schema name, scope_name name,
    maximum_cardinality int4, dtd_identifier name, parameter_default varchar
) WITH (oid = 13454);

CREATE TABLE referential_constraints (
    constraint_catalog name, constraint_schema name, constraint_name name,
    unique_constraint_catalog name, unique_constraint_schema name, unique_constraint_name name,
    match_option varchar, update_rule varchar, delete_rule varchar
) WITH (oid = 13459);

CREATE TABLE role_column_grants (
    grantor name, grantee name, table_catalog name, table_schema name, table_name name,
    column_name name, privilege_type varchar, is_grantable varchar(3)
) WITH (oid = 13464);

CREATE TABLE role_routine_grants (
    grantor name, grantee name, specific_catalog name, specific_schema name, specific_name name,
    routine_catalog name, routine_schema name, routine_name name, privilege_type varchar,
    is_grantable varchar(3)
) WITH (oid = 13478);

CREATE TABLE role_table_grants (
    grantor name, grantee name, table_catalog name, table_schema name, table_name name,
    privilege_type varchar, is_grantable varchar(3), with_hierarchy varchar(3)
) WITH (oid = 13541);

CREATE TABLE role_usage_grants (
    grantor name, grantee name, object_catalog name, object_schema name, object_name name,
    object_type varchar, privilege_type varchar, is_grantable varchar(3)
) WITH (oid = 13579);

CREATE TABLE routine_column_usage (
    specific_catalog name, specific_schema name, specific_name name, routine_catalog name,
    routine_schema name, routine_name name, table_catalog name, table_schema name, table_name name,
    column_name name
) WITH (oid = 13468);

CREATE TABLE routine_privileges (
    grantor name, grantee name, specific_catalog name, specific_schema name, specific_name name,
    routine_catalog name, routine_schema name, routine_name name, privilege_type varchar,
    is_grantable varchar(3)
) WITH (oid = 13473);

CREATE TABLE routine_routine_usage (
    specific_catalog name, specific_schema name, specific_name name, routine_catalog name,
    routine_schema name, routine_name name
) WITH (oid = 13482);

CREATE TABLE routine_sequence_usage (
    specific_catalog name, specific_schema name, specific_name name, routine_catalog name,
    routine_schema name, routine_name name, sequence_catalog name, sequence_schema name,
    sequence_name name
) WITH (oid = 13487);

CREATE TABLE routine_table_usage (
    specific_catalog name, specific_schema name, specific_name name, routine_catalog name,
    routine_schema name, routine_name name, table_catalog name, table_schema name, table_name name
) WITH (oid = 13492);

CREATE TABLE routines (
    specific_catalog name, specific_schema name, specific_name name, routine_catalog name,
    routine_schema name, routine_name name, routine_type varchar, module_catalog name,
    module_schema name, module_name name, udt_catalog name, udt_schema name, udt_name name,
    data_type varchar, character_maximum_length int4, character_octet_length int4,
    character_set_catalog name, character_set_schema name, character_set_name name,
    collation_catalog name, collation_schema name, collation_name name, numeric_precision int4,
    numeric_precision_radix int4, numeric_scale int4, datetime_precision int4,
    interval_type varchar, interval_precision int4, type_udt_catalog name, type_udt_schema name,
    type_udt_name name, scope_catalog name, scope_schema name, scope_name name,
    maximum_cardinality int4, dtd_identifier name, routine_body varchar,
    routine_definition varchar, external_name varchar, external_language varchar,
    parameter_style varchar, is_deterministic varchar(3), sql_data_access varchar,
    is_null_call varchar(3), sql_path varchar, schema_level_routine varchar(3),
    max_dynamic_result_sets int4, is_user_defined_cast varchar(3),
    is_implicitly_invocable varchar(3), security_type varchar, to_sql_specific_catalog name,
    to_sql_specific_schema name, to_sql_specific_name name, as_locator varchar(3),
    created timestamptz, last_altered timestamptz, new_savepoint_level varchar(3),
    is_udt_dependent varchar(3), result_cast_from_data_type varchar,
    result_cast_as_locator varchar(3), result_cast_char_max_length int4,
    result_cast_char_octet_length int4, result_cast_char_set_catalog name,
    result_cast_char_set_schema name, result_cast_char_set_name name,
    result_cast_collation_catalog name, result_cast_collation_schema name,
    result_cast_collation_name name, result_cast_numeric_precision int4,
    result_cast_numeric_precision_radix int4, result_cast_numeric_scale int4,
    result_cast_datetime_precision int4, result_cast_interval_type varchar,
    result_cast_interval_precision int4, result_cast_type_udt_catalog name,
    result_cast_type_udt_schema name, result_cast_type_udt_name name,
    result_cast_scope_catalog name, result_cast_scope_schema name, result_cast_scope_name name,
    result_cast_maximum_cardinality int4, result_cast_dtd_identifier name
) WITH (oid = 13497);

CREATE TABLE schemata (
    catalog_name name, schema_name name, schema_owner name, default_character_set_catalog name,
    default_character_set_schema name, default_character_set_name name, sql_path varchar
) WITH (oid = 13502);

CREATE TABLE sequences (
    sequence_catalog name, sequence_schema name, sequence_name name, data_type varchar,
    numeric_precision int4, numeric_precision_radix int4, numeric_scale int4, start_value varchar,
    minimum_value varchar, maximum_value varchar, increment varchar, cycle_option varchar(3)
) WITH (oid = 13506);

CREATE TABLE table_constraints (
    constraint_catalog name, constraint_schema name, constraint_name name, table_catalog name,
    table_schema name, table_name name, constraint_type varchar, is_deferrable varchar(3),
    initially_deferred varchar(3), enforced varchar(3), nulls_distinct varchar(3)
) WITH (oid = 13531);

CREATE TABLE table_privileges (
    grantor name, grantee name, table_catalog name, table_schema name, table_name name,
    privilege_type varchar, is_grantable varchar(3), with_hierarchy varchar(3)
) WITH (oid = 13536);

CREATE TABLE tables (
    table_catalog name, table_schema name, table_name name, table_type varchar,
    self_referencing_column_name name, reference_generation varchar,
    user_defined_type_catalog name, user_defined_type_schema name, user_defined_type_name name,
    is_insertable_into varchar(3), is_typed varchar(3), commit_action varchar
) WITH (oid = 13545);

CREATE TABLE transforms (
    udt_catalog name, udt_schema name, udt_name name, specific_catalog name, specific_schema name,
    specific_name name, group_name name, transform_type varchar
) WITH (oid = 13550);

CREATE TABLE triggered_update_columns (
    trigger_catalog name, trigger_schema name, trigger_name name, event_object_catalog name,
    event_object_schema name, event_object_table name, event_object_column name
) WITH (oid = 13555);

CREATE TABLE triggers (
    trigger_catalog name, trigger_schema name, trigger_name name, event_manipulation varchar,
    event_object_catalog name, event_object_schema name, event_object_table name,
    action_order int4, action_condition varchar, action_statement varchar,
    action_orientation varchar, action_timing varchar, action_reference_old_table name,
    action_reference_new_table name, action_reference_old_row name, action_reference_new_row name,
    created timestamptz
) WITH (oid = 13560);

CREATE TABLE usage_privileges (
    grantor name, grantee name, object_catalog name, object_schema name, object_name name,
    object_type varchar, privilege_type varchar, is_grantable varchar(3)
) WITH (oid = 13574);

CREATE TABLE user_defined_types (
    user_defined_type_catalog name, user_defined_type_schema name, user_defined_type_name name,
    user_defined_type_category varchar, is_instantiable varchar(3), is_final varchar(3),
    ordering_form varchar, ordering_category varchar, ordering_routine_catalog name,
    ordering_routine_schema name, ordering_routine_name name, reference_type varchar,
    data_type varchar, character_maximum_length int4, character_octet_length int4,
    character_set_catalog name, character_set_schema name, character_set_name name,
    collation_catalog name, collation_schema name, collation_name name, numeric_precision int4,
    numeric_precision_radix int4, numeric_scale int4, datetime_precision int4,
    interval_type varchar, interval_precision int4, source_dtd_identifier name,
    ref_dtd_identifier name
) WITH (oid = 13583);

CREATE TABLE user_mapping_options (
    authorization_identifier name, foreign_server_catalog name, foreign_server_name name,
    option_name name, option_value varchar
) WITH (oid = 13669);

CREATE TABLE user_mappings (
    authorization_identifier name, foreign_server_catalog name, foreign_server_name name
) WITH (oid = 13674);

CREATE TABLE view_column_usage (
    view_catalog name, view_schema name, view_name name, table_catalog name, table_schema name,
    table_name name, column_name name
) WITH (oid = 13588);

CREATE TABLE view_routine_usage (
    table_catalog name, table_schema name, table_name name, specific_catalog name,
    specific_schema name, specific_name name
) WITH (oid = 13593);

CREATE TABLE view_table_usage (
    view_catalog name, view_schema name, view_name name, table_catalog name, table_schema name,
    table_name name
) WITH (oid = 13598);

CREATE TABLE views (
    table_catalog name, table_schema name, table_name name, view_definition varchar,
    check_option varchar, is_updatable varchar(3), is_insertable_into varchar(3),
    is_trigger_updatable varchar(3), is_trigger_deletable varchar(3),
    is_trigger_insertable_into varchar(3)
) WITH (oid = 13603);
