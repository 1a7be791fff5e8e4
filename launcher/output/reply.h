/* What goes back to the agent, of all that a tool has printed. */
#pragma once

#include <sodium/crypto_hash_sha256.h>

#include "output/body.h"
#include "policy/yaml/settings.h"
#include "state/repeats.h"

/* What has gone back while the tool ran, ahead of the bodies. */
typedef struct {
    bool has_begun;
    bool is_mid_line; /* so that the next line of text is no new row */
    uint64_t rows;
    uint64_t output_bytes;
    uint64_t error_bytes;
    uint64_t token_sixths;
    crypto_hash_sha256_state digest; /* of the output */
    Buffer backlogs[2];              /* what of each stream has yet to be written */
    int failure;                     /* errno, where the output could not be */
} Sent;

typedef struct {
    bool is_gathered;       /* else the bodies are empty */
    bool is_chunk;          /* the tool still runs */
    bool is_one_of_several; /* so that one JSON value is a line of JSON Lines */
    Sent sent;
    Body output;
    Body errors;
    /* Of an MCP server's result, besides its text. Each is one JSON value, or empty. */
    Body structured;
    Body attachments;     /* a list of its other blocks, such as images */
    const char *left_out; /* why those have gone; or NULL */
    bool is_truncated;
    bool lacks_rows;     /* the output is cut, and not only the errors */
    Text cut_by;         /* the last limit that has cut either */
    bool is_partial;     /* there was more than could be gathered, and so than the totals say */
    uint64_t total_rows; /* of the output, once filtered */
    uint64_t total_bytes;
    uint64_t doubts; /* as in a Scrub */
    json_t *removed; /* both are for fields_note(), or NULL */
    json_t *returned;
    json_t *withheld; /* for the audit alone, or NULL */
} Reply;

/* Empties the body, and keeps its start under `key` for the audit. */
void reply_withhold(Reply *reply, Body *body, const char *key);

static inline size_t reply_extra_bytes(const Reply *reply)
{
    return reply->structured.text.size + reply->attachments.text.size;
}

/* Those of the output's body that have not begun in what was sent. */
uint64_t reply_new_rows(const Reply *reply);
/* Adds the bodies to `sent`. */
void reply_count_as_sent(Reply *reply);

/* It borrows the bodies. */
StoredResult reply_keep(const Reply *reply, Store *store);
void reply_restore(Reply *reply, const StoredResult *kept);

/* What the caller and the journal both get. */
void reply_add_counts(const Reply *reply, json_t *object);
/* What only the journal gets. */
void reply_add_evidence(const Reply *reply, json_t *object);
void reply_free(Reply *reply);
