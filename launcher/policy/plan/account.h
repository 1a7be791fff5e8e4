/* The user that a tool runs as. */
#pragma once

#include <sys/types.h>

#include "base/error.h"
#include "policy/manifest/settings.h"

typedef struct {
    const char *name; /* NULL where the tool runs as the launcher */
    uid_t uid;
    gid_t gid;
    LIST(gid_t) groups;
    const char *home; /* NULL where `name` is */
} Account;

/* `setting` is where the name comes from, for a message. */
bool account_find(Arena *arena, Text user, const char *setting, Account *account, Error *error);
