/* Prints JSON values for people. */
#pragma once

#include "base/value.h"

/* "label  value", where the object has something under `key`. */
void show_field(const json_t *object, const char *key);
void show_fields(json_t *object);
/* What plan_json() or plan_approval_terms() made. */
void show_plan(const json_t *plan);
