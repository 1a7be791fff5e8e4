#include "cli/show.h"

void show_field(const json_t *object, const char *key)
{
    SCOPED(arena_free) Arena arena = {0};
    const json_t *value = json_object_get(object, key);
    /* Only quotes keep these apart. */
    bool is_exact =
        (equal(key, "command") && json_array_size(value)) || (equal(key, "arguments") && value);
    SCOPED_MEMORY char *exact = is_exact ? json_line(value) : NULL;
    const char *text = exact ?: value_listed(&arena, value, ", ");
    if (*text)
        print_line(stdout, "%-17s %s", key, text);
}

void show_fields(json_t *object)
{
    const char *key;
    json_t *value;
    json_object_foreach(object, key, value)
        show_field(object, key);
}

static const char *const PLAN_FIELDS[] = {
    "tool",
    "description",
    "rule",
    "server",
    "server_tool",
    "shared",
    "refused",
    "permission_level",
    "side_effect",
    "may_request",
    "on_violation",
    "command",
    "sha256",
    "cwd",
    "environment",
    "limits",
    "user",
    "capabilities",
    "syscalls",
    "watch",
    "refused_reads",
    "program",
    "stdin",
    "system_programs",
    "allow_missing",
    "secrets",
    "fields_whitelist",
    "mask",
    "max_response_payload",
    "return_limit",
    "cache",
    "retries",
    "idempotency_key",
    "max_rows_changed",
    "sql_arguments",
};

static const char *with_rule(Arena *arena, const json_t *entry, const char *text)
{
    const char *rule = json_text_at(entry, "rule");
    return *rule ? arena_join(arena, text, ", ", rule) : text;
}

static void print_grants(Arena *arena, const json_t *plan, bool of_baseline)
{
    size_t index;
    const json_t *grant;
    printf("\n%s\n", of_baseline ? "baseline" : "grants");
    json_array_foreach(json_object_get(plan, "grants"), index, grant) {
        const char *brokered = value_listed(arena, json_object_get(grant, "brokered"), " and ");
        if (equal(json_text_at(grant, "origin"), "baseline") == of_baseline)
            print_line(stdout, "  %-16s%s  (%s%s%s)",
                       value_listed(arena, json_object_get(grant, "rights"), " "),
                       json_text_at(grant, "path"),
                       with_rule(arena, grant, json_text_at(grant, "why")),
                       *brokered && !of_baseline ? "; the slower broker serves " : "",
                       of_baseline ? "" : brokered);
    }
}

static void print_deny_rules(Arena *arena, const json_t *plan)
{
    size_t index;
    const json_t *deny_rule;
    puts("\nnever, even under a grant");
    json_array_foreach(json_object_get(plan, "fences"), index, deny_rule) {
        const char *exceptions = value_listed(arena, json_object_get(deny_rule, "except"), ", ");
        print_line(stdout, "  %-16s%s%s%s  (%s)",
                   value_listed(arena, json_object_get(deny_rule, "withheld"), " "),
                   json_text_at(deny_rule, "path"), *exceptions ? ", but not " : "", exceptions,
                   with_rule(arena, deny_rule, json_text_at(deny_rule, "why")));
    }
}

static void print_rules(Arena *arena, json_t *rules)
{
    const char *key;
    json_t *value;
    json_object_foreach(rules, key, value)
        print_line(stdout, "    %-16s%s", key,
                   *value_listed(arena, value, "") ? value_listed(arena, value, ", ") : "none");
}

static void print_guard(Arena *arena, const json_t *endpoint)
{
    static const char *const ALLOWED[][4] = {
        {"read", "queries, in a read-only transaction", "commands that only read",
         "GET, HEAD, OPTIONS, and other requests that only read"},
        {"write", "queries, and changes to rows", "commands that read or write keys", "any method"},
        {"admin", "queries, and changes to rows and the schema",
         "commands on keys, scripts and administration", "any method"},
    };
    json_t *guard = json_object_get(endpoint, "guard");
    const char *protocol = json_text_at(guard, "protocol");
    bool is_http = starts_with(protocol, "http");
    const char *allowed = NULL;
    for (size_t i = 0; i < COUNT(ALLOWED); i++)
        if (equal(json_text_at(guard, "level"), ALLOWED[i][0]))
            allowed = ALLOWED[i][is_http ? 3 : equal(protocol, "postgres") ? 1 : 2];
    print_line(stdout, "    %-16s%s", "guard", allowed ?: "none, so the bytes pass unread");
    print_rules(arena, guard);
    if (allowed && !is_http && !json_object_get(guard, "logs_in_with"))
        print_line(stdout, "    %-16s%s", "login", "the tool's own passes through");
    if (json_flag_at(endpoint, "checks_server_name"))
        print_line(stdout, "    %-16s%s", "server name", "in TLS, it has to be this one");
    if (json_flag_at(endpoint, "wildcard"))
        print_line(stdout, "    %-16s%s", "wildcard",
                   "each name beneath it, at an address that is public or declared");
    if (json_object_get(endpoint, "proxy"))
        print_line(stdout, "    %-16s%s", "proxy", json_text_at(endpoint, "proxy"));
}

static void print_endpoints(Arena *arena, const json_t *plan, const char *key, const char *verb)
{
    size_t index;
    const json_t *endpoint;
    json_array_foreach(json_object_get(plan, key), index, endpoint) {
        print_line(stdout, "  %-16s%s  (%s)", verb, json_text_at(endpoint, "endpoint"),
                   with_rule(arena, endpoint, json_text_at(endpoint, "resolved")));
        const json_t *next = json_array_get(json_object_get(plan, key), index + 1);
        bool has_more_addresses =
            equal(json_text_at(next, "endpoint"), json_text_at(endpoint, "endpoint")) &&
            json_equal(json_object_get(next, "guard"), json_object_get(endpoint, "guard"));
        if (equal(key, "network") && !has_more_addresses)
            print_guard(arena, endpoint);
    }
    if (!index)
        printf("  %-16snowhere\n", verb);
}

static void print_argument_lists(Arena *arena, json_t *sources)
{
    const char *name;
    json_t *lists;
    if (sources)
        puts("\nlists that hold only for SQL in the arguments, and not for the tool's own");
    json_object_foreach(sources, name, lists) {
        print_line(stdout, "  %-16s%s", "source", name);
        print_rules(arena, lists);
    }
}

void show_plan(const json_t *plan)
{
    SCOPED(arena_free) Arena arena = {0};
    for (size_t i = 0; i < COUNT(PLAN_FIELDS); i++)
        show_field(plan, PLAN_FIELDS[i]);
    print_grants(&arena, plan, false);
    print_deny_rules(&arena, plan);
    puts("\nnetwork");
    print_endpoints(&arena, plan, "network", "connect");
    print_endpoints(&arena, plan, "listen", "listen");
    print_argument_lists(&arena, json_object_get(plan, "argument_lists"));
    if (json_object_get(plan, "scratch")) /* an approval keeps no baseline */
        print_grants(&arena, plan, true);
}
