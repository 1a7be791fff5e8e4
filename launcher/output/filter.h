/* Holds JSON output to a view. */
#pragma once

#include "output/body.h"
#include "policy/manifest/data_rules.h"

typedef struct {
    const View *view;
    bool masks_fully;
    const char *mask_key;
    uint64_t most_bytes; /* that the caller will keep */
    json_t *removed;     /* both are for fields_note() */
    json_t *returned;
} Filter;

/* The body is not FORM_TEXT. What stays of it is the very bytes that the tool wrote, less space.
 * Returns how many there are in all. */
uint64_t filter_apply(const Filter *filter, Body *body);
