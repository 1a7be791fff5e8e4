/* What goes back to the agent, of all that a tool has printed. */
#pragma once

#include "manifest/settings.h"
#include "output/body.h"
#include "state/repeats.h"

typedef struct {
    bool is_gathered; /* else the bodies hold only what has yet to be passed on */
    Body output;
    Body errors;
    bool is_truncated;
    bool lacks_rows;     /* the output is cut, and not only the errors */
    Text cut_by;         /* the last limit that has cut either */
    bool is_partial;     /* there was more than could be gathered, and so than the totals say */
    uint64_t total_rows; /* of the output, once filtered */
    uint64_t total_bytes;
    json_t *removed; /* both are for fields_note(), or NULL */
    json_t *returned;
    json_t *withheld; /* for the audit alone, or NULL */
} Reply;

/* Empties the body, and keeps its start under `key` for the audit. */
void reply_withhold(Reply *reply, Body *body, const char *key);

/* It borrows the bodies. */
Kept reply_keep(const Reply *reply, Store *store);
void reply_restore(Reply *reply, const Kept *kept);

/* What the caller and the journal both get. */
void reply_add_counts(const Reply *reply, json_t *object);
/* What only the journal gets. */
void reply_add_evidence(const Reply *reply, json_t *object);
void reply_free(Reply *reply);
