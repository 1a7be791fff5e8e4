#include "guard/question.h"

#include <fnmatch.h>

#include "base/strings.h"
#include "guard/sql/open_catalogues.h"
#include "policy/manifest/words.h"
#include "policy/plan/requests.h"

#define VIEWS "only the server knows what a view reads, so a call may still be refused for that"

/* Kinds of statement, by their first words. Any other is taken to change the schema. */
#define QUERIES                                                                                    \
    "@(SELECT|WITH|VALUES|TABLE|EXPLAIN|SHOW|BEGIN|START|COMMIT|ROLLBACK|SAVEPOINT|RELEASE|"       \
    "DECLARE|FETCH|CLOSE|PREPARE|EXECUTE|DEALLOCATE|DISCARD|LISTEN|UNLISTEN|COPY TO)?( *)"
#define CHANGES                                                                                    \
    "@(INSERT|UPDATE|DELETE|MERGE|NOTIFY|FOR UPDATE|COPY "                                         \
    "FROM|TRUNCATE|VACUUM|ANALYZE|REFRESH|LOCK|CALL)?( *)"
#define UNCOUNTED "@(TRUNCATE|REFRESH|DROP TABLE)?( *)"
#define CODE                                                                                       \
    "@(DO|GRANT|REVOKE|TRUNCATE CASCADE|two-phase commit|@(CREATE|ALTER|DROP) "                    \
    "@(FUNCTION|PROCEDURE|TRIGGER|RULE|POLICY|CAST|OPERATOR|AGGREGATE|EXTENSION))?( *)"
/* Redis's commands that are targets by themselves. Any other word is taken for a key. */
#define ADMINISTRATION                                                                             \
    "@(FLUSHALL|FLUSHDB|EVAL|EVALSHA|EVAL_RO|EVALSHA_RO|FCALL|FCALL_RO|SCRIPT|FUNCTION|CONFIG|"    \
    "ACL|DEBUG|MODULE|MIGRATE|MONITOR|SHUTDOWN|SWAPDB|SAVE|BGSAVE)?([ |]*)"
#define REPLICATION "@(SYNC|PSYNC|REPLCONF|REPLICAOF|SLAVEOF)"
#define FOR_THE_SERVER                                                                             \
    "@(@(CREATE|ALTER|DROP) @(SYSTEM|ROLE|USER|GROUP|DATABASE|TABLESPACE|SERVER|FOREIGN|"          \
    "PUBLICATION|SUBSCRIPTION|EVENT|LANGUAGE)|COPY PROGRAM|COPY with a file|LOAD|CHECKPOINT)?( *)"

typedef struct {
    Arena *arena;
    const Plan *plan;
    RequestQuestion question;
    const char *owner;
    RequestRules rules;
    PlanAnswer *answer;
} Judge;

static void allow(const Judge *judge, int line, const char *why)
{
    judge->answer->why = why;
    judge->answer->line = line ?: judge->answer->line;
}

static void refuse(const Judge *judge, int line, const char *why, const char *hint)
{
    *judge->answer = (PlanAnswer){.target = judge->answer->target,
                                  .why = why,
                                  .hint = hint,
                                  .line = line ?: judge->plan->declared.line};
}

static void allow_by(const Judge *judge, const char *list, const Text *entry)
{
    allow(judge, entry->line, arena_format(judge->arena, "%s has %s", list, entry->text));
}

static void refuse_by(const Judge *judge, const char *list, const Text *entry)
{
    refuse(judge, entry->line, arena_format(judge->arena, "%s has %s", list, entry->text),
           arena_format(judge->arena, "%s beats every other list; take %s out of it", list,
                        entry->text));
}

static void refuse_unlisted(const Judge *judge, const char *list, int line, const char *name)
{
    refuse(judge, line, arena_format(judge->arena, "it is not in %s", list),
           arena_format(judge->arena, "add %s to `%s` of %s", name, list, judge->owner));
}

static void add_note(const Judge *judge, const char *note)
{
    judge->answer->note = arena_join(judge->arena, judge->answer->note ?: "", "; ", note);
}

static void require_level(const Judge *judge, Level level)
{
    const Plan *plan = judge->plan;
    if (judge->answer->is_allowed && plan->request_level < level)
        refuse(judge, 0,
               plan->request_level == LEVEL_READ
                   ? "this tool may only query"
                   : "this tool may change data, but not the schema or the server",
               arena_format(judge->arena, "declare permission_level: %s%s",
                            word_name(LEVEL_WORDS, (int)level),
                            plan->declared.has_side_effect ? "" : ", with a side effect"));
}

static bool is_same(const char *declared, const char *asked)
{
    return !declared || !asked || equal(declared, asked);
}

