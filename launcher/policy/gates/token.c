/* A token has to be alive, and makes the call one of its issuer's session. */
#include "policy/gates/gate.h"

bool gate_token(Admission *admission, Error *error)
{
    Request *request = admission->request;
    if (!request->token)
        return true;
    admission->chain = token_by_secret(admission->store, request->token);
    const json_t *scope = admission->chain.count ? admission->chain.items[0].scope : NULL;
    for (size_t i = 0; i < BINDING_NAME_COUNT; i++) {
        const char *key = IDENTITY_NAMES[i].key;
        const char *bound = row_text(scope, key);
        const char **claimed = identity_name(&request->identity, i);
        /* A sub-agent may have a name of its own. Its issuer's rules hold all the same. */
        if (bound && *claimed && !equal(bound, *claimed) && !equal(key, "agent"))
            return fail(error, REASON_TOKEN_INVALID,
                        "the token is for another %s than `%.200s`; leave --%s out", key, *claimed,
                        key);
        *claimed = *claimed ?: bound;
    }
    return token_holds(admission->store, admission->chain, error);
}
