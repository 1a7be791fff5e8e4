/* What a launcher notes of the host in the state folder: what its call has there, in case it is
 * killed, and that the kernel has refused the LSM programs. */
#pragma once

#include "call/context.h"

/* Before the sandbox is launched. The first time, it clears up after each killed launcher. */
bool note_resources(Call *call, Error *error);

/* Asking the kernel takes many launches' time, so its "no" is kept until the next boot. */
bool ebpf_was_refused(const Call *call);
void note_ebpf_refusal(const Call *call);
