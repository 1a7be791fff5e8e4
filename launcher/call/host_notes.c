#include "call/host_notes.h"

#include <fcntl.h>

#include "base/path.h"
#include "sandbox/ebpf/pins.h"
#include "state/folder.h"

/* It names the programs that did not load, and the boot. */
#define REFUSAL "no-ebpf"

/* The count of reports is final once the cgroup has gone. */
static bool clear_away(void *monitor, CallResources left, json_t *record)
{
    Error ignored;
    SCOPED(message_free)
    Message cgroup = {MESSAGE_CLEAR_ABANDONED, .texts = TEXTS(left.id, left.cgroup)};
    SCOPED(message_free)
    Message scratch = {MESSAGE_REMOVE_SCRATCH, .texts = TEXTS(left.id, left.private_folder)};
    if (!monitor_ask(monitor, &cgroup, &ignored))
        return false;
    if (*left.private_folder)
        monitor_ask(monitor, &scratch, &ignored);
    json_int_t refusals = (json_int_t)cgroup.unrecorded.refusals;
    json_int_t events = refusals + (json_int_t)cgroup.unrecorded.accesses;
    if (events)
        json_object_update_new(
            record, json_pack("{sI sI}", "events_dropped", events, "refusals_dropped", refusals));
    return true;
}

bool note_resources(Call *call, Error *error)
{
    Arena *arena = &call->result->arena;
    MonitorLink *monitor = call->sandbox.monitor;
    const Plan *plan = &call->plan;
    CallResources resources = {plan->id, plan->declared.name,
                               cgroup_named(&monitor->own.cgroups, arena, plan->id).path,
                               plan->layout == LAYOUT_SHARED ? plan->private_root : NULL};
    return (call->marker.id || marker_take(&call->marker, arena, &call->journal, call->state_folder,
                                           plan->id, (Cleaner){clear_away, monitor}, error)) &&
           marker_note(&call->marker, resources, error);
}

static const char *refusal_text(Arena *arena)
{
    return arena_format(arena, "%s %s\n", GENERATION, boot_id());
}

bool ebpf_was_refused(const Call *call)
{
    Arena *arena = &call->result->arena;
    char noted[128];
    return call->enforcer == ENFORCER_AUTO && monitor_is_apart(call->sandbox.monitor) &&
           read_kernel_file(AT_FDCWD, path_join(arena, call->state_folder, REFUSAL), noted,
                            sizeof noted) &&
           equal(noted, refusal_text(arena));
}

void note_ebpf_refusal(const Call *call)
{
    Arena *arena = &call->result->arena;
    const char *text = refusal_text(arena);
    SCOPED_FD int note = state_open_file(AT_FDCWD, path_join(arena, call->state_folder, REFUSAL),
                                         O_WRONLY | O_TRUNC);
    write_all(note, text, strlen(text));
}
