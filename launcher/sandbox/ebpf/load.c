#include "sandbox/ebpf/load.h"

#include <bpf/bpf.h>
#include <fcntl.h>
#include <sys/socket.h>
#include <sys/stat.h>
#include <sys/syscall.h>

#include "bpf/slot.h"
#include "policy/plan/syscalls.h"
#include "sandbox/ebpf/generations.h"
#include "sandbox/ebpf/requirements.h"
#include "sandbox/host/privileges.h"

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

bool ebpf_ran_short(void)
{
    return errno == EMFILE || errno == ENFILE || errno == ENOMEM;
}

static bool refused(const char *deed, Error *error)
{
    if (ebpf_ran_short())
        return fail(error, REASON_PROTECTION_UNAVAILABLE,
                    "cannot %s: %m; loading takes 256 descriptors and 60 MB, so raise the limits",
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

static __u8 place_of(const Syscall *call, char letter)
{
    const char *at = strchr(call->shape, letter);
    return at ? (__u8)(at - call->shape + 1) : 0;
}

static SyscallShape shape_of(const Syscall *call)
{
    static const __u8 TRAITS[ACTION_COUNT] = {
        [ACTION_OPEN] = SYSCALL_OPENS,
        [ACTION_OPEN_HOW] = SYSCALL_OPENS | SYSCALL_TAKES_HOW,
        [ACTION_EXEC] = SYSCALL_OPENS,
        [ACTION_MKDIR] = SYSCALL_CHANGES_PATH,
        [ACTION_MKNOD] = SYSCALL_CHANGES_PATH,
        [ACTION_SYMLINK] = SYSCALL_CHANGES_PATH,
        [ACTION_LINK] = SYSCALL_CHANGES_PATH,
        [ACTION_RENAME] = SYSCALL_CHANGES_PATH,
        [ACTION_REMOVE] = SYSCALL_CHANGES_PATH,
        [ACTION_TRUNCATE] = SYSCALL_CHANGES_PATH | SYSCALL_MEETS_MODE_FIRST,
        [ACTION_BIND] = SYSCALL_TAKES_ADDRESS | SYSCALL_CHANGES_PATH,
        [ACTION_CONNECT] = SYSCALL_TAKES_ADDRESS | SYSCALL_MEETS_MODE_FIRST,
        [ACTION_SENDTO] = SYSCALL_TAKES_ADDRESS | SYSCALL_MEETS_MODE_FIRST,
        [ACTION_SENDMSG] = SYSCALL_TAKES_MESSAGE | SYSCALL_MEETS_MODE_FIRST,
    };
    __u8 traits = TRAITS[call->action];
    return (SyscallShape){traits | (action_has_lsm_hook(call->action) ? SYSCALL_NEEDS_GRANT : 0) |
                              (place_of(call, 'd') ? SYSCALL_HAS_FOLDERS : 0),
                          place_of(call, 'p') ?: place_of(call, 'v'), place_of(call, 'P'),
                          place_of(call, traits & SYSCALL_TAKES_HOW ? 'v' : 'f')};
}

static SyscallNumbers syscall_numbers(void)
{
    SyscallNumbers numbers = {SYS_ftruncate, SYS_kill, SYS_truncate};
    for (const Syscall *call = SYSCALLS; call < SYSCALLS + SYSCALL_COUNT; call++)
        numbers.shapes[call->number] = shape_of(call);
    return numbers;
}

/* Linux 7.0 has other names for these functions. */
static void follow_renamed_functions(struct enforcer *enforcer)
{
    const struct {
        struct bpf_program *program;
        const char *function;
    } renamed[] = {{enforcer->progs.after_open, "do_file_open"},
                   {enforcer->progs.after_rename, "filename_renameat2"},
                   {enforcer->progs.after_link, "filename_linkat"}};
    /* Where the kernel has no such name, the program keeps its own. */
    for (size_t i = 0; i < COUNT(renamed); i++)
        bpf_program__set_attach_target(renamed[i].program, 0, renamed[i].function);
}

/* One batch, since each update of a map of maps waits for RCU. */
static bool pin_rings(Arena *arena, int stage, const struct enforcer *enforcer)
{
    __u32 indexes[SLOT_COUNT + SPARE_COUNT];
    int rings[COUNT(indexes)];
    __u32 count = 0;
    bool is_done = true;
    for (; count < COUNT(rings) && is_done; count++) {
        bool is_spare = count >= SLOT_COUNT;
        indexes[count] = count;
        rings[count] = bpf_map_create(BPF_MAP_TYPE_RINGBUF, "reach_ring", 0, 0,
                                      is_spare ? SPARE_BYTES : RING_BYTES, NULL);
        is_done = rings[count] >= 0 &&
                  (is_spare || mkdirat(stage, arena_format(arena, "%u", count), S_IRWXU) == 0) &&
                  pins_put(stage, pins_ring_name(arena, count), rings[count]);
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
           pins_put(stage, "borrowers", bpf_map__fd(enforcer->maps.borrowers)) &&
           pin_rings(&arena, stage, enforcer);
}

/* A generation gets its name only once it is whole. */
static bool install(int top, Error *error)
{
    SCOPED(release_enforcer) struct enforcer *enforcer = enforcer__open();
    if (!enforcer)
        return refused("make room for the LSM programs", error);
    __u32 buffers =
        bpf_map__max_entries(enforcer->maps.buffer_sets) + (__u32)libbpf_num_possible_cpus();
    enforcer->rodata->BUFFERS_LOADED = buffers;
    enforcer->rodata->SYSCALL_NUMBERS = syscall_numbers();
    follow_renamed_functions(enforcer);
    if (bpf_map__set_max_entries(enforcer->maps.buffer_sets, buffers) < 0 ||
        enforcer__load(enforcer) < 0)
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

bool ebpf_load(Pins *pins, bool shows_log, Error *error)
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
    if (ebpf_ran_short()) /* the pins may be whole, and in use */
        return refused("open the pinned programs", error);
    generations_retire(top);
    return prove(proof, error) && install(top, error) &&
           (pins_open(pins) || refused("open the pinned programs", error));
}
