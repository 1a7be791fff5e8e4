/* Holds JSON output to a view. */
#pragma once

#include "manifest/data_rules.h"
#include "output/body.h"

typedef struct {
    const View *view;
    bool masks_fully;
    const char *mask_key;
    json_t *removed; /* both are for fields_note() */
    json_t *returned;
} Filter;

/* The body is not FORM_TEXT. What stays of it is the very bytes that the tool wrote, less space. */
void filter_apply(const Filter *filter, Body *body);
