/* A token made from a token can only narrow it. */
#pragma once

#include "policy/gates/admission.h"

/* `token` holds what was asked for, where 0 is not asked. This gives it its times, and whatever
 * limits of the parents it left out. Fails with policy_denied where it asks for more than they
 * have. `parents` may be empty. */
bool narrow_token(Store *store, Token *token, uint64_t lifetime_ms, Chain parents, Error *error);
/* The same for the arguments of reach_delegate, with the caller as the issuer. */
bool narrow_own_rights(const Admission *admission, Token *token, uint64_t lifetime_ms,
                       Error *error);
