/* The part of the manifest that says what goes back to the agent, what is never run twice, and what
 * stays secret. A record starts with its line. */
#pragma once

#include "policy/yaml/settings.h"

enum {
    LONGEST_FIELD = 256 /* bytes of a path such as customer.phone */
};

/* Weakest first. */
typedef enum {
    MASK_NONE,
    MASK_MIDDLE,
    MASK_HASH,
    MASK_FULL,
} MaskKind;

typedef struct {
    Text field;
    Choice kind;
} Mask;
typedef LIST(Mask) Masks;

/* What may be seen of each row. */
typedef struct {
    Texts fields; /* left out: all */
    Masks masks;
} View;

typedef struct {
    int line;
    const char *name;
    Text file;
    Text variable;
    Texts command;
    bool is_guards; /* a data source's, which the tool never gets */
} Secret;
typedef LIST(Secret) Secrets;

typedef struct {
    int line;
    Amount times;
    Choices on_exit;
} RetryRule;

typedef enum {
    THEN_MASK,
    THEN_APPROVE,
} Consequence;

typedef struct {
    int line;
    Amount tools;
    Amount within; /* left out: the whole session */
    Choice then;
} SequenceRule;

/* The line of its first rule; 0 where it lets everything through. */
static inline int view_line(const View *view)
{
    return view->fields.line ?: view->masks.count ? view->masks.items[0].field.line : 0;
}

/* Whether the path `field` is `outer` or lies beneath it. views.c */
bool field_within(const char *field, const char *outer);
/* Whether the names of `masked` are among those of the path `field`, in a row and at any depth. */
bool field_has_caseless(const char *field, const char *masked);
