#include "policy/plan/request_question.h"

#include "base/strings.h"
#include "policy/plan/requests.h"

#define VIEWS "only the server knows what a view reads, so a call may still be refused for that"

typedef struct {
    Arena *arena;
    const Plan *plan;
    const RequestQuestion *question;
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

static bool is_same(const char *declared, const char *asked)
{
    return !declared || !asked || equal(declared, asked);
}

/* False once it has answered. */
static bool find_rules(Judge *judge)
{
    const Service *asked = &judge->question->service;
    const Route *other = NULL;
    for_each(route, judge->plan->routes) {
        const Service *service = &route->endpoint.service;
        if (!route_leads_to(route, &judge->question->peer))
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

/* A name without a schema is taken to be in `public`. */
static Strings with_schema(Arena *arena, Strings given)
{
    Strings names = {0};
    if (given.count == 1)
        list_add(arena, &names, "public");
    for_each(name, given)
        list_add(arena, &names, *name);
    return names;
}

static void judge_relation(const Judge *judge, Strings names)
{
    const RequestRules *rules = &judge->rules;
    const char *schema = names.items[0];
    const char *table = names.items[1];
    const Text *denied = rules_deny_table(rules, schema, table);
    const Text *column =
        names.count > 2 ? rules_deny_column(rules, schema, table, names.items[2]) : NULL;
    const Text *allowed = list_names(rules->allow_tables, schema, table, true);
    if (denied || column)
        return refuse_by(judge, denied ? "deny_tables" : "deny_columns", denied ?: column);
    if (!allowed && rules->allow_tables.line)
        return refuse_unlisted(judge, "allow_tables", rules->allow_tables.line,
                               arena_format(judge->arena, "%s.%s", schema, table));
    if (allowed)
        allow_by(judge, "allow_tables", allowed);
    Strings doubts = {0};
    if (allowed && entry_length(allowed->text) == 1 && !equal(schema, "public"))
        list_add(judge->arena, &doubts, "that holds only if the schema is in the search path");
    if (names.count == 2 && rules_deny_column(rules, schema, table, NULL))
        list_add(judge->arena, &doubts, "deny_columns keeps some of its columns closed");
    if (rules->deny_tables.count || rules->deny_columns.count)
        list_add(judge->arena, &doubts, VIEWS);
    for_each(doubt, doubts)
        judge->answer->note = arena_join(judge->arena, judge->answer->note ?: "", "; ", *doubt);
}

static void judge_function(const Judge *judge, Strings names)
{
    const Text *allowed =
        list_names(judge->rules.allow_functions, names.items[0], names.items[1], true);
    if (allowed)
        allow_by(judge, "allow_functions", allowed);
    else
        refuse_unlisted(judge, "allow_functions", judge->rules.allow_functions.line,
                        judge->question->target.name);
}

static void judge_setting(const Judge *judge, const char *name)
{
    const Text *allowed = rules_allow_setting(&judge->rules, name);
    if (allowed)
        allow_by(judge, "allow_settings", allowed);
    else
        refuse_unlisted(judge, "allow_settings", judge->rules.allow_settings.line, name);
}

static void judge_key(const Judge *judge, const char *key)
{
    for_each(pattern, judge->rules.allow_keys)
        if (rules_allow_key(&(RequestRules){.allow_keys = {pattern, 1, .line = 1}}, key,
                            strlen(key)))
            return allow_by(judge, "allow_keys", pattern);
    if (judge->rules.allow_keys.line)
        refuse_unlisted(judge, "allow_keys", judge->rules.allow_keys.line, "a pattern for it");
}

bool ask_request(Arena *arena, const Plan *plan, const RequestQuestion *question,
                 PlanAnswer *answer, Error *error)
{
    const RequestTarget *target = &question->target;
    Judge judge = {arena, plan, question, .answer = answer};
    Strings names = with_schema(arena, entry_names(arena, target->name));
    if ((target->kind == NAMED_RELATION && !names.count) ||
        (target->kind == NAMED_FUNCTION && names.count != 2))
        return fail(error, REASON_USAGE,
                    "`%.200s` is no name; write SCHEMA.TABLE, SCHEMA.TABLE.COLUMN or "
                    "SCHEMA.FUNCTION()",
                    target->name);
    if (!find_rules(&judge))
        return true;
    if (target->kind == NAMED_RELATION)
        judge_relation(&judge, names);
    else if (target->kind == NAMED_FUNCTION)
        judge_function(&judge, names);
    else if (target->kind == NAMED_SETTING)
        judge_setting(&judge, target->name);
    else if (target->kind == NAMED_KEY)
        judge_key(&judge, target->name);
    if (answer->is_allowed && question->operation == OPERATION_WRITE &&
        target->kind != NAMED_SETTING && plan->request_level == LEVEL_READ)
        refuse(&judge, 0, "a tool that only reads may only query",
               plan->declared.level == LEVEL_READ ? "declare permission_level: write"
                                                  : "declare side_effect: true");
    return true;
}
