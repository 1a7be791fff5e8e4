#include "base/process.h"

#include <ctype.h>
#include <fcntl.h>
#include <signal.h>
#include <string.h>
#include <sys/auxv.h>
#include <sys/prctl.h>

#include "base/cleanup.h"
#include "base/file.h"
#include "base/units.h"

#define BIT_OF(signal) (UINT64_C(1) << ((signal)-1))
#define IGNORED_BY_DEFAULT (BIT_OF(SIGCHLD) | BIT_OF(SIGCONT) | BIT_OF(SIGURG) | BIT_OF(SIGWINCH))

ProcPath proc_path(pid_t pid, const char *format, ...)
{
    ProcPath path;
    int used = snprintf(path.text, sizeof path.text, "/proc/%d/", pid);
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(path.text + used, sizeof path.text - (size_t)used, format, arguments);
    va_end(arguments);
    return path;
}

static pid_t last_number(const char *text, const char *key)
{
    const char *value = line_value(text, key);
    long last = 0;
    for (char *end; value && *value == '\t'; value = end)
        last = strtol(value, &end, 10);
    return (pid_t)last;
}

bool process_status(pid_t thread, ProcessStatus *status)
{
    SCOPED(arena_free) Arena arena = {0};
    Bytes file;
    if (!read_file(&arena, proc_path(thread, "status").text, MIB, &file))
        return false;
    const char *text = file.data;
    uint64_t ignored =
        line_number(text, "SigIgn:", 16) | (IGNORED_BY_DEFAULT & ~line_number(text, "SigCgt:", 16));
    uint64_t heeded = ~(line_number(text, "SigBlk:", 16) | ignored);
    *status = (ProcessStatus){
        .process = (pid_t)line_number(text, "Tgid:", 10),
        .parent = (pid_t)line_number(text, "PPid:", 10),
        .group = (pid_t)line_number(text, "NSpgid:", 10),
        .inner_process = last_number(text, "NStgid:"),
        .inner_thread = last_number(text, "NSpid:"),
        .threads = (unsigned)line_number(text, "Threads:", 10),
        .umask = (mode_t)line_number(text, "Umask:", 8),
        .private_bytes =
            (line_number(text, "RssAnon:", 10) + line_number(text, "VmSwap:", 10)) * KIB,
        .shared_bytes = line_number(text, "RssShmem:", 10) * KIB,
        .has_own_signal = (line_number(text, "SigPnd:", 16) & heeded) != 0,
        .has_shared_signal = (line_number(text, "ShdPnd:", 16) & heeded) != 0,
        .ignored_signals = ignored,
        .switches = line_number(text, "voluntary_ctxt_switches:", 10) +
                    line_number(text, "nonvoluntary_ctxt_switches:", 10),
        .state = *(line_value(text, "State:\t") ?: "Z"),
    };
    const char *name = line_value(text, "Name:\t") ?: "";
    snprintf(status->name, sizeof status->name, "%.*s", (int)strcspn(name, "\n"), name);
    return true;
}

bool process_sleep(pid_t thread, Sleep *sleep)
{
    char line[256];
    char *at;
    read_kernel_file(AT_FDCWD, proc_path(thread, "syscall").text, line, sizeof line);
    sleep->syscall = (int)strtol(line, &at, 10);
    if (at == line)
        return false;
    for (size_t i = 0; i < COUNT(sleep->arguments); i++)
        sleep->arguments[i] = strtoull(at, &at, 16);
    return true;
}

Pids numbered_entries(Arena *arena, const char *folder)
{
    Pids numbers = {0};
    SCOPED_FOLDER DIR *entries = open_folder(AT_FDCWD, folder);
    for (const struct dirent *entry; entries && (entry = next_entry(entries));)
        if (isdigit((unsigned char)*entry->d_name))
            list_add(arena, &numbers, (pid_t)strtol(entry->d_name, NULL, 10));
    return numbers;
}

/* The line is "PID (NAME) STATE PARENT GROUP SESSION TERMINAL ...", and the process chooses its
 * NAME. */
static long stat_number(pid_t pid, int after_state)
{
    char line[256];
    read_kernel_file(AT_FDCWD, proc_path(pid, "stat").text, line, sizeof line);
    char *at = strrchr(line, ')');
    long number = 0;
    at = at && strlen(at) > 4 ? at + 4 : NULL;
    for (int i = 0; at && i < after_state; i++)
        number = strtol(at, &at, 10);
    return number;
}

static pid_t parent_of(pid_t pid)
{
    return (pid_t)stat_number(pid, 1);
}

dev_t process_terminal(pid_t pid)
{
    return (unsigned)stat_number(pid, 4);
}

/* Both lists ascend, as /proc gives them. */
static void set_aside(Pids *all, Pids *elders)
{
    size_t kept = 0;
    size_t living = 0;
    size_t next = 0;
    for_each(pid, *all) {
        while (next < elders->count && elders->items[next] < *pid)
            next++;
        if (next < elders->count && elders->items[next] == *pid)
            elders->items[living++] = elders->items[next++];
        else
            all->items[kept++] = *pid;
    }
    all->count = kept;
    elders->count = living;
}

/* Not every kernel has /proc/PID/task/TID/children, so this asks each process for its parent. */
Pids process_descendants(Arena *arena, pid_t ancestor, Pids *elders)
{
    Pids all = numbered_entries(arena, "/proc");
    if (elders)
        set_aside(&all, elders);
    pid_t *parents = arena_alloc(arena, all.count * sizeof *parents);
    for (size_t i = 0; i < all.count; i++)
        parents[i] = parent_of(all.items[i]);

    Pids found = {0};
    for (size_t done = 0; done <= found.count; done++) {
        pid_t parent = done ? found.items[done - 1] : ancestor;
        for (size_t i = 0; i < all.count; i++)
            if (parents[i] == parent) {
                list_add(arena, &found, all.items[i]);
                parents[i] = 0;
            }
    }
    return found;
}

bool process_descends_from(pid_t pid, pid_t ancestor)
{
    while (pid > 1 && (pid = parent_of(pid)) != ancestor)
        continue;
    return pid == ancestor;
}

pid_t newest_pid(void)
{
    char line[128];
    read_kernel_file(AT_FDCWD, "/proc/loadavg", line, sizeof line);
    const char *last = strrchr(line, ' ');
    return last ? (pid_t)strtol(last, NULL, 10) : 0;
}

/* The kernel lays out the arguments, then the environment, and then the program's path. */
void process_rename(const char *name)
{
    const char *end = (const char *)getauxval(AT_EXECFN); /* NOLINT(performance-no-int-to-ptr) */
    prctl(PR_SET_NAME, name);
    if (end > program_invocation_name)
        strncpy(program_invocation_name, name, (size_t)(end - program_invocation_name) - 1);
}

void close_all_but(int first, const int *kept, size_t count)
{
    for (unsigned next = 0; next != ~0U; first = (int)(next + 1)) {
        next = ~0U;
        for (size_t i = 0; i < count; i++)
            next = kept[i] >= first && (unsigned)kept[i] < next ? (unsigned)kept[i] : next;
        if (next > (unsigned)first)
            close_range((unsigned)first, next - 1, 0);
    }
}
