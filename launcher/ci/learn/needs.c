#include "ci/learn/needs.h"

#include "base/path.h"
#include "policy/plan/request_target.h"
#include "policy/plan/sites.h"

enum {
    MOST_NEEDS = 200000,
    MOST_NOTES = 20,
};

Needs needs_begin(void)
{
    return (Needs){json_object(), json_object(), json_object(), json_object(), json_object()};
}

void needs_free(Needs *needs)
{
    json_t *all[] = {needs->paths,   needs->python_folders, needs->connects,
                     needs->listens, needs->notes,          needs->probe};
    for (size_t i = 0; i < COUNT(all); i++)
        json_decref(all[i]);
}

unsigned rights_at(const json_t *paths, const char *path)
{
    return (unsigned)json_integer_value(json_object_get(paths, path));
}

void add_rights(json_t *paths, const char *path, unsigned rights)
{
    json_object_set_new_nocheck(paths, path, json_integer(rights_at(paths, path) | rights));
}

Strings keys_of(Arena *arena, json_t *object)
{
    Strings keys = {0};
    const char *key;
    json_t *value;
    json_object_foreach(object, key, value)
        list_add(arena, &keys, key);
    return keys;
}

static int in_order(const void *a, const void *b)
{
    return strcmp(*(const char *const *)a, *(const char *const *)b);
}

Strings sorted(Strings strings)
{
    if (strings.count)
        qsort(strings.items, strings.count, sizeof *strings.items, in_order);
    return strings;
}

void needs_note(Needs *needs, const char *format, ...)
{
    SCOPED(arena_free) Arena arena = {0};
    va_list arguments;
    va_start(arguments, format);
    const char *note = printable(&arena, arena_vformat(&arena, format, arguments));
    va_end(arguments);
    json_object_set_new(
        needs->notes, json_object_size(needs->notes) < MOST_NOTES ? note : "and more", json_null());
}

static bool is_in_baseline(const Plan *plan, const Attempt *attempt)
{
    for_each(grant, plan->grants) {
        Plan bare = {.grants = {grant, 1}};
        if ((grant->origin == ORIGIN_SYSTEM || grant->origin == ORIGIN_COMMAND) &&
            path_within(attempt->target, grant->path) &&
            plan_decide(&bare, attempt->target, attempt->rights).is_allowed)
            return true;
    }
    return false;
}

/* A bind to port 0 shows its port only once it listens. */
static void observe_peer(Needs *needs, const Attempt *attempt)
{
    static const char *const PREFIXES[] = {
        [PROTOCOL_TCP] = "", [PROTOCOL_UDP] = "udp:", [PROTOCOL_UNIX] = "unix:"};
    SCOPED(arena_free) Arena arena = {0};
    bool listens = attempt->operation == OPERATION_LISTEN;
    json_t *endpoints = listens ? needs->listens : needs->connects;
    char *endpoint =
        arena_format(&arena, "%s%s", PREFIXES[attempt->peer->protocol], attempt->target);
    if (listens && attempt->peer->protocol != PROTOCOL_UNIX && !equal(attempt->syscall, "bind") &&
        !json_object_get(endpoints, endpoint))
        endpoint =
            arena_format(&arena, "%.*s:*", (int)(strrchr(endpoint, ':') - endpoint), endpoint);
    needs->looks_up_names |= !listens && attempt->peer->port == DNS_PORT;
    json_object_set_new_nocheck(endpoints, endpoint, json_null());
}

/* A runtime gets by without what it only probes, but not always in the same way: Node's
 * package.json says what kind of module a file is, and a listing may be the tool's own wish. */
static void observe_file(Needs *needs, const Plan *plan, const Attempt *attempt)
{
    const char *path = attempt->target;
    bool is_probe = attempt_excuse(plan, attempt) && !ends_with(path, "/package.json");
    bool lists = attempt->rights == RIGHT_LIST;
    if (plan_private_grant(plan, path))
        needs->runs_from_scratch |= attempt->operation == OPERATION_EXEC;
    else if (is_in_baseline(plan, attempt))
        return;
    else if (lists && starts_with(path_name(attempt->exe), "python"))
        add_rights(needs->python_folders, path, RIGHT_LIST);
    else if (!is_probe || (lists && plan->cwd && path_within(plan->cwd, path)))
        add_rights(needs->paths, path, attempt->rights);
    else if (!needs->probe && attempt->operation == OPERATION_READ)
        needs->probe = json_name(path);
}

void needs_observe(void *context, const Plan *plan, const Attempt *attempt, bool is_allowed)
{
    Needs *needs = context;
    SCOPED(arena_free) Arena arena = {0};
    bool can_be_granted =
        !attempt->deny_rule && !attempt->advice && (attempt->peer || attempt->rights);
    if (!is_allowed && attempt_excuse(plan, attempt))
        return;
    if (json_object_size(needs->paths) + json_object_size(needs->python_folders) +
            json_object_size(needs->connects) + json_object_size(needs->listens) >=
        MOST_NEEDS)
        needs_note(needs, "only the first %d paths and endpoints were counted", MOST_NEEDS);
    else if (!can_be_granted)
        needs_note(needs, "it tried to %s, which this does not grant: %s",
                   deed_on(&arena, attempt->operation, attempt->target),
                   attempt_hint(&arena, plan, attempt));
    else if (attempt->peer)
        observe_peer(needs, attempt);
    else
        observe_file(needs, plan, attempt);
}
