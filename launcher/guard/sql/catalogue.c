#include "guard/sql/catalogue.h"

/* The tool chooses the search path, and its account may own operators of any name. So the queries
 * run under a path of their own, and what runs outside that names each function in full. */
#define AS_BYTES(json) "pg_catalog.convert_to((" json ")::pg_catalog.text, 'UTF8')"

/* clang-format off */
const char CATALOGUE_BEGIN[] =
    "SELECT " SET("reach.schemas", "pg_catalog.current_schemas(true)::pg_catalog.text") ", "
    SET("reach.schema", "pg_catalog.current_schema()") ", "
    SET("reach.path", GET("search_path")) ", " SET("reach.jit", GET("jit")) ", "
    SET("search_path", "'pg_catalog, pg_temp'") ", " SET("jit", "'off'");
const char CATALOGUE_END[] =
    "SELECT " SET("search_path", GET("reach.path")) ", " SET("jit", GET("reach.jit"));

#define SHOWN(name) "'" name "', " GET(name)
const char SESSION_QUERY[] = "SELECT " AS_BYTES(
    "pg_catalog.json_build_object('path', pg_catalog.current_schemas(true), "
    SHOWN("standard_conforming_strings") ", " SHOWN("client_encoding") ", "
    SHOWN("transaction_read_only") ")");

const char CHANGES_QUERY[] = "SELECT " AS_BYTES(
    "SELECT json_build_object('rows', CASE WHEN current_setting('track_counts')::bool "
    "  AND NOT (EXISTS (SELECT FROM pg_foreign_table) AND EXISTS (SELECT FROM pg_locks, pg_foreign_table "
    "    WHERE pid = pg_backend_pid() AND relation = ftrelid AND mode = 'RowExclusiveLock')) THEN "
    "  coalesce(sum(pg_stat_get_xact_tuples_inserted(oid) + pg_stat_get_xact_tuples_updated(oid) + "
    "               pg_stat_get_xact_tuples_deleted(oid)), 0) END) "
    "FROM pg_class WHERE relkind = 'r' AND oid >= 16384 AND relpersistence <> 't'");

#define IS_OF_EXTENSION(table, id) \
    "EXISTS (SELECT FROM pg_depend WHERE classid = '" table "'::regclass AND objid = " id \
    "        AND deptype = 'e')"
#define SCHEMA_OF(id) "(SELECT nspname FROM pg_namespace WHERE oid = " id ")"
#define FUNCTION_FIELDS \
    "'oid', p.oid::int8, 'schema', " SCHEMA_OF("p.pronamespace") ", 'name', p.proname, " \
    "'is_builtin', p.oid < 16384, 'volatility', p.provolatile, " \
    "'is_of_extension', p.oid >= 16384 AND (" IS_OF_EXTENSION("pg_proc", "p.oid") " OR " \
    /* The server makes these for a user's range type. */ \
    "  p.prolang = 12 AND p.prosrc ~ '^(multi)?range_constructor'), " \
    "'least', p.pronargs - p.pronargdefaults, " \
    "'most', CASE WHEN p.provariadic = 0 AND p.prokind <> 'p' THEN p.pronargs ELSE 100 END, " \
    "'takes_row', p.proargtypes[0] >= 16384 OR p.provariadic <> 0 OR " \
    "             (SELECT typtype = 'p' FROM pg_type WHERE oid = p.proargtypes[0])"
#define RELATION_FIELDS \
    "SELECT json_build_object('schema', n.nspname, 'name', c.relname, 'kind', c.relkind, " \
    "  'is_own', n.oid = pg_my_temp_schema(), " \
    "  'is_part', c.relispartition OR c.relkind IN ('S', 'i', 'I'), " \
    "  'namesakes', ARRAY(SELECT " SCHEMA_OF("relnamespace") " FROM pg_class " \
    "                     WHERE relname = c.relname AND oid <> c.oid), " \
    "  'columns', ARRAY(SELECT attname FROM pg_attribute WHERE attrelid = c.oid AND attnum > 0 " \
    "                   AND NOT attisdropped ORDER BY attnum), "
#define NAMED_RELATION \
    "FROM pg_class c, pg_namespace n, " \
    "  array_position(current_setting('reach.schemas')::name[], n.nspname) place " \
    "WHERE c.relname = wanted.name AND n.oid = c.relnamespace " \
    "AND CASE WHEN wanted.schema IS NULL THEN place IS NOT NULL " \
    "         WHEN wanted.schema = 'pg_temp' THEN n.oid = pg_my_temp_schema() " \
    "         ELSE n.nspname = wanted.schema END " \
    "ORDER BY place LIMIT 1"

