#include "sandbox/ebpf/generations.h"

#include <fcntl.h>
#include <inttypes.h>
#include <sys/file.h>

#include "base/clock.h"
#include "base/file.h"
#include "sandbox/ebpf/slots.h"

static Strings names_in(Arena *arena, int top)
{
    Strings names = {0};
    SCOPED_FOLDER DIR *folder = open_folder(top, ".");
    for (const struct dirent *entry; folder && (entry = next_entry(folder));)
        list_add(arena, &names, arena_copy(arena, entry->d_name));
    return names;
}

static int open_generation(int top, const char *name)
{
    return openat(top, name, O_RDONLY | O_DIRECTORY | O_NOFOLLOW | O_CLOEXEC);
}

Generations generations_list(Arena *arena, int top)
{
    Generations list = {0};
    Strings names = names_in(arena, top);
    for_each(name, names) {
        SCOPED_FD int folder = open_generation(top, *name);
        list_add(arena, &list, (Generation){*name, slots_sweep(folder)});
    }
    return list;
}

/* The lock keeps new calls out. A killed launcher holds none, but its tool may not have gone. */
bool generation_unload(int top, const char *name)
{
    SCOPED(arena_free) Arena arena = {0};
    SCOPED_FD int folder = open_generation(top, name);
    return folder >= 0 && flock(folder, LOCK_EX | LOCK_NB) == 0 && slots_sweep(folder) == 0 &&
           remove_tree(arena_format(&arena, PINS "/%s", name));
}

void generations_retire(int top)
{
    SCOPED(arena_free) Arena arena = {0};
    Strings names = names_in(&arena, top);
    for_each(name, names)
        generation_unload(top, *name);
    /* It is there only if it is damaged, and a call still runs on it. */
    renameat(top, GENERATION, top, arena_format(&arena, "damaged-%" PRIu64, monotonic_us()));
}
