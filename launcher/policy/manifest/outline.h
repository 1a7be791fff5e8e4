/* The table of keys as a JSON Schema, for editors. It gives shapes; `reach check` judges more. */
#pragma once

#include <jansson.h>

/* The caller frees it. */
json_t *manifest_outline(void);