static const char *const ANSWERS[ASK_KINDS] = {
    [ASK_RELATION] =
        RELATION_FIELDS
        "  'has_more', c.relname IN ('pg_settings', 'pg_subscription', 'pg_db_role_setting', "
        "    'pg_roles', 'pg_user') OR c.oid >= 16384 AND ( "
        "    c.relkind <> 'r' OR c.relhassubclass "
        "    OR EXISTS (SELECT FROM pg_inherits WHERE inhrelid = c.oid) "
        "    OR EXISTS (SELECT FROM pg_attribute WHERE attrelid = c.oid AND attgenerated <> ''))) "
        NAMED_RELATION,
    [ASK_RELATION_IN_FULL] =
        RELATION_FIELDS
        /* Each generated column, with one that it is made from. */
        "  'derived', ARRAY(SELECT json_build_array(made.attname, used.attname) "
        "    FROM pg_attribute made, pg_attribute used "
        "    WHERE made.attrelid = c.oid AND made.attgenerated <> '' AND used.attrelid = c.oid "
        "    AND strpos((SELECT adbin::text FROM pg_attrdef WHERE adrelid = c.oid "
        "                AND adnum = made.attnum), format(':varattno %s ', used.attnum)) > 0), "
        /* Each table that shares rows with it or owns it, and whether that is so even with ONLY. */
        "  'relatives', ARRAY(WITH RECURSIVE "
        "    below(id) AS (SELECT c.oid UNION SELECT inhrelid FROM pg_inherits, below "
        "                  WHERE inhparent = id), "
        "    above(id, is_own) AS (SELECT id, id = c.oid FROM below "
        "      UNION SELECT indrelid, true FROM pg_index WHERE indexrelid = c.oid "
        "      UNION SELECT refobjid, true FROM pg_depend WHERE c.relkind = 'S' AND objid = c.oid "
        "        AND classid = 'pg_class'::regclass AND refclassid = classid "
        "      UNION SELECT inhparent, is_own FROM pg_inherits, above WHERE inhrelid = id) "
        "    SELECT (SELECT json_build_array(" SCHEMA_OF("relnamespace") ", relname, is_own) "
        "            FROM pg_class WHERE oid = id) FROM above WHERE id <> c.oid), "
        "  'definition', CASE WHEN c.relkind IN ('v', 'm') AND c.oid >= 16384 "
        "                THEN pg_get_viewdef(c.oid) END, "
        "  'uses', ARRAY(SELECT refobjid::int8 FROM pg_depend WHERE classid = 'pg_rewrite'::regclass "
        "    AND objid = (SELECT oid FROM pg_rewrite WHERE ev_class = c.oid AND rulename = '_RETURN') "
        "    AND refclassid IN ('pg_proc'::regclass, 'pg_operator'::regclass)), "
        "  'holds_secret', CASE c.relname WHEN 'pg_subscription' THEN EXISTS (SELECT FROM pg_subscription) "
        "    WHEN 'pg_settings' THEN EXISTS (SELECT FROM pg_show_all_settings() s "
        "      WHERE s.name ~ 'conninfo|command' AND s.setting ~* 'passw|phrase|secret|token|:[^/]*@') "
        "    ELSE c.oid < 16384 AND EXISTS (SELECT FROM pg_db_role_setting, unnest(setconfig) entry "
        "      WHERE entry ~ '^[^=]*[.]' AND (setrole <> 0 OR c.relkind = 'r')) END) "
        NAMED_RELATION,
    [ASK_DEPENDANTS] =
        "SELECT to_json(EXISTS (SELECT FROM pg_depend WHERE deptype = 'n' "
        "  AND refobjid IN (c.oid, c.reltype, (SELECT typarray FROM pg_type WHERE oid = c.reltype)) "
        "  AND classid NOT IN ('pg_constraint'::regclass, 'pg_attrdef'::regclass, 'pg_trigger'::regclass) "
        "  AND objid NOT IN (SELECT oid FROM pg_rewrite WHERE ev_class = c.oid))) "
        NAMED_RELATION,
    [ASK_FUNCTIONS] =
        "SELECT json_agg(json_build_object(" FUNCTION_FIELDS ")) FROM pg_proc p "
        "WHERE p.proname = wanted.name",
    [ASK_TYPE] =
        "WITH RECURSIVE parts(id) AS ( "
        "  SELECT oid FROM pg_type WHERE typname = wanted.name "
        "  UNION SELECT substring(wanted.name FROM '^#([0-9]+)$')::oid WHERE wanted.name ^@ '#' "
        "  UNION SELECT part FROM parts, LATERAL ( "
        "    SELECT refobjid FROM pg_depend WHERE classid = 'pg_type'::regclass AND objid = id "
        "    AND refclassid = classid "
        "    UNION ALL SELECT atttypid FROM pg_attribute "
        "    WHERE attrelid = (SELECT typrelid FROM pg_type WHERE oid = id)) inside(part) "
        "  WHERE id >= 16384) "
        "SELECT array_to_json(ARRAY(SELECT json_build_object(" FUNCTION_FIELDS ") "
        "  FROM pg_constraint, regexp_matches(conbin::text, 'funcid ([0-9]+)', 'g') found, pg_proc p "
        "  WHERE contypid IN (SELECT id FROM parts) AND p.oid = found[1]::oid AND p.oid >= 16384)) "
        "WHERE EXISTS (SELECT FROM parts)",
    [ASK_ROW_CAST] =
        "SELECT to_json(true) FROM pg_type t WHERE typname = wanted.name AND (typtype IN ('p', 'd') "
        "  OR EXISTS (SELECT FROM pg_cast WHERE casttarget = t.oid AND oid >= 16384)) LIMIT 1",
    /* A sign of null says that the server may use it unasked. */
    [ASK_OPERATORS] =
        "SELECT json_agg(json_build_object('mark', mark::int8, 'sign', sign, "
        "  'gives_json', mark = code AND p.prorettype = 'json'::regtype, " FUNCTION_FIELDS ")) "
        "FROM (SELECT castfunc, castfunc, " IS_OF_EXTENSION("pg_cast", "c.oid") ", "
        "        CASE castcontext WHEN 'e' THEN '::' END "
        "      FROM pg_cast c WHERE c.oid >= 16384 "
        "      UNION ALL SELECT o.oid, oprcode, " IS_OF_EXTENSION("pg_operator", "o.oid") ", "
        "        CASE WHEN oprname NOT IN ('=', '<>', '<', '>', '<=', '>=') "
        "             AND NOT EXISTS (SELECT FROM pg_amop WHERE amopopr = o.oid) THEN oprname END "
        "      FROM pg_operator o WHERE o.oid >= 16384) used(mark, code, is_of_extension, sign), pg_proc p "
        "WHERE p.oid = code AND (p.provolatile = 'v' OR NOT is_of_extension)",
    [ASK_FIRST_SCHEMA] = "SELECT to_json(current_setting('reach.schema'))",
    /* To set it to null is to reset it, but that would give what the tool has started with. */
    [ASK_USUAL_PATH] =
        "SELECT CASE WHEN set_config('search_path', CASE WHEN has_own_path THEN coalesce("
        "  (SELECT substr(entry, 13) FROM pg_db_role_setting, unnest(setconfig) entry "
        "   WHERE entry ^@ 'search_path=' "
        "   AND setdatabase IN (0, (SELECT oid FROM pg_database WHERE datname = current_database())) "
        "   AND setrole IN (0, (SELECT oid FROM pg_roles WHERE rolname = session_user)) "
        "   ORDER BY setrole DESC, setdatabase DESC LIMIT 1), '\"$user\", public') END, true) "
        "  IS NOT NULL THEN to_json(current_schemas(false)) END",
};

