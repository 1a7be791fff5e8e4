#include "audit/journal/events.h"

#include "base/path.h"

enum {
    ROOM_IN_A_GROUP = 1000,
    MANY_EVENTS = 10000, /* of one kind, past which a group has only the room below */
    LEAST_ROOM = 100,
};

const char *const EVENT_NAMES[EVENT_KINDS] = {"violation", "probe", "access"};
const char *const EVENT_LISTS[EVENT_KINDS] = {"violations", "probes", "accesses"};

void events_repeat(Events *events, Counted counted, uint64_t times)
{
    if (counted.how == COUNTED_IN_LIST)
        events->of[counted.kind].items[counted.index].count += times;
    if (counted.how != COUNTED_AS_DROPPED)
        return;
    events->dropped += times;
    if (counted.index)
        events->groups.items[counted.index - 1].dropped += times;
}

/* Counts from 1, and is 0 for none. The plan has the sensitive sources ahead of `audit.watch`. */
static size_t watch_over(const Plan *plan, const Attempt *attempt)
{
    const Endpoint *peer = attempt->peer ? endpoint_for(plan->watched_peers, attempt->peer) : NULL;
    if (peer)
        return plan->watches.count + (size_t)(peer - plan->watched_peers.items) + 1;
    for (size_t i = 0; i < plan->watches.count && *attempt->target == '/'; i++)
        if (pattern_matches(&plan->watches.items[i], attempt->target))
            return i + 1;
    return 0;
}

static EventGroup *group_like(Events *events, Arena *arena, EventGroup wanted)
{
    for_each(group, events->groups)
        if (group->kind == wanted.kind && group->operation == wanted.operation &&
            group->deny_line == wanted.deny_line && group->watch == wanted.watch)
            return group;
    list_add(arena, &events->groups, wanted);
    return &events->groups.items[events->groups.count - 1];
}

static Counted drop(Events *events, Arena *arena, EventGroup *group, const char *target,
                    uint64_t times)
{
    if (*target != '/')
        group->within = NULL;
    else if (!group->dropped)
        group->within = arena_copy(arena, target);
    while (group->within && !path_within(target, group->within))
        group->within = path_parent(arena, group->within);
    Counted counted = {COUNTED_AS_DROPPED, group->kind, (size_t)(group - events->groups.items) + 1};
    events_repeat(events, counted, times);
    return counted;
}

Event *events_note(Events *events, Arena *arena, const Plan *plan, EventKind kind,
                   const Attempt *attempt, Counted *counted)
{
    __typeof__(events->of[kind]) *list = &events->of[kind];
    int deny_line = !attempt->deny_rule ? 0 : attempt->deny_rule->line ?: -1;
    EventGroup *group =
        group_like(events, arena,
                   (EventGroup){kind, attempt->operation, deny_line, watch_over(plan, attempt)});
    size_t hash = 0;
    for (const char *at = attempt->target; *at; at++)
        hash = hash * 31 + (unsigned char)*at;
    for_each(key, group->members) {
        Event *event = &list->items[key->index];
        if (key->hash == hash && equal(event->target, attempt->target) &&
            equal(event->exe, attempt->exe)) {
            *counted = (Counted){COUNTED_IN_LIST, kind, key->index};
            event->count++;
            return NULL;
        }
    }
    if (group->members.count >= (list->count < MANY_EVENTS ? ROOM_IN_A_GROUP : LEAST_ROOM)) {
        *counted = drop(events, arena, group, attempt->target, 1);
        return NULL;
    }
    *counted = (Counted){COUNTED_IN_LIST, kind, list->count};
    Event first = {attempt->operation, arena_copy(arena, attempt->target),
                   arena_copy(arena, attempt->exe), .count = 1};
    list_add(arena, &group->members, (EventKey){list->count, hash});
    list_add(arena, list, first);
    return &list->items[list->count - 1];
}

void events_conceal(Events *events)
{
    for_each(group, events->groups)
        group->within = NULL;
    for (EventKind kind = 0; kind < EVENT_KINDS; kind++) {
        uint64_t counts[OPERATION_SYSCALL + 1] = {0};
        for_each(event, events->of[kind])
            counts[event->operation] += event->count;
        events->of[kind].count = 0;
        for (Operation operation = 0; operation < COUNT(counts); operation++)
            if (counts[operation])
                events->of[kind].items[events->of[kind].count++] =
                    (Event){operation, .count = counts[operation]};
    }
}

json_t *event_json(const Event *event)
{
    json_t *object = json_pack(
        "{ss so ss? so so ss? sI so so}", "operation",
        word_name(OPERATION_WORDS, (int)event->operation), "target", json_name(event->target),
        "syscall", event->syscall, "pid", event->pid ? json_integer(event->pid) : json_null(),
        "exe", json_name(event->exe), "layer", event->layer, "count", (json_int_t)event->count,
        "hint", json_name(event->hint), "rule", json_name(event->rule));
    if (event->excuse)
        json_object_set_new(object, "reason", json_name(event->excuse));
    if (event->statement)
        json_object_set_new(object, "statement", json_name(event->statement));
    return object;
}

void events_add_to(const Events *events, json_t *object)
{
    for (EventKind kind = 0; kind < EVENT_KINDS; kind++) {
        json_t *array = json_array();
        for_each(event, events->of[kind])
            json_array_append_new(array, event_json(event));
        json_object_set_new(object, EVENT_LISTS[kind], array);
    }
    json_object_set_new(object, "events_dropped", json_integer((json_int_t)events->dropped));
    SCOPED_JSON json_t *dropped = json_array();
    for_each(group, events->groups)
        if (group->dropped)
            json_array_append_new(
                dropped, json_pack("{ss ss so sI}", "kind", EVENT_NAMES[group->kind], "operation",
                                   word_name(OPERATION_WORDS, (int)group->operation), "within",
                                   json_name(group->within), "count", (json_int_t)group->dropped));
    if (json_array_size(dropped))
        json_object_set(object, "dropped", dropped);
}
