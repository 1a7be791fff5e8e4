#include "guard/sql/harmless.h"

#include "base/strings.h"

/* clang-format off */
static const char *const LISTS[] = {
    [HARMLESS_FUNCTIONS] =
        /* Aggregates and windows. */
        "count sum avg min max every bool_and bool_or bit_and bit_or bit_xor any_value array_agg "
        "string_agg xmlagg range_agg range_intersect_agg stddev stddev_* variance var_pop var_samp "
        "corr covar_* regr_* mode percentile_cont percentile_disc row_number rank dense_rank "
        "percent_rank cume_dist ntile lag lead first_value last_value nth_value "
        /* Numbers. */
        "abs cbrt ceil ceiling degrees div exp factorial floor gcd lcm ln log log10 mod pi pow "
        "power radians round scale min_scale trim_scale sign sqrt trunc width_bucket sin cos tan cot "
        "asin acos atan atan2 sind cosd tand cotd asind acosd atand atan2d sinh cosh tanh asinh acosh "
        "atanh erf erfc random random_normal setseed num_nulls num_nonnulls "
        /* Text and bytes. */
        "ascii bit_count bit_length btrim casefold char_length character_length chr concat concat_ws "
        "convert convert_from convert_to decode encode format get_bit get_byte initcap "
        "is_normalized left length like_escape lower lpad ltrim md5 normalize octet_length overlay "
        "parse_ident position quote_ident quote_literal quote_nullable regexp_* repeat replace "
        "reverse right rpad rtrim set_bit set_byte sha224 sha256 sha384 sha512 similar_to_escape "
        "split_part starts_with string_to_array string_to_table strpos substr substring to_ascii "
        "to_bin to_char to_hex to_number to_oct translate unistr upper gen_random_uuid uuidv4 uuidv7 "
        "uuid_extract_* "
        /* Time. */
        "age clock_timestamp date_add date_bin date_part date_subtract date_trunc extract isfinite "
        "justify_* make_date make_interval make_time make_timestamp make_timestamptz now overlaps "
        "statement_timestamp timeofday timezone to_date to_timestamp transaction_timestamp pg_sleep "
        "pg_sleep_for pg_sleep_until "
        /* Arrays, ranges, JSON, XML and text search. */
        "array_append array_cat array_dims array_fill array_length array_lower array_ndims "
        "array_position* array_prepend array_remove array_replace array_reverse array_sample "
        "array_shuffle array_sort array_to_* array_upper "
        "cardinality generate_series generate_subscripts trim_array unnest enum_first "
        "enum_last enum_range isempty lower_inc lower_inf upper_inc upper_inf range_merge int4range "
        "int8range numrange daterange tsrange tstzrange json json_* jsonb_* row_to_json to_json "
        "to_jsonb xml xml_is_well_formed* xmlcomment xmlexists xpath xpath_exists to_tsvector "
        "to_tsquery plainto_tsquery phraseto_tsquery websearch_to_tsquery ts_rank ts_rank_cd "
        "ts_headline ts_debug ts_lexize ts_parse ts_token_type setweight get_current_ts_config "
        /* Casts that are written as calls. */
        "bool bpchar date float4 float8 int2 int4 int8 interval money name numeric oid regclass text "
        "time timestamp timestamptz timetz varchar "
        /* The session and the schema. */
        "version current_database current_schema current_schemas current_user session_user "
        "getpgusername getdatabaseencoding inet_client_* inet_server_* pg_backend_pid "
        "pg_client_encoding pg_encoding_* pg_char_to_encoding pg_is_in_recovery pg_my_temp_schema "
        "pg_is_other_temp_schema pg_postmaster_start_time pg_conf_load_time pg_listening_channels "
        "pg_jit_available pg_trigger_depth pg_blocking_pids pg_current_wal_*lsn pg_last_wal_*lsn "
        "pg_last_xact_replay_timestamp pg_wal_lsn_diff pg_current_snapshot pg_export_snapshot "
        "pg_current_xact_id* txid_current* mxid_age currval lastval format_type oidvectortypes "
        "pg_typeof pg_collation_for pg_column_size pg_column_compression "
        "obj_description col_description shobj_description to_reg* "
        "has_*_privilege pg_has_role row_security_active acldefault aclexplode pg_*_is_visible "
        "pg_get_*def pg_get_expr pg_get_function_* pg_get_keywords pg_get_serial_sequence "
        "pg_get_statisticsobjdef_* pg_get_userbyid pg_get_replica_identity_index pg_options_to_table "
        "pg_describe_object pg_identify_object* pg_index*_has_property pg_column_is_updatable "
        "pg_relation_is_updatable pg_relation_is_publishable pg_partition_* pg_relation_size "
        "pg_table_size pg_indexes_size pg_total_relation_size pg_database_size pg_tablespace_size "
        "pg_size_pretty pg_size_bytes pg_relation_filenode pg_relation_filepath "
        "pg_tablespace_location pg_tablespace_databases pg_filenode_relation pg_sequence_last_value "
        "pg_sequence_parameters pg_get_sequence_data pg_get_acl pg_get_object_address pg_basetype "
        "pg_get_catalog_foreign_keys pg_get_publication_tables pg_*collation_actual_version "
        "pg_available_extension* pg_extension_update_paths pg_timezone_* pg_settings_get_flags "
        "pg_cursor pg_prepared_statement pg_prepared_xact current_query system_user pg_xact_status "
        "txid_status pg_xact_commit_timestamp* pg_last_committed_xact pg_advisory_unlock* _pg_* "
        "amvalidate system bernoulli "
        /* The server's state and counters, but not what its other sessions run. */
        "pg_config pg_control_* pg_lock_status pg_safe_snapshot_blocking_pids pg_get_wait_events "
        "pg_get_aios "
        "pg_get_shmem_allocations pg_get_replication_slots pg_show_replication_origin_status "
        "pg_is_wal_replay_paused pg_get_wal_replay_pause_state pg_notification_queue_usage "
        "pg_stat_clear_snapshot pg_stat_get_snapshot_timestamp pg_stat_get_*_tuples "
        "pg_stat_get_tuples_* pg_stat_get_numscans pg_stat_get_last* pg_stat_get_db_* "
        "pg_stat_get_blocks_* pg_stat_get_*_count pg_stat_get_total_* pg_stat_get_mod_since_analyze "
        "pg_stat_get_ins_since_vacuum pg_stat_get_xact_* pg_stat_get_function_* pg_stat_get_archiver "
        "pg_stat_get_bgwriter_* pg_stat_get_buf_* pg_stat_get_checkpoint* pg_stat_get_io "
        "pg_stat_get_progress_info pg_stat_get_recovery_prefetch pg_stat_get_replication_slot "
        "pg_stat_get_slru pg_stat_get_subscription* pg_stat_get_wal pg_stat_get_wal_senders ",
    [WRITING_FUNCTIONS] =
        "nextval setval pg_notify pg_advisory_lock* pg_advisory_xact_lock* pg_try_advisory_* ",
    [EXTENSION_FUNCTIONS] =
        "normal_rand set_limit "
        "unaccent similarity word_similarity strict_word_similarity show_limit show_trgm levenshtein "
        "soundex uuid_generate_* gen_random_* gen_salt crypt digest hmac pgp_sym_* pgp_pub_* "
        "postgis_version postgis_lib_version postgis_full_version st_transform st_asgeojson st_asgml "
        "st_askml st_geomfromgeojson st_distance* st_dwithin st_makepoint st_setsrid st_astext "
        "time_bucket* cosine_distance l2_distance inner_product ",
    [OTHER_FUNCTIONS] =
        "ifnull if iif instr locate printf hex unhex typeof total group_concat strftime julianday "
        "datetime unixepoch unicode year quarter month week day dayofmonth dayofweek dayname "
        "monthname hour minute second curdate curtime datediff date_format date_sub last_day "
        "str_to_date from_unixtime unix_timestamp substring_index rand truncate log2 ",
    [JSON_MAKERS] = "to_json* *_to_json json_build_* jsonb_build_* json*_agg json_agg_* jsonb_agg_* "
        "json_object_agg_* "
        "jsonb_object_agg_* ",
    [ROW_FUNCTIONS] =
        "to_json to_jsonb row_to_json json_agg* jsonb_agg* json_build_* jsonb_build_* array_agg "
        "any_value concat quote_literal quote_nullable min max pg_column_size hstore record_* "
        "hash_record record ",

    [OPEN_CATALOGUES] =
        "pg_aggregate pg_am pg_amop pg_amproc pg_attrdef pg_attribute pg_auth_members "
        "pg_available_extension* pg_cast pg_class pg_collation pg_constraint pg_conversion "
        "pg_cursors pg_database pg_db_role_setting pg_default_acl pg_depend pg_description pg_enum pg_event_trigger "
        "pg_extension pg_foreign_data_wrapper pg_foreign_server pg_foreign_table pg_group pg_index "
        "pg_indexes pg_inherits pg_init_privs pg_language pg_largeobject_metadata pg_locks "
        "pg_matviews pg_namespace pg_opclass pg_operator pg_opfamily pg_partitioned_table "
        "pg_policies pg_policy pg_prepared_statements pg_prepared_xacts pg_proc pg_publication* "
        "pg_range pg_replication_slots pg_rewrite pg_roles pg_rules pg_seclabel pg_seclabels "
        "pg_sequence pg_sequences pg_settings pg_shdepend pg_shdescription pg_shseclabel "
        "pg_statistic_ext pg_subscription pg_subscription_rel pg_tables pg_tablespace pg_timezone_* "
        "pg_transform pg_trigger pg_ts_* pg_type pg_user pg_views pg_stat_*_tables pg_stat_*_indexes "
        "pg_stat_*_functions pg_statio_* pg_stat_database* pg_stat_archiver pg_stat_bgwriter "
        "pg_stat_checkpointer pg_stat_io pg_stat_progress_* pg_stat_replication* pg_stat_slru "
        "pg_stat_ssl pg_stat_gssapi pg_stat_wal pg_stat_recovery_prefetch pg_stat_subscription* "
        "pg_aios pg_config pg_parameter_acl pg_replication_origin* pg_shmem_allocations pg_wait_events ",
    [DATA_CATALOGUES] = "pg_stats pg_stats_ext* pg_statistic pg_statistic_ext_data pg_stat_activity ",
    [CLOSED_INFORMATION] = "user_mapping_options _pg_user_mappings ",
    [PORTABLE_INFORMATION] =
        "tables columns views schemata table_constraints key_column_usage referential_constraints ",

    [OPEN_SETTINGS] =
        "application_name bytea_output check_function_bodies client_connection_check_interval "
        "client_encoding client_min_messages constraint_exclusion cpu_*_cost cursor_tuple_fraction "
        "datestyle default_statistics_target default_table_access_method default_tablespace "
        "default_text_search_config default_transaction_* default_with_oids effective_cache_size "
        "enable_* escape_string_warning extra_float_digits from_collapse_limit geqo geqo_* "
        "gin_fuzzy_search_limit hash_mem_multiplier idle_in_transaction_session_timeout "
        "idle_session_timeout intervalstyle jit jit_*_cost join_collapse_limit lc_messages "
        "lc_monetary lc_numeric lc_time lock_timeout maintenance_work_mem "
        "max_parallel_maintenance_workers max_parallel_workers_per_gather parallel_*_cost "
        "plan_cache_mode quote_all_identifiers random_page_cost restrict_nonsystem_relation_kind "
        "row_security search_path seq_page_cost ssl_renegotiation_limit "
        "standard_conforming_strings statement_timeout synchronize_seqscans synchronous_commit "
        "tcp_* temp_buffers timezone transaction_* work_mem xmlbinary xmloption "
        "hnsw.* ivfflat.* pg_trgm.* ",
    [SHOWN_SETTINGS] =
        "server_version* server_encoding lc_collate lc_ctype max_* block_size integer_datetimes "
        "in_hot_standby is_superuser role session_authorization "
        "port ssl password_encryption ",
};
/* clang-format on */

/* A word has one * at most, which covers no dot: what has one belongs to an extension. */
static bool word_covers(const char *word, size_t length, const char *name, size_t size)
{
    const char *star = memchr(word, '*', length);
    if (!star)
        return length == size && !memcmp(word, name, size);
    size_t head = (size_t)(star - word);
    size_t tail = length - head - 1;
    return size >= head + tail && !memcmp(word, name, head) &&
           !memcmp(star + 1, name + size - tail, tail) &&
           !memchr(name + head, '.', size - head - tail);
}

bool name_is_listed(NameList list, const char *name)
{
    size_t size = strlen(name);
    for (const char *word = LISTS[list], *end; (end = strchr(word, ' ')); word = end + 1)
        if (word_covers(word, (size_t)(end - word), name, size))
            return true;
    return false;
}
