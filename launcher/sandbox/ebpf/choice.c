#include "sandbox/ebpf/choice.h"

#include <fcntl.h>

#include "base/clock.h"
#include "base/path.h"
#include "base/text.h"
#include "sandbox/ebpf/load.h"
#include "sandbox/setup/privileges.h"

/* In the state folder. It names the boot and the programs that did not load. */
#define REFUSAL "no-ebpf"

/* Asking the kernel takes many launches' time, so its "no" is kept. Pinned programs overrule it. */
static bool load_unless_refused(Pins *pins, Arena *arena, const char *state_folder)
{
    Error ignored;
    if (!privileges_include(CAP_SYS_ADMIN))
        return false;
    if (pins_open(pins))
        return true;
    const char *path = path_join(arena, state_folder, REFUSAL);
    const char *boot = arena_format(arena, "%s %s", GENERATION, boot_id());
    char refused[128];
    if (read_kernel_file(AT_FDCWD, path, refused, sizeof refused) && equal(refused, boot))
        return false;
    if (ebpf_load(pins, false, &ignored))
        return true;
    if (ebpf_ran_short())
        return false;
    SCOPED_FD int note =
        open(path, O_WRONLY | O_CREAT | O_TRUNC | O_NOFOLLOW | O_CLOEXEC, S_IRUSR | S_IWUSR);
    write_all(note, boot, strlen(boot));
    return false;
}

bool ebpf_choose(EbpfSlot *ebpf, Enforcer wanted, const Plan *plan, const char *state_folder,
                 Error *error)
{
    SCOPED(arena_free) Arena arena = {0};
    if (wanted == ENFORCER_LANDLOCK)
        return true;
    bool is_loaded = wanted == ENFORCER_EBPF
                         ? ebpf_load(&ebpf->pins, false, error)
                         : load_unless_refused(&ebpf->pins, &arena, state_folder);
    if (is_loaded && slot_take(ebpf, plan, error))
        return true;
    slot_release(ebpf, true);
    return wanted == ENFORCER_AUTO;
}
