#include "state/locks.h"

#include <fcntl.h>

#include "base/digest.h"
#include "state/folder.h"

#define LOCKS_FILE "locks"

static bool cannot_lock(Store *store)
{
    return fail(&store->failure, REASON_STATE_UNAVAILABLE,
                "cannot lock in %s/" STORE_FOLDER "/" LOCKS_FILE ": %m; %s", store->state_folder,
                state_remedy(errno));
}

static bool open_locks(Locks *locks, Store *store)
{
    SCOPED_FD int folder = store_open_folder(store, &store->failure);
    if (folder < 0)
        return false;
    locks->fd = state_open_file(folder, LOCKS_FILE, O_RDWR);
    locks->is_open = locks->fd >= 0;
    return locks->is_open || cannot_lock(store);
}

static bool ask(Locks *locks, Store *store, const char *name, int command)
{
    struct flock byte = {.l_type = F_WRLCK, .l_start = digest_number(name), .l_len = 1};
    if (store->is_in_memory)
        return true;
    if (!locks->is_open && !open_locks(locks, store))
        return false;
    if (fcntl(locks->fd, command, &byte) == 0)
        return command == F_OFD_SETLK || byte.l_type == F_UNLCK;
    return errno != EAGAIN && errno != EACCES && cannot_lock(store);
}

bool lock_take(Locks *locks, Store *store, const char *name)
{
    return ask(locks, store, name, F_OFD_SETLK);
}

bool lock_is_free(Locks *locks, Store *store, const char *name)
{
    return ask(locks, store, name, F_OFD_GETLK);
}

void locks_release(Locks *locks)
{
    if (locks->is_open)
        close_fd(&locks->fd);
    locks->is_open = false;
}
