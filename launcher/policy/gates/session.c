/* A session that keeps being denied is stopped until someone has looked. */
#include <inttypes.h>

#include "policy/gates/gate.h"

bool gate_session(Admission *admission, Error *error)
{
    const SessionRules *rules = &admission->manifest->session;
    const char *id = admission->request->identity.session;
    if (!id)
        return true;
    admission_cite(admission, rules->denials.line);
    admission->session = session_load(admission->store, id, rules->idle_expiry.value);
    if (!caller_takes_session(admission, &admission->session))
        return fail(error, REASON_POLICY_DENIED,
                    "the session `%.200s` is another user's; choose another ID", id);
    return !rules->denials.value || admission->session.denials < rules->denials.value ||
           fail_at(error, REASON_CIRCUIT_OPEN, rules->denials.line,
                   "the session has reached its limit of denials in a row, %" PRIu64
                   "; stop, and ask for `reach session reset` or a new stage",
                   rules->denials.value);
}
