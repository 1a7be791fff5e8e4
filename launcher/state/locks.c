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

static bool open_locks(Store *store)
{
    SCOPED_FD int folder = store_open_folder(store, &store->failure);
    if (folder < 0)
        return false;
    store->locks = state_open_file(folder, LOCKS_FILE, O_RDWR);
    store->has_locks = store->locks >= 0;
    return store->has_locks || cannot_lock(store);
}

static bool ask(Store *store, const char *name, int command)
{
    struct flock byte = {.l_type = F_WRLCK, .l_start = digest_number(name), .l_len = 1};
    if (store->is_in_memory)
        return true;
    if (!store->has_locks && !open_locks(store))
        return false;
    if (fcntl(store->locks, command, &byte) == 0)
        return command == F_OFD_SETLK || byte.l_type == F_UNLCK;
    return errno != EAGAIN && errno != EACCES && cannot_lock(store);
}

bool lock_take(Store *store, const char *name)
{
    return ask(store, name, F_OFD_SETLK);
}

bool lock_is_free(Store *store, const char *name)
{
    return ask(store, name, F_OFD_GETLK);
}

void locks_release(Store *store)
{
    if (store->has_locks)
        close_fd(&store->locks);
    store->has_locks = false;
}
