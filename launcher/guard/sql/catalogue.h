/* What one session's server has said of the names in its statements. Judging never waits: it notes
 * what it lacks, and is done again once the server has been asked. */
#pragma once

#include "base/text.h"

enum {
    FIRST_USER_OID = 16384
};

/* For a query of the guard's own. What it sets lasts to the end of the transaction. */
#define SET(name, value) "pg_catalog.set_config('" name "', " value ", true)"
#define GET(name) "pg_catalog.current_setting('" name "')"

/* What the answer is, for a name that exists. A function is {oid, schema, name, is_builtin,
 * is_of_extension, volatility, least, most, takes_row}. */
typedef enum {
    /* {schema, name, kind, is_own, is_part, namesakes, columns, has_more} */
    ASK_RELATION,
    /* The same with {derived, relatives, definition, uses, holds_secret}, which take a new session
     * twice as long to plan. */
    ASK_RELATION_IN_FULL,
    ASK_DEPENDANTS, /* whether more than keys and its own parts are made from that relation */
    ASK_FUNCTIONS,  /* those of that name in any schema */
    ASK_TYPE,       /* the functions that its domains' checks call. The name may be # and an OID */
    ASK_ROW_CAST,   /* true for a type that a whole row may be cast to */
    ASK_OPERATORS,  /* each function behind a user's operator or cast, with {mark, sign, gives_json}
                     */
    ASK_FIRST_SCHEMA, /* in which a relation is made, if its name has none */
    ASK_USUAL_PATH,   /* the schemas of the search path that the account has by itself */
    ASK_KINDS,
} Ask;

typedef struct {
    json_t *known;
    json_t *wanted[ASK_KINDS]; /* each maps a key to [schema, name] */
} Catalogue;

/* NULL where that has yet to be asked, and JSON's null where there is no such thing. */
const json_t *catalogue_find(Catalogue *catalogue, Ask kind, const char *schema, const char *name);
bool catalogue_lacks(const Catalogue *catalogue);
void catalogue_free(Catalogue *catalogue);

/* The query that answers for one of `wanted`. It takes that and gives an object with the same keys,
 * both as JSON in UTF-8 bytes. It has to run between the next two. */
const char *catalogue_query(Arena *arena, Ask kind, bool has_own_path);
extern const char CATALOGUE_BEGIN[], CATALOGUE_END[];
/* Gives {path, standard_conforming_strings, client_encoding, transaction_read_only}, in the same
 * way. It may run at any time. */
extern const char SESSION_QUERY[];
/* Gives the number of rows that this session has changed, or null where the server counts none or a
 * foreign table is being changed. */
extern const char CHANGES_QUERY[];
