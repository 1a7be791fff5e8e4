#include "sandbox/setup/sampler.h"

#include <fcntl.h>
#include <sys/param.h>
#include <sys/shm.h>
#include <sys/sysinfo.h>

#include "base/cleanup.h"
#include "base/path.h"
#include "base/strings.h"

enum {
    BLOCK_BYTES = 512
};

typedef LIST(struct stat) Files;

static uint64_t host_shared_bytes(void)
{
    struct sysinfo host;
    return sysinfo(&host) == 0 ? (uint64_t)host.sharedram * host.mem_unit : 0;
}

Sampler sampler_start(const Sandbox *sandbox)
{
    Sampler sampler = {sandbox, .host_shared_bytes = host_shared_bytes()};
    if (sandbox->plan->layout == LAYOUT_SHARED)
        sampler.elders = numbered_entries(sandbox->arena, "/proc");
    return sampler;
}

/* A memfd holds memory that no process has to map. `seen` keeps each from counting twice. */
static uint64_t memory_file_bytes(Arena *arena, pid_t pid, Files *seen)
{
    uint64_t bytes = 0;
    Pids fds = numbered_entries(arena, proc_path(pid, "fd").text);
    for_each(fd, fds) {
        ProcPath link = proc_path(pid, "fd/%d", *fd);
        char name[sizeof "/memfd:"] = "";
        struct stat file;
        if (readlink(link.text, name, sizeof name - 1) < 0 || !equal(name, "/memfd:") ||
            stat(link.text, &file) < 0 || !file.st_blocks)
            continue;
        bool is_new = true;
        for_each(earlier, *seen)
            is_new = is_new && !same_file(earlier, &file);
        if (is_new) {
            list_add(arena, seen, file);
            bytes += (uint64_t)file.st_blocks * BLOCK_BYTES;
        }
    }
    return bytes;
}

static uint64_t segment_bytes(const Plan *plan)
{
    struct shm_info segments;
    if (plan->layout != LAYOUT_NAMESPACES || shmctl(0, SHM_INFO, (struct shmid_ds *)&segments) < 0)
        return 0;
    return (segments.shm_rss + segments.shm_swp) * (uint64_t)getpagesize();
}

/* Counts a page once, however many processes share it. That means walking their page tables. */
static uint64_t exact_bytes(Arena *arena, const Plan *plan, Pids pids, uint64_t newly_shared)
{
    uint64_t private = 0;
    uint64_t mapped = 0;
    uint64_t in_files = segment_bytes(plan);
    Files seen = {0};
    for_each(pid, pids) {
        char text[2048];
        ProcessStatus status;
        if (read_kernel_file(AT_FDCWD, proc_path(*pid, "smaps_rollup").text, text, sizeof text)) {
            private +=
                (line_number(text, "Pss_Anon:", 10) + line_number(text, "SwapPss:", 10)) * KIB;
            mapped += line_number(text, "Pss_Shmem:", 10) * KIB;
        } else if (process_status(*pid, &status)) {
            private += status.private_bytes + status.shared_bytes;
            /* One that runs a program it cannot read hides its memory files too. */
            in_files = status.private_bytes ? MAX(in_files, newly_shared) : in_files;
        }
        in_files += memory_file_bytes(arena, *pid, &seen);
    }
    return private + MAX(mapped, in_files);
}

/* A process whose first thread has ended shows its memory only through another. */
static bool read_process(Arena *arena, pid_t *pid, ProcessStatus *status)
{
    if (!process_status(*pid, status))
        return false;
    if (status->private_bytes || status->threads < 2)
        return true;
    Pids threads = numbered_entries(arena, proc_path(*pid, "task").text);
    if (threads.count)
        *pid = threads.items[threads.count - 1];
    return process_status(*pid, status);
}

Reason sampler_check(Sampler *sampler)
{
    const Plan *plan = sampler->sandbox->plan;
    const Cgroup *cgroup = sampler->sandbox->cgroup;
    uint64_t most_bytes = cgroup->has.memory ? 0 : plan->limits.memory.value;
    uint64_t most_threads = cgroup->has.pids ? 0 : plan->limits.processes.value;
    if (!most_bytes && !most_threads)
        return REASON_OK;

    SCOPED(arena_free) Arena arena = {0};
    Pids pids = process_descendants(&arena, getpid(), &sampler->elders);
    uint64_t threads = 0;
    uint64_t bytes = 0;
    for_each(pid, pids) {
        ProcessStatus status;
        if (read_process(&arena, pid, &status)) {
            threads += status.threads;
            bytes += status.private_bytes + status.shared_bytes;
        }
    }
    uint64_t shared = host_shared_bytes();
    shared -= MIN(shared, sampler->host_shared_bytes);
    if (most_bytes && bytes + shared > most_bytes)
        bytes = exact_bytes(&arena, plan, pids, shared);
    /* Shares shift while processes exit, which can make one reading too high. */
    if (most_bytes && bytes > most_bytes)
        bytes = exact_bytes(&arena, plan, pids, shared);
    sampler->peak_bytes = MAX(sampler->peak_bytes, bytes);
    sampler->peak_threads = MAX(sampler->peak_threads, threads);

    if (most_threads && threads > most_threads)
        return REASON_PROCESS_LIMIT;
    return most_bytes && bytes > most_bytes ? REASON_MEMORY_LIMIT : REASON_OK;
}
