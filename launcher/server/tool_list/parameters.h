/* A tool's arguments as a model's API takes them: one object, with a property for each. */
#pragma once

#include "server/tool_list/plain_schema.h"

/* Adds the tool's `description` to `definition`, and its schema under `key`. The rules that cannot
 * stand in that schema follow the description, and the gates hold a call to them all the same. */
void parameters_add(json_t *definition, const char *key, const Tool *tool, Dialect dialect);
/* Whether it has 1 to 64 characters, each an ASCII letter, a digit or one of `others`. */
bool is_api_name(const char *name, const char *others);
