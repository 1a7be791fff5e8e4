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

    Arena arena; /* of what follows, which each refresh makes anew */
    Strings running;
    uint64_t unreadable; /* lines that are no record */
    uint64_t losses;     /* `lost` records, and so places where the end was once missing */
    Error index_trouble; /* why the index lasts only as long as the process; or empty */
} Trail;

/* Opens the journal, or looks at it again, and brings the index up to its end. */
bool trail_refresh(Trail *trail, Error *error);
/* So that no word of a pruned call stays behind. */
void trail_drop_index(Trail *trail);
void trail_free(Trail *trail);

/* Returns whether to go on. */
typedef bool CallVisitor(void *context, json_t *call);
/* Oldest first. */
bool trail_select(Trail *trail, const Filter *filter, CallVisitor *visit, void *context,
                  Error *error);
/* Adds to `records`, under their places, the decisions on an approval, token, call or session. */
void trail_decisions(Trail *trail, const char *subject, json_t *records);

/* One line on the way through the journal. */
typedef struct {
    const Line *line;
    json_t *record; /* NULL where it is none */
    json_t *call;   /* as far as this record, if that adds to one which had not ended; else NULL */
    json_t *places; /* of that call's records */
} Step;

typedef bool StepVisitor(void *context, const Step *step);
/* `open_calls` is NULL but for the indexing itself, which finds in it the calls that have begun and
 * not ended, as [call, places], and empties it once the index has them. */
bool trail_replay(Trail *trail, Place from, const char *work, json_t *open_calls,
                  StepVisitor *visit, void *context, Error *error);

/* False where the index has failed, which it then removes. */
bool trail_check_index(Trail *trail, Error *error);
