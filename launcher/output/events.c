#include "output/events.h"

#include "base/text.h"

const char *const EVENT_NAMES[EVENT_KINDS] = {"violation", "probe", "access"};
const char *const EVENT_LISTS[EVENT_KINDS] = {"violations", "probes", "accesses"};

void events_repeat(Events *events, Counted counted, uint64_t times)
{
    if (counted.how == COUNTED_IN_LIST)
        events->of[counted.kind].items[counted.index].count += times;
    else if (counted.how == COUNTED_AS_DROPPED)
        events->dropped += times;
}

Event *events_count(Events *events, Arena *arena, EventKind kind, const Attempt *attempt,
                    Counted *counted)
{
    __typeof__(events->of[kind]) *list = &events->of[kind];
    *counted = (Counted){COUNTED_IN_LIST, kind};
    for_each(event, *list) {
        if (event->operation == attempt->operation && equal(event->target, attempt->target) &&
            equal(event->exe, attempt->exe))
            break;
        counted->index++;
    }
    if (counted->index == MAX_EVENTS)
        counted->how = COUNTED_AS_DROPPED;
    if (counted->index < list->count || counted->index == MAX_EVENTS) {
        events_repeat(events, *counted, 1);
        return NULL;
    }
    Event first = {attempt->operation, arena_copy(arena, attempt->target),
                   arena_copy(arena, attempt->exe), .count = 1};
    list_add(arena, list, first);
    return &list->items[list->count - 1];
}

void events_conceal(Events *events)
{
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
}
