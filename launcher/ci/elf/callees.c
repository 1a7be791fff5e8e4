#include "ci/elf/callees.h"

#include <fcntl.h>
#include <fnmatch.h>
#include <sqlite3.h>

#include "base/strings.h"

/* The same on both architectures. O_TMPFILE needs one of the first two. */
#define OPEN_WRITES (O_WRONLY | O_RDWR | O_CREAT | O_TRUNC)

enum {
    STREAM_WRITES = 1 | 16, /* libstdc++'s app and out */
    LONGEST_SYMBOL = 256,
};

/* Writing to a descriptor is not here, since its opening is. */
static const Callee CALLEES[] = {
    {"open", OPERATION_WRITE, 0, CONDITION_BITS, 1, OPEN_WRITES},
    {"openat", OPERATION_WRITE, 1, CONDITION_BITS, 2, OPEN_WRITES},
    {"open_by_handle_at", OPERATION_WRITE, -1, CONDITION_BITS, 2, OPEN_WRITES},
    {"posix_spawn_file_actions_addopen", OPERATION_WRITE, 2, CONDITION_BITS, 3, OPEN_WRITES},
    {"@(openat2|io_uring_setup)", OPERATION_WRITE, -1, CONDITION_HIDDEN},
    {"@(fopen|freopen|setmntent|gzopen|BZ2_bzopen)", OPERATION_WRITE, 0, CONDITION_MODE, 1},
    {"@(creat|truncate|unlink|remove|rmdir|mkdir|mknod|mkfifo|?(l)chmod|?(l)chown|utime|?(l)utimes|"
     "?(l)@(set|remove)xattr|sqlite3_open)",
     OPERATION_WRITE, 0},
    {"@(rename|?(sym)link|unlinkat|mk@(dir|nod|fifo)at|fchmodat?(2)|fchownat|futimesat|utimensat)",
     OPERATION_WRITE, 1},
    {"symlinkat", OPERATION_WRITE, 2},
    {"@(renameat?(2)|linkat)", OPERATION_WRITE, 3},
    {"@(fchmod|fchown|futimes|futimens|f@(set|remove)xattr|mk?(o)stemp?(s)|mkdtemp|tmpfile)",
     OPERATION_WRITE, -1},
    {"sqlite3_open_v2", OPERATION_WRITE, 0, CONDITION_BITS, 2, SQLITE_OPEN_READWRITE},

    {"_ZNSt13basic_filebufI?St11char_traitsI?EE4openE*", OPERATION_WRITE, -1, CONDITION_BITS, 2,
     STREAM_WRITES, "std::filebuf::open"},
    {"_ZNSt13basic_fstreamI?St11char_traitsI?EE@(C[12]|4open)E[PR]K*", OPERATION_WRITE, -1,
     CONDITION_BITS, 2, STREAM_WRITES, "std::fstream"},
    {"_ZNSt14basic_ofstreamI?St11char_traitsI?EE@(C[12]|4open)E[PR]K*", OPERATION_WRITE, -1,
     .name = "std::ofstream"},
    {"_ZNSt10filesystem+([0-9])@(remove|rename|copy|create_|resize_file|permissions)*",
     OPERATION_WRITE, -1, .name = "std::filesystem"},

    {"os.OpenFile", OPERATION_WRITE, -1, CONDITION_BITS, 2, OPEN_WRITES},
    {"os.@(Create*|WriteFile|Remove?(All)|removeAll|Mkdir*|[Rr]ename|[Cc]hmod|Chown|Chtimes|Link|"
     "Symlink|Truncate)",
     OPERATION_WRITE, -1},
    {"net.?(?\\*Dialer?.)Dial?(Context|Timeout|TCP|UDP|Unix)", OPERATION_CONNECT, -1},
    {"net.Listen?(TCP|UDP|Unix|Packet)", OPERATION_LISTEN, -1},

    {"connect", OPERATION_CONNECT, -1},
    {"sendto", OPERATION_CONNECT, -1, CONDITION_POINTER, 4},
    {"send?(m)msg", OPERATION_CONNECT, -1, CONDITION_HIDDEN},
    {"listen", OPERATION_LISTEN, -1},
    {"bind", OPERATION_LISTEN, -1, CONDITION_HIDDEN},

    {"@(?(f)exec[lv]?(e|p|pe|eat)|posix_spawn?(p)|system|popen|dl?(m)open)", OPERATION_EXEC, -1},
    {"syscall", OPERATION_SYSCALL, -1, CONDITION_NUMBER, 0},
};

/* The C library has checked, large-file and inner forms of most. */
static void make_plain(char *name)
{
    static const char *const ENDINGS[] = {"_chk", "_2", "_nocancel", "_time64", "64"};
    size_t start = starts_with(name, "__libc_") ? 7 : starts_with(name, "__") ? 2 : 0;
    memmove(name, name + start, strlen(name + start) + 1);
    for (size_t i = 0; i < COUNT(ENDINGS); i++)
        if (ends_with(name, ENDINGS[i]))
            name[strlen(name) - strlen(ENDINGS[i])] = '\0';
}

const Callee *callee_named(Arena *arena, const char *symbol, const char **name)
{
    char plain[LONGEST_SYMBOL];
    snprintf(plain, sizeof plain, "%.*s", LONGEST_SYMBOL - 1, symbol);
    make_plain(plain);
    for (const Callee *callee = CALLEES; callee < CALLEES + COUNT(CALLEES); callee++)
        if (starts_with(callee->names, "_Z") == starts_with(plain, "_Z") &&
            fnmatch(callee->names, plain, FNM_EXTMATCH) == 0) {
            *name = callee->name ?: arena_copy(arena, plain);
            return callee;
        }
    return NULL;
}
