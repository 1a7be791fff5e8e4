/* What a caller may ask to be granted for its session. */
#pragma once

#include "policy/gates/extension.h"

/* "the tools a, b and the sources c"; NULL where there is nothing. */
const char *access_on_offer(const Admission *admission);
/* Whether the caller lacks the tool, and a grant would let it call that. */
bool access_would_help(const Admission *admission, const Tool *tool);

/* From the arguments of reach_request_access. Refuses what no grant could give this caller.
 * `has_it` says that there is nothing to grant. */
bool access_read_request(const Admission *admission, Extension *extension, bool *has_it,
                         Error *error);
