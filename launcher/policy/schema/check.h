/* The check of one value against one schema. For schema/ alone. */
#pragma once

#include "base/value.h"
#include "policy/schema/rules.h"

/* What all the checks of one instance share. */
typedef struct {
    int64_t work; /* below zero, no verdict counts */
    unsigned depth;
    const Piece *piece; /* NULL for a call's arguments */
    Texts redacted;
} Budget;

struct Check {
    Budget *budget;
    Error *fault; /* NULL where only the verdict is wanted */
    const Subschema *schema;
    const json_t *value;
    bool *evaluated; /* a flag for each member, where some schema will ask; else NULL */

    const Check *parent; /* that of the list or object which holds the value; NULL for the whole */
    const char *name;    /* there; NULL in a list */
    size_t index;
    bool is_of_name; /* the value is the member's name itself */
};

/* Tries the same value against another schema. A quiet check leaves the fault alone. */
bool check_also(const Check *check, const Subschema *schema);
bool check_quietly(const Check *check, const Subschema *schema);
/* The check of one member, yet to be run. `value` may be NULL, to name a member that is missing. */
Check check_member(const Check *check, const char *name, size_t index, const json_t *value);
/* Sets the fault to "the argument `x` " and the rest, and is false. */
bool check_fail(const Check *check, int line, const char *format, ...) PRINTF(3);

typedef bool Test(Check *check, const Rule *rule);

/* values.c */
Test has_type, is_const, is_in_enum, is_multiple, is_within_bound, has_size, has_pattern,
    has_format, has_unique_items, has_required, has_dependents;
/* parts.c */
Test fits_all, fits_any, fits_one, fits_not, fits_condition, fits_dependent_schemas,
    prefix_items_fit, items_fit, has_contained, names_fit, members_fit, rest_fits;
