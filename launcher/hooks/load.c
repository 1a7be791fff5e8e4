#include "hooks/load.h"

#include <bpf/bpf.h>
#include <fcntl.h>
#include <sys/socket.h>
#include <sys/stat.h>
#include <sys/syscall.h>

#include "bpf/slot.h"
#include "hooks/generations.h"
#include "hooks/needs.h"
#include "host/privileges.h"
#include "plan/syscalls.h"

#include <enforcer.skeleton.h>
#include <proof.skeleton.h>

#define STAGE "loading"

_Static_assert(PROOF_ERRNO == EHWPOISON, "the proof is an error that no open gives");
_Static_assert(sizeof(((struct enforcer *)0)->links) == LINK_COUNT * sizeof(void *),
               "each program is pinned");

static void release_proof(struct proof **proof)
{
    proof__destroy(*proof);
}

static void release_enforcer(struct enforcer **enforcer)
{
    enforcer__destroy(*enforcer);
}

static int pass_log_on(enum libbpf_print_level level, const char *format, va_list arguments)
    __attribute__((format(printf, 2, 0)));
static int pass_log_on(enum libbpf_print_level level, const char *format, va_list arguments)
{
    return level == LIBBPF_WARN ? vfprintf(stderr, format, arguments) : 0;
}

bool hooks_ran_short(void)
{
    return errno == EMFILE || errno == ENFILE || errno == ENOMEM;
}

static bool refused(const char *deed, Error *error)
{
    if (hooks_ran_short())
        return fail(error, REASON_PROTECTION_UNAVAILABLE,
                    "cannot %s: %m; loading takes 256 descriptors and 50 MB, so raise the limits",
                    deed);
    return fail(
        error, REASON_PROTECTION_UNAVAILABLE,
        "the kernel refused to %s: %m; the ebpf enforcer needs Linux 6.1 or later (6.4 on AArch64) "
        "with CONFIG_BPF_LSM and CONFIG_SECURITY_PATH, and no lockdown or container that forbids "
        "it; `reach bpf load --verbose` shows more",
        deed);
}

static bool prove(struct proof *proof, Error *error)
{
    if (proof__attach(proof) < 0)
        return refused("attach an LSM program", error);
    SCOPED_FD int fd = socket(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, PROOF_PROTOCOL);
    bool has_run = fd < 0 && errno == PROOF_ERRNO;
    proof__detach(proof);
    return has_run || fail(error, REASON_PROTECTION_UNAVAILABLE,
                           "the ebpf enforcer lacks lsm=bpf (" LSM_REMEDY ")");
}

static __u8 traits_of(Action action)
{
    static const bool CHANGES_PATH[ACTION_COUNT] = {
        [ACTION_MKDIR] = true,    [ACTION_MKNOD] = true,  [ACTION_SYMLINK] = true,
        [ACTION_LINK] = true,     [ACTION_RENAME] = true, [ACTION_REMOVE] = true,
        [ACTION_TRUNCATE] = true, [ACTION_BIND] = true,
    };
    return (action_is_hooked(action) ? SYSCALL_NEEDS_GRANT : 0) |
           (CHANGES_PATH[action] ? SYSCALL_CHANGES_PATH : 0);
}

static SyscallNumbers syscall_numbers(void)
{
    SyscallNumbers numbers = {-1, SYS_openat, SYS_ftruncate, SYS_kill, SYS_truncate, SYS_connect};
#ifdef SYS_open
    numbers.open = SYS_open;
#endif
    for (const Syscall *call = SYSCALLS; call < SYSCALLS + SYSCALL_COUNT; call++)
        numbers.traits[call->number] = traits_of(call->action);
    return numbers;
}

/* One batch, since each update of a map of maps waits for RCU. */
static bool pin_rings(Arena *arena, int stage, const struct enforcer *enforcer)
{
    __u32 indexes[SLOT_COUNT];
    int rings[SLOT_COUNT];
    __u32 count = 0;
    bool is_done = true;
    for (; count < SLOT_COUNT && is_done; count++) {
        indexes[count] = count;
        rings[count] = bpf_map_create(BPF_MAP_TYPE_RINGBUF, "reach_ring", 0, 0, RING_BYTES, NULL);
        is_done = rings[count] >= 0 &&
                  mkdirat(stage, arena_format(arena, "%u", count), S_IRWXU) == 0 &&
                  pins_put(stage, arena_format(arena, "%u/ring", count), rings[count]);
    }
    is_done = is_done && bpf_map_update_batch(bpf_map__fd(enforcer->maps.rings), indexes, rings,
                                              &(__u32){count}, NULL) == 0;
    while (count)
        close_fd(&rings[--count]);
    return is_done;
}

static bool pin_all(int stage, const struct enforcer *enforcer)
{
    SCOPED(arena_free) Arena arena = {0};
    for (int i = 0; i < LINK_COUNT; i++)
        if (!pins_put(stage, pins_link_name(&arena, i),
                      bpf_link__fd(*enforcer->skeleton->progs[i].link)))
            return false;
    return pins_put(stage, "calls", bpf_map__fd(enforcer->maps.calls)) &&
           pins_put(stage, "slots", bpf_map__fd(enforcer->maps.slots)) &&
           pin_rings(&arena, stage, enforcer);
}

/* A generation gets its name only once it is whole. */
static bool install(int top, Error *error)
{
    SCOPED(release_enforcer) struct enforcer *enforcer = enforcer__open();
    if (!enforcer)
        return refused("make room for the LSM programs", error);
    __u32 desks = bpf_map__max_entries(enforcer->maps.desks) + (__u32)libbpf_num_possible_cpus();
    enforcer->rodata->DESKS_LOADED = desks;
    enforcer->rodata->SYSCALL_NUMBERS = syscall_numbers();
    if (bpf_map__set_max_entries(enforcer->maps.desks, desks) < 0 || enforcer__load(enforcer) < 0)
        return refused("load the LSM programs", error);
    if (enforcer__attach(enforcer) < 0)
        return refused("attach the LSM programs", error);
    SCOPED_FD int stage =
        mkdirat(top, STAGE, S_IRWXU) < 0 ? -1 : openat(top, STAGE, O_PATH | O_CLOEXEC);
    if (stage >= 0 && pin_all(stage, enforcer) && renameat(top, STAGE, top, GENERATION) == 0)
        return true;
    int cause = errno;
    generations_retire(top);
    errno = cause;
    return refused("pin the LSM programs", error);
}

bool hooks_load(Pins *pins, bool shows_log, Error *error)
{
    if (privileges_include(CAP_SYS_ADMIN) && pins_open(pins))
        return true;
    if (!needs_check(error))
        return false;
    libbpf_set_print(shows_log ? pass_log_on : NULL);
    /* First, so that a host which refuses LSM programs is left as it was. */
    SCOPED(release_proof) struct proof *proof = proof__open_and_load();
    if (!proof)
        return refused("load an LSM program", error);

    SCOPED_FD int top = pins_lock(true, error);
    if (top < 0 || pins_open(pins))
        return top >= 0;
    if (hooks_ran_short()) /* the pins may be whole, and in use */
        return refused("open the pinned programs", error);
    generations_retire(top);
    return prove(proof, error) && install(top, error) &&
           (pins_open(pins) || refused("open the pinned programs", error));
}
