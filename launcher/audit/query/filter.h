/* Which calls a query is about. The index only proposes calls by their words; this decides. */
#pragma once

#include "base/text.h"
#include "policy/manifest/conditions.h"

typedef struct {
    CallRule condition;
    uint64_t since_ms;
    uint64_t until_ms;     /* which is itself left out; 0 for no end */
    const char *id_prefix; /* or NULL */
    Strings values;        /* each stands, as whole words, in an argument or the command */
    json_t *arguments;     /* members that the call's have to have; or NULL */
    uint64_t newest;       /* only so many; 0 for all */
} Filter;

bool filter_passes(const Filter *filter, const json_t *call);

/* What the index finds an ended call by. */
void words_of_call(const json_t *call, Buffer *words);
/* An FTS5 query for words that each such call which passes has. It may be empty. */
void words_of_filter(const Filter *filter, Buffer *query);
