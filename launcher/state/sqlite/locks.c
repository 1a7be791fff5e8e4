/* Each lock is a byte of one file, locked through the launcher's descriptor, so the kernel frees it
 * however the launcher ends. */
#include "state/locks.h"

#include <fcntl.h>

#include "base/digest.h"
#include "state/folder.h"
#include "state/sqlite/database.h"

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
    store->connection->locks = state_open_file(folder, LOCKS_FILE, O_RDWR);
    return store->connection->locks >= 0 || cannot_lock(store);
}

static bool ask(Store *store, const char *name, int command)
{
    struct flock byte = {.l_type = F_WRLCK, .l_start = digest_number(name), .l_len = 1};
    if (store->is_in_memory)
        return true;
    if (connection_of(store)->locks < 0 && !open_locks(store))
        return false;
    if (fcntl(store->connection->locks, command, &byte) == 0)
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
    if (store->connection)
        close_fd(&store->connection->locks);
}
