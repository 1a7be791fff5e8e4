/* From the options of `reach audit` to a filter. */
#pragma once

#include "audit/query/filter.h"
#include "cli/options.h"

bool options_read_filter(Filter *filter, Arena *arena, const Arguments *arguments, Error *error);
/* Leaves `ms` alone where the option is not given. */
bool option_time(const Arguments *arguments, const char *name, uint64_t *ms, Error *error);
/* Each item of each value, where commas may part them. */
Strings option_items(Arena *arena, const Arguments *arguments, const char *name);
