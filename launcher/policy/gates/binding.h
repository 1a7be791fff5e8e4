/* What an approval is for. */
#pragma once

#include "policy/gates/admission.h"

/* The same for equal values. */
const char *binding_digest(Arena *arena, const json_t *value);
/* One that is not queued yet: the request that a person would see, and the digest that binds it. */
Approval binding_of_call(const Admission *admission);
/* The same for anything else. It takes `terms`, which are bound, and `notes`, which are only shown.
 * `unshown` is only bound, and may be NULL. */
Approval binding_of(Store *store, Caller caller, json_t *terms, json_t *notes,
                    const json_t *unshown);
/* For two whose digests differ: the first term that does. */
const char *binding_difference(const Approval *a, const Approval *b);
/* Whether it is this caller that has asked for it. */
bool binding_is_callers(const Admission *admission, const Approval *approval);
