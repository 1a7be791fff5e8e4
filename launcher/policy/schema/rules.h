/* A loaded schema: a rule for each of its keywords. */
#pragma once

#include "base/regex.h"
#include "policy/schema/schema.h"

/* What a keyword's value has to be. */
typedef enum {
    TAKES_ANYTHING,
    TAKES_TEXT,
    TAKES_FLAG,
    TAKES_NUMBER,
    TAKES_DIVISOR,
    TAKES_COUNT,
    TAKES_LIST,
    TAKES_NAMES,
    TAKES_NAMED_NAMES,
    TAKES_TYPES,
    TAKES_PATTERN,
    TAKES_FORMAT,
    TAKES_ANCHOR,
    TAKES_REFERENCE,
    TAKES_SCHEMA,
    TAKES_SCHEMA_LIST,
    TAKES_NAMED_SCHEMAS,
    TAKES_PATTERNED_SCHEMAS,
} Takes;

/* The values that a keyword has a say on. It lets all others pass. */
typedef enum {
    ABOUT_ANY,
    ABOUT_SAME, /* any, by handing the very same value on to other schemas */
    ABOUT_NUMBER,
    ABOUT_STRING,
    ABOUT_ARRAY,
    ABOUT_OBJECT,
} About;

typedef struct Check Check;
typedef struct Rule Rule;

typedef struct {
    const char *name;
    Takes takes;
    About about;
    bool (*holds)(Check *check, const Rule *rule); /* NULL: an annotation, or part of another's */
} Keyword;

/* In the order in which they are tried. The last has no name. */
extern const Keyword KEYWORDS[];
/* In any letter case; or NULL. */
const Keyword *keyword_named(const char *name);

typedef struct {
    const char *name; /* NULL in a list, and where the keyword takes one schema */
    Regex pattern;
    Subschema *schema;
} Part;

struct Rule {
    const Keyword *keyword;
    int line;
    json_t *operand;
    LIST(Part) parts;
};

struct Subschema {
    int line;
    bool is_false;
    bool tracks_members; /* it has unevaluatedItems or unevaluatedProperties */
    LIST(Rule) rules;
    unsigned char visit; /* of the search for loops */
};

const Rule *subschema_rule(const Subschema *schema, const char *keyword);
const Subschema *rule_part(const Rule *rule, const char *name);
