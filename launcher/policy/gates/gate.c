#include "policy/gates/gate.h"

#include "policy/gates/ledger.h"

/* clang-format off */
#define GATE(name) {#name, gate_##name}
/* clang-format on */

typedef struct {
    const char *name;
    Gate *passes;
} NamedGate;

/* The token says whose call it is, and an open circuit answers for all that follows. */
static const NamedGate SCREENING[] = {
    GATE(arguments), GATE(redaction),  GATE(token),      GATE(caller),
    GATE(session),   GATE(registered), GATE(defaults),   GATE(environment),
    GATE(agent),     GATE(stage),      GATE(delegation), GATE(operation),
    GATE(schema),    GATE(values),     GATE(spelling),   GATE(consent),
};

/* The token, the session and its stage are read again, now that nobody else can count. */
static const NamedGate COUNTING[] = {
    GATE(token),  GATE(session),   {"stage", gate_same_stage},
    GATE(budget), GATE(identical), GATE(rate),
    GATE(quota),  GATE(history),   GATE(repeat),
};

/* A replay runs nothing, and so has no need of these. */
static const NamedGate RUNNING[] = {GATE(breaker), GATE(lock), GATE(approval), GATE(cache)};

static const NamedGate TRYING[] = {GATE(arguments), GATE(redaction), GATE(registered),
                                   GATE(defaults),  GATE(operation), GATE(schema),
                                   GATE(values)};

static const NamedGate OFFERING[] = {GATE(environment), GATE(agent), GATE(stage), GATE(delegation),
                                     GATE(consent)};

static const NamedGate IDENTIFYING[] = {GATE(token), GATE(caller), GATE(session)};

/* What a gate made of a failed database counts for nothing. */
static bool pass(const NamedGate *gates, size_t count, Admission *admission, Error *error)
{
    for (size_t i = 0; i < count; i++) {
        admission->gate = gates[i].name;
        bool has_passed = gates[i].passes(admission, error);
        if (!store_works(admission->store, error) || !has_passed) {
            admission->refused_by = gates[i].name;
            return false;
        }
    }
    return true;
}

bool gates_screen(Admission *admission, Error *error)
{
    const Manifest *manifest = admission->manifest;
    admission->store->project = digest_number(manifest->project.text ?: manifest->home);
    if (admission->request->is_trial)
        return pass(TRYING, COUNT(TRYING), admission, error);
    bool has_passed = pass(SCREENING, COUNT(SCREENING), admission, error);
    store_begin(admission->store, STORE_READS);
    return has_passed;
}

bool gates_admit(Admission *admission, Error *error)
{
    bool only_checks = admission->request->only_checks;
    if (admission->request->is_trial) {
        admission->mask_key = ""; /* nobody gets its output */
        return true;
    }
    admission->gate = "history";
    gate_history(admission, error); /* a first look, since a consent decides the ledger's mode */
    store_begin(admission->store, only_checks ? STORE_READS : ledger_mode(admission));
    bool has_passed = pass(COUNTING, COUNT(COUNTING), admission, error) &&
                      (admission->answered || pass(RUNNING, COUNT(RUNNING), admission, error));
    if (has_passed && !only_checks)
        has_passed = ledger_charge(admission, error);
    if (!has_passed)
        locks_release(&admission->locks);
    store_close(admission->store); /* no process of the call inherits it */
    return has_passed;
}

static bool is_offered(const Admission *admission, Offer *offer, Error *error)
{
    SCOPED(arena_free) Arena arena = {0};
    Admission trial = {&arena,
                       admission->manifest,
                       admission->request,
                       admission->store,
                       .chain = admission->chain,
                       .session = admission->session,
                       .tool = offer->tool};
    bool has_passed = pass(OFFERING, COUNT(OFFERING), &trial, error);
    offer->needs_approval = trial.consents.count;
    return has_passed;
}

Offers gates_offer(const Admission *admission, Error *refusal)
{
    Offers offers = {0};
    for_each(tool, admission->manifest->tools) {
        Offer offer = {tool};
        if (is_offered(admission, &offer, refusal))
            list_add(admission->arena, &offers, offer);
    }
    return offers;
}

/* A session whose circuit is open still has its tools. */
bool gates_identify(Admission *admission, Error *error)
{
    return pass(IDENTIFYING, COUNT(IDENTIFYING), admission, error) ||
           error->reason == REASON_CIRCUIT_OPEN;
}