/* False once it has answered. */
static bool find_rules(Judge *judge)
{
    const Service *asked = &judge->question.service;
    const Route *other = NULL;
    for_each(route, judge->plan->routes) {
        const Service *service = &route->endpoint.service;
        if (!service_is_guarded(service) || !route_leads_to(route, &judge->question.peer))
            continue;
        if (service->scheme != asked->scheme || !is_same(service->user, asked->user) ||
            !is_same(service->database, asked->database)) {
            other = route;
            continue;
        }
        judge->rules =
            judge->owner ? rules_merge(judge->arena, judge->rules, &route->rules) : route->rules;
        judge->owner = route_owner(judge->arena, route);
        allow(judge, route->endpoint.line,
              arena_format(judge->arena, "the endpoint %s", route->endpoint.text));
    }
    if (!judge->owner && other)
        refuse(judge, other->endpoint.line,
               arena_format(judge->arena, "the endpoint is %s", other->endpoint.text),
               "add an endpoint with this scheme, user and database to one of its sources");
    else if (!judge->owner)
        allow(judge, 0,
              arena_format(judge->arena, "%s, whose bytes pass unread", judge->answer->why));
    return judge->owner;
}

static void judge_catalogue(const Judge *judge, Operation operation, const char *schema,
                            const char *table)
{
    const RequestRules *rules = &judge->rules;
    const char *name = arena_format(judge->arena, "%s.%s", schema, table);
    bool holds_values = starts_with(table, "pg_stats") || starts_with(table, "pg_statistic");
    if (operation == OPERATION_WRITE)
        refuse(judge, 0, "it is one of the server's own tables", "no grant can allow this");
    else if (catalogue_is_open(schema, table) ||
             (name_is_listed(DATA_CATALOGUES, table) && !table_rules_line(rules)))
        allow(judge, 0, "it is one of the catalogues that are open");
    else if (holds_values && (rules->deny_tables.count || rules->deny_columns.count))
        refuse(judge, table_rules_line(rules), "it holds values of tables that are denied",
               "no grant can allow this");
    else if (texts_contain(rules->allow_tables, name))
        allow_by(judge, "allow_tables", &(Text){name, rules->allow_tables.line});
    else
        refuse_unlisted(judge, "allow_tables", table_rules_line(rules), name);
}

/* A name without a schema is taken to be in `public`. */
static void judge_relation(const Judge *judge, Operation operation, const char *schema,
                           const char *table, const char *column)
{
    const RequestRules *rules = &judge->rules;
    schema = schema ?: starts_with(table, "pg_") ? "pg_catalog" : "public";
    const Text *denied = rules_deny_table(rules, schema, table);
    const Text *closed = rules_deny_column(rules, schema, table, column);
    const Text *allowed = list_names(rules->allow_tables, schema, table, true);
    if (equal(schema, "pg_temp"))
        return allow(judge, 0, "it is a temporary table of the tool's own");
    if (denied || (closed && column))
        return refuse_by(judge, denied ? "deny_tables" : "deny_columns", denied ?: closed);
    if (equal(schema, "pg_catalog") || equal(schema, "information_schema"))
        return judge_catalogue(judge, operation, schema, table);
    if (!allowed && rules->allow_tables.line) {
        refuse_unlisted(judge, "allow_tables", rules->allow_tables.line,
                        arena_format(judge->arena, "%s.%s", schema, table));
        return add_note(judge, "a partition or a sequence goes with its table, which only the "
                               "server knows");
    }
    if (allowed)
        allow_by(judge, "allow_tables", allowed);
    if (allowed && entry_length(allowed->text) == 1 && !equal(schema, "public"))
        add_note(judge, "that holds only if the schema is in the search path");
    if (closed)
        add_note(judge, arena_format(judge->arena, "deny_columns has %s", closed->text));
    if (rules->deny_tables.count || rules->deny_columns.count)
        add_note(judge, VIEWS);
}

static void judge_function(const Judge *judge, const char *schema, const char *name)
{
    const Plan *plan = judge->plan;
    bool may_be_built_in = equal(schema ?: "pg_catalog", "pg_catalog");
    const Text *allowed = list_names(judge->rules.allow_functions, schema ?: "public", name, true);
    if (allowed)
        return allow_by(judge, "allow_functions", allowed);
    if (may_be_built_in && name_is_listed(HARMLESS_FUNCTIONS, name))
        return allow(judge, 0, "it is built in, and reads no table or file");
    if (may_be_built_in && name_is_listed(WRITING_FUNCTIONS, name))
        return require_level(judge, LEVEL_WRITE);
    if (!may_be_built_in && plan->request_level == LEVEL_ADMIN &&
        !table_rules_line(&judge->rules) && !plan->max_rows_changed.value)
        return allow(judge, 0, "an admin tool under no list may call any user's function");
    refuse_unlisted(judge, "allow_functions", judge->rules.allow_functions.line,
                    judge->question.target.name);
    add_note(judge, "a harmless function of the server's own, or of an extension's, needs no "
                    "entry, and only the server knows all of those");
}

