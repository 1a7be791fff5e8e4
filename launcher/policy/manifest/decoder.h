/* What a key of the manifest is, and how its value gets into the model. */
#pragma once

#include "policy/manifest/model.h"
#include "policy/manifest/words.h"
#include "policy/yaml/tree.h"

typedef enum {
    SECTION_TOP,
    SECTION_REACH,
    SECTION_SOURCE,
    SECTION_SERVER,
    SECTION_TOOL,
    SECTION_SANDBOX,
    SECTION_LIMITS,
    SECTION_AUDIT,
    SECTION_ACTION,
    SECTION_BREAKER,
    SECTION_SESSION,
    SECTION_SESSION_QUOTA,
    SECTION_AGENT,
    SECTION_AGENT_RULE,
    SECTION_WHEN,
    SECTION_QUOTA,
    SECTION_STAGE,
    SECTION_TOOL_ACCESS,
    SECTION_INFO_ACCESS,
    SECTION_EXTENSIONS,
    SECTION_BUILTINS,
    SECTION_RISK,
    SECTION_RISK_RULE,
    SECTION_APPROVALS,
    SECTION_RETRY,
    SECTION_SECRET,
    SECTION_SEQUENCE_RULE,
    SECTION_SCAN,
    SECTION_ACCEPTANCE,
    SECTION_SELECTION,
    SECTION_WEIGHTS,
    SECTION_CONDITION,
} Section;

typedef struct Key Key;
typedef struct KeyTable KeyTable;

/* One value on its way into the model. */
typedef struct {
    Manifest *manifest;
    const Key *key;
    const Node *node;
    int line;              /* of the key, or of the item in a list */
    const KeyTable *table; /* for the keys inside it */
} Value;

/* Stores the value in `field`, or adds a problem. */
typedef void Decoder(Value value, void *field);
/* Says what is wrong with a text, or returns NULL. */
typedef const char *TextCheck(const char *text);

struct Key {
    Section section;
    const char *name;
    Decoder *decode;
    size_t offset; /* of its field, in the struct that its section fills */
    const char *other_spelling;
    union {
        const Word *words;
        TextCheck *check;
        Section inner;
        Unit unit;
    };
    bool is_list; /* `decode` gets each of its items */
    bool is_own;  /* a tool's, with no bearing on a call of another tool */
};

typedef struct {
    const char *place;     /* for a message: "under `sandbox`" */
    size_t record_size;    /* where it is a record, which starts with its line; else 0 */
    const char *first_key; /* where such records come in a list */
} SectionInfo;

struct KeyTable {
    const Key *keys;
    size_t count;
    const SectionInfo *sections;
};
