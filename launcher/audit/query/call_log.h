/* A journal with its index, as calls. All that it gives is read from the journal itself. */
#pragma once

#include "audit/journal/reader.h"
#include "audit/query/index.h"

enum {
    MOST_OPEN_CALLS = 2000 /* in memory */
};

typedef struct {
    const char *folder;
    const char *state_folder; /* the user's own, which has the index; or NULL */
    bool is_copy;             /* or another state folder's, and so only to be read */
    Reader reader;
    Index index;
    json_t *manifests; /* the lines of each archived one that was read, or what is wrong with it */

    bool has_matched; /* some call has passed a filter */
    Arena arena;      /* of what follows, which each refresh makes anew */
    const char *index_path;
    Strings running;
    uint64_t unreadable; /* lines that are no record */
    uint64_t losses;     /* `lost` records, and so places where the end was once missing */
    Error index_error;   /* why the index lasts only as long as the process; or empty */
} CallLog;

void call_log_free(CallLog *log);

/* Returns whether to go on. */
typedef bool CallVisitor(void *context, json_t *call);
/* Oldest first. */
bool call_log_select(CallLog *log, const Filter *filter, CallVisitor *visit, void *context,
                     Error *error);
/* The decisions on a list of approvals, tokens, calls and sessions, oldest first. The caller frees
 * it. */
json_t *call_log_decisions(CallLog *log, const json_t *subjects);

/* One line on the way through the journal. */
typedef struct {
    const Line *line;
    json_t *record; /* NULL where it is none */
    json_t *call;   /* as far as this record, if that adds to one which had not ended; else NULL */
    json_t *positions; /* of that call's records */
} ReplayStep;

typedef bool StepVisitor(void *context, const ReplayStep *step);
/* `open_calls` is NULL but for the indexing itself, which finds in it the calls that have begun and
 * not ended, as [call, positions], and empties it once the index has them. */
bool call_log_replay(CallLog *log, Position from, const char *work, json_t *open_calls,
                     StepVisitor *visit, void *context, Error *error);

/* False where the index has failed, which it then removes. */
bool call_log_check_index(CallLog *log, Error *error);
