/* A tool that keeps failing is left alone for a while. Then one call tries it. */
#include <inttypes.h>

#include "policy/gates/gate.h"
#include "policy/gates/window.h"

bool gate_breaker(Admission *admission, Error *error)
{
    const Tool *tool = admission->tool;
    if (!tool->gates.breaker.line)
        return true;
    admission_cite(admission, tool->gates.breaker.line);
    Breaker breaker = admission->breaker = breaker_load(admission->store, tool->name.text);
    uint64_t cool_ms = breaker.opened_ms + tool->gates.breaker.cool_down.value;
    uint64_t now = store_now(admission->store);
    if (breaker.failures < tool->gates.breaker.failures.value || now >= cool_ms)
        return true;
    error_set(error, REASON_CIRCUIT_OPEN, tool->gates.breaker.line,
              "%s keeps failing (%" PRIu64 " in a row), and is cooling down", tool->name.text,
              breaker.failures);
    return retry_after(error, cool_ms - now);
}

bool is_breaker_trial(const Admission *admission)
{
    const BreakerRule *rule = &admission->tool->gates.breaker;
    return rule->line && admission->breaker.failures >= rule->failures.value;
}