static void judge_setting(const Judge *judge, const RequestTarget *target)
{
    const char *name = in_lower_case(judge->arena, target->name);
    const Text *allowed = rules_allow_setting(&judge->rules, name);
    bool is_only_shown = starts_with(target->spelling, "SHOW");
    if (allowed)
        allow_by(judge, "allow_settings", allowed);
    else if (name_is_listed(OPEN_SETTINGS, name) || (is_only_shown && !strchr(name, '.')))
        allow(judge, 0, "it is one of the settings that are open");
    else
        refuse_unlisted(judge, "allow_settings", judge->rules.allow_settings.line, name);
    if (!is_only_shown && ends_with(name, "transaction_read_only"))
        require_level(judge, LEVEL_WRITE);
}

static bool is_kind(const char *pattern, const char *kind)
{
    return fnmatch(pattern, kind, FNM_EXTMATCH) == 0;
}

static void judge_statement(const Judge *judge, const char *kind)
{
    Amount row_limit = judge->plan->max_rows_changed;
    if (is_kind(FOR_THE_SERVER, kind))
        refuse(judge, 0, "it acts on the server itself", "no grant can allow this");
    if (!is_kind(QUERIES, kind))
        require_level(judge, is_kind(CHANGES, kind) ? LEVEL_WRITE : LEVEL_ADMIN);
    if (judge->answer->is_allowed && table_rules_line(&judge->rules) && is_kind(CODE, kind))
        refuse(judge, table_rules_line(&judge->rules),
               "Reach cannot hold it to the lists of tables", "give it to a tool without them");
    if (judge->answer->is_allowed && row_limit.value &&
        (is_kind(CODE, kind) || is_kind(UNCOUNTED, kind)))
        refuse(judge, row_limit.line, "Reach cannot count its rows",
               "give it to a tool without max_rows_changed");
    add_note(judge, "the guard judges each statement whole, and not by its first words");
}

static void judge_key(const Judge *judge, const char *key)
{
    if (is_kind(REPLICATION, key))
        return refuse(judge, 0, "it is for replication", "no grant can allow this");
    bool is_administration = is_kind(ADMINISTRATION, key);
    if (is_administration && judge->rules.allow_keys.line)
        return refuse(judge, judge->rules.allow_keys.line, "it could reach any key",
                      "give it to an admin tool without allow_keys");
    if (is_administration)
        return require_level(judge, LEVEL_ADMIN);
    const Text *allowed = NULL;
    for_each(pattern, judge->rules.allow_keys)
        if (!allowed && rules_allow_key(&(RequestRules){.allow_keys = {pattern, 1, .line = 1}}, key,
                                        strlen(key)))
            allow_by(judge, "allow_keys", allowed = pattern);
    if (!allowed && judge->rules.allow_keys.line)
        refuse_unlisted(judge, "allow_keys", judge->rules.allow_keys.line, "a pattern for it");
    if (is_kind("+([[:upper:] |])", key))
        add_note(judge, "this is taken for a key; only the server knows what a command does");
}

static bool judge_name(const Judge *judge, Operation operation, Error *error)
{
    const RequestTarget *target = &judge->question.target;
    Strings names = entry_names(judge->arena, target->name);
    if (!names.count || (target->kind == NAMED_FUNCTION && names.count > 2))
        return fail(error, REASON_USAGE,
                    "`%.200s` is no name; write SCHEMA.TABLE, SCHEMA.TABLE.COLUMN or "
                    "SCHEMA.FUNCTION()",
                    target->spelling);
    const char *schema = names.count > 1 ? names.items[0] : NULL;
    const char *name = names.items[names.count > 1];
    if (target->kind == NAMED_FUNCTION)
        judge_function(judge, schema, name);
    else if (names.count == 2 && !equal(schema, "public") &&
             rules_deny_column(&judge->rules, "public", schema, name))
        judge_relation(judge, operation, NULL, schema, name);
    else
        judge_relation(judge, operation, schema, name, names.count > 2 ? names.items[2] : NULL);
    return true;
}

bool guard_ask(Arena *arena, const Plan *plan, Operation operation, PlanAnswer *answer,
               Error *error)
{
    Judge judge = {arena, plan, answer->rest, .answer = answer};
    const RequestTarget *target = &judge.question.target;
    if (!service_is_database(&judge.question.service) || !find_rules(&judge))
        return true;
    if (target->kind == NAMED_SETTING)
        judge_setting(&judge, target);
    else if (target->kind == NAMED_STATEMENT)
        judge_statement(&judge, target->name);
    else if (target->kind == NAMED_KEY)
        judge_key(&judge, target->name);
    else if (target->kind != NAMED_NOTHING && !judge_name(&judge, operation, error))
        return false;
    if (operation == OPERATION_WRITE && target->kind != NAMED_SETTING &&
        target->kind != NAMED_FUNCTION)
        require_level(&judge, LEVEL_WRITE);
    return true;
}
