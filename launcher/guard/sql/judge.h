/* One walk over a statement's tree, and what its parts share. For sql/ alone. */
#pragma once

#include "guard/sql/judgement.h"
#include "policy/plan/requests.h"

/* A column that the tool may not use. It may pass through a subquery or a view, as long as nothing
 * looks at it and it does not come out. */
typedef struct {
    const char *name; /* NULL where only the server knows it */
    const Objection *denial;
    bool is_pattern; /* the name is an entry's of `deny_columns`, for want of a catalogue */
} Column;

typedef struct {
    LIST(Column) list;
    bool is_open;    /* there may be more, at any place */
    bool is_pending; /* the catalogue has yet to say */
} Columns;

/* What FROM or WITH has given a name. */
typedef struct {
    const char *name; /* NULL where only the server knows it */
    Columns columns;
    const char *spelling; /* in the text, of a WITH query's name */
} Item;

typedef struct Scope {
    struct Scope *outer;
    LIST(Item) items;
    LIST(Item) queries; /* of WITH */
    Columns star;
    bool is_whole; /* all of that can be seen from here on */
} Scope;

/* A view whose definition is being walked, or has been. */
typedef struct {
    const json_t *relation;
    Columns columns;
    bool reaches_catalogue;
} SqlView;

/* Bounds the time and the stack that one statement can take, with all its views. */
typedef struct {
    int64_t steps;
    const char *stack;
} Budget;

#define budget_begin() ((Budget){50000000, __builtin_frame_address(0)})

typedef struct Judge {
    Arena *arena;
    const SqlTerms *terms;
    Judgement *judgement;
    /* These lead back to the top, so that no part has to know of the others. */
    void (*walk)(struct Judge *judge, const ProtobufCMessage *message);
    Columns (*walk_query)(struct Judge *judge, const SqlNode *query);
    Budget *budget;

    const Tokens *tokens;
    const char *text;    /* that the tree's locations are in */
    const SqlNode *root; /* the statement whose rows the server's answer counts */
    Scope *scope;
    const json_t *view; /* the outermost that this is inside; or NULL */
    const json_t *uses; /* of the innermost */
    LIST(SqlView *) views;
    const SqlNode *query; /* the one that the server can be asked to read */
    bool is_in_query;
    bool is_prepared;       /* and then `text` is its PREPARE */
    Strings signs;          /* its operators, and :: for a cast */
    bool makes_json;        /* of any value, and so by a cast that the server does not show */
    bool evaluates;         /* any expression */
    bool evaluates_unseen;  /* one outside `query` */
    bool compares_unseen;   /* and that may use an operator */
    bool reaches_catalogue; /* the view does, or one within it */
    bool is_only_explained;
    bool is_only_planned; /* so, or to be prepared */
} Judge;

typedef void NodeRule(Judge *judge, const void *node);

static inline void walk_node(Judge *judge, const SqlNode *node)
{
    judge->walk(judge, (const ProtobufCMessage *)node);
}

static inline void walk_nodes(Judge *judge, SqlNodes nodes)
{
    for_each(node, nodes)
        walk_node(judge, *node);
}

/* Each message that this one holds. */
void walk_children(Judge *judge, const void *node);

/* Each is false, and has refused the statement, once the budget is used up. */
bool spend(Judge *judge, size_t steps);
bool may_go_deeper(Judge *judge);

/* The first stands, but a violation beats a mistake. */
void object_to(Judge *judge, const Objection *objection);
/* For what the server would refuse too. */
void note_mistake(Judge *judge, const char *sqlstate, int location, const char *format, ...)
    PRINTF(4);
/* For what no key of the manifest allows. `instead` says what the tool can do. */
void refuse_outright(Judge *judge, Operation operation, const char *object, const char *instead);
/* Whether the tool has the level. `deed` is what it tries: "change the table orders". */
bool require_level(Judge *judge, Level level, const char *object, const char *deed);
/* Adds it to what the statement is recorded with. */
void note_object(Judge *judge, Operation operation, const char *object);

/* Whether no list or limit is in the way of code that the guard cannot see into. */
bool may_run_any_code(const Judge *judge);
/* list_names(), which asks for the search path only where it matters. */
const Text *list_covers(Judge *judge, Texts allowed, const char *schema, const char *name);
