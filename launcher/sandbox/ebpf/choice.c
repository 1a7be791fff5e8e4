#include "sandbox/ebpf/choice.h"

#include "sandbox/ebpf/load.h"
#include "sandbox/host/privileges.h"

/* Pinned programs overrule an earlier refusal. */
static bool load_if_possible(Pins *pins, bool skips_load, bool *was_refused)
{
    Error ignored;
    if (!privileges_include(CAP_SYS_ADMIN))
        return false;
    if (skips_load)
        return pins_open(pins);
    bool is_loaded = ebpf_load(pins, false, &ignored);
    *was_refused = !is_loaded && !ebpf_ran_short();
    return is_loaded;
}

bool ebpf_choose(EbpfSlot *ebpf, Enforcer wanted, const Plan *plan, bool skips_load,
                 bool *was_refused, Error *error)
{
    if (wanted == ENFORCER_LANDLOCK)
        return true;
    bool is_loaded = wanted == ENFORCER_EBPF
                         ? ebpf_load(&ebpf->pins, false, error)
                         : load_if_possible(&ebpf->pins, skips_load, was_refused);
    if (is_loaded && slot_take(ebpf, plan, error))
        return true;
    slot_release(ebpf);
    return wanted == ENFORCER_AUTO;
}
