/* A locked file for each call that is under way. One that nobody holds marks a launcher that was
 * killed, and says what it has left behind. */
#pragma once

#include "audit/journal/journal.h"

typedef struct {
    const char *id; /* NULL until it is taken */
    const char *name;
    int folder;
    int file;
} Marker;

/* What a call has on the host. */
typedef struct {
    const char *id;
    const char *tool;
    const char *cgroup;         /* or NULL */
    const char *private_folder; /* or NULL */
} CallResources;

typedef struct {
    /* Removes them, and adds to the call's `unfinished` record. False while any is left. */
    bool (*clear_away)(void *context, CallResources left, json_t *record);
    void *context;
} Cleaner;

/* On the way it clears up after each killed launcher, and records that call as unfinished. */
bool marker_take(Marker *marker, Arena *arena, Journal *journal, const char *state_folder,
                 const char *id, Cleaner cleaner, Error *error);
/* Before they are made. It may be called again. */
bool marker_note(const Marker *marker, CallResources resources, Error *error);
/* `is_done` is false where the next call still has something to record or remove. */
void marker_release(Marker *marker, bool is_done);

/* The Reach IDs of the calls that are under way. */
Strings running_calls(Arena *arena, const char *state_folder);
