/* Which enforcer a call gets. */
#pragma once

#include "sandbox/ebpf/slots.h"

/* Leaves `ebpf` with a slot where the call is to run on that. Under `auto`, a call that cannot
 * gets none and no error, since Landlock holds the same promises. */
bool ebpf_choose(EbpfSlot *ebpf, Enforcer wanted, const Plan *plan, bool skips_load,
                 bool *was_refused, Error *error);
