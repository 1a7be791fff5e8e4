/* The entries of a source's lists for HTTP: a method or *, and a path in which * stands for any
 * text within one segment, and ** for any number of segments. */
#pragma once

#include <string.h>

#include "base/loose_path.h"
#include "base/url_path.h"
#include "policy/manifest/decoder.h"

TextCheck check_request_pattern, check_path_pattern;

/* An entry for GET covers HEAD too. */
bool entry_names_method(const char *entry, const char *method);
/* Also for an entry that is a path alone. */
static inline const char *entry_path(const char *entry)
{
    const char *space = strchr(entry, ' ');
    return space ? space + strspn(space, " ") : entry;
}

/* For what allows: whether the path, in its normal form, is spelled as the pattern has it. */
bool path_pattern_names(const char *pattern, const char *normal);
/* For what denies: whether any server might take the path for one that the pattern names. */
bool path_pattern_may_name(const char *pattern, const LoosePath *path);
