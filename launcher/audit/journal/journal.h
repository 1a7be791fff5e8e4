/* Appends records to the journal. Any number of launchers may do so at once. */
#pragma once

#include <jansson.h>

#include "state/folder.h"

const char *journal_folder(Arena *arena, const char *state_folder);

typedef struct {
    Arena *arena;
    const char *state_folder;
    const char *path; /* of the segment; NULL until it is open */
    unsigned segment;
    int folder; /* what writers lock */
    int file;
    int anchor;
    bool never_flushes; /* not even now and then, as it else does */
} Journal;

bool journal_open(Journal *journal, Arena *arena, const char *state_folder, Error *error);
void journal_close(Journal *journal);

/* A record with its version, type and time, and `reach_id` where that is not NULL. */
json_t *journal_record(const char *type, const char *id);
/* Writes all of the record or none. `syncs` waits until it is on the disk. */
bool journal_append(Journal *journal, const json_t *record, bool syncs, Error *error);
/* Starts a new segment, as an append does once the newest is full. */
bool journal_rotate(Journal *journal, Error *error);
