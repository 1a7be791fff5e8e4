/* The statements that a session may run, kept so that one which differs only in its values needs no
 * parsing. */
#pragma once

#include "guard/connection/records.h"
#include "guard/sql/judgement.h"

/* A text, with what else decides its meaning. */
typedef struct {
    const char *text;
    Bytes types;          /* as a Parse message has them; or empty */
    bool is_prepared;     /* it is the PREPARE of what is to run */
    uint64_t prepared_in; /* the session's era; 0 for a new text */
} FormKey;

typedef struct {
    size_t start;
    size_t size;
} Stretch;
typedef LIST(Stretch) Stretches;

typedef struct {
    Objection objection;
    Stretches pieces; /* where the text has several statements, which are judged one by one */
    const char *replacement; /* what goes to the server instead; or NULL */
    Effects effects;
    bool is_query;
    bool depends_on_types; /* that the server has found for its parameters */
    uint64_t prepared_in;  /* for an EXECUTE */
    bool depends_on_path;
    Operation operation;
    const char *shown; /* without its values; NULL for an empty statement */
    Strings targets;
    RequestCounts *counts; /* NULL until it has been sent */
    unsigned turn;         /* of the guard's, in which those count */
} Form;

typedef struct Forms Forms;

/* NULL where there is none. `forms` may be NULL. */
Form *forms_find(const Forms *forms, FormKey key);
/* Returns the copy that is kept, or else `form`. With `tokens` it stands for any values too. */
Form *forms_keep(Forms **all, FormKey key, const Tokens *tokens, Form *form);
void forms_free(Forms **forms);