const char *catalogue_query(Arena *arena, Ask kind, bool has_own_path)
{
    return arena_format(arena,
        "SELECT " AS_BYTES("json_object_agg(key, (%s))") " "
        "FROM (SELECT key, (value->>0)::name, (value->>1)::name, %s "
        "      FROM json_each(convert_from($1, 'UTF8')::json)) wanted(key, schema, name, has_own_path)",
        ANSWERS[kind], has_own_path ? "true" : "false");
}
/* clang-format on */

const json_t *catalogue_find(Catalogue *catalogue, Ask kind, const char *schema, const char *name)
{
    SCOPED(arena_free) Arena arena = {0};
    const char *key = arena_format(&arena, "%d %d %s%s", kind, schema ? (int)strlen(schema) : -1,
                                   schema ?: "", name);
    const json_t *known = json_object_get(catalogue->known, key);
    json_t *names = known ? NULL : json_pack("[s? s]", schema, name);
    if (!names) /* or they are not UTF-8, as no name in a catalogue is */
        return known ?: json_null();
    catalogue->wanted[kind] = catalogue->wanted[kind] ?: json_object();
    json_object_set_new(catalogue->wanted[kind], key, names);
    return NULL;
}

bool catalogue_lacks(const Catalogue *catalogue)
{
    for (Ask kind = 0; kind < ASK_KINDS; kind++)
        if (catalogue->wanted[kind])
            return true;
    return false;
}

void catalogue_free(Catalogue *catalogue)
{
    json_decref(catalogue->known);
    for (Ask kind = 0; kind < ASK_KINDS; kind++)
        json_decref(catalogue->wanted[kind]);
    *catalogue = (Catalogue){0};
}
