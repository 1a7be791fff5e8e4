/* What one statement would do, and whether the tool may. */
#pragma once

#include "guard/sql/catalogue.h"
#include "guard/sql/table_name.h"
#include "guard/sql/tokens.h"
#include "policy/plan/attempt.h"

#define SQLSTATE_REFUSED "42501"

typedef struct {
    RequestRules rules;
    Level level;
    bool has_side_effect;
    const char *owner;    /* of the rules: "the data source shop" */
    int row_limit_line;   /* of `max_rows_changed`; or 0 */
    bool is_learning;     /* users' functions and settings pass, and are noted */
    bool is_portable;     /* the dialect is not known */
    Catalogue *catalogue; /* NULL where there is no server, and names are taken as they stand */
    /* The text of the PREPARE that has made that statement, and the session's era then; or NULL. */
    const char *(*prepared)(const void *session, const char *name, uint64_t *era);
    const void *session;
} SqlTerms;

/* Why a statement does not go to the server. Only one with a hint is a violation: the others are
 * mistakes that the server would have answered in the same way. */
typedef struct {
    const char *sqlstate; /* NULL where it does go */
    const char *message;
    const char *hint;
    Operation operation;
    const char *object; /* the end of its target: public.orders */
    int line;
    int position;
    bool is_about_table;
    const char *statement; /* without its values; the session adds it */
} Objection;

typedef enum {
    CHANGE_NONE,
    CHANGE_COUNTED,  /* the server's answer says how many rows */
    CHANGE_MEASURED, /* it does not, as for one inside a WITH or a function */
} Change;

typedef enum {
    STEP_OTHER,
    STEP_BEGIN,
    STEP_END,
    STEP_SAVEPOINT, /* this and the rest are about `name` */
    STEP_RELEASE,
    STEP_ROLLBACK_TO,
    STEP_PREPARE,
    STEP_DEALLOCATE,
    STEP_DECLARE,
    STEP_FETCH,
} Step;

/* What the session has to know as the statement runs. It holds no pointer into the judgement. */
typedef struct {
    Change change;
    unsigned needs; /* NEEDS_ADMIN and so on */
    bool copies_in;
    bool may_commit;     /* a procedure can, outside a transaction */
    bool changes_schema; /* and thereby what names mean */
    Step step;
    char name[64];
} Effects;

/* A function that the tool may not call, and that only the server can say whether it does. */
typedef struct {
    uint32_t mark; /* the OID that would be in the server's own reading */
    Objection objection;
    bool is_operator;
} Suspect;

typedef struct {
    Objection objection;
    Operation operation;
    Strings objects; /* what it changes comes first */
    LIST(TableName) tables;
    Effects effects;
    /* The server plans it when it is bound. It reads the names of any other only as that runs. */
    bool is_query;
    bool asks_to_write;   /* a BEGIN READ WRITE, which has to go on as READ ONLY */
    bool depends_on_path; /* a name in it may mean another thing under another search path */
    bool depends_on_values;
    bool depends_on_session;
    uint64_t prepared_in; /* the era of the statement that an EXECUTE runs */
    LIST(Suspect) suspects;
    const char *question;      /* the query that the server has to read, where there are suspects */
    bool is_question_prepared; /* it is what follows the name in a PREPARE */
} Judgement;
