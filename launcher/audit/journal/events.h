/* What one call tried, with repeats merged and counted. */
#pragma once

#include "base/text.h"
#include "policy/plan/attempt.h"

typedef enum {
    EVENT_VIOLATION,
    EVENT_PROBE,
    EVENT_ACCESS,
    EVENT_KINDS,
} EventKind;

typedef struct {
    Operation operation;
    const char *target;
    const char *exe;
    /* The rest is of the first occurrence. */
    const char *syscall;
    pid_t pid;
    const char *layer;
    const char *hint;      /* NULL for an access */
    const char *excuse;    /* of a probe */
    const char *answer;    /* what the guard has told the tool; it is for no record */
    const char *statement; /* that it has refused */
    const char *rule;
    uint64_t count;
} Event;

typedef struct {
    size_t index; /* in its kind's list */
    size_t hash;  /* of its target */
} EventKey;

/* Events of one kind and operation, under one deny rule and one watch. Each group has room of its
 * own, so that no flood crowds out anything but more of the same. */
typedef struct {
    EventKind kind;
    Operation operation;
    int deny_line;
    size_t watch;
    LIST(EventKey) members;
    uint64_t dropped;
    const char *within; /* the path that all the dropped ones are at or beneath; or NULL */
} EventGroup;

typedef struct {
    LIST(Event) of[EVENT_KINDS];
    LIST(EventGroup) groups;
    uint64_t dropped;  /* in all, and so with those that no group could be named for */
    uint64_t unjudged; /* refusals among those, of which nobody can say that they were probes */
} Events;

/* What became of one occurrence. */
typedef struct {
    enum {
        COUNTED_AS_DROPPED,
        COUNTED_IN_LIST,
        COUNTED_NOT
    } how;
    EventKind kind;
    size_t index; /* in the list, or else of the group, from 1; 0 for no group */
} Counted;

extern const char *const EVENT_NAMES[EVENT_KINDS];
extern const char *const EVENT_LISTS[EVENT_KINDS];

/* Counts one occurrence. Returns the event where it is new, for the caller to complete; else NULL.
 */
Event *events_note(Events *events, Arena *arena, const Plan *plan, EventKind kind,
                   const Attempt *attempt, Counted *counted);
/* Counts more occurrences of the same. */
void events_repeat(Events *events, Counted counted, uint64_t times);

/* Leaves only how often each operation was tried, since a tool can put its data in a target. */
void events_conceal(Events *events);

json_t *event_json(const Event *event);
/* Adds the three lists and `events_dropped`; and `dropped`, where it can say what those were. */
void events_add_to(const Events *events, json_t *object);
